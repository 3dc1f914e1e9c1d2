#pragma once

#include "physics/deformable/element_mesh.hpp"
#include "physics/deformable/law.hpp"

namespace mote {

/// What a law makes of a mesh. Lengths are in spacings, masses in the particles' mean, and times in the scene's unit.
struct MeshMaterial {
    MeshMaterial() = default;

    /// `attributes` has a row of normalised ones for each particle.
    MeshMaterial(const Scene& scene, const ElementMesh& mesh, std::span<const float> coefficients,
                 ConstMatrix attributes, float unit_time);

    /// Finds the two frequencies, without which it cannot be integrated.
    void measure_spectrum(const ElementMesh& mesh);

    /// The gradient of a loss has the same members as these.
    struct Values {
        std::vector<Pack> gains;
        std::vector<float> friction, contact_friction, standoff;  ///< of each particle

        /// The first-order change of the loss that has this gradient.
        double change(const Values& from, const Values& to) const;
    };

    Values values;
    LawValues common{};  ///< for the parameters that depend on no attribute
    float unit_time = 1;
    std::vector<float> mass, mobility;  ///< of each node; the second is 0 if it is prescribed or unused
    float stretching = 0, bending = 0;  ///< the squared angular frequency of the fastest mode of each
};

}  // namespace mote
