#pragma once

#include <array>
#include <cstddef>
#include <cstring>

// Eight numbers at once, for code that is written once for floats and for the traced numbers of tape.hpp.
namespace mote {

template <class Real>
struct Oct {
    Oct() = default;
    Oct(Real a, Real b, Real c, Real d, Real e, Real f, Real g, Real h) : lanes{a, b, c, d, e, f, g, h} {}
    explicit Oct(Real all) { lanes.fill(all); }

    Real operator[](size_t lane) const { return lanes[lane]; }
    friend Oct operator+(const Oct& a, const Oct& b) {
        return each([&](size_t k) { return a[k] + b[k]; });
    }
    friend Oct operator-(const Oct& a, const Oct& b) {
        return each([&](size_t k) { return a[k] - b[k]; });
    }
    friend Oct operator*(const Oct& a, const Oct& b) {
        return each([&](size_t k) { return a[k] * b[k]; });
    }
    friend Oct operator*(Real a, const Oct& b) {
        return each([&](size_t k) { return a * b[k]; });
    }
    Oct& operator+=(const Oct& other) { return *this = *this + other; }

    static Oct load(const Real* from) {
        return each([&](size_t k) { return from[k]; });
    }
    static Oct from(const std::array<float, 8>& values) {
        return each([&](size_t k) { return Real(values[k]); });
    }
    static Oct unit(size_t lane) {
        return each([&](size_t k) { return Real(k == lane ? 1 : 0); });
    }
    void store(Real* to) const { std::copy(lanes.begin(), lanes.end(), to); }

    /// With its halves exchanged.
    Oct swapped() const {
        return each([&](size_t k) { return lanes[k ^ 4U]; });
    }

    /// Each half filled with its own last lane.
    Oct lasts() const {
        return each([&](size_t k) { return lanes[k | 3U]; });
    }

    std::array<Real, 8> lanes{};

private:
    template <class Lane>
    static Oct each(const Lane& lane) {
        return {lane(0), lane(1), lane(2), lane(3), lane(4), lane(5), lane(6), lane(7)};
    }
};

/// One AVX register, or two of any other kind.
template <>
struct alignas(32) Oct<float> {
    using Lanes [[gnu::vector_size(32)]] = float;

    Oct() = default;
    Oct(float a, float b, float c, float d, float e, float f, float g, float h) : lanes{a, b, c, d, e, f, g, h} {}
    explicit Oct(float all) : Oct(all, all, all, all, all, all, all, all) {}
    explicit Oct(const Lanes& values) : lanes(values) {}

    float operator[](size_t lane) const { return lanes[lane]; }
    friend Oct operator+(const Oct& a, const Oct& b) { return Oct(a.lanes + b.lanes); }
    friend Oct operator-(const Oct& a, const Oct& b) { return Oct(a.lanes - b.lanes); }
    friend Oct operator*(const Oct& a, const Oct& b) { return Oct(a.lanes * b.lanes); }
    friend Oct operator*(float a, const Oct& b) { return Oct(a * b.lanes); }
    Oct& operator+=(const Oct& other) { return *this = *this + other; }

    static Oct load(const float* from) {
        Oct result;
        std::memcpy(&result.lanes, from, sizeof(Lanes));
        return result;
    }
    static Oct from(const std::array<float, 8>& values) { return load(values.data()); }
    static Oct unit(size_t lane) {
        static constexpr std::array<float, 15> one{0, 0, 0, 0, 0, 0, 0, 1};
        return load(&one[7 - lane]);
    }
    void store(float* to) const { std::memcpy(to, &lanes, sizeof(Lanes)); }
    Oct swapped() const { return Oct(__builtin_shufflevector(lanes, lanes, 4, 5, 6, 7, 0, 1, 2, 3)); }
    Oct lasts() const { return Oct(__builtin_shufflevector(lanes, lanes, 3, 3, 3, 3, 7, 7, 7, 7)); }

    Lanes lanes{};
};

/// Whether the kernels may use AVX2 and fused multiply-adds on this machine.
bool has_wide_vectors();

#ifdef __x86_64__
template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten, gnu::noinline]] void with_wide_vectors(const Body& body) {
    body();
}
#endif

/// Calls `body`, compiled together with all that it calls for the vectors that this machine has.
template <class Body>
void vectorised(const Body& body) {
#ifdef __x86_64__
    if (has_wide_vectors()) return with_wide_vectors(body);
#endif
    body();
}

}  // namespace mote
