#include "io/formats/learning/training_set.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "io/formats/digits.hpp"
#include "io/formats/source.hpp"

namespace mote {
namespace {

constexpr size_t shortest_window = 7;  // six frames of input and one of target

void warn_of_losses(const TrainingSetJob& job, const StoredTrajectory& trajectory) {
    const Scene& scene = trajectory.scene();
    const auto lost = [&](bool present, const std::string& what) {
        if (present) job.warn(fmt::format("the format has no place for {}", what));
    };
    lost(!scene.topology.empty(), "edges, faces or the rest shape; they are left out");
    lost(std::ranges::min(scene.mass) != std::ranges::max(scene.mass), "masses that differ; they are left out");
    for (const Field& field : trajectory.read_fields(0)) lost(true, fmt::format("the field '{}'", field.name));
    if (trajectory.frames() > 1) {
        Forcing forcing;
        trajectory.read_forcing(0, forcing);
        lost(!forcing.force.empty(), "external forces besides gravity; they are left out");
    }
    if (trajectory.start() == 0) job.note("velocities are left out: the loader takes differences of positions");
}

void add_scene(const StoredTrajectory& trajectory, bool first, Survey& survey) {
    const Scene& scene = trajectory.scene();
    if (first) {
        survey.dt = scene.dt;
        survey.gravity = scene.gravity;
    }
    if (std::abs(scene.dt - survey.dt) > 1e-4 * survey.dt) {
        refuse_input(trajectory.label(),
                     fmt::format("expected a step of {:.6g}, as in '{}', found {:.6g}", survey.dt,
                                 survey.entries[0].name, scene.dt),
                     "the format has one step for all trajectories; choose some with --split or --trajectory");
    }
    if (survey.gravity != scene.gravity) survey.gravity.reset();
    if (std::ranges::count(survey.origins, scene.origin) == 0) survey.origins.push_back(scene.origin);
    survey.spacing = std::max(survey.spacing, scene.spacing);
    survey.most_rows = std::max(survey.most_rows, scene.size() + scene.boundary.size());
}

/// Returns the moments of velocity and of acceleration.
std::array<Moments, 2> add_frames(const StoredTrajectory& trajectory, const TrajectoryEntry& entry, Survey& survey,
                                  Pass& pass) {
    const Scene& scene = trajectory.scene();
    std::array<Moments, 2> moments;
    std::vector<Vec3> before, moved(scene.size());
    for (size_t frame = 0; frame < entry.frames; ++frame) {
        std::vector<Vec3> rows = rows_of(trajectory, frame);
        survey.particles.include(std::span(rows).first(scene.size()));
        survey.rows.include(rows);
        for (size_t i = 0; frame > 0 && i < scene.size(); ++i) {
            if (scene.is_prescribed(i)) continue;
            const Vec3 step = scene.box.minimum_image(rows[i] - before[i]);
            moments[0].add(step);
            if (frame > 1) moments[1].add(step - moved[i]);
            moved[i] = step;
        }
        before = std::move(rows);
        pass.frame_done(entry);
    }
    return moments;
}

void add_statistics(const Moments& moments, const std::string& prefix, int dimension, double least_deviation,
                    nlohmann::ordered_json& keys) {
    const double weight = std::max(moments.weight, 1.0);
    for (size_t axis = 0; std::cmp_less(axis, dimension); ++axis) {
        const double mean = moments.sum[axis] / weight;
        const double deviation = std::sqrt(std::max(moments.squares[axis] / weight - mean * mean, 0.0));
        keys[prefix + "_mean"].push_back(mean);
        keys[prefix + "_std"].push_back(deviation < least_deviation ? 1 : deviation);
    }
}

}  // namespace

void Moments::add(Vec3 value) {
    for (size_t axis = 0; axis < 3; ++axis) {
        sum[axis] += value[axis];
        squares[axis] += static_cast<double>(value[axis]) * value[axis];
    }
    weight += 1;
}

void Moments::add(const Moments& others, bool as_one) {
    const double scale = as_one ? 1 / std::max(others.weight, 1.0) : 1;
    for (size_t axis = 0; axis < 3; ++axis) {
        sum[axis] += scale * others.sum[axis];
        squares[axis] += scale * others.squares[axis];
    }
    weight += scale * others.weight;
}

Pass::Pass(const TrainingSetJob& job, const std::vector<TrajectoryEntry>& entries, double start, double end)
    : job_(job), start_(start), end_(end) {
    for (const TrajectoryEntry& entry : entries) total_ += static_cast<double>(entry.frames * entry.particles);
}

void Pass::frame_done(const TrajectoryEntry& entry) {
    throw_if_interrupted();
    done_ += static_cast<double>(entry.particles);
    job_.on_progress(std::lerp(start_, end_, done_ / total_), entry.name);
}

std::vector<Vec3> rows_of(const StoredTrajectory& trajectory, size_t frame) {
    State state;
    trajectory.read(frame, state);
    Forcing forcing;
    if (frame > 0 && trajectory.scene().boundary_moves) trajectory.read_forcing(frame - 1, forcing);
    const Boundary& walls = forcing.boundary.empty() ? trajectory.scene().boundary : forcing.boundary;
    state.position.insert(state.position.end(), walls.position.begin(), walls.position.end());
    return std::move(state.position);
}

Survey survey(const TrainingSetJob& job, std::vector<TrajectoryEntry> entries, bool trajectories_weigh_equally,
              const std::function<void(const StoredTrajectory&)>& visit) {
    Survey found;
    found.entries = std::move(entries);
    Pass pass(job, found.entries, 0, survey_share);
    for (const TrajectoryEntry& entry : found.entries) {
        const StoredTrajectory trajectory = job.dataset.open(job.dataset.entry(entry.name));
        add_scene(trajectory, &entry == found.entries.data(), found);
        visit(trajectory);
        warn_of_losses(job, trajectory);
        if (entry.frames < shortest_window) job.warn("the loader needs trajectories of 7 frames or more to train on");
        const auto [velocity, acceleration] = add_frames(trajectory, entry, found, pass);
        found.velocity.add(velocity, trajectories_weigh_equally);
        found.acceleration.add(acceleration, trajectories_weigh_equally);
    }
    if (!found.gravity)
        job.warn("the format has no place for gravity that differs between trajectories; it is left out");
    return found;
}

std::map<std::string, std::vector<TrajectoryEntry>> files_of(const TrainingSetJob& job, const Survey& survey,
                                                             const std::string& extension) {
    if (!job.only_file.empty()) return {{job.only_file, survey.entries}};
    std::map<std::string, std::vector<TrajectoryEntry>> files;
    for (const TrajectoryEntry& entry : survey.entries) files[entry.split + extension].push_back(entry);
    for (const std::string& split : split_names) {
        if (files.contains(split + extension)) continue;
        job.warn(fmt::format("no trajectory for {}{}, which is not written; the loader may need it", split, extension));
    }
    return files;
}

std::vector<double> components(Vec3 vector, int dimension) {
    std::vector<double> values;
    for (size_t axis = 0; std::cmp_less(axis, dimension); ++axis) {
        values.push_back(parse_number(fmt::format("{}", vector[axis])).value_or(0));
    }
    return values;
}

void write_metadata(const TrainingSetJob& job, const Survey& survey, const Bounds& bounds, const WorldPoint& origin,
                    double least_deviation, nlohmann::ordered_json keys) {
    const int dimension = job.dataset.dimension();
    keys["dim"] = dimension;
    keys["dt"] = survey.dt;
    const std::vector<double> low = components(bounds.low, dimension), high = components(bounds.high, dimension);
    for (size_t axis = 0; axis < low.size(); ++axis)
        keys["bounds"].push_back({origin[axis] + low[axis], origin[axis] + high[axis]});
    add_statistics(survey.velocity, "vel", dimension, least_deviation, keys);
    add_statistics(survey.acceleration, "acc", dimension, least_deviation, keys);
    keys["mote"]["units"] = job.dataset.units();
    keys["mote"]["spacing"] = to_digits(survey.spacing, 7);
    if (survey.gravity) keys["mote"]["gravity"] = components(*survey.gravity, dimension);
    write_file(job.folder / "metadata.json", keys.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

}  // namespace mote
