#include "export_training_set.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "io/formats/export.hpp"

namespace mote {
namespace {

namespace fs = std::filesystem;

/// A folder is replaced whole, so it may hold nothing but an earlier export.
void check_folder(const fs::path& folder, const TrainingSetFormat& format, const TrainingSetRequest& request) {
    const auto refuse = [&](const std::string& problem, const char* hint) {
        throw Error(Fault::usage, fmt::format("{}: {}", request.output.string(), problem), hint);
    };
    if (extension_of(folder) == ".h5" || extension_of(folder) == ".npz" ||
        (fs::exists(folder) && !fs::is_directory(folder))) {
        refuse("expected the name of a folder, found that of a file", "--format writes several files; name a folder");
    }
    if (!fs::exists(folder)) return;
    if (fs::equivalent(folder, ".")) refuse("the working folder cannot be replaced", "name a new folder");
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const std::string name = entry.path().filename().string();
        if (std::ranges::count(format.files, name) == 0) {
            refuse(fmt::format("expected only the files of an export, found {}", name), "name a new folder");
        }
        check_output(request.output / name, request.force, {request.data});
    }
}

/// Returns the files written.
std::vector<std::string> write(const TrainingSetRequest& request, const TrainingSetFormat& format, TrainingSetJob job) {
    const bool one_file = !job.only_file.empty();
    fs::path target = fs::weakly_canonical(fs::absolute(request.output));
    if (!target.has_filename()) target = target.parent_path();
    const fs::path shown = one_file ? request.output.parent_path() : request.output;
    if (one_file) {
        target = request.output;  // whose temporary is a folder for both files
        for (const fs::path& file : {request.output, shown / "metadata.json"})
            claim_output(file, request.force, {request.data});
    } else {
        check_folder(target, format, request);
        lock_output(target);
        check_folder(target, format, request);  // the last holder may just have finished it
    }
    AtomicOutput output(target);
    fs::create_directory(job.folder = output.temporary());
    format.write(job);
    output.sync();

    std::vector<std::string> files;
    for (const std::string& name : one_file ? std::vector<std::string>{"metadata.json", job.only_file} : format.files) {
        if (!fs::exists(job.folder / name)) continue;
        if (one_file) fs::rename(job.folder / name, followed(shown / name));
        files.push_back((shown / name).string());
    }
    if (one_file) std::ranges::reverse(files);
    if (!one_file) output.commit();
    return files;
}

}  // namespace

void export_training_set(const TrainingSetRequest& request, Console& console) {
    const TrainingSetFormat format =
        request.format == "lagrangebench" ? lagrangebench_export_format() : gns_export_format();
    const bool one_file = format.extension == ".npz" && extension_of(request.output) == ".npz";
    const Dataset dataset(request.data);
    const TrainingSetJob job{
        dataset,
        dataset.select(request.split.empty() ? "all" : request.split, request.trajectory),
        {},
        one_file ? request.output.filename().string() : "",
        [&](double fraction, const std::string& name) { console.progress("export", fraction, name); },
        [&](const std::string& text) { console.note(text); },
        [&](const std::string& text) { console.warn(text); }};
    const std::vector<std::string> files = write(request, format, job);

    std::map<std::string, size_t> splits;
    for (const TrajectoryEntry& entry : job.entries) ++splits[entry.split];
    console.result({{"output", request.output.string()},
                    {"format", format.name},
                    {"files", files},
                    {"trajectories", job.entries.size()},
                    {"splits", splits}},
                   fmt::format("wrote {}: {}", request.output.string(), describe_splits(splits)));
}

}  // namespace mote
