#include "physics/springs/spring_forces.hpp"

#include <algorithm>

namespace mote {
namespace {

using Vectors = std::span<const Vec3>;

void differentiate_springs(const SpringNet& net, Vectors position, Vectors velocity, std::span<const float> drags,
                           const SpringDerivatives& by) {
    for (size_t k = 0; k < net.springs.size(); ++k) {
        const auto [a, b, rest, stiffness, damping, memory] = net.springs[k];
        const Vec3 offset = position[b] - position[a], parting = velocity[b] - velocity[a];
        const float per_square = 1 / (squared_norm(offset) + length_epsilon), slack = rest * std::sqrt(per_square);
        const float rate = dot(parting, offset) * per_square;
        const float tension = stiffness * (1 - slack) + memory * drags[k] + damping * rate;

        const Vec3 grad_pull = by.impulse[a] - by.impulse[b];
        const float grad_tension = dot(grad_pull, offset), grad_drag = by.drags[k] + grad_tension;
        const float grad_product = damping * grad_drag * per_square;  // of parting and offset
        const Vec3 grad_offset = tension * grad_pull + grad_product * parting +
                                 (grad_tension * stiffness * slack * per_square - 2 * grad_product * rate) * offset;
        by.drags[k] = memory * grad_drag;
        by.position[a] -= grad_offset;
        by.position[b] += grad_offset;
        by.velocity[a] -= grad_product * offset;
        by.velocity[b] += grad_product * offset;
        for (size_t n = 0; n < by.changes.size(); ++n) {
            const SpringNet::Spring &from = by.nets[n][0].springs[k], &to = by.nets[n][1].springs[k];
            by.changes[n] += grad_tension * (1 - slack) * (to.stiffness - from.stiffness) +
                             grad_drag * (rate * (to.damping - from.damping) + drags[k] * (to.memory - from.memory));
        }
    }
}

void differentiate_cells(const SpringNet& net, Vectors position, const SpringDerivatives& by) {
    for (size_t k = 0; k < net.cells.size(); ++k) {
        const auto [a, b, c, d, pressure, bulk] = net.cells[k];
        const Vec3 u = position[b] - position[a], v = position[c] - position[a], w = position[d] - position[a];
        const Vec3 vw = cross(v, w), wu = cross(w, u), uv = cross(u, v);
        const float size = dot(u, vw), push = pressure - bulk * size;

        const Vec3 at_b = by.impulse[b] - by.impulse[a], at_c = by.impulse[c] - by.impulse[a],
                   at_d = by.impulse[d] - by.impulse[a];
        const float grad_push = dot(at_b, vw) + dot(at_c, wu) + dot(at_d, uv), by_size = -bulk * grad_push;
        const Vec3 grad_u = by_size * vw + push * (cross(at_c, w) + cross(v, at_d)),
                   grad_v = by_size * wu + push * (cross(at_d, u) + cross(w, at_b)),
                   grad_w = by_size * uv + push * (cross(at_b, v) + cross(u, at_c));
        by.position[a] -= grad_u + grad_v + grad_w;
        by.position[b] += grad_u;
        by.position[c] += grad_v;
        by.position[d] += grad_w;
        for (size_t n = 0; n < by.changes.size(); ++n) {
            const SpringNet::Cell &from = by.nets[n][0].cells[k], &to = by.nets[n][1].cells[k];
            by.changes[n] += grad_push * (to.pressure - from.pressure - size * (to.bulk - from.bulk));
        }
    }
}

void differentiate_bends(const SpringNet& net, Vectors position, Vectors velocity, const SpringDerivatives& by) {
    for (size_t k = 0; k < net.bends.size(); ++k) {
        const auto [begin, end, stiffness, damping] = net.bends[k];
        const auto terms = std::span(net.terms).subspan(begin, end - begin);
        Vec3 grad_pull, bulge, rate;
        for (const auto [i, weight] : terms) {
            grad_pull -= weight * by.impulse[i];
            bulge += weight * position[i];
            rate += weight * velocity[i];
        }
        for (const auto [i, weight] : terms) {
            by.position[i] += (weight * stiffness) * grad_pull;
            by.velocity[i] += (weight * damping) * grad_pull;
        }
        for (size_t n = 0; n < by.changes.size(); ++n) {
            const SpringNet::Bend &from = by.nets[n][0].bends[k], &to = by.nets[n][1].bends[k];
            by.changes[n] +=
                dot(grad_pull, (to.stiffness - from.stiffness) * bulge + (to.damping - from.damping) * rate);
        }
    }
}

}  // namespace

void spring_impulses(const SpringNet& net, std::span<const Vec3> position, std::span<const Vec3> velocity,
                     std::span<float> drags, std::span<Vec3> impulse) {
    std::vector<Node> nodes(position.size());
    std::vector<Padded> sums(position.size());
    for (size_t i = 0; i < nodes.size(); ++i) nodes[i] = {{position[i]}, {velocity[i]}};
    add_impulses(net, nodes, drags, sums);
    std::ranges::transform(sums, impulse.begin(), &Padded::value);
}

void differentiate_impulses(const SpringNet& net, Vectors position, Vectors velocity, std::span<const float> drags,
                            const SpringDerivatives& by) {
    differentiate_springs(net, position, velocity, drags, by);
    differentiate_cells(net, position, by);
    differentiate_bends(net, position, velocity, by);
}

}  // namespace mote
