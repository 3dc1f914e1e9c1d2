#pragma once

#include "physics/contact/body_contacts.hpp"
#include "physics/contact/wall_planes.hpp"
#include "physics/deformable/element_forces.hpp"
#include "physics/deformable/mesh_material.hpp"

namespace mote {

/// How the material of one patch departs from its law, during one step.
template <class Real>
struct Adjustment {
    Real stiffness{1}, bending{1}, branch{1}, viscosity{1}, bending_viscosity{1}, friction{1};  ///< factors
    Real yield{0}, bending_yield{0};                                                            ///< strains
    Real standoff{0};                                                                           ///< in spacings

    static constexpr std::array members{&Adjustment::stiffness, &Adjustment::bending,           &Adjustment::branch,
                                        &Adjustment::viscosity, &Adjustment::bending_viscosity, &Adjustment::friction,
                                        &Adjustment::yield,     &Adjustment::bending_yield,     &Adjustment::standoff};
};

/// Integrates deformable bodies in contact over one step, by position Verlet. It takes as many substeps as the fastest
/// mode needs, so it is stable at any stiffness and over any duration. Bending acts as an impulse in every few, as in
/// RESPA. Its buffers only grow.
class MeshIntegrator {
public:
    struct Setting {
        const Scene* scene = nullptr;
        const ElementMesh* mesh = nullptr;
        const MeshMaterial* material = nullptr;
        StepWalls walls;
        float duration = 0;
        bool records = false;  ///< for `backward`
    };

    /// `ends` has the positions of prescribed particles after the step.
    void begin(const Setting& setting, const State& state, std::span<const Vec3> ends);

    /// The nodes as the step begins, in spacings from the first.
    std::span<const Quad> positions() const { return x0_; }
    std::span<const Quad> velocities() const { return v0_; }
    const WallPlanes& walls() const { return walls_; }

    struct Drive {
        std::span<const Vec3> acceleration;          ///< of each particle, in spacings
        std::span<const Adjustment<float>> patches;  ///< empty for none
        std::span<const uint32_t> patch_of;
    };

    /// Moves the free particles of the state that it began with, and sets its memory. `drive` must outlive `backward`.
    void advance(const Drive& drive, State& state);

    WallLoad load() const;
    bool strained() const { return contacts_.strained(); }
    bool touched() const { return contacts_.touched(); }
    size_t substeps() const { return substeps_; }

    /// Of a loss, with respect to what a step was given.
    struct Gradient {
        std::vector<Quad> x, v;          ///< of the particles, in spacings
        std::vector<Vec3> acceleration;  ///< likewise
        std::vector<Adjustment<float>> patches;
        MeshMaterial::Values material;
        WallPlanes::Adjoint walls;
    };

    /// From the gradient with respect to the state after the step. Takes that of the memory back in place.
    void backward(State& grad, Gradient& result);

private:
    /// The adjustments of the eight elements of a batch.
    struct Factors {
        Pack stiffness{1}, branch{1}, viscosity{1}, yield{0};
    };
    using Member = float Adjustment<float>::*;
    static std::array<Member, 4> members_for(size_t kind);
    Factors factors_of(size_t kind, size_t batch) const;

    void choose_substeps(float stiffening, size_t attempt);
    void set_gains();
    bool integrate(bool gives_up);
    float kick(size_t substep);
    Evaluated evaluated_in(size_t substep) const {
        return substep % period_ == period_ / 2 ? Evaluated::both : Evaluated::stretching;
    }
    void write(State& state);
    void gains_backward(Gradient& result) const;

    /// The mean over a ballast's body, by mass.
    template <class Value>
    Quad mean_over(const ElementMesh::Ballast& ballast, const Value& value) const {
        Quad sum{};
        for (const uint32_t i : ballast.members) sum += setting_.mesh->mass[i] * value(i);
        return sum / setting_.mesh->bodies[ballast.body].mass;
    }

    Setting setting_;
    Drive drive_;
    size_t substeps_ = 0, period_ = 1;  ///< bending acts once in a period
    float substep_ = 0;
    std::vector<Quad> x0_, v0_, x_, v_, moved_, acceleration_, sums_;
    std::vector<Pack> gains_, first_slack_, slack_;
    std::vector<float> friction_, standoff_;
    ElementForces forces_;
    WallPlanes walls_;
    BodyContacts contacts_;

    std::vector<Quad> recorded_x_;  ///< before each substep's kick
    std::vector<Pack> recorded_slack_;
};

}  // namespace mote
