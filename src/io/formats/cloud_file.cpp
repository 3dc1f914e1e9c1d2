#include "io/formats/cloud_file.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "io/formats/format.hpp"

namespace mote {

std::vector<Vec3> read_cloud(const fs::path& path, const ReadOptions& options, const WorldPoint& origin) {
    const auto refuse = [&](const std::string& problem, const char* hint) {
        refuse_input(path, fmt::format("expected {}", problem), hint);
    };
    require_file(path);
    const Probe probe(path);
    const std::unique_ptr<Source> source = require_format(probe).open(probe, options);
    const RunFacts facts = source->next_run().value_or(RunFacts{});
    Frame last;
    for (Frame frame; source->next_frame(frame); frame = {}) last = std::move(frame);
    if (source->next_run()) refuse("one run, found several", "import it, and export the trajectory that is meant");

    const double scale = facts.units ? facts.units->length : 1;
    std::vector<Vec3> points;
    for (size_t row = 0; row < last.size(); ++row) {
        const auto role = last.type.empty() ? facts.roles.end() : facts.roles.find(last.type[row]);
        if (role != facts.roles.end() && (role->second == Role::boundary || role->second == Role::drop)) continue;
        if (!is_finite(last.position[row]))
            refuse(fmt::format("finite coordinates, found others in point {}", row), "remove that point");
        const auto [x, y, z] = to_world(last.position[row], last.origin);
        points.push_back(to_local({scale * x, scale * y, scale * z}, origin));
    }
    if (points.empty()) refuse("points, found none", "'mote info' says what the file holds");
    return points;
}

}  // namespace mote
