#include "excursions.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

namespace mote {

void ExcursionLog::add(const std::string& name, const Trajectory& source, const RolloutResult& result,
                       Console& console) {
    constexpr int most_warnings = 3;
    for (const Excursion& excursion : result.excursions) {
        const auto earlier =
            std::ranges::count(entries_, excursion.kind, [](const Entry& entry) { return entry.excursion.kind; });
        if (earlier < most_warnings) {
            console.warn(
                fmt::format("{}: frame {}: {}", source.label(), excursion.frame, describe(excursion, source.scene())));
        } else if (earlier == most_warnings) {
            console.warn(
                fmt::format("more rollouts have an excursion of the kind '{}'; --json lists them", excursion.name()));
        }
        entries_.push_back({name, excursion, to_world(excursion.position, source.scene().origin)});
    }
}

Json ExcursionLog::list() const {
    Json all = Json::array();
    for (const auto& [trajectory, excursion, position] : entries_) {
        all.push_back({{"trajectory", trajectory}, {"kind", excursion.name()}, {"frame", excursion.frame}});
        if (excursion.kind == Excursion::Kind::end_of_motion) continue;
        all.back().update({{"particle", excursion.particle},
                           {"position", position},
                           {"value", excursion.value},
                           {"limit", excursion.limit}});
    }
    return all;
}

}  // namespace mote
