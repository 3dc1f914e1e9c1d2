#pragma once

#include "kernels/tape.hpp"
#include "simulator/features/token_input.hpp"
#include "simulator/step/adjoint.hpp"
#include "simulator/tokens/token_geometry.hpp"

namespace mote {

/// The network's outputs, and the way from their gradient to that of its features, one branch after another.
struct NetworkPass {
    std::vector<float> outputs;
    Tape::Backward backward;
};

/// Turns the gradient with respect to the corrected state into that with respect to the step's start, by running its
/// stages on the tape. Adds to the other members that are not empty. A free body's centre follows its prediction.
void backpropagate_step(const TokenGeometry& step, const std::function<NetworkPass(const FeatureRows&)>& network,
                        Sensitivity& sensitivity);

}  // namespace mote
