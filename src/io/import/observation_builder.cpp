#include "io/import/observation_builder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "geometry/point_clouds/resampling.hpp"
#include "geometry/point_clouds/rigid.hpp"
#include "io/import/row_roles.hpp"
#include "io/import/run_walls.hpp"
#include "io/import/scanned_body.hpp"
#include "io/import/scene_builder.hpp"

namespace mote {
namespace {

class ObservationBuilder final : public RunBuilder {
public:
    ObservationBuilder(std::string name, const SourcedFrame& first, const RunFacts& facts, const ImportOptions& options,
                       float& spacing, DatasetWriter& writer)
        : name_(std::move(name)),
          options_(options),
          quiet_(options.silent()),
          writer_(writer),
          spacing_(spacing),
          initial_{first.label(), {}, facts, Placement::of(first.frame, options.units_for(facts))},
          walls_(facts, first.frame.origin, initial_.placement, initial_.label, options),
          mass_(options.mass.value_or(units().mass *
                                      std::accumulate(first.frame.mass.begin(), first.frame.mass.end(), 0.0))) {
        if (options.dimension.value_or(facts.dimension.value_or(3)) == 2 || first.frame.box.repeats() ||
            !options.box.empty()) {
            refuse_input(initial_.label, "expected clouds in open 3D space, found 2D or periodic data",
                         "--observations fills scans of a body; docs/data.md shows how to give the particles");
        }
        if (!first.frame.force.empty()) options.read.warn("forces are left out, since the particles are new");
    }

    bool add(const SourcedFrame& sourced, size_t number) override {
        if (added_++ % options_.stride != 0) return true;
        std::optional<Finding> fault = keep(sourced);
        if (!fault) return true;
        fault->message = fmt::format("{}: frame {}: {}", sourced.label(), number, fault->message);
        fault->trajectory = name_;
        fault->frame = number;
        options_.report(std::move(*fault));
        return false;
    }

    size_t frames() const override { return clouds_.size(); }
    const Units& units() const override { return initial_.placement.units; }
    int dimension(int /*otherwise*/) const override { return 3; }

    void finish(const TrajectoryHeader& header, double dt, int /*dimension*/) override {
        Scene room;
        room.units = units().system;
        room.origin = initial_.placement.placed_origin();
        room.spacing = choose_spacing();
        room.gravity = gravity_of(initial_, room, options_);
        walls_.complete(room);
        const ScannedBody body(clouds_[0], room, options_, initial_.label);
        Scene scene = scene_of(body, room);
        scene.dt = dt * static_cast<double>(options_.stride);
        const Gripper grip(body.particles(), grips_[0], scene.spacing);
        scene.prescribed = grip.flags();
        if (scene.prescribed.empty() && !grips_[0].empty())
            options_.read.warn(name_ + ": no prescribed point is within a spacing of the body, so nothing is held");

        writer_.begin(header, scene);
        if (scene.boundary_moves) {
            walls_.write_motion(scene, writer_,
                                [&](size_t frame, const Boundary& walls) { body.clean(walls, {&clouds_[frame], 1}); });
        } else {
            body.clean(scene.boundary, clouds_);
        }
        writer_.append("position", body.particles());
        writer_.append("velocity", estimate_velocity(scene, body.particles(), clouds_));
        for (size_t frame = 0; frame < clouds_.size(); ++frame) {
            writer_.write_cloud(frame, clouds_[frame]);
            if (!scene.prescribed.empty()) writer_.append("handles", grip.carry(grips_[frame]));
        }
    }

private:
    std::optional<Finding> keep(const SourcedFrame& sourced) {
        const bool first = clouds_.empty();
        std::map<Role, std::vector<uint32_t>> rows;
        if (sourced.frame.size() > 0) {
            const std::vector<Role> roles = roles_of(sourced.frame, initial_.facts, nullptr, first ? options_ : quiet_);
            for (uint32_t row = 0; row < roles.size(); ++row) rows[roles[row]].push_back(row);
        }
        std::vector<Vec3> cloud = initial_.placement.pick(sourced.frame, rows[Role::free]).position;
        if (std::erase_if(cloud, [](Vec3 point) { return !is_finite(point); }) > 0)
            options_.read.note("points that are not finite, as from pixels without a depth, are left out");
        if (first && cloud.size() < fewest_scan_points) {
            return Finding{
                "unreadable",
                fmt::format("expected at least {} points of the body, found {}", fewest_scan_points, cloud.size()),
                "the first cloud gives the body its shape; --skip starts later"};
        }
        for (const Role role : {Role::prescribed, Role::boundary}) {
            if (auto fault = order_tool(sourced.frame, role, rows[role])) return fault;
        }
        std::vector<Vec3> grip = initial_.placement.pick(sourced.frame, rows[Role::prescribed]).position;
        if (!std::ranges::all_of(grip, is_finite))
            return Finding{"nan", "expected finite prescribed points, found NaN or infinity",
                           "fill in the gripper's motion"};
        if (auto fault = walls_.add(sourced, rows[Role::boundary], cloud.empty() ? clouds_[0] : cloud)) return fault;
        clouds_.push_back(std::move(cloud));
        grips_.push_back(std::move(grip));
        return std::nullopt;
    }

    /// Unlike the body's, a tool's points are the same in every frame: by id, or else by their order.
    std::optional<Finding> order_tool(const Frame& frame, Role role, std::vector<uint32_t>& rows) {
        if (!frame.id.empty() && !options_.trust_rows)
            std::ranges::stable_sort(rows, {}, [&](uint32_t row) { return frame.id[row]; });
        const size_t expected = tool_counts_.emplace(role, rows.size()).first->second;
        if (rows.size() == expected) return std::nullopt;
        return Finding{"changing_count",
                       fmt::format("expected {} {} points, as in the first frame, found {}", expected,
                                   role == Role::boundary ? "boundary" : "prescribed", rows.size()),
                       "a tool's points must be the same in every frame; drop those that were only seen, with --type "
                       "CODE=drop, and give the tool with --boundary and --poses"};
    }

    float choose_spacing() {
        if (options_.spacing) return static_cast<float>(*options_.spacing);
        if (initial_.facts.spacing) return static_cast<float>(*initial_.facts.spacing * units().length);
        if (spacing_ == 0) spacing_ = usual_spacing(clouds_[0], initial_.label);
        options_.read.note(fmt::format("no --spacing: using {:.3g}, from the size of the first scan", spacing_));
        return spacing_;
    }

    Scene scene_of(const ScannedBody& body, const Scene& room) {
        if (!(mass_ > 0)) options_.read.note("no --mass: assuming 1 for the whole body");
        initial_.frame.position = body.particles();
        initial_.frame.cells = body.topology();
        initial_.frame.mass = body.masses(mass_ > 0 ? static_cast<float>(mass_) : 1);
        std::erase_if(initial_.facts.attributes, [&](Attribute& attribute) {
            const auto [low, high] = std::ranges::minmax(attribute.values);
            if (low != high)
                options_.read.warn(fmt::format("'{}' differs from point to point, and is left out", attribute.name));
            attribute.values = {low};
            return low != high;
        });
        initial_.facts.molecule.reset();
        ImportOptions settled = options_;
        settled.mass.reset();
        settled.spacing = room.spacing;
        Scene scene = build_scene(initial_, 3, settled);
        scene.boundary = room.boundary;
        scene.boundary_moves = room.boundary_moves;
        return scene;
    }

    std::string name_;
    const ImportOptions& options_;
    ImportOptions quiet_;
    DatasetWriter& writer_;
    float& spacing_;
    InitialState initial_;
    RunWalls walls_;
    double mass_;  ///< of the whole body; 0 if it is not known
    std::vector<std::vector<Vec3>> clouds_, grips_;
    std::map<Role, size_t> tool_counts_;
    size_t added_ = 0;
};

}  // namespace

std::unique_ptr<RunBuilder> make_observation_builder(std::string name, const SourcedFrame& first, const RunFacts& facts,
                                                     const ImportOptions& options, float& spacing,
                                                     DatasetWriter& writer) {
    return std::make_unique<ObservationBuilder>(std::move(name), first, facts, options, spacing, writer);
}

}  // namespace mote
