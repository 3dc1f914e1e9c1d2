#include <fmt/format.h>

#include <numbers>

#include "core/text.hpp"
#include "io/formats/digits.hpp"
#include "io/formats/molecular/binary_file.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/molecular/indexed_run.hpp"
#include "io/formats/readers.hpp"

// Fortran records: a header, titles, the number of atoms and, if some are fixed, the free ones. Then for each frame a
// cell, x, y and z. chemfiles would map the whole file into memory, and allocate whatever its header says.
namespace mote {
namespace {

constexpr size_t dcd_header_bytes = 84, cell_bytes = 48;

/// How the length before and after each record is written.
struct RecordMarkers {
    size_t width = 4;
    std::endian order = std::endian::little;

    size_t length(std::string_view bytes, size_t at) const {
        return width == 4 ? number_at<uint32_t>(bytes, at, order) : number_at<uint64_t>(bytes, at, order);
    }
};

std::optional<RecordMarkers> markers_of(std::string_view head) {
    for (const size_t width : {4U, 8U}) {
        for (const RecordMarkers markers :
             {RecordMarkers{width, std::endian::little}, RecordMarkers{width, std::endian::big}}) {
            if (head.size() >= 12 && markers.length(head, 0) == dcd_header_bytes && head.substr(width, 4) == "CORD")
                return markers;
        }
    }
    return std::nullopt;
}

struct Header {
    size_t frames, fixed_atoms;
    uint32_t first_step, total_steps;
    int32_t interval, version;
    double step;  ///< in AKMA units
    bool has_cell, has_fourth_axis;
};

Header parse_header(std::string_view bytes, std::endian order) {
    const auto word = [&](size_t k) { return number_at<uint32_t>(bytes, 4 + 4 * k, order); };
    const bool charmm = word(19) != 0;  // or else X-PLOR, whose step takes two words
    return {.frames = word(0),
            .fixed_atoms = word(8),
            .first_step = word(1),
            .total_steps = word(3),
            .interval = static_cast<int32_t>(word(2)),
            .version = static_cast<int32_t>(word(19)),
            .step = charmm ? number_at<float>(bytes, 40, order) : number_at<double>(bytes, 40, order),
            .has_cell = charmm && word(10) != 0,
            .has_fourth_axis = charmm && word(11) == 1};
}

/// Says what the step is, if it is what a writer puts there when it knows none. `titles` is in lower case.
std::optional<std::string> placeholder_step(const Header& header, const std::string& titles) {
    const auto names = [&](const char* writer) { return titles.find(writer) != std::string::npos; };
    const auto is = [](double value, double wanted) { return std::abs(value - wanted) < 1e-6 * wanted; };
    const double picoseconds = header.step * akma_time;
    if (names("lammps")) return "a step in LAMMPS's own units";
    if (is(header.step, 1)) return "the placeholder of one AKMA unit for its step";
    // Under a title of the user's, cpptraj still poses as CHARMM 35, which would have counted its steps. Its early
    // versions leave the step in ps.
    const bool cpptraj = names("cpptraj") || (header.version == 35 && header.total_steps == 0);
    if (cpptraj && header.interval == 1 && (is(picoseconds, 0.001) || is(header.step, 0.001)))
        return "cpptraj's placeholder of 0.001 ps for its step";
    if (names("created by dcdwriter") && (is(picoseconds, 1) || is(picoseconds * header.interval, 1)))
        return "MDAnalysis's placeholder of 1 ps for its step";
    return std::nullopt;
}

/// The lower triangle of a symmetric matrix of edges, from CHARMM 26 on; for all others a, gamma, b, beta, alpha and
/// c, with the angles as cosines or in degrees.
Box box_of_record(const std::array<float, 6>& c, int version) {
    Vec3 angles{c[4], c[3], c[1]};
    if (version > 25 && angles != Vec3{90, 90, 90})
        return box_of_edges({{{c[0], c[1], c[3]}, {c[1], c[2], c[4]}, {c[3], c[4], c[5]}}});
    if (std::max({std::abs(angles.x), std::abs(angles.y), std::abs(angles.z)}) <= 1) {
        for (size_t k = 0; k < 3; ++k) angles[k] = 90 - std::asin(angles[k]) * 180 / std::numbers::pi_v<float>;
    }
    return box_of_cell({c[0], c[2], c[5]}, angles);
}

class DcdRun final : public IndexedRun {
public:
    DcdRun(const Probe& probe, const ReadOptions& options)
        : IndexedRun(angstrom_units, options),
          file_(probe),
          markers_(markers_of(probe.head).value_or(RecordMarkers{})),
          header_(parse_header(record(dcd_header_bytes), markers_.order)) {
        const std::string_view titles = record(markers_.length(file_.read(offset_, markers_.width), 0));
        read_clock(lower_case(titles));
        atoms_ = number_at<uint32_t>(record(4), 0, markers_.order);
        file_.require_atoms(atoms_);
        if (header_.fixed_atoms > 0) read_free_atoms();
        count_frames();
    }

private:
    std::string_view record(size_t length) {
        if (!file_.holds(offset_, length)) file_.read(offset_, length);  // throws, before a sum can overflow
        const std::string_view bytes = file_.read(offset_, length + 2 * markers_.width);
        for (const size_t at : {size_t{0}, markers_.width + length}) {
            if (const size_t found = markers_.length(bytes, at); found != length)
                file_.fail(
                    fmt::format("byte {}: expected a record of {} bytes, found {}", offset_ + at, length, found));
        }
        offset_ += bytes.size();
        return bytes.substr(markers_.width, length);
    }

    void read_clock(const std::string& titles) {
        const double step = header_.step * akma_time;
        const auto unknown = [&](const std::string& found) {
            options.note(fmt::format("the DCD header has {}, {}", found, unknown_time));
        };
        if (const auto placeholder = placeholder_step(header_, titles)) return unknown(*placeholder);
        if (!(step > 1e-7 && step < 1e9) || header_.interval <= 0)
            return unknown(fmt::format("frames {} steps of {:g} ps apart", header_.interval, step));
        step_ = roundest(step, 3e-7 * step);
        run_facts.dt = step_ * header_.interval;
    }

    void read_free_atoms() {
        if (header_.fixed_atoms > atoms_)
            file_.fail(fmt::format("expected at most {} fixed atoms, found {}", atoms_, header_.fixed_atoms));
        const std::string_view bytes = record(4 * (atoms_ - header_.fixed_atoms));
        for (size_t at = 0; at < bytes.size(); at += 4) {
            const uint32_t number = number_at<uint32_t>(bytes, at, markers_.order);
            if (number == 0 || number > atoms_)
                file_.fail(fmt::format("expected free atoms from 1 to {}, found {}", atoms_, number));
            free_.push_back(number - 1);
        }
    }

    /// By the size of the file, since writers count a frame before they write it, or not at all.
    void count_frames() {
        const auto frame_bytes = [&](size_t atoms) {
            return (header_.has_cell ? cell_bytes + 2 * markers_.width : 0) +
                   (header_.has_fourth_axis ? 4 : 3) * (4 * atoms + 2 * markers_.width);
        };
        size_t end = offset_;
        if (const size_t first = frame_bytes(atoms_); file_.holds(end, first)) {
            const size_t later = frame_bytes(atoms_ - header_.fixed_atoms);
            frames = 1 + (file_.size() - end - first) / later;
            end += first + (frames - 1) * later;
        }
        file_.report_rest(frames, end, options, header_.frames);
        if (header_.has_fourth_axis) options.note("the fourth coordinate of each atom is left out");
    }

    void read(size_t index, Frame& frame) override {
        if (header_.has_cell) {
            const std::string_view bytes = record(cell_bytes);
            std::array<float, 6> cell{};
            for (size_t k = 0; k < 6; ++k)
                cell[k] = static_cast<float>(number_at<double>(bytes, 8 * k, markers_.order));
            frame.box = box_of_record(cell, header_.version);
        }
        read_positions(index > 0 && header_.fixed_atoms > 0, frame.position);
        if (index == 0 && header_.fixed_atoms > 0) first_ = frame.position;
        if (step_ == 0) return;
        frame.step = header_.first_step + static_cast<int64_t>(index) * header_.interval;
        frame.time = static_cast<double>(*frame.step) * step_;
    }

    void read_positions(bool only_free, std::vector<Vec3>& position) {
        const size_t count = only_free ? free_.size() : atoms_;
        position = only_free ? first_ : std::vector<Vec3>(atoms_);
        for (size_t axis = 0; axis < 3; ++axis) {
            const std::string_view bytes = record(4 * count);
            for (size_t i = 0; i < count; ++i)
                position[only_free ? free_[i] : i][axis] = number_at<float>(bytes, 4 * i, markers_.order);
        }
        if (header_.has_fourth_axis) record(4 * count);
    }

    BinaryFile file_;
    RecordMarkers markers_;
    size_t offset_ = 0;
    Header header_;
    size_t atoms_ = 0;
    double step_ = 0;  ///< in ps; 0 if it is unknown
    std::vector<uint32_t> free_;
    std::vector<Vec3> first_;  ///< only the first frame has the fixed atoms
};

}  // namespace

Format dcd_format() {
    return {"DCD", [](const Probe& probe) { return markers_of(probe.head).has_value(); }, open_as<DcdRun>};
}

}  // namespace mote
