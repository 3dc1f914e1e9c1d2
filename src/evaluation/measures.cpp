#include "evaluation/measures.hpp"

#include "geometry/distances.hpp"

namespace mote {
namespace {

struct Meter final : Observer {
    explicit Meter(const Trajectory& truth) : truth(truth), plausibility(truth.scene()) {}

    void observe(const FramePair& pair) override {
        if (pair.frame < truth.start()) return;
        measures.position_mse.push_back(mean_square(pair.predicted.position, pair.truth.position));
        measures.velocity_mse.push_back(mean_square(pair.predicted.velocity, pair.truth.velocity));
        plausibility.add(pair.predicted, pair.forcing);
        if (pair.frame + 1 < truth.frames()) return;
        const Vec3 period = truth.scene().box.period();
        measures.chamfer = chamfer_distance(pair.predicted.position, pair.truth.position, period);
        measures.sinkhorn = sinkhorn_divergence(pair.predicted.position, pair.truth.position, period);
    }

    double mean_square(const std::vector<Vec3>& a, const std::vector<Vec3>& b) const {
        double sum = 0;
        for (size_t i = 0; i < a.size(); ++i) sum += squared_norm(a[i] - b[i]);
        return sum / static_cast<double>(a.size()) / truth.scene().dimension;
    }

    const Trajectory& truth;
    Measures measures;
    PlausibilityMeter plausibility;
};

}  // namespace

Measures measure(Stepper& stepper, const Trajectory& truth) {
    RelativeError error(truth.scene());
    RigidMeter rigid(truth);
    Meter meter(truth);
    meter.measures.rollout = compare(stepper, truth, {&error, &rigid, &meter});
    meter.measures.rigid = rigid.result();
    meter.measures.relative_error = error.value();
    meter.measures.plausibility = meter.plausibility.result();
    return meter.measures;
}

}  // namespace mote
