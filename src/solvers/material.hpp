#pragma once

#include <Eigen/Core>
#include <cstdint>

namespace mote {

struct Material {
    enum class Kind : uint8_t { sand, elastic };

    Kind kind = Kind::sand;
    float density = 1600;
    float youngs_modulus = 1e6F;
    float poisson_ratio = 0.3F;
    float friction_angle = 30;  ///< degrees
};

/// What a material point remembers.
struct Deformation {
    /// b - I, where b is the elastic left Cauchy-Green tensor. Without the identity, small strains keep their digits.
    Eigen::Matrix3f stretch = Eigen::Matrix3f::Zero();
    float dilation = 0;  ///< log of the volume gained while loose
};

/// Hencky elasticity, tau = 2 mu eps + lambda tr(eps) I with eps = log(b)/2, and for sand the Drucker-Prager return
/// mapping of Klar et al. (2016). Loose sand carries no stress until it is back at its old volume (Tampubolon et
/// al., 2017); without that, a pile swells each time it is disturbed.
class Constitutive {
public:
    Constitutive(const Material& material, int dimension);

    /// Deforms a point by `gradient`, the velocity gradient times the time step, and returns its Kirchhoff stress.
    Eigen::Matrix3f update(const Eigen::Matrix3f& gradient, Deformation& point) const;

    float wave_speed() const { return wave_speed_; }

private:
    void yield(Eigen::Matrix3f& strain, Deformation& point) const;

    bool plastic_;
    float dimension_, mu_, lambda_, wave_speed_;
    float cone_;                ///< the largest deviatoric strain for a unit of compression
    Eigen::Matrix3f identity_;  ///< of the plane, in 2D
};

}  // namespace mote
