#include "simulator/step/molecule_step.hpp"

namespace mote {
namespace {

class MoleculeStepper final : public PhaseStepper {
public:
    MoleculeStepper(const Model& model, Physics physics, AtomNetwork network, bool project)
        : PhaseStepper(std::move(physics)), step_(model, mechanics(), std::move(network), project) {}

private:
    bool step(ForceField& field, Phase& phase) override { return step_.advance(field, phase); }

    MoleculeStep step_;
};

}  // namespace

MoleculeStep::MoleculeStep(const Model& model, const Mechanics& mechanics, AtomNetwork network, bool project)
    : mechanics_(mechanics),
      predictor_(mechanics, model.domain.dt, model.domain.molecule->substep),
      features_(model),
      network_(std::move(network)),
      project_(project),
      columns_(atom_feature_count(model.spec)),
      inputs_(model.domain.molecule->size(), columns_),
      outputs_(model.domain.molecule->size(), output_width),
      frames_(model.domain.molecule->size()),
      shift_(3, mechanics.size()),
      kick_(3, mechanics.size()) {}

void MoleculeStep::find_correction() {
    const Matrix inputs = inputs_.view(frames_.size(), columns_), outputs = outputs_.view(frames_.size(), output_width);
    features_.fill(predictor_.prediction(), inputs, frames_);
    network_(inputs, outputs);
    features_.add_linear_part(inputs, 1, outputs);
    for (Eigen::Index i = 0; i < mechanics_.size(); ++i) {
        const auto atom = static_cast<size_t>(i);
        const auto vector_at = [&](size_t column, float unit) {
            const float* local = outputs[atom] + column;
            const Vec3 world = unit * frames_[atom].to_world({local[0], local[1], local[2]});
            return Eigen::Vector3d(world.x, world.y, world.z);
        };
        kick_.col(i) = vector_at(0, features_.velocity_unit(mechanics_.mass[i]));
        shift_.col(i) = vector_at(3, features_.position_unit(mechanics_.mass[i]));
    }
    // Forces between the atoms cannot move their centre.
    kick_.colwise() += Eigen::Vector3d(predictor_.centre_kick() - mechanics_.centre(kick_));
    shift_.colwise() += Eigen::Vector3d(predictor_.centre_shift() - mechanics_.centre(shift_));
}

bool MoleculeStep::advance(ForceField& field, Phase& phase, double tolerance) {
    if (!predictor_.predict(field, phase)) return false;
    if (!network_) return true;
    find_correction();
    Points& position = shift_ += phase.position;
    phase.velocity += kick_;
    if (project_) {
        if (!verlet().constraints().hold_positions(phase.position, position, tolerance)) return false;
        verlet().constraints().hold_velocities(position, phase.velocity);
    }
    predictor_.move_to(position, phase);
    return std::isfinite(phase.energy(mechanics_));
}

std::unique_ptr<Stepper> make_jump_stepper(const Model& model, Physics physics, AtomNetwork network, bool project) {
    return std::make_unique<MoleculeStepper>(model, std::move(physics), std::move(network), project);
}

}  // namespace mote
