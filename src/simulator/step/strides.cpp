#include "simulator/step/strides.hpp"

namespace mote {
namespace {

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

HermiteWeights::HermiteWeights(float duration, float passed) {
    const float s = passed, r = 1 - s, share = s * s * (3 - 2 * s), slope = 6 * s * r / duration;
    position = {1 - share, duration * s * r * r, share, -duration * s * s * r};
    velocity = {-slope, r * (1 - 3 * s), slope, s * (3 * s - 2)};
}

void extend_forcing(const Forcing& first, double dt, size_t frames, Forcing& whole) {
    const auto ahead = static_cast<float>(dt * static_cast<double>(frames - 1));
    whole = first;
    for (size_t i = 0; i < whole.prescribed.size(); ++i)
        whole.prescribed.position[i] += ahead * whole.prescribed.velocity[i];
    Boundary& walls = whole.boundary;
    for (size_t k = 0; k < walls.velocity.size(); ++k) {
        if (walls.turning_of(k) == Vec3{}) {
            walls.position[k] += ahead * walls.velocity[k];
        } else {
            extend_sample(walls, k, static_cast<float>(dt), frames);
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

void split_forcing(const Forcing& frame, const State& state, float dt, size_t part, size_t parts, Forcing& result) {
    result = frame;
    const auto remaining = static_cast<float>(parts - part);
    for (size_t i = 0; i < result.prescribed.size(); ++i)
        result.prescribed.position[i] =
            state.position[i] + (frame.prescribed.position[i] - state.position[i]) / remaining;
    const float early = dt * (remaining - 1) / static_cast<float>(parts);
    Boundary& walls = result.boundary;
    for (size_t k = 0; k < walls.size(); ++k) {
        walls.position[k] -= early * walls.velocity_of(k);
        if (walls.turning_of(k) != Vec3{}) walls.normal[k] = normalized(walls.normal[k] - early * walls.turning[k]);
    }
}

}  // namespace mote
