#include "geometry/kabsch.hpp"

#include <Eigen/LU>
#include <Eigen/SVD>

namespace mote {

CentredPoints::CentredPoints(std::span<const Vec3> points)
    : offsets(Eigen::Map<const Eigen::Matrix3Xf>(&points[0].x, 3, std::ssize(points)).cast<double>()),
      center(offsets.rowwise().mean()) {
    offsets.colwise() -= center;
}

Eigen::Matrix3d CentredPoints::rotation_to(const CentredPoints& other, double damping) const {
    Eigen::Matrix3d covariance = other.offsets.lazyProduct(offsets.transpose());
    covariance.diagonal().array() += damping * covariance.norm();
    const Eigen::JacobiSVD<Eigen::Matrix3d, Eigen::ComputeFullU | Eigen::ComputeFullV> svd(covariance);
    Eigen::Matrix3d left = svd.matrixU();
    if (left.determinant() * svd.matrixV().determinant() < 0) left.col(2) *= -1;  // a reflection is not a rotation
    return left * svd.matrixV().transpose();
}

double CentredPoints::rmsd_to(const CentredPoints& other) const {
    return (rotation_to(other).lazyProduct(offsets) - other.offsets).norm() / std::sqrt(offsets.cols());
}

}  // namespace mote
