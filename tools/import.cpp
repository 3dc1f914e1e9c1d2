#include "io/import/import.hpp"

#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <regex>

#include "common.hpp"
#include "core/error.hpp"
#include "import_output.hpp"
#include "io/dataset/dataset.hpp"
#include "reading.hpp"

namespace mote {
namespace {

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
        std::vector<std::filesystem::path> inputs = paths_;
        inputs.insert(inputs.end(), {options.boundary, options.poses, options.topology, options.attribute_table});
        claim_import_output(output_, force_, inputs);
        options.output = output_;
        if (!split_.empty()) options.split = shares_of(split_);
        options.provenance = [&](const std::filesystem::path& file, const std::string& format, const std::string& run) {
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
    std::vector<std::filesystem::path> paths_;
    std::filesystem::path output_;
    std::string split_;
    ReadingOptions reading_;
    bool force_ = false;
};

}  // namespace

std::unique_ptr<Verb> import_verb() { return std::make_unique<Import>(); }

}  // namespace mote
