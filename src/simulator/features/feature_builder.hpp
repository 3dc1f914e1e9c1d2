#pragma once

#include <vector>

#include "kernels/pairs.hpp"
#include "simulator/features/geometry.hpp"
#include "simulator/features/particle_features.hpp"
#include "simulator/features/token_input.hpp"

namespace mote {

/// The native features of a material: a continuous convolution over each neighbourhood, and the particle's own.
/// It reads the step's current state at each call, and allocates only in the constructor.
class FeatureBuilder final : public TokenInput {
public:
    explicit FeatureBuilder(const StepGeometry& step, size_t workers = 1);

    size_t size() const override { return step_.geometry().scene().size(); }
    bool has_topology() const override { return step_.geometry().has_topology(); }
    std::array<bool, branch_count> fill(size_t first, const FeatureRows& rows, size_t worker) override;
    Vec3 position(size_t row) const override { return step_.token_position(step_.particle(row)); }

private:
    struct Scratch {
        PairBatch pairs;
        std::vector<uint32_t> found;
        std::vector<float> wall_attributes;
    };
    class Neighbourhoods;

    const StepGeometry& step_;
    FeatureUnits units_;
    std::vector<Scratch> scratch_;  ///< for each worker
};

}  // namespace mote
