#include "physics/deformable/element_forces.hpp"

#include "core/parallel.hpp"

namespace mote {
namespace {

/// What a branch's strain exceeds the yield strain by.
Pack excess_of(const Pack& strain, const Pack& yield) { return strain - greater(lesser(strain, yield), -yield); }

/// The dashpot moves by the trapezoid rule, so the branch is never stiffer than its spring, whatever the viscosity.
struct ForwardLaw {
    Pack branch(size_t channel, const Pack& strain) const {
        const Pack own = strain - slack[channel], flow = gains[gain_viscosity] * excess_of(own, gains[gain_yield]);
        slack[channel] += flow;
        return gains[gain_branch] * (own - 0.5F * flow);
    }
    Pack spring(const Pack& strain, Gain gain) const { return gains[gain] * strain; }
    Pack modulus(const Pack& /*energy*/) const { return gains[gain_stiffness]; }

    const Pack* gains;
    Pack* slack;
};

/// The positions' tangent is the gradient with respect to the sums. A strain's tangent is then the gradient with
/// respect to its stress. Given that with respect to the strain as the stress's tangent, an element gives the gradient
/// with respect to the positions as its own.
struct BackwardLaw {
    Dual branch(size_t channel, const Dual& strain) const {
        const Pack &grad = strain.tangent, &yield = gains[gain_yield], &rate = gains[gain_viscosity];
        const Pack own = strain.value - slack[channel], excess = excess_of(own, yield),
                   held = own - 0.5F * rate * excess;
        const Pack grad_flow = grad_slack[channel] - 0.5F * gains[gain_branch] * grad, through = rate * grad_flow;
        const Pack grad_own = gains[gain_branch] * grad + where_reaches(greater(own, -own), yield, through);
        grad_gains[gain_branch] += grad * held;
        grad_gains[gain_viscosity] += grad_flow * excess;
        grad_gains[gain_yield] += where_reaches(-own, yield, through) - where_reaches(own, yield, through);
        grad_slack[channel] += -grad_own;
        return {gains[gain_branch] * held, grad_own};
    }
    Dual spring(const Dual& strain, Gain gain) const {
        grad_gains[gain] += strain.tangent * strain.value;
        return gains[gain] * strain;
    }
    Dual modulus(const Dual& energy) const {
        grad_gains[gain_stiffness] += energy.tangent;
        return gains[gain_stiffness];
    }

    const Pack *gains, *slack;
    Pack *grad_gains, *grad_slack;
};

/// Reflects `values` about the strains. Backward, they are gradients, which it negates and gives as the stresses.
struct ReflectingLaw {
    Pack branch(size_t channel, const Pack& strain) const {
        *greatest = greater(*greatest, strain);
        if (backward) return -(values[channel] = -values[channel]);
        values[channel] = strain - values[channel];
        return {};
    }
    static Pack spring(const Pack& /*strain*/, Gain /*gain*/) { return {}; }
    static Pack modulus(const Pack& /*energy*/) { return {}; }

    Pack *values, *greatest;
    bool backward;
};

template <size_t Corners>
std::array<Vector3<Pack>, Corners - 1> offsets_at(const Quad* x, const PackIndices* nodes) {
    std::array<Vector3<Pack>, Corners - 1> offsets;
    const QuadPairs first = load_nodes(x, nodes[0]);
#pragma GCC unroll 3
    for (size_t k = 1; k < Corners; ++k) {
        const QuadPairs own = load_nodes(x, nodes[k]),
                        rows = transposed({own[0] - first[0], own[1] - first[1], own[2] - first[2], own[3] - first[3]});
        offsets[k - 1] = {rows[0], rows[1], rows[2]};
    }
    return offsets;
}

/// The first corner gets the opposite of the others' sum.
template <size_t Others>
void scatter(const std::array<Vector3<Pack>, Others>& values, const PackIndices* nodes, Quad* sums) {
    QuadPairs first{};
#pragma GCC unroll 3
    for (size_t k = 0; k < Others; ++k) {
        const QuadPairs own = transposed({values[k].x, values[k].y, values[k].z, Pack()});
        add_to_nodes(own, nodes[k + 1], sums);
        for (size_t n = 0; n < 4; ++n) first[n] = k == 0 ? -own[n] : first[n] - own[n];
    }
    add_to_nodes(first, nodes[0], sums);
}

/// Calls visit(element, set, batches) for one part of each kind.
template <class Visit>
void each_set(const ElementMesh& mesh, Evaluated which, size_t part, size_t parts, const Visit& visit) {
    const auto one = [&](auto element, ElementKind kind) {
        const ElementSet& set = mesh.sets[kind];
        if (set.elements.empty() || which == (bends(kind) ? Evaluated::stretching : Evaluated::bending)) return;
        vectorised([&] { visit(element, set, set.part(part, parts)); });
    };
    one(Bar{}, bar_elements);
    one(Triangle{}, triangle_elements);
    one(Tetrahedron{}, tet_elements);
    one(Hinge{}, hinge_elements);
    one(Joint{}, joint_elements);
}

template <class Element, class Law>
void evaluate(const ElementSet& set, size_t batch, const Quad* x, const Law& law, Quad* sums) {
    const PackIndices* nodes = &set.nodes[batch * Element::corners];
    const auto offsets = offsets_at<Element::corners>(x, nodes);
    std::array<Vector3<Pack>, Element::corners - 1> gradient;
    Element::gradient(&set.shapes[batch * Element::shapes], offsets.data(), law, gradient.data());
    if (sums != nullptr) scatter(gradient, nodes, sums);
}

}  // namespace

template <class Work>
void ElementForces::in_parts(const ElementMesh& mesh, std::span<Quad> sums, const Work& work) {
    if (mesh.parts.size() == 1) return work(0, sums.data());
    partial_.resize(mesh.parts.size() - 1);
    for (std::vector<Quad>& own : partial_) own.resize(sums.size());
    parallel_for(mesh.parts.size(),
                 [&](size_t part, size_t) { work(part, part == 0 ? sums.data() : partial_[part - 1].data()); });
    for (size_t part = 1; part < mesh.parts.size(); ++part) {
        for (size_t i = mesh.parts[part].begin; i < mesh.parts[part].end(); ++i)
            sums[i] += std::exchange(partial_[part - 1][i], Quad{});
    }
}

void ElementForces::add(const ElementMesh& mesh, Evaluated which, std::span<const Pack> gains, std::span<const Quad> x,
                        std::span<Pack> slack, std::span<Quad> sums) {
    in_parts(mesh, sums, [&](size_t part, Quad* own) {
        each_set(mesh, which, part, mesh.parts.size(),
                 [&]<class Element>(Element, const ElementSet& set, Range batches) {
                     for (size_t b = batches.begin; b < batches.end(); ++b) {
                         const ForwardLaw law{&gains[(set.first_batch + b) * gain_count],
                                              slack.data() + set.first_channel + b * Element::channels};
                         evaluate<Element>(set, b, x.data(), law, own);
                     }
                 });
    });
}

void ElementForces::backward(const ElementMesh& mesh, Evaluated which, std::span<const Pack> gains,
                             std::span<const Quad> x, std::span<const Pack> slack, const Gradients& grad) {
    in_parts(mesh, grad.x, [&](size_t part, Quad* own) {
        each_set(
            mesh, which, part, mesh.parts.size(), [&]<class Element>(Element, const ElementSet& set, Range batches) {
                constexpr size_t others = Element::corners - 1;
                for (size_t b = batches.begin; b < batches.end(); ++b) {
                    const PackIndices* nodes = &set.nodes[b * Element::corners];
                    const auto values = offsets_at<Element::corners>(x.data(), nodes),
                               tangents = offsets_at<Element::corners>(grad.sums.data(), nodes);
                    std::array<Vector3<Dual>, others> offsets, gradient;
                    for (size_t k = 0; k < others; ++k)
                        offsets[k] = {
                            {values[k].x, tangents[k].x}, {values[k].y, tangents[k].y}, {values[k].z, tangents[k].z}};
                    const size_t first_gain = (set.first_batch + b) * gain_count,
                                 channel = set.first_channel + b * Element::channels;
                    const BackwardLaw law{&gains[first_gain], slack.data() + channel, &grad.gains[first_gain],
                                          grad.slack.data() + channel};
                    Element::gradient(&set.shapes[b * Element::shapes], offsets.data(), law, gradient.data());
                    std::array<Vector3<Pack>, others> result;
                    for (size_t k = 0; k < others; ++k)
                        result[k] = {gradient[k].x.tangent, gradient[k].y.tangent, gradient[k].z.tangent};
                    scatter(result, nodes, own);
                }
            });
    });
}

/// Green's strain stiffens a membrane, and a solid's faces grow as it is squashed. A bare edge stays as stiff as it
/// was.
float ElementForces::reflect(const ElementMesh& mesh, std::span<const Quad> x, std::span<Pack> values) {
    float stiffening = 1;
    each_set(mesh, Evaluated::both, 0, 1, [&]<class Element>(Element, const ElementSet& set, Range batches) {
        Pack greatest;
        for (size_t b = 0; Element::channels > 0 && b < batches.count; ++b) {
            const ReflectingLaw law{values.data() + set.first_channel + b * Element::channels, &greatest, false};
            evaluate<Element>(set, b, x.data(), law, nullptr);
        }
        const bool solid = std::is_same_v<Element, Bar> && !mesh.sets[tet_elements].elements.empty();
        for (size_t lane = 0; lane < 8 && (solid || std::is_same_v<Element, Triangle>); ++lane)
            stiffening = std::max(stiffening, 1 + (solid ? 1.0F : 2.0F) * greatest[lane]);
    });
    return stiffening;
}

void ElementForces::reflect_backward(const ElementMesh& mesh, std::span<const Quad> x, std::span<Pack> grad_values,
                                     std::span<Quad> grad_x) {
    each_set(mesh, Evaluated::both, 0, 1, [&]<class Element>(Element, const ElementSet& set, Range batches) {
        Pack greatest;
        for (size_t b = 0; Element::channels > 0 && b < batches.count; ++b) {
            const ReflectingLaw law{grad_values.data() + set.first_channel + b * Element::channels, &greatest, true};
            evaluate<Element>(set, b, x.data(), law, grad_x.data());
        }
    });
}

}  // namespace mote
