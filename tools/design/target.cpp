#include "target.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "../common.hpp"
#include "../reading.hpp"
#include "core/error.hpp"
#include "io/formats/cloud_file.hpp"
#include "io/formats/own_formats.hpp"
#include "variable_options.hpp"

namespace mote {
namespace {

/// The usual cause is a file in other units.
void warn_if_out_of_scale(const std::filesystem::path& path, std::span<const Vec3> cloud, const Trajectory& source,
                          Console& console) {
    State first;
    source.read(0, first);
    const float own = norm(bounds_of(first.position).size()), size = norm(bounds_of(cloud).size());
    if (own == 0 || cloud.size() < 2 || (size < 30 * own && own < 10 * size)) return;
    console.warn(fmt::format("{}: the target is {:.3g} across and the body {:.3g}; are they in the same units?",
                             path.string(), size, own));
}

std::vector<Vec3> read_cloud_noting(const std::filesystem::path& path, const WorldPoint& origin, Console& console) {
    ReadOptions reading;
    reading.note = [&](const std::string& text) { console.note(text); };
    reading.warn = [&](const std::string& text) { console.warn(text); };
    return read_cloud(path, reading, origin);
}

}  // namespace

void Target::declare(Command& command) {
    command.option("--target", path_, "A dataset to follow, or a point cloud (CSV, PLY, VTK, ...) to end as");
    command.option("--target-trajectory", name_, "Which one of a dataset; default: the one named like the source");
    command.choice("--loss", loss_, {"trajectory", "sinkhorn", "chamfer"},
                   "Default: trajectory for a dataset, sinkhorn for a cloud");
    command.list("--goal", goals_, "In place of a target: center=X,Y,Z, center.x=X, runout=R or height=H, at the end");
}

void Target::read_goals(const Quantities& quantities) {
    std::vector<std::string> known = quantities.names();
    for (const std::string& text : goals_) {
        const auto [name, value] = name_and_value("--goal", text, "center=0.4,0.1,0");
        std::vector<std::string> parts;
        std::ranges::copy_if(known, std::back_inserter(parts),
                             [&](const std::string& part) { return part == name || part.starts_with(name + "."); });
        if (parts.empty()) {
            known.emplace_back("center");
            throw Error(Fault::usage, fmt::format("--goal: expected a quantity, found '{}'", name),
                        suggest(name, known));
        }
        const std::vector<double> numbers = numbers_of("--goal", value);
        if (numbers.size() != parts.size())
            refuse_components("--goal", parts.size(), name, std::to_string(numbers.size()));
        for (size_t k = 0; k < parts.size(); ++k) quantities_[parts[k]] = numbers[k];
    }
}

void Target::open_trajectory(const Scene& scene, const std::string& name, Console& console) {
    const Dataset dataset(path_);
    if (name_.empty()) name_ = dataset.entries().size() == 1 ? dataset.entries().front().name : name;
    trajectory_ = std::make_unique<StoredTrajectory>(open_noting(dataset, dataset.entry(name_), console));
    const Scene& theirs = trajectory_->scene();
    const auto require = [&](bool same, const std::string& expected, const auto& found, const char* hint) {
        if (!same)
            throw Error(Fault::input, fmt::format("{}: expected {}, found {}", trajectory_->label(), expected, found),
                        hint);
    };
    require(theirs.units == scene.units, "the units " + scene.units, theirs.units, "convert it with 'mote import'");
    if (loss_.empty()) loss_ = trajectory_->frames() > 1 ? "trajectory" : "sinkhorn";
    if (loss_ != "trajectory") return;
    const char* hint = "pass --loss sinkhorn to aim for its last frame as a cloud";
    require(theirs.size() == scene.size(), fmt::format("the scene's {} particles", scene.size()), theirs.size(), hint);
    require(std::abs(theirs.dt / scene.dt - 1) < 1e-4, fmt::format("a step of {:g}", scene.dt), theirs.dt, hint);
}

std::vector<Vec3> Target::read_last_frame(const Scene& scene, bool frames_given) {
    const size_t own = trajectory_->frames();
    if (!frames_given && own > 1)
        frames_ =
            1 + static_cast<size_t>(std::lround(static_cast<double>(own - 1) * trajectory_->scene().dt / scene.dt));
    if (loss_ == "trajectory" && frames_ > own) {
        throw Error(
            Fault::usage,
            fmt::format("--frames: expected at most the {} of {}, found {}", own, trajectory_->label(), frames_),
            "ask for fewer");
    }
    State last;
    trajectory_->read((loss_ == "trajectory" ? frames_ : own) - 1, last);
    change_origin(last.position, trajectory_->scene().origin, scene.origin);
    return std::move(last.position);
}

void Target::load(const Trajectory& source, const std::string& name, std::optional<size_t> frames, size_t usual,
                  const Quantities& quantities, Console& console) {
    if (path_.empty() == goals_.empty()) {
        throw Error(Fault::usage,
                    fmt::format("expected --target or --goal, found {}", goals_.empty() ? "neither" : "both"),
                    "give one");
    }
    const Scene& scene = source.scene();
    frames_ = frames.value_or(usual);
    if (!path_.empty()) require_file(path_);
    if (!path_.empty() && dataset_source_format().matches(Probe(path_))) {
        open_trajectory(scene, name, console);
    } else if (!name_.empty() || loss_ == "trajectory" || (path_.empty() && !loss_.empty())) {
        throw Error(Fault::usage,
                    "expected a --target that suits --loss and --target-trajectory, found " +
                        (path_.empty() ? "--goal" : "a cloud in " + path_.string()),
                    "leave those options out");
    }
    if (path_.empty()) {
        read_goals(quantities);
        loss_ = "goal";
        goal_ = quantity_goal(quantities, quantities_, frames_);
        return;
    }

    std::vector<Vec3> last =
        trajectory_ ? read_last_frame(scene, frames.has_value()) : read_cloud_noting(path_, scene.origin, console);
    warn_if_out_of_scale(path_, last, source, console);
    quantities_ = quantities.measure_all(last);
    if (loss_.empty()) loss_ = "sinkhorn";
    goal_ = loss_ == "trajectory"
                ? trajectory_goal(*trajectory_, scene, frames_)
                : (loss_ == "chamfer" ? chamfer_goal : sinkhorn_goal)(std::move(last), scene, frames_);
}

}  // namespace mote
