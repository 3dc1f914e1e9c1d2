#include <fmt/format.h>

#include "io/formats/molecular/binary_file.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/molecular/indexed_run.hpp"
#include "io/formats/readers.hpp"

// Each frame is a header with the sizes of its parts, and then those parts in single or double precision.
namespace mote {
namespace {

constexpr std::string_view signature{"\0\0\x07\xc9\0\0\0\x0d\0\0\0\x0cGMX_trn_file", 24};
constexpr size_t words_end = 76;  // the time and lambda follow

enum Part : uint8_t { box, virial, pressure, position, velocity, force, parts };

struct Layout {
    size_t width;                           ///< of a number
    std::array<size_t, parts + 1> begin{};  ///< and last the end of the frame
    uint32_t step;
    double time = 0;

    size_t bytes(Part part) const { return begin[part + 1] - begin[part]; }
};

class TrrRun final : public IndexedRun {
public:
    TrrRun(const Probe& probe, const ReadOptions& options) : IndexedRun(nanometre_units, options), file_(probe) {
        size_t end = 0, others = 0, width = 4;
        for (; const auto layout = layout_at(end); end = layout->begin.back()) {
            others += layout->bytes(position) == 0 ? 1 : 0;
            if (layout->bytes(position) > 0) add_frame(end, *layout);
            width = layout->width;
        }
        frames = offsets_.size();
        if (frames == 0 && others > 0) file_.fail("expected positions, found no frame with any", "set nstxout");
        file_.report_rest(frames, end, options);
        if (others > 0) options.note("frames without positions are left out");
        if (with_velocity_ % frames != 0) options.note("velocities are left out, since only some frames have them");
        if (with_force_ % frames != 0) options.note("forces are left out, since only some frames have them");
        times.drop_placeholders(options);
        if (width == 4) times.undo_rounding(options);
    }

private:
    void add_frame(size_t offset, const Layout& layout) {
        offsets_.push_back(offset);
        times.time.push_back(layout.time);
        times.add_narrow_step(layout.step);
        with_velocity_ += layout.bytes(velocity) > 0 ? 1 : 0;
        with_force_ += layout.bytes(force) > 0 ? 1 : 0;
    }

    /// Nothing unless a whole frame is there.
    std::optional<Layout> layout_at(size_t offset) {
        if (!file_.holds(offset, words_end + 8)) return std::nullopt;
        const std::string_view bytes = file_.read(offset, words_end + 8);
        if (!bytes.starts_with(signature)) file_.fail(fmt::format("byte {}: expected a TRR frame, found none", offset));
        const auto word = [&](size_t k) -> size_t { return number_at<uint32_t>(bytes, signature.size() + 4 * k); };
        const size_t atoms = word(10);
        file_.require_atoms(atoms);
        const std::array<size_t, parts> sizes{word(2), word(3), word(4), word(7), word(8), word(9)};
        const auto numbers = [&](size_t part) { return part < position ? 9 : 3 * atoms; };
        const size_t first = static_cast<size_t>(std::ranges::max_element(sizes) - sizes.begin());
        Layout layout{.width = sizes[first] == 8 * numbers(first) ? 8U : 4U, .step = static_cast<uint32_t>(word(11))};
        layout.time = layout.width == 8 ? number_at<double>(bytes, words_end) : number_at<float>(bytes, words_end);
        layout.begin[0] = offset + words_end + 2 * layout.width;
        for (size_t part = 0; part < parts; ++part) {
            if (sizes[part] != 0 && sizes[part] != layout.width * numbers(part)) {
                file_.fail(fmt::format("byte {}: expected a part of {} bytes in a frame of {} atoms, found {}", offset,
                                       layout.width * numbers(part), atoms, sizes[part]));
            }
            layout.begin[part + 1] = layout.begin[part] + sizes[part];
        }
        return layout.begin.back() <= file_.size() ? std::optional(layout) : std::nullopt;
    }

    void read(size_t index, Frame& frame) override {
        const auto layout = layout_at(offsets_[index]);
        if (!layout) file_.fail("changed while it was read");
        const auto vectors = [&](Part part) {
            return vectors_of(file_.read(layout->begin[part], layout->bytes(part)), layout->width);
        };
        if (const auto edges = vectors(box); !edges.empty()) frame.box = box_of_edges({edges[0], edges[1], edges[2]});
        frame.position = vectors(position);
        if (with_velocity_ == frames) frame.velocity = vectors(velocity);
        if (with_force_ == frames) frame.fields.push_back(field_of(force_field_name, vectors(force)));
    }

    BinaryFile file_;
    std::vector<size_t> offsets_;
    size_t with_velocity_ = 0, with_force_ = 0;
};

}  // namespace

Format trr_format() {
    return {"TRR", [](const Probe& probe) { return probe.head.starts_with(signature); }, open_as<TrrRun>};
}

}  // namespace mote
