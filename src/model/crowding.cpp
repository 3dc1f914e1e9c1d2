#include "model/crowding.hpp"

#include <cstdlib>

namespace mote {
namespace {

float knob(const char* name, float otherwise) {
    const char* v = std::getenv(name);
    return v ? std::atof(v) : otherwise;
}

}  // namespace

/// One Jacobi sweep of position-based fluids (Macklin and Müller, 2013). Velocities stay, so it adds no motion.
void CrowdingRelief::apply(const Walls& walls, State& state) {
    if (ceiling_ == 0) return;
    static const float relax = knob("K_RELAX", 0.5), kc = knob("K_CEIL", 1), kv = knob("K_DVEL", 0);
    field_.measure(state, walls);
    pressure_.resize(state.size());
    for (size_t i = 0; i < state.size(); ++i) {
        const DensityField::Point& point = field_.points()[i];
        pressure_[i] = relax * std::max(point.density - kc * ceiling_, 0.0F) / (point.stiffness + 0.05F);
    }
    const auto gradient = field_.gradient(pressure_);
    for (size_t i = 0; i < state.size(); ++i) {
        if (scene_.is_prescribed(i)) continue;
        state.position[i] -= scene_.spacing * gradient[i];
        state.velocity[i] -= (kv * scene_.spacing / static_cast<float>(scene_.dt)) * gradient[i];
    }
}

}  // namespace mote
