#include "training/losses/molecule_samples.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/parallel.hpp"

namespace mote {

MoleculeSamples::MoleculeSamples(const Model& model, const TrainingData& data, const TrainJob& job)
    : atoms_(model.domain.molecule->size()), mass_(data.train().front().open().scene().mass) {
    constexpr size_t max_bytes = 4'000'000'000;
    std::vector<size_t> starts{0};
    for (const TrainingData::Item& item : data.train()) {
        if (starts.back() * (sizeof(PredictedAtom) + sizeof(Residual)) > max_bytes) {
            job.on_note(fmt::format("using the first {} of {} training trajectories, which fill 4 GB",
                                    starts.size() - 1, data.train().size()));
            break;
        }
        starts.push_back(starts.back() + (item.entry.frames - 1) * atoms_);
    }
    predictions_.resize(starts.back());
    residuals_.resize(starts.back());
    std::vector<Physics> physics(thread_count());
    parallel_for(starts.size() - 1, [&](size_t index, size_t worker) {
        if (!physics[worker].field) physics[worker] = job.open_physics(*model.domain.molecule);
        add(data.train()[index].open(), physics[worker], starts[index]);
    });
}

void MoleculeSamples::add(const Trajectory& trajectory, const Physics& physics, size_t first) {
    const Scene& scene = trajectory.scene();
    MultipleTimeStep predictor(physics.mechanics, scene.dt, scene.molecule->substep);
    State truth;
    trajectory.read(0, truth);
    Phase phase{to_points(truth.position), to_points(truth.velocity), {}};
    phase.evaluate(*physics.field);
    for (size_t frame = 1; frame < trajectory.frames(); ++frame, first += atoms_) {
        throw_if_interrupted();
        if (!predictor.predict(*physics.field, phase)) {
            throw Error(Fault::input,
                        fmt::format("{}: frame {}: the state does not fit its System", trajectory.label(), frame - 1),
                        "check the units (nm, ps, Da), the order of the atoms and the constraints");
        }
        trajectory.read(frame, truth);
        std::ranges::copy(predictor.prediction(), &predictions_[first]);
        for (size_t i = 0; i < atoms_; ++i) {
            const auto column = static_cast<Eigen::Index>(i);
            residuals_[first + i] = {truth.velocity[i] - to_vector(phase.velocity.col(column)),
                                     truth.position[i] - to_vector(phase.position.col(column))};
        }
        // As in a rollout, the next step starts with the force from the predicted position, not the true one.
        predictor.move_to(to_points(truth.position), phase);
        phase.velocity = to_points(truth.velocity);
    }
}

void MoleculeSamples::fill(size_t sample, const AtomFeatures& features, Matrix inputs, Matrix outputs) const {
    thread_local std::vector<Basis> frames;
    frames.resize(atoms_);
    features.fill(std::span(predictions_).subspan(sample * atoms_, atoms_), inputs, frames);
    for (size_t i = 0; i < atoms_; ++i) {
        const Residual& residual = residuals_[sample * atoms_ + i];
        const Vec3 v = frames[i].to_local(residual.velocity) / features.velocity_unit(mass_[i]);
        const Vec3 x = frames[i].to_local(residual.position) / features.position_unit(mass_[i]);
        std::ranges::copy(std::array{v.x, v.y, v.z, x.x, x.y, x.z}, outputs[i]);
    }
}

}  // namespace mote
