#include "io/formats/molecular/indexed_run.hpp"

#include "io/formats/molecular/cell.hpp"

namespace mote {

IndexedRun::IndexedRun(const Units& units, const ReadOptions& options) : options(options) {
    run_facts.units = units;
    run_facts.rows_keep_identity = true;
}

/// Writers that must give a cell give a cube of 1 Angstrom or 1 nm. The latter is real if the run starts inside it.
bool IndexedRun::has_placeholder_cell(size_t index, const Frame& frame) {
    const auto nanometre = static_cast<float>(1 / run_facts.units.value_or(Units{}).length);
    if (index == 0) {
        outside_unit_cube_ = std::ranges::any_of(frame.position, [&](Vec3 at) {
            return std::min({at.x, at.y, at.z}) < -0.6F * nanometre || std::max({at.x, at.y, at.z}) > 1.1F * nanometre;
        });
    }
    return is_cube(frame.box, nanometre / 10) || (outside_unit_cube_ && is_cube(frame.box, nanometre));
}

void IndexedRun::read_frame(size_t index, Frame& frame) {
    if (!times.time.empty()) frame.time = times.time[index];
    if (!times.step.empty()) frame.step = times.step[index];
    read(index, frame);
    if (has_placeholder_cell(index, frame)) {
        options.note(placeholder_cell_note);
        frame.box = {};
    }
}

Field field_of(std::string name, std::span<const Vec3> vectors) {
    Field field{std::move(name), 3, {}};
    field.values.reserve(3 * vectors.size());
    for (const Vec3 a : vectors) field.values.insert(field.values.end(), {a.x, a.y, a.z});
    return field;
}

}  // namespace mote
