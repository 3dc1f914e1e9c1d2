#pragma once

#include "physics/contact/broad_phase.hpp"
#include "physics/contact/coulomb.hpp"

namespace mote {

/// For a model that has fitted none: how many spacings apart surfaces rest, their friction, and the frames in its unit
/// of time.
inline constexpr float usual_thickness = 0.3F, usual_friction = 0.4F, frames_in_unit = 4;

/// Contact with friction between bodies and within one, over the substeps of one step. Each near pair of a vertex and
/// a face, or of two edges, is a constraint on the velocities, and gets one Gauss-Seidel pass in a substep. Impulses
/// are equal and opposite. Lengths are in spacings, from any origin.
class BodyContacts {
public:
    struct Setting {
        const ContactSurface* surface = nullptr;
        std::span<const float> mobility, friction;  ///< of each particle; the first is 0 if it is prescribed
        float thickness = usual_thickness;
        float duration = 0, substep = 0;
        float unit_time = 0;   ///< to fall through a spacing, up to a factor
        bool records = false;  ///< for `backward`
    };

    void begin(const Setting& setting);

    /// Changes `v` so that no gap closes in the drift from `x` that follows. Returns whether it did.
    bool resolve(std::span<const Quad> x, std::span<Quad> v);

    /// Whether a gap nearly vanished, so that parts may have crossed.
    bool strained() const { return strained_; }

    /// Whether any pair has had an impulse.
    bool touched() const { return touched_; }

    /// What the recorded impacts of a substep added to the velocities.
    void replay(size_t substep, std::span<Quad> v) const;

    /// Gradients on their way back through the substeps.
    struct Adjoint {
        struct OfContact {
            Quad normal{};
            std::array<float, 4> weight{};
        };
        std::vector<OfContact> contacts;
        std::vector<float> friction;  ///< of each particle
    };

    /// For each substep, from the last to the first. Takes `grad_v` back, and adds to `grad_x`.
    void backward(size_t substep, Adjoint& adjoint, std::span<Quad> grad_x, std::span<Quad> grad_v) const;

private:
    struct Candidate {
        NearPair pair;
        Quad normal;  ///< as last found; 0 before that
        float thickness;
        bool active;
    };

    /// A pair, linearised: normal . (sum of weight x, plus the shift) must stay above the thickness.
    struct Contact {
        std::array<uint32_t, 4> vertex;
        std::array<float, 4> weight, share;  ///< a share is of a change of the relative velocity
        Quad normal, shift;
        float thickness, friction;
    };
    struct Origin {
        std::array<Vec3, 4> corners;
        bool edges;
        size_t substep;
    };
    struct Recorded {
        Impact impact;
        std::array<Quad, 4> x, v;
        size_t contact;
        float gap;
    };

    bool outdated(std::span<const Quad> x) const;
    void find_candidates(std::span<const Quad> x, std::span<const Quad> v);
    void linearise(std::span<const Quad> x);
    void linearise(Candidate& candidate, const std::array<Vec3, 4>& corners, std::span<const Quad> x);
    bool solve(std::span<const Quad> x, std::span<Quad> v);
    void geometry_backward(size_t substep, const Adjoint& adjoint, std::span<Quad> grad_x) const;
    size_t end_of_impacts(size_t substep) const {
        return substep + 1 < first_impacts_.size() ? first_impacts_[substep + 1] : impacts_.size();
    }

    Setting setting_;
    GapSpeed speed_;
    BroadPhase broad_phase_;
    std::vector<NearPair> near_;
    std::vector<Candidate> candidates_;
    std::vector<uint32_t> involved_;  ///< the vertices that lead the candidates' parts
    std::vector<uint8_t> marks_;
    std::vector<Quad> listed_x_, listed_v_;  ///< when the candidates were found
    float age_ = 0, horizon_ = 0;            ///< of the candidates
    float travel_ = 0;                       ///< bounds the change of any gap since the contacts were linearised
    std::vector<Contact> contacts_;
    size_t first_contact_ = 0;  ///< those before it are only recorded
    size_t taken_ = 0;
    bool strained_ = false, touched_ = false;

    std::vector<Origin> origins_;  ///< of each contact
    std::vector<Recorded> impacts_;
    std::vector<size_t> first_impacts_;
};

}  // namespace mote
