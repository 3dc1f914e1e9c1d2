#include "io/import/import.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <regex>

#include "common.hpp"
#include "core/error.hpp"
#include "core/inputs.hpp"
#include "core/interrupt.hpp"
#include "io/dataset/dataset.hpp"
#include "reading.hpp"

namespace mote {
namespace {

namespace fs = std::filesystem;

std::array<double, 3> shares_of(const std::string& split) {
    std::array<double, 3> shares{};
    if (std::regex_match(split, std::regex(R"(\d{1,9}(\.\d{1,9})?(/\d{1,9}(\.\d{1,9})?){2})"))) {
        std::ranges::copy(numbers_of("--split", split, '/'), shares.begin());
    }
    for (size_t k = 0; k < 3; ++k) shares[k] += split == split_names[k] ? 1 : 0;
    if (shares != std::array<double, 3>{}) return shares;
    throw Error(Fault::usage, fmt::format("--split: expected train, valid, test or three shares, found '{}'", split),
                "write shares like 70/15/15");
}

// An import may write into a folder that it reads. Every file there is an input, except the result of an earlier such
// import, which is known by its record of the files that it came from.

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

/// As `claim_output`, for inputs that may be folders.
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

/// The sources, named from the output's folder. None unless the output lies in one of the inputs.
std::vector<std::string> sources_to_record(const fs::path& output, const std::vector<fs::path>& inputs,
                                           const std::set<fs::path>& sources) {
    if (std::ranges::none_of(inputs, [&](const fs::path& input) { return lies_in(output, input); })) return {};
    std::vector<std::string> names;
    names.reserve(sources.size());
    for (const fs::path& source : sources) names.push_back(fs::relative(source, real_folder_of(output)).string());
    return names;
}

class Import final : public Verb {
public:
    void declare(Command& command) override {
        command.option("PATH", paths_, "Files, folders of frames, folders of runs, or datasets");
        command.output(output_, force_, "The dataset to write");
        reading_.declare(command);
        command.option("--split", split_,
                       "train, valid or test for all, or shares; default: the files' own, or 80/10/10");
    }

    int run(Context& context) override {
        Console& console = context.console;
        ImportOptions options = reading_.complete(console, "import");
        std::vector<fs::path> inputs = paths_;
        inputs.insert(inputs.end(), {options.boundary, options.poses, options.topology, options.attribute_table});
        claim_import_output(output_, force_, inputs);
        options.output = output_;
        if (!split_.empty()) options.split = shares_of(split_);
        options.provenance = [&](const fs::path& file, const std::string& format, const std::string& run) {
            Json details{{"file", file.filename().string()}, {"format", format}, {"run", run}};
            if (format == "npz") details["array"] = run.empty() ? "position" : run + "/position";
            return provenance("import", details);
        };

        // Frame after frame takes the same buffers, which the allocator would hand back and fault in again each time.
        mallopt(M_MMAP_MAX, 0);
        mallopt(M_TRIM_THRESHOLD, 512 << 20);
        DatasetWriter writer(output_);
        const ImportSummary summary = import_runs(paths_, options, writer);
        writer.record_sources(sources_to_record(output_, inputs, summary.sources));
        writer.commit();
        size_t count = 0;
        for (const auto& [split, trajectories] : summary.splits) count += trajectories;
        console.result(
            {{"output", output_.string()},
             {"trajectories", count},
             {"splits", summary.splits},
             {"frames", summary.frames},
             {"notes", reading_.notes()}},
            fmt::format("wrote {}: {}, {} frames", output_.string(), describe_splits(summary.splits), summary.frames));
        return exit_code::done;
    }

private:
    std::vector<fs::path> paths_;
    fs::path output_;
    std::string split_;
    ReadingOptions reading_;
    bool force_ = false;
};

}  // namespace

std::unique_ptr<Verb> import_verb() { return std::make_unique<Import>(); }

}  // namespace mote
