#pragma once

#include <optional>
#include <vector>

namespace mote::study {

struct Confidence {
    double mean = 0;
    std::optional<double> low, high;    ///< of 95%; unknown from one trajectory
    std::optional<double> seed_spread;  ///< the standard deviation of the seeds' means
};

/// The mean of errors[seed][trajectory], where all seeds met the same trajectories. Its variance is taken as
/// s²(seed means)/S + s²(trajectory means)/T, which counts their interaction twice and so errs on the wide side.
/// The interval is Student's, with Welch and Satterthwaite's degrees of freedom, and is cut off at 0.
Confidence confidence_of(const std::vector<std::vector<double>>& errors);

}  // namespace mote::study
