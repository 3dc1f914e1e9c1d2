#include "evaluation/rigid_error.hpp"

#include <Eigen/Geometry>
#include <Eigen/SVD>
#include <numbers>

namespace mote {
namespace {

/// The RMS change of shape, in widths, that still counts as rigid. It leaves room for the noise of tracked markers.
constexpr double rigid_tolerance = 0.02;

/// Points about their mean.
struct Body {
    explicit Body(const std::vector<Vec3>& points)
        : offsets(Eigen::Map<const Eigen::Matrix3Xf>(&points[0].x, 3, std::ssize(points)).cast<double>()),
          center(offsets.rowwise().mean()) {
        offsets.colwise() -= center;
    }

    /// The rotation that brings this body nearest to the other, by least squares (Kabsch, 1976).
    Eigen::Matrix3d rotation_to(const Body& other) const {
        const Eigen::Matrix3d covariance = other.offsets.lazyProduct(offsets.transpose());
        const Eigen::JacobiSVD<Eigen::Matrix3d, Eigen::ComputeFullU | Eigen::ComputeFullV> svd(covariance);
        Eigen::Matrix3d left = svd.matrixU();
        if (left.determinant() * svd.matrixV().determinant() < 0) left.col(2) *= -1;  // a mirror is no rotation
        return left * svd.matrixV().transpose();
    }

    /// The RMS distance that is left after that rotation.
    double misfit(const Body& other) const {
        return (rotation_to(other).lazyProduct(offsets) - other.offsets).norm() / std::sqrt(offsets.cols());
    }

    /// Whether every point is within the tolerance of the line through the centre and the furthest point.
    bool is_line() const {
        Eigen::Index furthest = 0;
        const double squared_reach = offsets.colwise().squaredNorm().maxCoeff(&furthest);
        const Eigen::Vector3d along = offsets.col(furthest);
        return offsets.colwise().cross(along).colwise().norm().maxCoeff() <= rigid_tolerance * squared_reach;
    }

    Eigen::Matrix3Xd offsets;
    Eigen::Vector3d center;
};

}  // namespace

void RigidMeter::observe(const FramePair& pair) {
    if (pair.frame == 0) {
        const Body body(pair.truth.position);
        sums_.width = 2 * body.offsets.colwise().norm().maxCoeff() / std::sqrt(truth_.scene().dimension);
        if (!body.is_line()) shape_ = pair.truth.position;
    }
    if (shape_.empty() || pair.frame < truth_.start()) return;
    const Body truth(pair.truth.position), predicted(pair.predicted.position);
    if (Body(shape_).misfit(truth) > rigid_tolerance * sums_.width) shape_.clear();
    sums_.center += (predicted.center - truth.center).norm() / sums_.width;
    sums_.rotation += Eigen::AngleAxisd(truth.rotation_to(predicted)).angle() * 180 / std::numbers::pi;
    ++frames_;
}

std::optional<RigidError> RigidMeter::result() const {
    if (shape_.empty()) return std::nullopt;
    return RigidError{sums_.width, sums_.center / frames_, sums_.rotation / frames_};
}

}  // namespace mote
