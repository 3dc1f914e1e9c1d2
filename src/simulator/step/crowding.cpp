#include "simulator/step/crowding.hpp"

namespace mote {
namespace {

constexpr float relaxation = 0.5F, softening = 0.05F;

}  // namespace

/// One Jacobi sweep of position-based fluids (Macklin and Müller, 2013). Velocities stay, so it adds no motion.
void CrowdingRelief::apply(const Walls& walls, State& state) {
    if (ceiling_ == 0) return;
    field_.measure(state, walls);
    pressure_.resize(state.size());
    for (size_t i = 0; i < state.size(); ++i) {
        const DensityField::Point& point = field_.points()[i];
        pressure_[i] = relaxation * std::max(point.density - ceiling_, 0.0F) / (point.stiffness + softening);
    }
    const auto gradient = field_.gradient(pressure_);
    for (size_t i = 0; i < state.size(); ++i) {
        if (scene_.is_prescribed(i)) continue;
        state.position[i] -= scene_.spacing * gradient[i];
    }
}

}  // namespace mote
