#pragma once

#include "physics/deformable/element_mesh.hpp"

namespace mote {

/// The tokens of bodies with a topology: the particles of one body in one cell of a grid over its rest shape. They stay
/// the same throughout, in the order of a Hilbert curve. In a small body each particle is one.
struct Patches {
    Patches() = default;

    /// `size` is the cell's, in spacings.
    Patches(const Scene& scene, const ElementMesh& mesh, float size);

    /// An edge from one of a patch's particles. `order` is 1 or -1 along a chain, and otherwise 0.
    struct Link {
        uint32_t from, to;
        float length, order;
    };

    struct Patch {
        std::vector<uint32_t> members;
        std::vector<Link> links;  ///< a sample
        uint32_t body = 0;
        float mass = 0, prescribed = 0, solid = 0, sheet = 0;  ///< the last three are shares of its particles
        float edge_length = 0;                                 ///< the mean logarithm
        float handle_nearness = 0;                             ///< falls off with the edges to the nearest handle
        std::array<float, 9> along_chain{};                    ///< cosines of its place in a rope
        Vec3 place;                                            ///< from its body's centre at rest, in cells
    };

    std::vector<Patch> list;
    std::vector<uint32_t> of;  ///< each particle
    std::vector<float> radii;  ///< of gyration of each body at rest, but at least a spacing
};

}  // namespace mote
