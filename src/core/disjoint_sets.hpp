#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <span>

namespace mote {

/// Union-find for several threads. A set's root is its least member, whatever the order of the unions.
struct DisjointSets {
    uint32_t find(uint32_t member) const {
        for (uint32_t parent = load(member); parent != member; parent = load(member)) {
            const uint32_t above = load(parent);
            if (above != parent) std::atomic_ref(parents[member]).store(above, std::memory_order_relaxed);
            member = above;
        }
        return member;
    }

    /// Returns a member that was the root of both.
    uint32_t unite(uint32_t a, uint32_t b) const {
        if (load(b) == a) return a;
        for (a = find(a), b = find(b); a != b; a = find(a), b = find(b)) {
            uint32_t later = std::max(a, b);
            if (std::atomic_ref(parents[later]).compare_exchange_strong(later, std::min(a, b))) return std::min(a, b);
        }
        return a;
    }

    uint32_t load(uint32_t member) const { return std::atomic_ref(parents[member]).load(std::memory_order_relaxed); }

    /// Replaces each parent by the number of its set, and returns how many there are. Parents come before their
    /// children, so one pass does.
    size_t number() const {
        uint32_t count = 0;
        for (uint32_t i = 0; i < parents.size(); ++i) parents[i] = parents[i] == i ? count++ : parents[parents[i]];
        return count;
    }

    std::span<uint32_t> parents;
};

/// Numbers the connected parts of a graph, and returns how many there are.
inline size_t label_connected(std::span<const std::array<uint32_t, 2>> edges, std::span<uint32_t> labels) {
    std::iota(labels.begin(), labels.end(), 0);
    const DisjointSets sets{labels};
    for (const auto [a, b] : edges) sets.unite(a, b);
    return sets.number();
}

}  // namespace mote
