#include "import_output.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common.hpp"
#include "core/error.hpp"
#include "core/inputs.hpp"
#include "core/interrupt.hpp"
#include "io/dataset/dataset.hpp"

namespace mote {
namespace fs = std::filesystem;
namespace {

fs::path real_folder_of(const fs::path& file) { return fs::weakly_canonical(fs::absolute(file)).parent_path(); }

/// Once a source is gone, the dataset may hold the only copy of its runs.
bool can_be_imported_again(const fs::path& output) {
    const ReadingOwnOutput own;
    try {
        const std::vector<std::string> sources = Dataset(output).sources();
        return !sources.empty() && std::ranges::all_of(sources, [&](const std::string& name) {
            std::error_code absent;
            const fs::path source = real_folder_of(output) / name;
            return fs::exists(source, absent) && !fs::equivalent(source, output, absent);
        });
    } catch (const Error&) {
        return false;
    }
}

/// Under any name, and through any link. `seen` ends cycles of links.
bool folder_holds(const fs::path& folder, const fs::path& file, std::set<fs::path>& seen) {
    throw_if_interrupted();
    std::error_code unreadable;
    if (!seen.insert(fs::canonical(folder, unreadable)).second) return false;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
        if (entry.path().filename().string().starts_with('.')) continue;  // as `import` does
        if (entry.is_directory(unreadable) ? folder_holds(entry, file, seen) : fs::equivalent(entry, file, unreadable))
            return true;
    }
    return false;
}

}  // namespace

void claim_import_output(const fs::path& output, bool force, const std::vector<fs::path>& inputs) {
    claim_output(output, force, inputs);
    if (!fs::exists(output)) return;
    std::set<fs::path> seen;
    const auto folder = std::ranges::find_if(inputs, [&](const fs::path& input) {
        std::error_code absent;
        return fs::is_directory(input, absent) && folder_holds(input, output, seen);
    });
    if (folder == inputs.end() || can_be_imported_again(output)) return;
    throw Error(Fault::usage,
                fmt::format("{}: the output is also an input, in the folder {}", output.string(), folder->string()),
                "choose another name; --force replaces only an earlier import there whose sources all remain");
}

std::vector<std::string> sources_to_record(const fs::path& output, const std::vector<fs::path>& inputs,
                                           const std::set<fs::path>& sources) {
    if (std::ranges::none_of(inputs, [&](const fs::path& input) { return lies_in(output, input); })) return {};
    std::vector<std::string> names;
    names.reserve(sources.size());
    for (const fs::path& source : sources) names.push_back(fs::relative(source, real_folder_of(output)).string());
    return names;
}

}  // namespace mote
