#pragma once

#include "physics/solvers/vbd_proximity.hpp"

namespace mote::vbd {

/// Penalty contact between the scene's faces, of one body or of several. A pair at a distance d below its thickness t
/// repels with k t (t/d - 1), with damping and with regularised Coulomb friction, which is viscous near rest.
class SelfContacts {
public:
    /// Pairs that start closer than the thickness are given a smaller one. `stiffness` is k.
    SelfContacts(const Scene& scene, Points initial, double stiffness, double friction);

    void begin_substep(Points start, Points velocity, double dt);

    /// Contacts ignore the colouring, so all their terms are taken before a sweep, as in Jacobi's method.
    void add_terms(Points start, Points position, std::span<Block> blocks) const;

    bool empty() const { return contacts_.empty(); }

private:
    struct Candidate {
        Pair pair;
        double thickness;
        double due;  ///< the value of `travel_` before which it cannot touch
    };

    struct Contact {
        std::array<uint32_t, 4> vertex;
        std::array<double, 4> weight;
        Vec3d normal;
        double normal_force, stiffness;  ///< at the substep's start; the stiffness includes damping
    };

    void find_candidates(Points position);
    void narrow_phase(Candidate& candidate, Points position, double dt);

    PairFinder finder_;
    std::vector<Vec3d> initial_;
    double spacing_, stiffness_, friction_;
    double mass_;                        ///< of a vertex, on average
    double max_friction_stiffness_ = 0;  ///< the largest stiffness of friction
    double travel_ = HUGE_VAL;           ///< bounds how much any distance has changed since the candidates were found
    std::vector<Candidate> candidates_;
    std::vector<Contact> contacts_;
};

}  // namespace mote::vbd
