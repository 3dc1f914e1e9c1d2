#pragma once

#include <Eigen/Core>
#include <span>

#include "core/vec.hpp"

namespace mote {

/// Points about their centroid, for rigid fits to others that match them row by row. There must be at least one.
struct CentredPoints {
    explicit CentredPoints(std::span<const Vec3> points);

    /// The rotation that brings these nearest to the others, by least squares (Kabsch, 1976). `damping`, relative to
    /// the covariance, prefers the smallest rotation where several fit, as for points on a line.
    Eigen::Matrix3d rotation_to(const CentredPoints& other, double damping = 0) const;

    /// The RMS distance that is left after that rotation.
    double rmsd_to(const CentredPoints& other) const;

    Eigen::Matrix3Xd offsets;
    Eigen::Vector3d center;
};

}  // namespace mote
