#pragma once

#include "io/formats/learning/metadata.hpp"

namespace mote {

/// An acceleration that is one vector up to a level along an axis, and another beyond it.
struct BodyForce {
    Vec3 below, above;
    size_t axis = 1;
    float level = 1;

    bool uniform() const { return below == above; }
    Vec3 at(Vec3 position) const { return position[axis] > level ? above : below; }
};

/// What the force.py of a LagrangeBench set computes. The file is never run: it is compared with the two forms that
/// the published ones have. Failing that, the name of the case tells.
std::optional<BodyForce> lagrangebench_force(const std::filesystem::path& folder, const Metadata& metadata,
                                             const ReadOptions& options);

}  // namespace mote
