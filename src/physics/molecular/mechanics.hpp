#pragma once

#include <Eigen/Core>
#include <memory>
#include <span>
#include <vector>

#include "core/molecule.hpp"
#include "kernels/bonded.hpp"

namespace mote {

/// A column for each atom.
using Points = Eigen::Matrix3Xd;

inline Points to_points(std::span<const Vec3> vectors) {
    return Eigen::Map<const Eigen::Matrix3Xf>(&vectors.front().x, 3, std::ssize(vectors)).cast<double>();
}

inline void to_vectors(const Points& points, std::vector<Vec3>& vectors) {
    vectors.resize(static_cast<size_t>(points.cols()));
    Eigen::Map<Eigen::Matrix3Xf>(&vectors.front().x, 3, points.cols()) = points.cast<float>();
}

inline Vec3 to_vector(const Eigen::Vector3d& a) {
    return {static_cast<float>(a.x()), static_cast<float>(a.y()), static_cast<float>(a.z())};
}

struct Constraint {
    Edge atoms;
    double length;
};

/// The cheap part of a System: what a step needs besides the full force.
struct Mechanics {
    Eigen::VectorXd mass;
    std::vector<Constraint> constraints;
    BondedTerms bonded;
    bool removes_momentum = false;  ///< the centre of mass is kept at rest

    Eigen::Index size() const { return mass.size(); }
    double kinetic_energy(const Points& velocity) const { return velocity.colwise().squaredNorm().dot(mass) / 2; }

    /// The mass-weighted mean of a quantity over the atoms.
    Eigen::Vector3d centre(const Points& points) const { return points * mass / mass.sum(); }
};

/// Whatever gives forces: OpenMM, or part of its force field.
class ForceField {
public:
    virtual ~ForceField() = default;

    /// `energy` may be null, which saves time.
    virtual void evaluate(const Points& position, Points& force, double* energy) = 0;
};

/// A point in phase space, with its force and potential energy. Velocities are on-step, not staggered.
struct Phase {
    Points position, velocity, force;
    double potential = 0;

    void evaluate(ForceField& field) { field.evaluate(position, force, &potential); }
    double energy(const Mechanics& mechanics) const { return potential + mechanics.kinetic_energy(velocity); }
};

struct Physics {
    Mechanics mechanics;
    std::unique_ptr<ForceField> field;
};

}  // namespace mote
