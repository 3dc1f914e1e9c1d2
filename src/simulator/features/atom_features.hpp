#pragma once

#include <array>
#include <span>
#include <vector>

#include "physics/molecular/multiple_time_step.hpp"
#include "simulator/model/model.hpp"

namespace mote {

/// The tokenizer's input for a molecule. Each atom sees a fixed list of others, nearest along the bonds first, in a
/// right-handed local frame built from two of them. So the step is equivariant under rotation and translation.
class AtomFeatures {
public:
    /// The model must outlive it. Its weights are read at each use.
    explicit AtomFeatures(const Model& model);

    /// [atoms, columns], standardised: for each slot the offset, the relative displacement and velocity change, and the
    /// change of the slow force; then the atom's own slow force change and a 1. Also gives each atom's frame.
    void fill(std::span<const PredictedAtom> prediction, Matrix features, std::span<Basis> frames) const;

    /// The part of an atom's outputs that is a fitted linear map of its features.
    std::array<float, atom_outputs> linear_part(size_t atom, const float* features) const;

    /// The velocity and the displacement that outputs of 1 stand for. Light atoms move more.
    float velocity_unit(double mass) const;
    float position_unit(double mass) const;

private:
    const Model& model_;
    const AtomLayer& layer_;
    std::vector<uint32_t> slots_;                   ///< [atoms, slots]; the atom itself where others run out
    std::vector<std::array<uint32_t, 2>> anchors_;  ///< the atom itself if it has no frame
};

/// The atoms' positions for RoPE: those of the molecule's fixed structure, in radii.
std::vector<Vec3> atom_token_positions(const Model& model);

}  // namespace mote
