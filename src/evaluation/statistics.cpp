#include "evaluation/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace mote {
namespace {

double sum_of(std::span<const double> values) { return std::reduce(values.begin(), values.end()); }

}  // namespace

size_t Histogram::bin(double value) const {
    const auto bins = static_cast<double>(counts.size());
    const double place = (value - low) / (high - low) * bins;
    return place > 0 ? static_cast<size_t>(std::min(place, bins - 1)) : 0;
}

double jensen_shannon(std::span<const double> a, std::span<const double> b) {
    const double total_a = sum_of(a), total_b = sum_of(b);
    double sum = 0;
    for (size_t k = 0; k < a.size(); ++k) {
        const double p = a[k] / total_a, q = b[k] / total_b;
        for (const double share : {p, q}) sum += share > 0 ? share * std::log(2 * share / (p + q)) : 0;
    }
    return std::max(sum / 2, 0.0);
}

Estimate estimate_mean(std::span<const double> series) {
    constexpr size_t most_blocks = 2000;  // a long series is averaged in blocks first, to bound the work
    const auto count = static_cast<double>(series.size());
    const double mean = sum_of(series) / count;
    double variance = 0;
    for (const double value : series) variance += (value - mean) * (value - mean) / count;

    const size_t block = (series.size() + most_blocks - 1) / most_blocks;
    std::vector<double> blocks(series.size() / block);
    for (size_t k = 0; k < blocks.size(); ++k)
        blocks[k] = sum_of(series.subspan(k * block, block)) / static_cast<double>(block) - mean;
    double covariances = 0;
    for (auto lagged = blocks.begin(); lagged != blocks.end(); ++lagged) {
        const double covariance = std::inner_product(lagged, blocks.end(), blocks.begin(), 0.0);
        if (covariance <= 0) break;
        covariances += lagged == blocks.begin() ? covariance : 2 * covariance;
    }
    const double error = std::sqrt(covariances) / static_cast<double>(blocks.size());
    return {mean, error, error > 0 ? std::min(variance / (error * error), count) : count};
}

}  // namespace mote
