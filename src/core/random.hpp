#pragma once

#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <numbers>

#include "core/vec.hpp"

namespace mote {

/// A SplitMix64 stream named by a key, such as {seed, trajectory}. Work that draws from its own stream gives the
/// same result in any order, on any thread, and after a resume. The standard library's distributions are not
/// used because their values differ between implementations.
class Random {
public:
    Random(std::initializer_list<uint64_t> key) {
        for (const uint64_t part : key) state_ = next() ^ part;
    }

    uint64_t next() {
        uint64_t z = state_ += 0x9e3779b97f4a7c15U;
        z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
        z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
        return z ^ (z >> 31U);
    }

    /// In [low, high).
    double uniform(double low = 0, double high = 1) {
        return low + (high - low) * static_cast<double>(next() >> 11U) * 0x1p-53;
    }
    size_t below(size_t count) { return next() % count; }
    bool chance(double probability) { return uniform() < probability; }
    float angle() { return static_cast<float>(uniform(0, 2 * std::numbers::pi)); }

    float normal() {
        const float radius = std::sqrt(-2 * std::log(static_cast<float>(1 - uniform())));
        return radius * std::cos(angle());
    }
    Vec3 normal_vector(int dimension = 3) { return {normal(), normal(), dimension == 3 ? normal() : 0}; }

private:
    uint64_t state_ = 0;
};

}  // namespace mote
