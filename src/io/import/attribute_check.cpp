#include "io/import/attribute_check.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace mote {

void AttributeCheck::add(const std::string& label, const std::string& trajectory,
                         const std::vector<Attribute>& attributes) {
    Seen& seen = seen_.emplace_back(Seen{label, trajectory, {}});
    for (const Attribute& attribute : attributes) {
        seen.names.insert(attribute.name);
        Use& use = uses_[attribute.name];
        if (use.first.empty()) use.first = trajectory;
        if (use.unit.empty()) std::tie(use.unit, use.first_with_unit) = std::tie(attribute.unit, trajectory);
        const auto [low, high] = std::ranges::minmax(attribute.values);
        use.low = std::min(use.low, low);
        use.high = std::max(use.high, high);
        if (same_unit(use.unit, attribute.unit)) continue;
        mixed_.push_back({"mixed_units",
                          fmt::format("{}: expected the {} '{}' in '{}', as in {}, found '{}'", label, kind_,
                                      attribute.name, use.unit, use.first_with_unit, attribute.unit),
                          "convert its values and its unit", trajectory});
    }
}

std::vector<Finding> AttributeCheck::findings(const std::function<void(const std::string&)>& warn) const {
    std::vector<Finding> all = mixed_;
    for (const Seen& seen : seen_) {
        for (const auto& [name, use] : uses_) {
            if (seen.names.contains(name)) continue;
            const std::string problem =
                fmt::format("{}: expected the {} '{}', as in {}, found none", seen.label, kind_, name, use.first);
            if (use.low == use.high) {
                warn(problem);
            } else {
                all.push_back({"missing_attribute", problem,
                               "add it, as with 'mote import --attribute', or remove it from the others",
                               seen.trajectory});
            }
        }
    }
    return all;
}

}  // namespace mote
