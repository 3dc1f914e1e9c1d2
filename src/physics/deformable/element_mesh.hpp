#pragma once

#include "kernels/matrix.hpp"
#include "physics/contact/surface.hpp"
#include "physics/deformable/elements.hpp"

namespace mote {

enum ElementKind : uint8_t { bar_elements, triangle_elements, tet_elements, hinge_elements, joint_elements };
inline constexpr size_t element_kinds = 5;

/// Bending is far slower than stretching, and so is evaluated less often.
inline bool bends(size_t kind) { return kind >= hinge_elements; }

/// The elements of one kind, in batches of eight. The last is filled up with elements of no measure.
struct ElementSet {
    enum class Role : uint8_t { own, in_solid, to_ballast };

    struct Element {
        std::array<uint32_t, 4> corners;
        float measure;     ///< its stiffness, for a material's parameter of 1
        float aspect = 1;  ///< of a hinge: its squared length over the area of its faces, against the usual
        Role role = Role::own;
    };

    size_t batches() const { return elements.size() / 8; }
    Range part(size_t index, size_t parts) const {
        return {batches() * index / parts, batches() * (index + 1) / parts - batches() * index / parts};
    }

    std::vector<Element> elements;
    size_t corners = 0;
    std::vector<PackIndices> nodes;  ///< [batches, corners]
    std::vector<Pack> shapes;        ///< [batches, shapes]
    size_t first_batch = 0;          ///< among those of all kinds, as gains are numbered
    size_t first_channel = 0;
};

/// A scene's topology as elements, whatever its material: tetrahedra, membranes with hinges, and edges with joints
/// where they form a chain. Lengths are in spacings, and masses in the particles' mean.
///
/// The nodes are the particles, and then a **ballast** at the centre of each body that is a bare lattice, as a rigid
/// body is. It can take a share of the mass, since points on a surface have more inertia than the body within.
struct ElementMesh {
    explicit ElementMesh(const Scene& scene);

    size_t nodes() const { return rest.size(); }
    size_t particles() const { return surface.body.size(); }

    /// The branches' strains, and then each ballast's position and velocity, from its body's mean.
    size_t memory_size() const { return 8 * channels + 6 * ballasts.size(); }

    struct Body {
        float mass = 0, size = 0;  ///< the size is the edge of a cube that is as bulky; 0 for a sheet or a rope
        bool held = false;
    };
    struct Ballast {
        uint32_t body;
        std::vector<uint32_t> members;
    };

    ContactSurface surface;
    float mean_mass = 1;
    std::vector<float> mass;  ///< of each particle
    std::vector<Quad> rest;
    std::vector<Body> bodies;
    std::vector<Ballast> ballasts;
    std::vector<uint32_t> exposed;  ///< the free particles that are not inside a solid
    std::array<ElementSet, element_kinds> sets;
    size_t batches = 0, channels = 0;

    /// The nodes of each of the parts that threads work on. Their number depends on the mesh alone.
    std::vector<Range> parts;
};

}  // namespace mote
