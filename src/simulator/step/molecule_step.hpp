#pragma once

#include "simulator/features/atom_features.hpp"
#include "simulator/step/step.hpp"

namespace mote {

/// The stages of step.hpp for a molecule, with no thermostat and no guard. The model and the mechanics must outlive it.
class MoleculeStep final : private TokenInput {
public:
    MoleculeStep(const Model& model, const Mechanics& mechanics, const StepOptions& options = {});
    MoleculeStep(const MoleculeStep&) = delete;
    MoleculeStep& operator=(const MoleculeStep&) = delete;

    /// False, with `phase` left invalid, if SHAKE failed or a value is not finite.
    [[nodiscard]] bool advance(ForceField& field, Phase& phase, double tolerance = Constraints::default_tolerance);

    Verlet& verlet() { return predictor_.verlet(); }

private:
    friend void take_step<>(MoleculeStep&);

    void predict() { valid_ = predictor_.predict(*field_, *phase_); }
    bool uses_network() const { return valid_ && network_ != nullptr; }
    void find_neighbours() { features_.fill(predictor_.prediction(), inputs_, frames_); }
    ConstMatrix run_network() { return network_->run(); }
    void correct(ConstMatrix output);
    void constrain();

    size_t size() const override { return frames_.size(); }
    bool has_topology() const override { return false; }
    std::array<bool, branch_count> fill(size_t first, const FeatureRows& rows, size_t worker) override;
    Vec3 position(size_t row) const override { return token_positions_[row]; }

    const Model& model_;
    const Mechanics& mechanics_;
    MultipleTimeStep predictor_;
    AtomFeatures features_;
    std::vector<Vec3> token_positions_;
    std::vector<Basis> frames_;
    MatrixBuffer input_memory_;
    Matrix inputs_;
    std::unique_ptr<Network> network_;
    Points dx_, dv_;

    // Valid during `advance`.
    ForceField* field_ = nullptr;
    Phase* phase_ = nullptr;
    double tolerance_ = 0;
    bool valid_ = true;
};

}  // namespace mote
