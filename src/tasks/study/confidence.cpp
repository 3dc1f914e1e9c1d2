#include "tasks/study/confidence.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>

namespace mote::study {

Confidence confidence_of(const std::vector<std::vector<double>>& errors) {
    std::vector<double> by_seed(errors.size()), by_trajectory(errors.front().size());
    const auto seeds = static_cast<double>(by_seed.size()), trajectories = static_cast<double>(by_trajectory.size());
    Confidence result;
    for (size_t s = 0; s < by_seed.size(); ++s) {
        for (size_t t = 0; t < by_trajectory.size(); ++t) {
            by_seed[s] += errors[s].at(t) / trajectories;
            by_trajectory[t] += errors[s][t] / seeds;
        }
        result.mean += by_seed[s] / seeds;
    }
    double variance = 0, uncertainty = 0;  // of the mean, and of that variance
    for (const std::vector<double>* means : {&by_seed, &by_trajectory}) {
        const auto count = static_cast<double>(means->size());
        if (count < 2) continue;
        double spread = 0;
        for (const double mean : *means) spread += (mean - result.mean) * (mean - result.mean) / (count - 1);
        if (means == &by_seed) result.seed_spread = std::sqrt(spread);
        variance += spread / count;
        uncertainty += std::pow(spread / count, 2) / (count - 1);
    }
    if (trajectories < 2) return result;
    const boost::math::students_t student(uncertainty > 0 ? variance * variance / uncertainty : 1);
    const double half = quantile(student, 0.975) * std::sqrt(variance);
    result.low = std::max(result.mean - half, 0.0);
    result.high = result.mean + half;
    return result;
}

}  // namespace mote::study
