#include "core/inputs.hpp"

#include <fmt/format.h>

#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "core/error.hpp"

namespace mote {
namespace fs = std::filesystem;
namespace {

struct FilesInUse {
    std::mutex mutex;
    std::set<std::string> inputs, outputs;
    std::optional<Error> clash;
};

FilesInUse& files_in_use() {
    static FilesInUse files;
    return files;
}

thread_local int own_reads = 0;

bool would_replace(const fs::path& output, const fs::path& input) {
    std::error_code absent;
    return fs::equivalent(output, input, absent) || (fs::is_directory(output, absent) && lies_in(input, output));
}

Error clash_of(const fs::path& output, const fs::path& input) {
    const std::string alias = input.lexically_normal() == output.lexically_normal() ? "" : ", as " + input.string();
    return {Fault::usage, fmt::format("{}: the output is also an input{}", output.string(), alias),
            "choose another name; --force never replaces an input"};
}

std::optional<fs::path> input_at(const fs::path& output) {
    if (std::error_code absent; !fs::exists(output, absent)) return std::nullopt;
    FilesInUse& files = files_in_use();
    const std::scoped_lock lock(files.mutex);
    for (const std::string& input : files.inputs) {
        if (would_replace(output, input)) return input;
    }
    return std::nullopt;
}

}  // namespace

void note_input(const fs::path& file) {
    if (own_reads > 0) return;
    FilesInUse& files = files_in_use();
    const std::scoped_lock lock(files.mutex);
    files.inputs.insert(file.string());
    for (const std::string& output : files.outputs) {
        if (would_replace(output, file)) throw Error(files.clash.emplace(clash_of(output, file)));
    }
}

bool is_input(const fs::path& path) { return input_at(path).has_value(); }

void require_not_input(const fs::path& output) {
    if (const auto input = input_at(output)) throw clash_of(output, *input);
}

void announce_output(const fs::path& output) {
    require_not_input(output);
    FilesInUse& files = files_in_use();
    const std::scoped_lock lock(files.mutex);
    if (std::error_code absent; fs::exists(output, absent)) files.outputs.insert(output.string());
}

void require_no_clash() {
    FilesInUse& files = files_in_use();
    const std::scoped_lock lock(files.mutex);
    if (files.clash) throw Error(*files.clash);
}

ReadingOwnOutput::ReadingOwnOutput() { ++own_reads; }

ReadingOwnOutput::~ReadingOwnOutput() { --own_reads; }

bool lies_in(const fs::path& path, const fs::path& folder) {
    std::error_code unknown;
    for (fs::path above = fs::weakly_canonical(fs::absolute(path, unknown), unknown); above.has_relative_path();) {
        above = above.parent_path();
        if (fs::equivalent(above, folder, unknown)) return true;
    }
    return false;
}

}  // namespace mote
