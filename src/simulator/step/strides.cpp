#include "simulator/step/strides.hpp"

#include "core/parallel.hpp"
#include "simulator/step/constraints.hpp"

namespace mote {
namespace {

class FrameStepper final : public Stepper {
public:
    FrameStepper(std::unique_ptr<StrideStepper> strides, bool project)
        : strides_(std::move(strides)),
          geometry_(strides_->geometry()),
          model_(geometry_.model()),
          scene_(geometry_.scene()),
          project_(project) {}

    void advance(const Forcing& forcing, State& state) override {
        if (taken_ % model_.spec.stride == 0 || state.position != last_.position || state.velocity != last_.velocity) {
            begin(forcing, state);
        }
        interpolate(HermiteWeights(model_, ++taken_), forcing, state);
        if (project_) sweep(forcing, state);
        last_ = state;
    }

    size_t projections() const override { return strides_->projections() + sweep_.count(); }
    WallLoad wall_load() const override { return strides_->wall_load() += load_; }
    std::span<const Excursion> excursions() const override { return strides_->excursions(); }

private:
    void begin(const Forcing& forcing, const State& state) {
        extend_forcing(model_, forcing, extrapolated_);
        last_ = end_ = start_ = state;
        strides_->advance(extrapolated_, end_);
        drift_.position.assign(state.size(), {});
        drift_.velocity.assign(state.size(), {});
        taken_ = 0;
        clear_.assign(state.size(), 0);
        if (project_ && forcing.boundary.empty()) mark_clear();
    }

    /// The curve lies within the hull of its Bézier points, so most particles need no sweep for the whole stride.
    void mark_clear() {
        const auto third = static_cast<float>(model_.step() / 3);
        parallel_tiles(clear_.size(), 256, [&](size_t begin, size_t count, size_t) {
            for (size_t i = begin; i < begin + count; ++i) {
                if (strides_->onsets()[i] > 0) continue;
                const Vec3 step = end_.position[i] - start_.position[i];
                const std::array hull{Vec3{}, third * start_.velocity[i], step - third * end_.velocity[i], step};
                const bool rests = hull == std::array<Vec3, 4>{};
                clear_[i] = rests || geometry_.swept_walls().is_clear(start_.position[i], hull) ? 1 : 0;
            }
        });
    }

    std::pair<Vec3, Vec3> on_curve(size_t i, const HermiteWeights& usual) const {
        const float onset = strides_->onsets()[i];
        if (onset == 0) return {usual.position_of(start_, end_, i), usual.velocity_of(start_, end_, i)};
        const HermiteWeights own(model_, taken_, onset);
        const Vec3 fall = external_acceleration(scene_, extrapolated_, i);
        return {own.position_of(start_, end_, i) + own.position_of_fall * fall,
                own.velocity_of(start_, end_, i) + own.velocity_of_fall * fall};
    }

    void interpolate(const HermiteWeights& weights, const Forcing& forcing, State& state) {
        const auto dt = static_cast<float>(model_.domain.dt);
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
                if (kick != Vec3{}) clear_[i] = 0;
                const auto [position, velocity] =
                    last ? std::pair(end_.position[i], end_.velocity[i]) : on_curve(i, weights);
                state.position[i] = drift_.position[i] + position;
                state.velocity[i] = drift_.velocity[i] + velocity;
            }
        });
    }

    /// Against the walls as they truly move. Only what the last frame loses lasts, and so is a load.
    void sweep(const Forcing& forcing, State& state) {
        if (!forcing.boundary.empty()) {
            if (moved_.empty()) moved_ = geometry_.swept_walls();
            moved_.move(forcing.boundary, static_cast<float>(model_.domain.dt));
        }
        sweep_.apply(scene_, forcing.boundary.empty() ? geometry_.swept_walls() : moved_, last_.position, state,
                     clear_);
        if (taken_ == model_.spec.stride) load_ += sweep_.load();
    }

    std::unique_ptr<StrideStepper> strides_;
    const SceneGeometry& geometry_;
    const Model& model_;
    const Scene& scene_;
    bool project_;
    SweptWalls moved_;
    WallSweep sweep_;
    WallLoad load_;
    std::vector<uint8_t> clear_;
    Forcing extrapolated_;
    State start_, end_, drift_, last_;
    size_t taken_ = 0;
};

/// Repeats a sample's first frame, turning its step each time as that frame turned its normal.
void extend_sample(Boundary& walls, size_t k, float dt, size_t frames) {
    const Vec3 first_normal = walls.normal[k] - dt * walls.turning[k],
               first = walls.position[k] - dt * walls.velocity[k];
    const Vec3 axis = cross(first_normal, walls.normal[k]);
    const Basis turn = Basis{}.turned(normalized(axis), std::atan2(norm(axis), dot(first_normal, walls.normal[k])));
    Vec3 step = dt * walls.velocity[k];
    for (size_t frame = 1; frame < frames; ++frame) {
        walls.position[k] += step = turn.to_world(step);
        walls.normal[k] = turn.to_world(walls.normal[k]);
    }
    walls.velocity[k] = (walls.position[k] - first) / (dt * static_cast<float>(frames));
    walls.turning[k] = (walls.normal[k] - first_normal) / (dt * static_cast<float>(frames));
}

}  // namespace

/// The parabola, plus the end's departure from it times the cubics that start at the onset.
HermiteWeights::HermiteWeights(const Model& model, size_t taken, float onset) {
    const float passed = static_cast<float>(taken) / static_cast<float>(model.spec.stride);
    const float s = std::max(passed - onset, 0.0F) / (1 - onset), r = 1 - s;
    const auto time = static_cast<float>(model.step());
    const float now = passed * time, length = (1 - onset) * time;
    const float share = s * s * (3 - 2 * s), slope = 6 * s * r / length;
    const float late = -length * s * s * r, late_slope = s * (3 * s - 2);
    position = {1 - share, now - share * time - late, share, late};
    velocity = {-slope, 1 - slope * time - late_slope, slope, late_slope};
    position_of_fall = (now * now - share * time * time) / 2 - late * time;
    velocity_of_fall = now - slope * time * time / 2 - late_slope * time;
}

void extend_forcing(const Model& model, const Forcing& first, Forcing& whole) {
    const auto ahead = static_cast<float>(model.step() - model.domain.dt);
    whole = first;
    for (size_t i = 0; i < whole.prescribed.size(); ++i)
        whole.prescribed.position[i] += ahead * whole.prescribed.velocity[i];
    Boundary& walls = whole.boundary;
    for (size_t k = 0; k < walls.velocity.size(); ++k) {
        if (walls.turning_of(k) == Vec3{}) {
            walls.position[k] += ahead * walls.velocity[k];
        } else {
            extend_sample(walls, k, static_cast<float>(model.domain.dt), model.spec.stride);
        }
    }
}

void read_stride_forcing(const Trajectory& trajectory, size_t frame, size_t stride, Forcing& whole) {
    trajectory.read_forcing(frame + stride - 1, whole);
    if (stride == 1 || (whole.force.empty() && whole.boundary.empty())) return;
    const std::array rates{&Boundary::velocity, &Boundary::turning};
    const auto add = [](const std::vector<Vec3>& part, std::vector<Vec3>& sum) {
        std::ranges::transform(sum, part, sum.begin(), std::plus());
    };
    Forcing part;
    for (size_t k = 0; k + 1 < stride; ++k) {
        trajectory.read_forcing(frame + k, part);
        add(part.force, whole.force);
        for (const auto rate : rates) add(part.boundary.*rate, whole.boundary.*rate);
    }
    for (std::vector<Vec3>* sums : {&whole.force, &whole.boundary.velocity, &whole.boundary.turning}) {
        for (Vec3& sum : *sums) sum = sum / static_cast<float>(stride);
    }
}

std::unique_ptr<Stepper> frame_by_frame(std::unique_ptr<StrideStepper> strides, bool project) {
    if (strides->geometry().model().spec.stride == 1) return strides;
    return std::make_unique<FrameStepper>(std::move(strides), project);
}

}  // namespace mote
