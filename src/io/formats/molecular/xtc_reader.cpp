#include <fmt/format.h>

#include <deque>

#include "core/error.hpp"
#include "io/formats/molecular/binary_file.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/molecular/indexed_run.hpp"
#include "io/formats/molecular/xtc.hpp"
#include "io/formats/readers.hpp"

// The frames are found and their headers checked here. chemfiles unpacks them, a few at a time.
namespace mote {
namespace {

constexpr uint32_t magic = 1995;
constexpr size_t most_plain_atoms = 9, batch_atoms = 200'000;

/// Offsets in a frame. With few atoms, plain positions begin in place of the precision.
namespace at {
constexpr size_t atoms = 4, step = 8, time = 12, box = 16, atoms_again = 52, precision = 56, low = 60, high = 72,
                 small_index = 84, packed_bytes = 88, packed = 92;
}

size_t word_at(std::string_view bytes, size_t offset) { return number_at<uint32_t>(bytes, offset); }

/// In bits, of an atom that is stored as an offset from the one before.
bool is_width(size_t bits) { return bits >= 9 && bits <= 72; }

bool starts_frame(std::string_view bytes) {
    return bytes.size() >= at::precision && word_at(bytes, 0) == magic &&
           word_at(bytes, at::atoms) == word_at(bytes, at::atoms_again);
}

/// What a packed frame says of its positions.
struct Grid {
    float precision;  ///< points in a nm
    Bounds bounds;

    explicit Grid(std::string_view bytes) : precision(number_at<float>(bytes, at::precision)) {
        for (size_t axis = 0; axis < 3; ++axis) {
            bounds.low[axis] = static_cast<float>(number_at<int32_t>(bytes, at::low + 4 * axis)) / precision;
            bounds.high[axis] = static_cast<float>(number_at<int32_t>(bytes, at::high + 4 * axis)) / precision;
        }
    }

    bool holds(Vec3 point) const {
        const float slack = 2 / precision + 1e-6F * norm(point);
        const Vec3 above = point - bounds.low, below = bounds.high - point;
        return std::min({above.x, above.y, above.z, below.x, below.y, below.z}) >= -slack;
    }
};

/// Of an atom that is stored whole: one number in the mixed radix of the three ranges, or three if those are large.
size_t bits_of_atom(std::string_view frame) {
    __extension__ unsigned __int128 product = 1;
    size_t separately = 0, together = 0;
    bool large = false;
    for (size_t axis = 0; axis < 3; ++axis) {
        const auto range =
            static_cast<uint32_t>(word_at(frame, at::high + 4 * axis) - word_at(frame, at::low + 4 * axis) + 1);
        product *= range;
        separately += std::bit_width(range);
        large = large || range > 0xffffffU;
    }
    for (; product > 0; product >>= 1U) ++together;
    return large ? separately : together;
}

/// chemfiles reads and writes past its buffers unless the bits hold exactly the frame's atoms. They come in groups:
/// a whole atom, a flag, five bits that change the run and the width if it is set, and a run of near atoms.
bool holds_its_atoms(std::string_view frame) {
    const size_t whole = bits_of_atom(frame), end = 8 * (at::packed + word_at(frame, at::packed_bytes));
    size_t bit = 8 * at::packed, width = word_at(frame, at::small_index), run = 0, atoms = 0;
    const auto take = [&](size_t count) {
        size_t value = 0;
        for (; count > 0; --count, ++bit)
            value = 2 * value + (bit < end ? static_cast<uint8_t>(frame[bit / 8]) >> (7 - bit % 8) & 1U : 0);
        return value;
    };
    while (atoms < word_at(frame, at::atoms) && bit <= end && is_width(width)) {
        bit += whole;
        const size_t code = take(1) == 1 ? take(5) : 3 * run + 1;
        run = code / 3;
        atoms += 1 + run;
        bit += run * width;
        width = width + code % 3 - 1;
    }
    return atoms == word_at(frame, at::atoms) && bit <= end && is_width(width);
}

class XtcRun final : public IndexedRun {
public:
    XtcRun(const Probe& probe, const ReadOptions& options) : IndexedRun(nanometre_units, options), file_(probe) {
        atoms_ = word_at(probe.head, at::atoms);
        file_.require_atoms(atoms_);
        while (add_frame()) ++frames;
        file_.report_rest(frames, offsets_.back(), options);
        times.drop_placeholders(options);
        times.undo_rounding(options);
        if (packed()) judge_precision(Grid(probe.head).precision);
    }

private:
    bool packed() const { return atoms_ > most_plain_atoms; }

    /// False unless another whole frame is there.
    bool add_frame() {
        const size_t offset = offsets_.back(), header = packed() ? at::packed : at::precision;
        if (!file_.holds(offset, header)) return false;
        const std::string_view bytes = file_.read(offset, header);
        if (!starts_frame(bytes) || word_at(bytes, at::atoms) != atoms_)
            file_.fail(fmt::format("byte {}: expected an XTC frame of {} atoms, found none", offset, atoms_));
        if (packed()) check_packing(bytes);
        const size_t size =
            header + (packed() ? (word_at(bytes, at::packed_bytes) + 3) / 4 * 4 : atoms_ * sizeof(Vec3));
        if (!file_.holds(offset, size)) return false;
        offsets_.push_back(offset + size);
        times.time.push_back(number_at<float>(bytes, at::time));
        times.add_narrow_step(number_at<uint32_t>(bytes, at::step));
        return true;
    }

    /// An atom takes from 2 bits to 13 bytes.
    void check_packing(std::string_view bytes) const {
        const size_t size = word_at(bytes, at::packed_bytes);
        if (4 * size < atoms_ || size > 13 * atoms_)
            file_.fail(fmt::format("frame {}: expected {} packed atoms, found {} bytes", frames, atoms_, size));
        const Grid grid(bytes);
        if (!(grid.precision > 0) || !grid.holds(grid.bounds.low))
            file_.fail(fmt::format("frame {}: expected a precision and bounds, found other numbers", frames));
    }

    /// Atoms move at 0.3 to 3 nm/ps.
    void judge_precision(double precision) const {
        const auto given = times.time.size() > 1 ? std::optional(times.time[1] - times.time[0]) : options.dt;
        if (!given || *given <= 0 || 1 / precision / *given < 0.03) return;
        options.warn(
            fmt::format("XTC rounds positions to {:g} nm, which over {:g} ps is {:.2g} nm/ps: velocities from "
                        "their differences are mostly noise; TRR and NetCDF hold true ones",
                        1 / precision, *given, 1 / precision / *given));
    }

    void unpack_from(size_t first) {
        const size_t count = std::min(frames - first, batch_atoms / atoms_ + 1);
        std::string batch;
        for (size_t k = first; k < first + count; ++k) {
            std::string frame(file_.read(offsets_[k], offsets_[k + 1] - offsets_[k]));
            if (!holds_its_atoms(frame))
                file_.fail(fmt::format("frame {}: expected {} packed atoms, found other bits", k, atoms_));
            std::fill(&frame[at::step], &frame[at::atoms_again], '\0');  // chemfiles is strict about boxes
            batch += frame;
        }
        try {
            std::ranges::move(unpack_xtc(batch), std::back_inserter(unpacked_));
        } catch (const Error&) {
            throw;
        } catch (const std::runtime_error& error) {
            file_.fail(fmt::format("frames {} to {} do not unpack: {}", first, first + count - 1, error.what()));
        }
    }

    void read(size_t index, Frame& frame) override {
        if (packed() && unpacked_.empty()) unpack_from(index);
        const std::string_view bytes =
            file_.read(offsets_[index], packed() ? at::packed : offsets_[index + 1] - offsets_[index]);
        const auto edges = vectors_of(bytes.substr(at::box, 3 * sizeof(Vec3)), 4);
        frame.box = box_of_edges({edges[0], edges[1], edges[2]});
        if (!packed()) {
            frame.position = vectors_of(bytes.substr(at::precision), 4);
            return;
        }
        frame.position = std::move(unpacked_.at(0));
        unpacked_.pop_front();
        if (!std::ranges::all_of(frame.position, [grid = Grid(bytes)](Vec3 point) { return grid.holds(point); }))
            file_.fail(fmt::format("frame {}: expected atoms within the bounds that it states, found others", index));
    }

    BinaryFile file_;
    size_t atoms_ = 0;
    std::vector<size_t> offsets_{0};  ///< of each frame, and last their end
    std::deque<std::vector<Vec3>> unpacked_;
};

}  // namespace

Format xtc_format() {
    return {"XTC", [](const Probe& probe) { return starts_frame(probe.head); }, open_as<XtcRun>};
}

}  // namespace mote
