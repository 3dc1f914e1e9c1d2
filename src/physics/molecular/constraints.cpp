#include "physics/molecular/constraints.hpp"

namespace mote {
namespace {

constexpr int max_iterations = 500;

}  // namespace

Constraints::Constraints(const Mechanics& mechanics) {
    // Successive links that share no atom pipeline well, so the k-th links of all atoms go together.
    std::vector<size_t> seen(static_cast<size_t>(mechanics.size()));
    std::vector<std::vector<Link>> rounds;
    for (const Constraint& constraint : mechanics.constraints) {
        const auto [a, b] = constraint.atoms;
        const size_t round = std::max(seen[a]++, seen[b]++);
        const double share = mechanics.mass[b] / (mechanics.mass[a] + mechanics.mass[b]);
        rounds.resize(std::max(rounds.size(), round + 1));
        rounds[round].push_back({a, b, constraint.length * constraint.length, share, 1 - share, {0, 0, 0}});
    }
    for (const auto& round : rounds) links_.insert(links_.end(), round.begin(), round.end());
}

bool Constraints::shake(const Points& before, Points& position, double tolerance) {
    for (Link& link : links_) link.direction = before.col(link.b) - before.col(link.a);
    for (int iteration = 0; iteration < max_iterations; ++iteration) {
        bool converged = true;
        for (const Link& link : links_) {
            const Eigen::Vector3d bond = position.col(link.b) - position.col(link.a);
            const double excess = bond.squaredNorm() - link.squared_length;
            if (std::abs(excess) <= 2 * tolerance * link.squared_length) continue;
            const double along = bond.dot(link.direction);
            if (!(along > 0.01 * link.squared_length)) return false;
            const Eigen::Vector3d shift = excess / (2 * along) * link.direction;
            position.col(link.a) += link.share_a * shift;
            position.col(link.b) -= link.share_b * shift;
            converged = false;
        }
        if (converged) return true;
    }
    return false;
}

void Constraints::rattle(const Points& position, Points& velocity) {
    constexpr double tolerance = 1e-6;  // nm/ps; thermal speeds are about 1
    for (Link& link : links_) link.direction = (position.col(link.b) - position.col(link.a)).normalized();
    bool converged = false;
    for (int iteration = 0; iteration < max_iterations && !converged; ++iteration) {
        converged = true;
        for (const Link& link : links_) {
            const double rate = link.direction.dot(velocity.col(link.b) - velocity.col(link.a));
            velocity.col(link.a) += link.share_a * rate * link.direction;
            velocity.col(link.b) -= link.share_b * rate * link.direction;
            converged = converged && !(std::abs(rate) > tolerance);
        }
    }
}

Eigen::VectorXd degrees_of_freedom(const Mechanics& mechanics, const Points& position) {
    Constraints constraints(mechanics);
    Eigen::VectorXd freedom = Eigen::VectorXd::Zero(mechanics.size());
    Points velocity(3, mechanics.size());
    for (Eigen::Index i = 0; i < mechanics.size(); ++i) {
        for (int axis = 0; axis < 3; ++axis) {  // the trace of the projection's block for this atom
            velocity.setZero();
            velocity(axis, i) = 1;
            constraints.rattle(position, velocity);
            freedom[i] += velocity(axis, i);
        }
    }
    if (mechanics.removes_momentum) freedom -= 3 * mechanics.mass / mechanics.mass.sum();
    return freedom;
}

}  // namespace mote
