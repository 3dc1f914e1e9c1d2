#include "training/calibration/mesh_calibration.hpp"

#include "core/images.hpp"
#include "simulator/step/mesh_motion.hpp"
#include "training/calibration/law_fit.hpp"
#include "training/calibration/sampled_steps.hpp"

namespace mote {

std::string obstacle_to_meshes(const TrainingData& data) {
    if (data.observed()) return "the data is of point clouds";
    for (const TrainingData::Item& item : data.train()) {
        const StoredTrajectory trajectory = item.open();
        const Scene& scene = trajectory.scene();
        if (scene.molecule || scene.units == "md") return "the data is of molecules";
        std::vector<uint8_t> joined = scene.prescribed;
        joined.resize(scene.size());
        for (const auto& [a, b] : scene.topology.edges) joined[a] = joined[b] = 1;
        if (scene.topology.empty() || std::ranges::count(joined, 0) > 0) return "some particles have no edge";
    }
    return "";
}

std::optional<Model> measure_meshes(const TrainingData& data, const Domain& domain, const Recipe& recipe) {
    Model model(recipe.spec, {.radius = static_cast<float>(recipe.spec.token_size * domain.reference.spacing)}, domain);
    if (!fit_law(data, recipe, model)) return std::nullopt;
    double squares = 0, count = 0;
    State state;
    sample_steps(data, 1, [&](const Trajectory& trajectory, const std::vector<size_t>& frames) {
        const double unit = Similarity(domain, trajectory.scene()).speed();
        for (const size_t frame : frames) {
            trajectory.read(frame, state);
            for (const Vec3& velocity : state.velocity) squares += squared_norm(velocity) / (unit * unit);
            count += static_cast<double>(state.size());
        }
    });
    Scales& scales = model.scales;
    const auto dt = static_cast<float>(domain.dt);
    scales.velocity = std::max(static_cast<float>(std::sqrt(squares / count)), 1e-6F * scales.radius / dt);
    scales.residual = scales.velocity;
    scales.acceleration = domain.gravity.high > 0 ? static_cast<float>(domain.gravity.high) : scales.velocity / dt;
    scales.release = static_cast<float>(domain.speed.high);
    return model;
}

void sample_patches(const TrainingData& data, const Model& model, const std::function<Basis(const Scene&)>& view,
                    const std::function<void(TokenInput&)>& visit) {
    sample_steps(data, 1, [&](const Trajectory& trajectory, const std::vector<size_t>& frames) {
        const MeshScene setting(model, trajectory.scene());
        MeshMotion step(setting, false);
        State state;
        Forcing forcing;
        for (const size_t frame : frames) {
            throw_if_interrupted();
            read_centred(trajectory, frame, state);
            trajectory.read_forcing(frame, forcing);
            step.begin(state, forcing, static_cast<float>(trajectory.scene().dt), view(trajectory.scene()));
            visit(step.tokens());
        }
    });
}

}  // namespace mote
