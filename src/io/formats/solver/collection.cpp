#include "io/formats/solver/collection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/error.hpp"
#include "io/formats/frames.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/solver/vtk_outline.hpp"

namespace mote {
namespace {

bool is_collection(const Probe& probe) { return is_pvd(probe) || is_series_index(probe); }

/// LIGGGHTS lists no piece for a frame without particles.
bool is_empty_frame(const Probe& probe) {
    return is_parallel_vtk(probe) && probe.text.find("<Piece") == std::string::npos &&
           probe.text.find("</VTKFile>") != std::string::npos;
}

bool is_multiblock(const Probe& probe) { return xml_vtk_type(probe.text) == "vtkMultiBlockDataSet"; }

/// The blocks of a .vtm file, or else the file itself.
std::vector<fs::path> blocks_of(const fs::path& file) {
    if (file.extension() != ".vtm" || !is_file(file)) return {file};
    const Probe probe(file);
    if (!is_multiblock(probe)) return {file};
    std::vector<fs::path> blocks;
    for (const IndexEntry& entry : read_index(probe, {})) blocks.push_back(entry.file);
    return blocks;
}

/// A collection may list parallel files, and those only plain ones, so nothing can list itself.
Contents read_member(const fs::path& file, bool piece, const ReadOptions& options) {
    const Probe probe(file);
    const auto refuse = [&](const char* found) {
        refuse_input(file, fmt::format("expected one frame, since a list names this file, found {}", found),
                     "import this file itself");
    };
    if (is_collection(probe) || (piece && is_parallel_vtk(probe))) refuse("another list");
    const std::unique_ptr<Source> source = require_format(probe).open(probe, options);
    Contents contents{{}, source->next_run().value_or(RunFacts())};
    if (!source->next_frame(contents.frame)) refuse("none");
    if (Frame second; source->next_frame(second)) refuse("more");
    return contents;
}

bool same_columns(const Frame& a, const Frame& b) {
    return a.size() == 0 || b.size() == 0 ||
           (a.velocity.empty() == b.velocity.empty() &&
            std::ranges::equal(a.fields, b.fields, {}, &Field::name, &Field::name));
}

/// Parts with unlike columns are unlike things, such as a fluid and its walls; other parts come from ranks.
Contents read_parts(std::span<const IndexEntry> entries, bool pieces, const ReadOptions& options) {
    std::vector<Contents> parts;
    for (const IndexEntry& entry : entries) parts.push_back(read_member(entry.file, pieces, options));
    if (!std::ranges::all_of(parts, [&](const Contents& part) { return same_columns(part.frame, parts[0].frame); })) {
        options.warn(
            "the parts of a frame have different columns: only those that all have are kept, and the number of "
            "each part is its type if it has none, for --type CODE=boundary");
        for (size_t k = 0; k < parts.size(); ++k)
            parts[k].frame.type.resize(parts[k].frame.size(), static_cast<int>(k));
    }
    Contents whole = std::move(parts[0]);
    for (const Contents& part : std::span(parts).subspan(1)) {
        append_column(whole.facts.prescribed, whole.frame.size(), part.facts.prescribed, part.frame.size());
        if (whole.facts.dimension != part.facts.dimension && part.frame.size() > 0) whole.facts.dimension.reset();
        append_rows(whole.frame, part.frame);
    }
    return whole;
}

/// The entries of each frame, by time. A resumed run may list a file again.
std::vector<std::vector<IndexEntry>> by_frame(std::vector<IndexEntry> entries) {
    std::ranges::stable_sort(entries, {}, &IndexEntry::time);
    std::vector<std::vector<IndexEntry>> frames;
    for (IndexEntry& entry : entries) {
        if (frames.empty() || !entry.time || entry.time != frames.back()[0].time) frames.emplace_back();
        if (std::ranges::count(frames.back(), entry.file, &IndexEntry::file) == 0)
            frames.back().push_back(std::move(entry));
    }
    return frames;
}

class Collection final : public SingleRun {
public:
    Collection(const Probe& probe, const ReadOptions& options)
        : options_(options), frames_(by_frame(read_index(probe, options))) {
        const auto times = transformed(frames_, [](const auto& parts) { return parts[0].time.value_or(0); });
        timed_ = frames_[0][0].time && are_times(times, options);
        Contents first = read(0);
        first_frame = std::move(first.frame);
        run_facts = std::move(first.facts);
    }

    double progress() const override { return static_cast<double>(next_) / static_cast<double>(frames_.size()); }

private:
    std::optional<Frame> read_frame() override {
        try {
            if (next_ < frames_.size()) return read(next_++).frame;
        } catch (const Error& error) {
            if (next_ < frames_.size() || error.fault() != Fault::input) throw;
            options_.warn(fmt::format("the last frame is dropped: {}", error.what()));
        }
        return std::nullopt;
    }

    Contents read(size_t index) const {
        Contents contents = read_parts(frames_[index], false, options_);
        const std::optional<double> listed = frames_[index][0].time;
        if (timed_) contents.frame.time = listed;
        if (!timed_ && listed && !contents.frame.step) contents.frame.step = static_cast<int64_t>(*listed);
        return contents;
    }

    const ReadOptions& options_;
    std::vector<std::vector<IndexEntry>> frames_;
    size_t next_ = 1;
    bool timed_ = false;
};

std::unique_ptr<Source> open_parallel_vtk(const Probe& probe, const ReadOptions& options) {
    if (is_empty_frame(probe)) return snapshot(Contents{});
    return snapshot(read_parts(read_index(probe, options), true, options));
}

}  // namespace

bool are_times(std::span<const double> values, const ReadOptions& options) {
    const auto whole = [](double value) { return value == std::floor(value) && std::abs(value) < 0x1p53; };
    if (values.size() < 2 || !std::ranges::all_of(values, whole)) return true;
    if (values[1] - values[0] != 1) {
        options.warn("the listed times are whole numbers; if they count the solver's steps, pass --dt");
        return true;
    }
    options.note("the listed times only count the frames, so time is unknown");
    return false;
}

std::vector<fs::path> listed_files(const Probe& probe) {
    const bool collection = is_collection(probe) || is_multiblock(probe);
    std::vector<fs::path> files;
    if ((!collection && !is_parallel_vtk(probe)) || is_empty_frame(probe)) return files;
    for (const IndexEntry& entry : read_index(probe, {})) {
        if (entry.file.filename() != probe.path.filename()) files.push_back(entry.file);
        if (entry.file.extension() == ".vtm") std::ranges::move(blocks_of(entry.file), std::back_inserter(files));
        if (!collection || !entry.file.extension().string().starts_with(".pvt") || !is_file(entry.file)) continue;
        if (const Probe member(entry.file); is_parallel_vtk(member))
            std::ranges::move(listed_files(member), std::back_inserter(files));
    }
    return files;
}

ListedFrames listed_frames(const Probe& probe) {
    if (is_multiblock(probe)) return {{blocks_of(probe.path)}, {}, true};
    ListedFrames listed;
    if (!is_collection(probe)) return listed;
    for (const std::vector<IndexEntry>& entries : by_frame(read_index(probe, {}))) {
        std::vector<fs::path>& parts = listed.parts.emplace_back();
        for (const IndexEntry& entry : entries) {
            std::ranges::move(blocks_of(entry.file), std::back_inserter(parts));
            listed.multiblock = listed.multiblock || entry.file.extension() == ".vtm";
        }
        if (const std::optional<double> time = entries[0].time) listed.times.push_back(*time);
    }
    return listed;
}

Format pvd_format() { return {"ParaView collection", is_pvd, open_as<Collection>}; }
Format file_series_format() { return {"ParaView file series", is_series_index, open_as<Collection>}; }
Format parallel_vtk_format() { return {"parallel VTK XML", is_parallel_vtk, open_parallel_vtk}; }

}  // namespace mote
