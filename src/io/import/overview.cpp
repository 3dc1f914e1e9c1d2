#include "io/import/overview.hpp"

#include <algorithm>

#include "io/formats/format.hpp"
#include "io/import/runs.hpp"

namespace mote {
namespace {

void widen(std::vector<double>& range, std::optional<double> value) {
    if (!value) return;
    range.resize(2, *value);
    range = {std::min(range[0], *value), std::max(range[1], *value)};
}

void include(Overview& all, const SourcedFrame& sourced) {
    const Frame& frame = sourced.frame;
    ++all.frames;
    all.formats.insert(sourced.format);
    all.fewest_rows = std::min(all.fewest_rows, frame.size());
    all.most_rows = std::max(all.most_rows, frame.size());
    all.faces = std::max(all.faces, frame.cells.faces.size());
    if (frame.size() > 0 && !all.origin) all.origin = frame.origin;
    for (const Vec3 point : frame.position)
        all.bounds.include(to_local(to_world(point, frame.origin), all.origin.value_or(WorldPoint{})));
    if (frame.box.repeats()) all.box = frame.box;
    widen(all.times, frame.time);
    widen(all.steps, frame.step);
    for (const auto& [name, rows] : {std::pair("position", frame.size()),
                                     {"velocity", frame.velocity.size()},
                                     {"force", frame.force.size()},
                                     {"normal", frame.normal.size()},
                                     {"id", frame.id.size()},
                                     {"type", frame.type.size()},
                                     {"mass", frame.mass.size()}}) {
        if (rows > 0) all.columns.insert(name);
    }
    for (const Field& field : frame.fields) all.fields.insert(field.name);
    if (sourced.index == 0) all.types.insert(frame.type.begin(), frame.type.end());
    size_t wall_points = sourced.facts ? sourced.facts->boundary.size() : 0;
    for (const auto& wall : sourced.walls) wall_points += wall->frame.size();
    all.wall_points = std::max(all.wall_points, wall_points);
}

void include(Overview& all, const RunFacts& facts) {
    if (facts.units) all.units = facts.units;
    if (facts.dt) all.dt = facts.dt;
    if (facts.molecule) all.molecule = facts.molecule;
}

}  // namespace

Overview overview_of(const fs::path& path, const ImportOptions& options) {
    ImportOptions tolerant = options;
    bool even = true;
    tolerant.on_fault = [&](const Finding& fault) {
        if (std::exchange(even, false)) options.read.warn(fault.message + "; 'mote check' lists all faults");
    };
    Overview all;
    const std::vector<Input> inputs = find_inputs({path}, tolerant);
    for (const Input& input : inputs) {
        for (const Series& series : input.parts) all.files += series.files.size();
        Runs runs(input, tolerant);
        while (const auto start = runs.next_run()) {
            ++all.runs;
            include(all, start->facts);
            while (const auto sourced = runs.next_frame(path.string())) {
                include(all, *sourced);
                options.on_progress((static_cast<double>(&input - inputs.data()) + runs.progress()) /
                                        static_cast<double>(inputs.size()),
                                    "");
            }
            if (runs.interval()) all.dt = runs.interval();
        }
    }
    if (!even) all.dt.reset();
    if (all.frames == 0) {  // such as a topology without positions
        const Probe probe(inputs[0].parts[0].files[0]);
        all.formats.insert(require_format(probe).name);
        include(all, require_format(probe).open(probe, options.read)->next_run().value_or(RunFacts()));
    }
    return all;
}

}  // namespace mote
