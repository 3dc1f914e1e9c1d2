#pragma once

#include <string>
#include <vector>

#include "console.hpp"
#include "core/rollout.hpp"

namespace mote {

/// When and where rollouts left what their model knows.
class ExcursionLog {
public:
    /// Warns of the first few of each kind. The list has all.
    void add(const std::string& name, const Trajectory& source, const RolloutResult& result, Console& console);

    Json list() const;

private:
    struct Entry {
        std::string trajectory;
        Excursion excursion;
        WorldPoint position;
    };

    std::vector<Entry> entries_;
};

}  // namespace mote
