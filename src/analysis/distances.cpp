#include "analysis/distances.hpp"

#include <algorithm>
#include <numeric>

namespace mote {
namespace {

double mean_nearest(std::span<const Vec3> from, std::span<const Vec3> to) {
    const std::vector<size_t> chosen = spread_indices(from.size(), 2048);
    double sum = 0;
    for (const size_t i : chosen) {
        float least = INFINITY;
        for (const Vec3& point : to) least = std::min(least, squared_norm(point - from[i]));
        sum += std::sqrt(least);
    }
    return sum / static_cast<double>(chosen.size());
}

struct Costs {
    Costs(std::span<const Vec3> a, std::span<const Vec3> b) {
        const std::vector<size_t> left = spread_indices(a.size(), 256), right = spread_indices(b.size(), 256);
        rows = left.size();
        cols = right.size();
        for (const size_t i : left) {
            for (const size_t j : right) values.push_back(squared_norm(a[i] - b[j]));
        }
    }

    size_t rows, cols;
    std::vector<double> values;
};

/// Entropic optimal transport between uniform weights, as the sum of the mean dual potentials.
double transport(const Costs& costs, double blur) {
    std::vector<double> kernel(costs.values.size()), u(costs.rows, 1), v(costs.cols, 1), column(costs.cols);
    // The cap keeps the row of a stray particle from vanishing, at the price of understating its cost.
    std::ranges::transform(costs.values, kernel.begin(),
                           [&](double cost) { return std::exp(-std::min(cost / blur, 300.0)); });
    for (int iteration = 0; iteration < 200; ++iteration) {
        std::ranges::fill(column, 0.0);
        double change = 0;
        for (size_t i = 0; i < costs.rows; ++i) {
            const double* row = &kernel[i * costs.cols];
            const double next = static_cast<double>(costs.cols) / std::transform_reduce(v.begin(), v.end(), row, 0.0);
            change = std::max(change, std::abs(next / u[i] - 1));
            u[i] = next;
            for (size_t j = 0; j < costs.cols; ++j) column[j] += row[j] * next;
        }
        std::ranges::transform(column, v.begin(), [&](double sum) { return static_cast<double>(costs.rows) / sum; });
        if (change < 1e-3) break;
    }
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

double chamfer_distance(std::span<const Vec3> a, std::span<const Vec3> b) {
    return (mean_nearest(a, b) + mean_nearest(b, a)) / 2;
}

double sinkhorn_divergence(std::span<const Vec3> a, std::span<const Vec3> b) {
    const Costs across(a, b);
    const double blur =
        0.05 * std::reduce(across.values.begin(), across.values.end()) / static_cast<double>(across.values.size());
    if (blur == 0) return 0;
    return std::max(transport(across, blur) - (transport({a, a}, blur) + transport({b, b}, blur)) / 2, 0.0);
}

}  // namespace mote
