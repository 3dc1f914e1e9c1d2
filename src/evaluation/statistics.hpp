#pragma once

#include <span>
#include <vector>

namespace mote {

/// Equal bins over [low, high]. Values outside count in the end bins.
struct Histogram {
    Histogram(double low, double high, size_t bins) : low(low), high(high), counts(bins) {}

    size_t bin(double value) const;
    void add(double value) { ++counts[bin(value)]; }

    double low, high;
    std::vector<double> counts;
};

/// The Jensen-Shannon divergence between two sets of counts, in nats: 0 if they have one shape, ln 2 if disjoint.
double jensen_shannon(std::span<const double> a, std::span<const double> b);

struct Estimate {
    double mean = 0, standard_error = 0;
    double independent_samples = 0;
};

/// The mean of a time series, with its autocorrelation summed up to the first lag where it is negative.
Estimate estimate_mean(std::span<const double> series);

}  // namespace mote
