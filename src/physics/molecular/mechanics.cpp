#include "physics/molecular/mechanics.hpp"

namespace mote {

Points to_points(std::span<const Vec3> vectors) {
    return Eigen::Map<const Eigen::Matrix3Xf>(&vectors.front().x, 3, std::ssize(vectors)).cast<double>();
}

void to_vectors(const Points& points, std::vector<Vec3>& vectors) {
    vectors.resize(static_cast<size_t>(points.cols()));
    Eigen::Map<Eigen::Matrix3Xf>(&vectors.front().x, 3, points.cols()) = points.cast<float>();
}

}  // namespace mote
