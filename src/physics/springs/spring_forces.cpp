#include "physics/springs/spring_forces.hpp"

#include <algorithm>

namespace mote {
namespace {

using Vectors = std::span<const Vec3>;

void springs_backward(const SpringNet& net, Vectors position, Vectors velocity, std::span<const float> dashpots,
                      const SpringGradients& grad) {
    for (size_t k = 0; k < net.springs.size(); ++k) {
        const auto [a, b, rest, stiffness, damping, memory] = net.springs[k];
        const Vec3 offset = position[b] - position[a], dv = velocity[b] - velocity[a];
        const float per_square = 1 / (squared_norm(offset) + length_epsilon), ratio = rest * std::sqrt(per_square);
        const float rate = dot(dv, offset) * per_square;
        const float tension = stiffness * (1 - ratio) + memory * dashpots[k] + damping * rate;

        const Vec3 grad_pull = grad.impulse[a] - grad.impulse[b];
        const float grad_tension = dot(grad_pull, offset), grad_dashpot = grad.dashpots[k] + grad_tension;
        const float grad_product = damping * grad_dashpot * per_square;  // of dv . offset
        const Vec3 grad_offset = tension * grad_pull + grad_product * dv +
                                 (grad_tension * stiffness * ratio * per_square - 2 * grad_product * rate) * offset;
        grad.dashpots[k] = memory * grad_dashpot;
        grad.position[a] -= grad_offset;
        grad.position[b] += grad_offset;
        grad.velocity[a] -= grad_product * offset;
        grad.velocity[b] += grad_product * offset;
        for (size_t n = 0; n < grad.changes.size(); ++n) {
            const SpringNet::Spring &from = grad.nets[n][0].springs[k], &to = grad.nets[n][1].springs[k];
            grad.changes[n] +=
                grad_tension * (1 - ratio) * (to.stiffness - from.stiffness) +
                grad_dashpot * (rate * (to.damping - from.damping) + dashpots[k] * (to.memory - from.memory));
        }
    }
}

void cells_backward(const SpringNet& net, Vectors position, const SpringGradients& grad) {
    for (size_t k = 0; k < net.cells.size(); ++k) {
        const auto [a, b, c, d, pressure, bulk] = net.cells[k];
        const Vec3 u = position[b] - position[a], v = position[c] - position[a], w = position[d] - position[a];
        const Vec3 vw = cross(v, w), wu = cross(w, u), uv = cross(u, v);
        const float size = dot(u, vw), push = pressure - bulk * size;

        const Vec3 at_b = grad.impulse[b] - grad.impulse[a], at_c = grad.impulse[c] - grad.impulse[a],
                   at_d = grad.impulse[d] - grad.impulse[a];
        const float grad_push = dot(at_b, vw) + dot(at_c, wu) + dot(at_d, uv), grad_det = -bulk * grad_push;
        const Vec3 grad_u = grad_det * vw + push * (cross(at_c, w) + cross(v, at_d)),
                   grad_v = grad_det * wu + push * (cross(at_d, u) + cross(w, at_b)),
                   grad_w = grad_det * uv + push * (cross(at_b, v) + cross(u, at_c));
        grad.position[a] -= grad_u + grad_v + grad_w;
        grad.position[b] += grad_u;
        grad.position[c] += grad_v;
        grad.position[d] += grad_w;
        for (size_t n = 0; n < grad.changes.size(); ++n) {
            const SpringNet::Cell &from = grad.nets[n][0].cells[k], &to = grad.nets[n][1].cells[k];
            grad.changes[n] += grad_push * (to.pressure - from.pressure - size * (to.bulk - from.bulk));
        }
    }
}

void bends_backward(const SpringNet& net, Vectors position, Vectors velocity, const SpringGradients& grad) {
    for (size_t k = 0; k < net.bends.size(); ++k) {
        const auto [begin, end, stiffness, damping] = net.bends[k];
        const auto terms = std::span(net.terms).subspan(begin, end - begin);
        Vec3 grad_pull, laplacian, rate;
        for (const auto [i, weight] : terms) {
            grad_pull -= weight * grad.impulse[i];
            laplacian += weight * position[i];
            rate += weight * velocity[i];
        }
        for (const auto [i, weight] : terms) {
            grad.position[i] += (weight * stiffness) * grad_pull;
            grad.velocity[i] += (weight * damping) * grad_pull;
        }
        for (size_t n = 0; n < grad.changes.size(); ++n) {
            const SpringNet::Bend &from = grad.nets[n][0].bends[k], &to = grad.nets[n][1].bends[k];
            grad.changes[n] +=
                dot(grad_pull, (to.stiffness - from.stiffness) * laplacian + (to.damping - from.damping) * rate);
        }
    }
}

}  // namespace

void spring_impulses(const SpringNet& net, std::span<const Vec3> position, std::span<const Vec3> velocity,
                     std::span<float> dashpots, std::span<Vec3> impulse) {
    std::vector<Node> nodes(position.size());
    std::vector<Padded> sums(position.size());
    for (size_t i = 0; i < nodes.size(); ++i) nodes[i] = {{position[i]}, {velocity[i]}};
    add_impulses(net, nodes, dashpots, sums);
    std::ranges::transform(sums, impulse.begin(), &Padded::value);
}

void spring_impulses_backward(const SpringNet& net, Vectors position, Vectors velocity, std::span<const float> dashpots,
                              const SpringGradients& grad) {
    springs_backward(net, position, velocity, dashpots, grad);
    cells_backward(net, position, grad);
    bends_backward(net, position, velocity, grad);
}

}  // namespace mote
