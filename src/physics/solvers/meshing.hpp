#pragma once

#include <functional>
#include <vector>

#include "core/topology.hpp"
#include "physics/solvers/shape.hpp"

namespace mote {

/// Five tetrahedra to each cell of a lattice, with the outer vertices moved onto the solid's surface as far as keeps
/// the tetrahedra well shaped. The faces are the surface, wound outward. Empty if the solid is too small.
Topology tetrahedralize(const Solid& solid, float pitch);

/// The same for any body within the box of `bounds`. `nearest` takes a point measured from that box's centre.
using NearestSurface = std::function<Solid::Surface(Vec3)>;
Topology tetrahedralize(const Solid& bounds, const NearestSurface& nearest, float pitch);

/// A rectangle along the basis's x and z, with faces towards its y. Diagonals alternate, so as not to twist it.
Topology make_sheet(Vec3 center, const Basis& basis, float width, float depth, float pitch);

/// `density` is per volume if there are tetrahedra, and else per area. A cell's mass goes to its corners in proportion
/// to their angles, which keeps masses even where the number of cells at a vertex is not.
std::vector<float> lumped_masses(const Topology& topology, float density);

}  // namespace mote
