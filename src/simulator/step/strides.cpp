#include "simulator/step/strides.hpp"

#include "core/parallel.hpp"
#include "simulator/step/constraints.hpp"

namespace mote {
namespace {

class FrameStepper final : public Stepper {
public:
    FrameStepper(std::unique_ptr<Stepper> strides, const Model& model, const Scene& scene, bool project)
        : strides_(std::move(strides)),
          model_(model),
          scene_(scene),
          project_(project),
          projection_(scene, model.scales.clearance) {
        walls_.build(scene.boundary, model.scales.radius, scene.dimension, scene.box.period());
    }

    void advance(const Forcing& forcing, State& state) override {
        if (taken_ % model_.spec.stride == 0 || state.position != last_.position || state.velocity != last_.velocity) {
            begin(forcing, state);
        }
        interpolate(HermiteWeights(model_, ++taken_), forcing, state);
        if (project_) project(forcing, state);
        last_ = state;
    }

    size_t projections() const override { return strides_->projections() + projection_.count(); }

private:
    void begin(const Forcing& forcing, const State& state) {
        extend_forcing(model_, forcing, extrapolated_);
        end_ = start_ = state;
        strides_->advance(extrapolated_, end_);
        drift_.position.assign(state.size(), {});
        drift_.velocity.assign(state.size(), {});
        taken_ = 0;
    }

    void interpolate(const HermiteWeights& weights, const Forcing& forcing, State& state) {
        const auto dt = static_cast<float>(scene_.dt);
        const bool last = taken_ == model_.spec.stride;
        parallel_tiles(state.size(), 2048, [&](size_t begin, size_t count, size_t) {
            for (size_t i = begin; i < begin + count; ++i) {
                if (scene_.is_prescribed(i)) {
                    state.position[i] = forcing.prescribed.position[i];
                    state.velocity[i] = forcing.prescribed.velocity[i];
                    continue;
                }
                const Vec3 kick =
                    dt * (external_acceleration(scene_, forcing, i) - external_acceleration(scene_, extrapolated_, i));
                drift_.position[i] += dt * (drift_.velocity[i] + 0.5F * kick);
                drift_.velocity[i] += kick;
                state.position[i] =
                    drift_.position[i] + (last ? end_.position[i] : weights.position_of(start_, end_, i));
                state.velocity[i] =
                    drift_.velocity[i] + (last ? end_.velocity[i] : weights.velocity_of(start_, end_, i));
            }
        });
    }

    /// Also at the end of a stride, since one projection can leave a particle behind the second wall of a corner. A
    /// push of over a spacing persists for the rest of the stride, or a fast particle would tunnel through the wall.
    void project(const Forcing& forcing, State& state) {
        const bool is_static = forcing.boundary.empty();
        if (!is_static) moved_.build(forcing.boundary, model_.scales.radius, scene_.dimension, scene_.box.period());
        last_.position = state.position;
        projection_.apply(is_static ? walls_ : moved_, is_static, state);
        for (size_t i = 0; i < state.size(); ++i) {
            const Vec3 push = state.position[i] - last_.position[i];
            if (squared_norm(push) > scene_.spacing * scene_.spacing) drift_.position[i] += push;
        }
    }

    std::unique_ptr<Stepper> strides_;
    const Model& model_;
    const Scene& scene_;
    bool project_;
    Walls walls_, moved_;
    WallProjection projection_;
    Forcing extrapolated_;
    State start_, end_, drift_, last_;
    size_t taken_ = 0;
};

}  // namespace

HermiteWeights::HermiteWeights(const Model& model, size_t taken) {
    const float s = static_cast<float>(taken) / static_cast<float>(model.spec.stride), r = 1 - s;
    const auto time = static_cast<float>(model.step());
    const float share = s * s * (3 - 2 * s), slope = 6 * s * r / time;
    position = {1 - share, time * s * r * r, share, -time * s * s * r};
    velocity = {-slope, r * (1 - 3 * s), slope, s * (3 * s - 2)};
}

void extend_forcing(const Model& model, const Forcing& first, Forcing& whole) {
    const auto ahead = static_cast<float>(model.step() - model.domain.dt);
    const auto coast = [&](const std::vector<Vec3>& velocity, std::vector<Vec3>& position) {
        for (size_t i = 0; i < velocity.size(); ++i) position[i] += ahead * velocity[i];
    };
    whole = first;
    coast(whole.prescribed.velocity, whole.prescribed.position);
    coast(whole.boundary.velocity, whole.boundary.position);
}

void read_stride_forcing(const Trajectory& trajectory, size_t frame, size_t stride, Forcing& whole) {
    trajectory.read_forcing(frame + stride - 1, whole);
    if (stride == 1 || whole.force.empty()) return;
    Forcing part;
    for (size_t k = 0; k + 1 < stride; ++k) {
        trajectory.read_forcing(frame + k, part);
        for (size_t i = 0; i < part.force.size(); ++i) whole.force[i] += part.force[i];
    }
    for (Vec3& force : whole.force) force = force / static_cast<float>(stride);
}

std::unique_ptr<Stepper> frame_by_frame(std::unique_ptr<Stepper> strides, const Model& model, const Scene& scene,
                                        bool project) {
    if (model.spec.stride == 1) return strides;
    return std::make_unique<FrameStepper>(std::move(strides), model, scene, project);
}

}  // namespace mote
