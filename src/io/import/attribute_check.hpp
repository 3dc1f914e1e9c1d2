#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "io/import/options.hpp"

namespace mote {

/// Compares the attributes of trajectories, or those of their walls, which one model is to read.
class AttributeCheck {
public:
    /// `kind` is what messages call them.
    explicit AttributeCheck(std::string kind) : kind_(std::move(kind)) {}

    /// `label` is the trajectory's place in messages.
    void add(const std::string& label, const std::string& trajectory, const std::vector<Attribute>& attributes);

    /// Units that disagree, and attributes that vary but are missing somewhere. `warn` gets those that are missing
    /// and constant, which no model reads.
    std::vector<Finding> findings(const std::function<void(const std::string&)>& warn) const;

private:
    struct Use {
        std::string first, unit, first_with_unit;
        float low = INFINITY, high = -INFINITY;
    };
    struct Seen {
        std::string label, trajectory;
        std::set<std::string> names;
    };

    std::string kind_;
    std::map<std::string, Use> uses_;
    std::vector<Seen> seen_;
    std::vector<Finding> mixed_;
};

}  // namespace mote
