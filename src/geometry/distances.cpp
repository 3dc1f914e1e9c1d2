#include "geometry/distances.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "geometry/periodic_search.hpp"

namespace mote {
namespace {

/// Calls pull(i, j, derivative) with the derivative by point j of `to`, for each point i that was measured.
template <class Pull>
double mean_nearest(std::span<const Vec3> from, std::span<const Vec3> to, Vec3 period, const Pull& pull) {
    const std::vector<size_t> chosen = spread_indices(from.size(), 2048);
    const bool repeats = period != Vec3{};
    double sum = 0;
    for (const size_t i : chosen) {
        throw_if_interrupted();
        float least = INFINITY;
        size_t nearest = 0;
        for (size_t j = 0; j < to.size(); ++j) {
            const Vec3 offset = to[j] - from[i];
            const float squared = squared_norm(repeats ? minimum_image(offset, period) : offset);
            if (squared >= least) continue;
            least = squared;
            nearest = j;
        }
        pull(i, nearest, normalized(minimum_image(to[nearest] - from[i], period)) / static_cast<float>(chosen.size()));
        sum += std::sqrt(least);
    }
    return sum / static_cast<double>(chosen.size());
}

using Vector = std::vector<double>;

/// The squared distance of each pair, until `soften` turns it into the kernel.
struct Pairs {
    static constexpr size_t tile = 256;

    Pairs(std::span<const Vec3> a, std::span<const Vec3> b, Vec3 period, size_t most)
        : a(a),
          b(b),
          period(period),
          left(spread_indices(a.size(), most)),
          right(spread_indices(b.size(), most)),
          rows(left.size()),
          cols(right.size()),
          values(rows * cols) {
        each_row([&](size_t i) {
            for (size_t j = 0; j < cols; ++j) values[i * cols + j] = squared_norm(offset(i, j));
        });
    }

    Vec3 offset(size_t i, size_t j) const { return minimum_image(a[left[i]] - b[right[j]], period); }

    /// Adds the derivative of the cost by `a`: twice each point's offset from where the plan sends it.
    void add_gradient(const Vector& v, float factor, std::span<Vec3> gradient) const {
        const Vector u = balance_rows(v);
        each_row([&](size_t i) {
            Vec3 mean;
            for (size_t j = 0; j < cols; ++j)
                mean += static_cast<float>(u[i] * values[i * cols + j] * v[j]) * offset(i, j);
            gradient[left[i]] += (2 * factor / static_cast<float>(rows * cols)) * mean;
        });
    }

    template <class Body>
    void each_row(const Body& body) const {
        parallel_tiles(rows, tile, [&](size_t begin, size_t count, size_t) {
            throw_if_interrupted();
            for (size_t i = begin; i < begin + count; ++i) body(i);
        });
    }

    /// The cap keeps the row of a stray particle from vanishing, at the price of understating its cost.
    void soften(double blur) {
        each_row([&](size_t i) {
            for (double& value : std::span(values).subspan(i * cols, cols))
                value = std::exp(-std::min(value / blur, 300.0));
        });
    }

    /// The scaling of the rows that gives each its share, when the columns are scaled by v.
    Vector balance_rows(const Vector& v) const {
        Vector u(rows);
        each_row([&](size_t i) {
            u[i] = static_cast<double>(cols) / std::transform_reduce(v.begin(), v.end(), &values[i * cols], 0.0);
        });
        return u;
    }

    Vector balance_columns(const Vector& u) const {
        Vector v(cols);
        parallel_tiles(cols, tile, [&](size_t begin, size_t count, size_t) {
            for (size_t i = 0; i < rows; ++i) {
                for (size_t j = begin; j < begin + count; ++j) v[j] += values[i * cols + j] * u[i];
            }
        });
        for (double& sum : v) sum = static_cast<double>(rows) / sum;
        return v;
    }

    std::span<const Vec3> a, b;
    Vec3 period;
    std::vector<size_t> left, right;
    size_t rows, cols;
    Vector values;
};

void move_halfway(Vector& scaling, const Vector& target) {
    for (size_t i = 0; i < scaling.size(); ++i) scaling[i] = std::sqrt(scaling[i]) * std::sqrt(target[i]);
}

/// Entropic optimal transport between uniform weights, as the sum of the mean dual potentials.
double transport(Pairs pairs, double blur, const SinkhornEffort& effort, float factor, std::span<Vec3> gradient) {
    pairs.soften(blur);
    Vector u(pairs.rows, 1), v(pairs.cols, 1);
    for (int iteration = 0; iteration < effort.warm_up; ++iteration) {
        const Vector next = pairs.balance_rows(v);
        move_halfway(v, pairs.balance_columns(u));
        move_halfway(u, next);
    }
    for (int iteration = 0; iteration < effort.iterations; ++iteration) {
        const Vector before = std::exchange(u, pairs.balance_rows(v));
        v = pairs.balance_columns(u);
        const auto settled = [&](double now, double then) { return std::abs(now / then - 1) < effort.tolerance; };
        if (std::ranges::equal(u, before, settled)) break;
    }
    if (!gradient.empty()) pairs.add_gradient(v, factor, gradient);
    const auto mean_log = [](const std::vector<double>& values) {
        const auto add_log = [](double sum, double value) { return sum + std::log(value); };
        return std::accumulate(values.begin(), values.end(), 0.0, add_log) / static_cast<double>(values.size());
    };
    return blur * (mean_log(u) + mean_log(v));
}

}  // namespace

std::vector<size_t> spread_indices(size_t count, size_t most) {
    std::vector<size_t> indices(std::min(count, most));
    for (size_t i = 0; i < indices.size(); ++i) {
        indices[i] = indices.size() == 1 ? 0 : i * (count - 1) / (indices.size() - 1);
    }
    return indices;
}

double chamfer_distance(std::span<const Vec3> a, std::span<const Vec3> b, Vec3 period, std::span<Vec3> gradient) {
    const auto add = [&](size_t i, Vec3 derivative) {
        if (!gradient.empty()) gradient[i] += 0.5F * derivative;
    };
    return (mean_nearest(a, b, period, [&](size_t i, size_t, Vec3 derivative) { add(i, -derivative); }) +
            mean_nearest(b, a, period, [&](size_t, size_t i, Vec3 derivative) { add(i, derivative); })) /
           2;
}

double sinkhorn_divergence(std::span<const Vec3> a, std::span<const Vec3> b, Vec3 period, const SinkhornEffort& effort,
                           std::span<Vec3> gradient) {
    Pairs across(a, b, period, effort.points);
    const double blur = effort.blur > 0 ? effort.blur
                                        : 0.05 * std::reduce(across.values.begin(), across.values.end()) /
                                              static_cast<double>(across.values.size());
    if (blur == 0) return 0;
    const double between = transport(std::move(across), blur, effort, 1, gradient);
    const auto within = [&](std::span<const Vec3> cloud, std::span<Vec3> own) {
        return transport({cloud, cloud, period, effort.points}, blur, effort, -1, own);
    };
    return std::max(between - (within(a, gradient) + within(b, {})) / 2, 0.0);
}

}  // namespace mote
