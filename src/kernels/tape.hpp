#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

// Reverse-mode differentiation of scalar code. A function that is written for any number type gives its exact gradient
// when it runs on `Traced`, so it needs no second, hand-written form.
namespace mote {

/// A float, and where the thread's tape has its history. Constants have none.
struct Traced {
    Traced(float value = 0, uint32_t place = 0) : value(value), place(place) {}

    float value;
    uint32_t place;
};

/// Records the thread's operations on traced numbers while it lives.
class Tape {
public:
    Tape() : outer_(std::exchange(active(), this)) {}
    ~Tape() { active() = outer_; }
    Tape(const Tape&) = delete;
    Tape& operator=(const Tape&) = delete;

    static Tape& current() { return *active(); }

    /// Forgets all that was recorded, and keeps the memory.
    void clear() {
        entries_.resize(1);
        blocks_.clear();
        gradients_.clear();
    }

    /// An input, to which `gradient` can later be applied.
    Traced variable(float value) { return record(value, {}); }

    /// A value with the partial derivatives `da` and `db`.
    static Traced derived(float value, Traced a, float da, Traced b = {}, float db = 0) {
        if (a.place == 0 && b.place == 0) return value;
        return current().record(value, {a.place, b.place, da, db});
    }

    /// A block that has a backward pass of its own, from the gradient of its outputs to that of its inputs.
    using Backward = std::function<std::vector<float>(std::span<const float>)>;
    void block(std::span<const Traced> inputs, std::span<const float> values, std::span<Traced> outputs,
               Backward backward);

    /// Adds to the gradient with respect to a result. Nothing may be recorded after that.
    void seed(Traced result, float gradient);
    void backpropagate();
    float gradient(Traced variable) const { return variable.place == 0 ? 0 : gradients_[variable.place]; }

private:
    struct Entry {
        uint32_t a, b;
        float da, db;
    };
    struct Block {
        std::vector<Traced> inputs;
        size_t first, count;
        Backward backward;
    };

    static Tape*& active() {
        thread_local Tape* tape = nullptr;
        return tape;
    }
    Traced record(float value, Entry entry) {
        if (entries_.size() == entries_.capacity()) grow();
        entries_.push_back(entry);
        return {value, static_cast<uint32_t>(entries_.size() - 1)};
    }
    [[gnu::noinline]] void grow();

    Tape* outer_;
    std::vector<Entry> entries_{Entry{}};
    std::vector<Block> blocks_;
    std::vector<float> gradients_;
};

inline float value_of(float x) { return x; }
inline double value_of(double x) { return x; }
inline float value_of(Traced x) { return x.value; }

inline Traced operator+(Traced a, Traced b) {
    if (a.place == 0 || b.place == 0) return {a.value + b.value, a.place + b.place};
    return Tape::derived(a.value + b.value, a, 1, b, 1);
}
inline Traced operator-(Traced a, Traced b) {
    return b.place == 0 ? Traced(a.value - b.value, a.place) : Tape::derived(a.value - b.value, a, 1, b, -1);
}
inline Traced operator-(Traced a) { return Tape::derived(-a.value, a, -1); }
inline Traced operator*(Traced a, Traced b) {
    if ((a.place == 0 && a.value == 0) || (b.place == 0 && b.value == 0)) return {};
    return Tape::derived(a.value * b.value, a, b.value, b, a.value);
}
inline Traced operator/(Traced a, Traced b) {
    const float quotient = a.value / b.value;
    return Tape::derived(quotient, a, 1 / b.value, b, -quotient / b.value);
}
inline Traced& operator+=(Traced& a, Traced b) { return a = a + b; }

inline float inverse_root(float x) { return 1 / std::sqrt(x); }
inline Traced inverse_root(Traced x) {
    const float result = inverse_root(x.value);
    return Tape::derived(result, x, -0.5F * result / x.value);
}

inline float exponential(float x) { return std::exp(x); }
inline Traced exponential(Traced x) {
    const float result = std::exp(x.value);
    return Tape::derived(result, x, result);
}

template <class Real>
Real at_least(Real x, float bound) {
    return value_of(x) > bound ? x : Real(bound);
}

template <class Real>
Real at_most(Real x, float bound) {
    return value_of(x) < bound ? x : Real(bound);
}

}  // namespace mote
