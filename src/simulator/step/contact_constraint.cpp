#include "simulator/step/contact_constraint.hpp"

namespace mote {

void ContactConstraint::apply(const Scene& scene, const ContactSurface& surface, std::span<const Vec3> from,
                              State& state, bool records) {
    constexpr float longest_travel = 0.15F, most_substeps = 64;
    if (!std::ranges::all_of(state.position, is_finite)) return;
    duration_ = static_cast<float>(scene.dt);
    touched_ = false;
    mobility_.resize(state.size());
    friction_.assign(state.size(), usual_friction);
    x_.resize(state.size());
    given_.resize(state.size());
    QuadBounds speeds;
    for (size_t i = 0; i < state.size(); ++i) {
        mobility_[i] = scene.is_prescribed(i) ? 0 : 1 / scene.mass[i];
        x_[i] = quad_of(from[i] - from[0]) / scene.spacing;
        speeds.include(given_[i] = quad_of(state.position[i] - from[i]) / (scene.spacing * duration_));
    }
    v_ = given_;
    substeps_ = static_cast<size_t>(std::fmin(speeds.diagonal() * duration_ / longest_travel + 1, most_substeps));
    const float substep = duration_ / static_cast<float>(substeps_);
    contacts_.begin(
        {&surface, mobility_, friction_, usual_thickness, duration_, substep, frames_in_unit * duration_, records});
    for (size_t taken = 0; taken < substeps_; ++taken) {
        touched_ = contacts_.resolve(x_, v_) || touched_;
        for (size_t i = 0; i < state.size(); ++i) {
            x_[i] += substep * v_[i];
            if (touched_) state.position[i] += (scene.spacing * substep) * vec_of(v_[i] - given_[i]);
        }
    }
    for (size_t i = 0; touched_ && i < state.size(); ++i)
        state.velocity[i] += scene.spacing * vec_of(v_[i] - given_[i]);
}

/// The spacing cancels, since it scales the values on the way in and out.
void ContactConstraint::backward(State& grad, std::vector<Vec3>& grad_from) const {
    std::vector<Quad> x(grad.size()), v(grad.size());
    std::ranges::transform(grad.position, x.begin(), quad_of);
    std::ranges::transform(grad.velocity, v.begin(), quad_of);
    BodyContacts::Adjoint adjoint;
    for (size_t taken = substeps_; taken-- > 0;) {
        for (size_t i = 0; i < x.size(); ++i) v[i] += (duration_ / static_cast<float>(substeps_)) * x[i];
        contacts_.backward(taken, adjoint, x, v);
    }
    grad_from.resize(grad.size());
    for (size_t i = 0; i < x.size(); ++i) {
        grad.position[i] = (vec_of(v[i]) - grad.velocity[i]) / duration_;
        grad_from[i] = vec_of(x[i]) - grad.position[i];
    }
}

}  // namespace mote
