#include "geometry/point_clouds/warp.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "geometry/cell_list.hpp"

namespace mote {
namespace {

constexpr float pair_reach = 1.6F, reluctance = 0.003F;

/// A pair's share of the density is the square of this.
float nearness(Vec3 offset, float spacing) { return std::max(1 - norm(offset) / (pair_reach * spacing), 0.0F); }

double inner(std::span<const Vec3> a, std::span<const Vec3> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(), dot);
}

}  // namespace

void Warp::add_term(uint32_t particle, Vec3 slope) {
    if (!scene_.is_prescribed(particle)) terms_.push_back({particle, slope});
}

void Warp::close_gaps(const Gaps& gaps) {
    const std::vector<float> trust = gaps.trust(scene_.spacing);
    const float outer = 4 * std::pow(static_cast<float>(position_.size()), 2.0F / 3);
    const float each = std::min(outer / std::max(std::reduce(trust.begin(), trust.end()), 1.0F), 2.0F);
    for (size_t k = 0; k < trust.size(); ++k) {
        const Gaps::Point& point = gaps.points[k];
        for (const auto [i, weight] : gaps.shares_of(point)) add_term(i, weight * point.normal);
        end_row(point.gap, each * trust[k]);
    }
}

void Warp::keep_distances(std::span<const Edge> pairs, float weight) {
    for (const auto [a, b] : pairs) {
        const Vec3 along = normalized(position_[b] - position_[a]);
        add_term(a, -along);
        add_term(b, along);
        end_row(0, weight);
    }
}

void Warp::keep_offsets(std::span<const Edge> pairs, float weight) {
    for (const auto [a, b] : pairs) {
        for (const Vec3 axis : Basis{}.axis) {
            add_term(a, -axis);
            add_term(b, axis);
            end_row(0, weight);
        }
    }
}

void Warp::keep_density(std::span<const Edge> pairs, float ceiling, float weight) {
    const std::vector<float> density = pair_densities(position_, pairs, scene_.spacing);
    std::vector<std::vector<Term>> around(position_.size());
    for (const auto [a, b] : pairs) {
        const Vec3 offset = position_[b] - position_[a];
        const Vec3 slope = (-2 * nearness(offset, scene_.spacing) / pair_reach) * normalized(offset);
        around[a].push_back({b, slope});
        around[b].push_back({a, -slope});
    }
    for (uint32_t i = 0; i < position_.size(); ++i) {
        Vec3 own;
        for (const auto [other, slope] : around[i]) {
            add_term(other, slope);
            own -= slope;
        }
        add_term(i, own);
        end_row(std::min(ceiling - density[i], 0.0F) * scene_.spacing, weight);
    }
}

void Warp::leave_walls(const Walls& walls, float clearance) {
    constexpr float firmness = 4;
    std::vector<uint32_t> buffer;
    for (uint32_t i = 0; i < position_.size(); ++i) {
        const auto gap = walls.gap(position_[i], buffer);
        if (!gap || gap->distance > clearance + 0.1F * scene_.spacing) continue;
        add_term(i, walls.boundary().normal[gap->sample]);
        end_row(std::max(clearance - gap->distance, 0.0F), firmness);
    }
}

template <class Value>
std::vector<Vec3> Warp::pull_back(std::span<const Vec3> d, const Value& value) const {
    std::vector<Vec3> sum(d.size());
    std::ranges::transform(d, sum.begin(), [](Vec3 own) { return reluctance * own; });
    size_t begin = 0;
    for (const Row& row : rows_) {
        const auto terms = std::span(terms_).subspan(begin, row.end - begin);
        float product = 0;
        for (const auto& [i, slope] : terms) product += dot(slope, d[i]);
        const float force = row.weight * value(row, product);
        for (const auto& [i, slope] : terms) sum[i] += force * slope;
        begin = row.end;
    }
    return sum;
}

std::vector<Vec3> Warp::solve(size_t iterations) const {
    std::vector<Vec3> d(position_.size());
    std::vector<Vec3> residual = pull_back(d, [](const Row& row, float) { return row.target; }), direction = residual;
    double squared = inner(residual, residual);
    const double enough = 1e-6 * squared;
    for (size_t iteration = 0; iteration < iterations && squared > enough; ++iteration) {
        const std::vector<Vec3> bent = pull_back(direction, [](const Row&, float product) { return product; });
        const auto step = static_cast<float>(squared / inner(direction, bent));
        for (size_t i = 0; i < d.size(); ++i) {
            d[i] += step * direction[i];
            residual[i] -= step * bent[i];
        }
        const double before = std::exchange(squared, inner(residual, residual));
        for (size_t i = 0; i < d.size(); ++i)
            direction[i] = residual[i] + static_cast<float>(squared / before) * direction[i];
    }
    return d;
}

std::vector<Edge> near_pairs(std::span<const Vec3> position, float spacing) {
    CellList cells;
    cells.build(position, pair_reach * spacing);
    std::vector<uint32_t> buffer;
    std::vector<Edge> pairs;
    for (uint32_t a = 0; a < position.size(); ++a) {
        for (const uint32_t b : cells.find(position[a], buffer)) {
            if (a < b) pairs.push_back({a, b});
        }
    }
    return pairs;
}

std::vector<float> pair_densities(std::span<const Vec3> position, std::span<const Edge> pairs, float spacing) {
    std::vector<float> density(position.size());
    for (const auto [a, b] : pairs) {
        const float near = nearness(position[b] - position[a], spacing);
        density[a] += near * near;
        density[b] += near * near;
    }
    return density;
}

}  // namespace mote
