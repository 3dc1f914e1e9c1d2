#include "io/formats/learning/body_force.hpp"
#include "io/formats/learning/conventions.hpp"
#include "io/formats/learning/hdf5_runs.hpp"
#include "io/formats/learning/node_type.hpp"
#include "io/formats/readers.hpp"

namespace mote {
namespace {

constexpr int first_deepmind_material = 5;

class LagrangeBench final : public Hdf5Runs {
public:
    LagrangeBench(const Probe& probe, const ReadOptions& options)
        : Hdf5Runs(probe),
          metadata_(probe.path),
          options_(options),
          force_(lagrangebench_force(probe.path.parent_path(), metadata_, options)) {
        if (!metadata_.found()) {
            options.warn("no metadata.json beside the data: the time step, and any periodic box, are unknown");
        }
    }

private:
    ArrayRun open_group(const Hdf5Reader& file, const std::string& group) override {
        ArrayRun run;
        run.position = hdf5_array(file, group + "/position");
        run.constant.type = type_codes(hdf5_array(file, group + "/particle_type"), require_frames(run.position));
        run.constant.box = periodic_box(run.position.shape[2]);
        RunFacts& facts = run.facts = metadata_.facts();
        if (const auto dt = metadata_.amount("dt")) facts.dt = *dt * metadata_.amount("write_every").value_or(1);
        facts.spacing = metadata_.amount("dx");
        facts.roles = roles(run.constant.type);
        if (force_ && force_->uniform()) facts.gravity = force_->below;

        const auto is_wall = [](int code) { return code == node_type::solid_wall || code == node_type::moving_wall; };
        if (!run.constant.box.repeats() && std::ranges::none_of(run.constant.type, is_wall)) {
            run.container = container_of(run, metadata_, options_);
        }
        run.offset = metadata_.origin();
        if (!force_ || force_->uniform()) return run;
        run.finish = [force = *force_, offset = run.offset](Frame& frame, size_t) {
            for (const Vec3 position : frame.position)
                frame.force.push_back(force.at(to_local(to_world(position, frame.origin), offset)));
        };
        return run;
    }

    Box periodic_box(size_t dimension) const {
        const std::string key = "periodic_boundary_conditions";
        std::vector<double> flags = metadata_.numbers(key);
        if (flags.size() > 1 && flags.size() < dimension) metadata_.fail(key, "true or false for each axis");
        flags.resize(dimension, flags.size() == 1 ? flags[0] : 0);
        if (flags == std::vector(dimension, 0.0)) return {};
        const auto bounds = metadata_.bounds(dimension);
        if (!bounds) metadata_.fail("bounds", "the periodic box");
        const Vec3 size = to_local((*bounds)[1], (*bounds)[0]);
        Vec3 period;
        for (size_t axis = 0; axis < dimension; ++axis) period[axis] = flags[axis] != 0 ? size[axis] : 0;
        return Box::with_period(period);
    }

    std::map<int, Role> roles(const std::vector<int>& types) const {
        const bool native = metadata_.has("solver") || metadata_.has("case");
        const bool converted = std::ranges::max(types) >= first_deepmind_material ||
                               (metadata_.has("sequence_length") && !metadata_.has("write_every"));
        if (converted && !native) {
            options_.note("the set is taken as converted from DeepMind's, where type 3 is the boundary");
            return {{node_type::padding, Role::drop}, {gns_boundary_type, Role::boundary}};
        }
        if (std::ranges::count(types, node_type::moving_wall) > 0 && !metadata_.has("mote")) {
            options_.note(
                "moving walls (type 2) have only their positions; the speed of a lid that slides in place "
                "is not stored");
        }
        return {{node_type::padding, Role::drop},
                {node_type::solid_wall, Role::boundary},
                {node_type::moving_wall, Role::boundary}};
    }

    Metadata metadata_;
    const ReadOptions& options_;
    std::optional<BodyForce> force_;
};

}  // namespace

Format lagrangebench_format() {
    return {"lagrangebench", [](const Probe& probe) { return has_run_groups(probe, "position", "particle_type"); },
            open_as<LagrangeBench>};
}

}  // namespace mote
