#pragma once

#include "geometry/periodic_search.hpp"
#include "physics/solvers/sph_kernel.hpp"

namespace mote {

/// The pairs of fluid particles within the kernel's reach, with their gradients g = V grad W, for one substep.
class SphNeighbours {
public:
    static constexpr size_t tile = 256;  ///< particles whose pairs share an array

    /// Over one particle's neighbours.
    struct Sums {
        Lanes gradient = Lanes::Zero();  ///< g, with the kernel's slope in the fourth lane
        float weight = 0;                ///< the particle's own included
        float squared_gradient = 0;
    };

    SphNeighbours(int dimension, float spacing, Vec3 period);

    void rebuild(std::span<const Vec3> positions);

    const Sums& sums(size_t i) const { return rows_[i].sums; }

    /// The sum of g (p_i + p_j). The fourth lane means nothing.
    Lanes gradient(size_t i, const std::vector<float>& p) const {
        return p[i] * sums(i).gradient + sum(i, [&](const Lanes& g, uint32_t j) -> Lanes { return p[j] * g; });
    }

    /// The sum of g . (v_j - v_i). Fourth lanes must be 0.
    float divergence(size_t i, const std::vector<Lanes>& v) const {
        return (sum(i, [&](const Lanes& g, uint32_t j) -> Lanes { return v[j] * g; }) - v[i] * sums(i).gradient).sum();
    }

    /// After Morris, Fox and Zhu (1997).
    Lanes laplacian(size_t i, const std::vector<Lanes>& v) const {
        return 2 * sum(i, [&](const Lanes& g, uint32_t j) -> Lanes { return g.w() * (v[j] - v[i]); });
    }

private:
    /// Four neighbours. The last block of each image is padded with the particle itself, at zero gradient.
    struct Block {
        std::array<Lanes, 4> gradient;
        std::array<uint32_t, 4> index;
    };

    struct Row {
        Sums sums;
        uint32_t begin = 0, end = 0;  ///< in the blocks of the particle's tile
    };

    template <class Term>
    Lanes sum(size_t i, const Term& term) const {
        const Block* blocks = blocks_[i / tile].data();
        Lanes total = Lanes::Zero();
        for (uint32_t b = rows_[i].begin; b < rows_[i].end; ++b) {
            const auto& [g, j] = blocks[b];
            total += (term(g[0], j[0]) + term(g[1], j[1])) + (term(g[2], j[2]) + term(g[3], j[3]));
        }
        return total;
    }

    void fill_row(uint32_t i, Vec3 position, std::vector<uint32_t>& buffer);

    SphKernel kernel_;
    float radius_;
    Vec3 period_;
    PeriodicSearch search_;
    std::vector<Row> rows_;
    std::vector<std::vector<Block>> blocks_;
    std::vector<std::vector<uint32_t>> buffers_;  ///< one for each worker
};

}  // namespace mote
