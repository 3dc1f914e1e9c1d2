#pragma once

#include "physics/contact/body_contacts.hpp"

namespace mote {

/// Contact between the surfaces of a topology, as a constraint on a step whose network has a token for each particle.
/// The particles go along straight paths in substeps, and their velocities change as those paths do.
class ContactConstraint {
public:
    /// `from` is where the paths begin. The surface must outlive the gradient.
    void apply(const Scene& scene, const ContactSurface& surface, std::span<const Vec3> from, State& state,
               bool records);

    bool touched() const { return touched_; }
    bool strained() const { return contacts_.strained(); }

    /// Takes a gradient back in place, and sets that with respect to `from`.
    void backward(State& grad, std::vector<Vec3>& grad_from) const;

private:
    BodyContacts contacts_;
    std::vector<float> mobility_, friction_;
    std::vector<Quad> x_, v_, given_;
    float duration_ = 0;
    size_t substeps_ = 0;
    bool touched_ = false;
};

}  // namespace mote
