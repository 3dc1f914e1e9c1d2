#pragma once

#include "physics/deformable/element_mesh.hpp"

// The forces of all the elements of a mesh, and their adjoint. `gains` is [batches, gain_count]. `slack` has, for each
// channel, the strain at which its Maxwell branch carries no stress.
namespace mote {

enum class Evaluated : uint8_t { stretching, bending, both };

/// Sums over elements, in an order that does not depend on the number of threads. Allocates only the first time.
class ElementForces {
public:
    /// Adds the gradient of the energy, which is minus the force, and lets the branches relax for one evaluation.
    void add(const ElementMesh& mesh, Evaluated which, std::span<const Pack> gains, std::span<const Quad> x,
             std::span<Pack> slack, std::span<Quad> sums);

    struct Gradients {
        std::span<const Quad> sums;
        std::span<Pack> slack;  ///< in: of the relaxed values; out: of the given ones
        std::span<Pack> gains;  ///< this and the next are added to
        std::span<Quad> x;
    };

    /// Given the same arguments as `add`.
    void backward(const ElementMesh& mesh, Evaluated which, std::span<const Pack> gains, std::span<const Quad> x,
                  std::span<const Pack> slack, const Gradients& grad);

    /// Replaces each value by its channel's strain, less that value. So it turns slack strains into the branches' own,
    /// and back. Returns how many times stiffer than at rest the strains can make an element.
    static float reflect(const ElementMesh& mesh, std::span<const Quad> x, std::span<Pack> values);
    static void reflect_backward(const ElementMesh& mesh, std::span<const Quad> x, std::span<Pack> grad_values,
                                 std::span<Quad> grad_x);

private:
    template <class Work>
    void in_parts(const ElementMesh& mesh, std::span<Quad> sums, const Work& work);

    std::vector<std::vector<Quad>> partial_;  ///< the sums of each part but the first
};

}  // namespace mote
