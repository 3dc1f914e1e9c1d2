#pragma once

#include <deque>

#include "simulator/step/mesh_motion.hpp"
#include "training/autodiff/tensor_engine.hpp"

namespace mote {

/// Steps several scenes of meshes together, and goes back through those steps. Only the network runs in LibTorch.
class MeshUnrolling {
public:
    /// One scene, as far as it has come.
    struct Run {
        const MeshScene* setting;
        Basis view;
        State state;
        Sensitivity sensitivity{};
    };

    /// A part of a frame of one run, or several frames as one.
    struct Request {
        Run* run;
        const Forcing* frame;
        size_t part, parts, frames = 1;
    };

    /// Forgets the steps, and keeps their memory.
    void clear();

    /// A scene without patches steps without the network.
    void forward(const TensorModel& weights, std::span<const Request> requests);

    /// Takes back the last step that is left, in the runs' sensitivities. Adds to the gradient of each trained
    /// parameter. If there are any, it leaves out the way from the features back to the state, on which gradients
    /// explode. Returns the step's part for the first run.
    const MeshMotion& backward(const TensorModel& weights, std::vector<Tensor>& gradients);

private:
    struct Part {
        explicit Part(const MeshScene& setting) : motion(setting, true) {}

        MeshMotion motion;
        Forcing forcing;
        Run* run = nullptr;
    };
    struct Step {
        std::deque<Part> parts;
        size_t count = 0;
        Tensor features, outputs;
        std::vector<Range> rows;
    };

    std::deque<Step> steps_;
    size_t taken_ = 0;
};

std::unique_ptr<Adjoint> make_mesh_adjoint(const Model& model, const Scene& scene);

}  // namespace mote
