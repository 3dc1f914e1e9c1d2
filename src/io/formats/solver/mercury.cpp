#include <fmt/format.h>

#include <cmath>

#include "core/text.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/columns.hpp"
#include "io/formats/text_run.hpp"

// MercuryDPM's .data files. A frame is a line with the count, the time and two corners of the domain, and then a line
// for each particle.
namespace mote {
namespace {

constexpr size_t heading_in_2d = 6, heading_in_3d = 8;

/// The last is the species, unless the driver program says otherwise. Angles in 2D are clockwise.
std::vector<std::string> mercury_names(size_t heading) {
    if (heading == heading_in_2d) return {"x", "y", "vx", "vy", "radius", "angle", "omega", "info"};
    return {"x",       "y",       "z",       "vx",      "vy",      "vz",      "radius",
            "angle_x", "angle_y", "angle_z", "omega_x", "omega_y", "omega_z", "info"};
}

/// False, with no numbers, if the line has anything else.
bool split_numbers(std::string_view line, std::vector<double>& numbers) {
    numbers.clear();
    for (std::string_view word; !(word = take_word(line)).empty();) {
        const auto value = parse_real(word);
        if (!value) numbers.clear();
        if (!value) return false;
        numbers.push_back(*value);
    }
    return true;
}

bool is_frame_heading(const std::vector<double>& numbers) {
    if (numbers.size() != heading_in_2d && numbers.size() != heading_in_3d) return false;
    const double count = numbers[0];
    return count >= 0 && count <= most_rows && count == std::floor(count) && std::isfinite(numbers[1]);
}

class MercuryData final : public TextRun {
public:
    MercuryData(const Probe& probe, const ReadOptions& options) : TextRun(probe, options) {
        start_with(MercuryData::read_frame());
        if (heading_ == heading_in_2d) run_facts.dimension = 2;
    }

private:
    /// Reads the next line that is not empty into `numbers_`.
    bool next_line() {
        while (const auto line = stream.line()) {
            line_ = *line;
            if (!split_numbers(line_, numbers_) || !numbers_.empty()) return true;
        }
        return false;
    }

    /// For a line that is not what it should be. At the end of the file, that is a cut.
    std::nullopt_t give_up(const std::string& expected, bool at_end = false) const {
        if (!at_end && stream.line_ended()) {
            stream.fail(fmt::format("expected {} of MercuryDPM's data, found {}", expected, excerpt(trimmed(line_))),
                        "mend or remove this frame, or import MercuryDPM's .vtu files");
        }
        if (layout_) options.warn(label + ": the file is truncated, so its last frame is dropped");
        return std::nullopt;
    }

    std::optional<Frame> read_frame() override {
        if (!next_line()) return stream.cut_short() ? give_up("a frame", true) : std::nullopt;
        if (heading_ == 0) heading_ = numbers_.size();
        if (!is_frame_heading(numbers_) || numbers_.size() != heading_) return give_up("the count, time and domain");
        const auto count = static_cast<size_t>(numbers_[0]);
        const double time = numbers_[1];
        std::vector<std::vector<double>> values(mercury_names(heading_).size());
        for (size_t row = 0; row < count; ++row) {
            const bool found = next_line();
            if (!found || numbers_.size() < values.size() || (!stream.line_ended() && stream.cut_short()))
                return give_up(fmt::format("{} numbers for particle {} of {}", values.size(), row + 1, count), !found);
            for (size_t c = 0; c < values.size(); ++c) values[c].push_back(numbers_[c]);
        }
        Frame frame = make(values);
        frame.time = time;
        return frame;
    }

    Frame make(const std::vector<std::vector<double>>& values) {
        std::vector<std::string> names = mercury_names(heading_);
        if (std::ranges::all_of(values.back(), [](double code) { return code == std::floor(code); }))
            names.back() = "speciesType";
        std::vector<Column> columns;
        columns.reserve(names.size());
        for (size_t c = 0; c < names.size(); ++c) columns.push_back({names[c], 1, std::span(values[c])});
        if (!layout_) layout_ = find_layout(columns, label, options);
        return make_frame(*layout_, columns, label);
    }

    std::string_view line_;
    std::vector<double> numbers_;
    size_t heading_ = 0;  ///< the numbers in a frame's first line
    std::optional<Layout> layout_;
};

bool is_mercury_data(const Probe& probe) {
    std::string_view text = trimmed(probe.text);
    std::vector<double> heading, row;
    do {  // a run that inserts its particles starts with empty frames
        if (!split_numbers(take_line(text), heading) || !is_frame_heading(heading)) return false;
        text = trimmed(text);
    } while (heading[0] == 0 && !text.empty());
    if (heading[0] == 0) return probe.path.filename().string().find(".data") != nowhere;
    return split_numbers(take_line(text), row) && row.size() >= mercury_names(heading.size()).size();
}

}  // namespace

Format mercury_data_format() { return {"MercuryDPM data", is_mercury_data, open_as<MercuryData>}; }

}  // namespace mote
