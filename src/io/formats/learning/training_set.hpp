#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>

#include "io/formats/export.hpp"

// What the exports for GNS and LagrangeBench share. Both hold only positions and a type for each row, and walls as rows
// after the particles. Each takes two passes: a survey, and the writing.
namespace mote {

/// The mean and the mean square, for each axis, of some vectors.
struct Moments {
    std::array<double, 3> sum{}, squares{};
    double weight = 0;

    void add(Vec3 value);

    /// With `as_one`, the others count as much as one vector.
    void add(const Moments& others, bool as_one);
};

struct Survey {
    std::vector<TrajectoryEntry> entries;  ///< with `frames` as they are to be written
    Bounds particles, rows;                ///< without and with walls; each trajectory's from its own origin
    std::vector<WorldPoint> origins;       ///< each that occurs
    Moments velocity, acceleration;  ///< of free particles: differences from frame to frame, not divided by the step
    double dt = 0;
    float spacing = 0;            ///< the largest
    std::optional<Vec3> gravity;  ///< if all trajectories have the same
    size_t most_rows = 0;
};

/// Reads all entries, and warns of what neither format holds. `visit` sees each scene.
Survey survey(const TrainingSetJob& job, std::vector<TrajectoryEntry> entries, bool trajectories_weigh_equally,
              const std::function<void(const StoredTrajectory&)>& visit);

/// The trajectories of each file, by its name. A split with none has no file, and gives a warning.
std::map<std::string, std::vector<TrajectoryEntry>> files_of(const TrainingSetJob& job, const Survey& survey,
                                                             const std::string& extension);

/// A frame's particles, and then its samples of wall.
std::vector<Vec3> rows_of(const StoredTrajectory& trajectory, size_t frame);

/// One of the two passes, for the progress bar.
class Pass {
public:
    Pass(const TrainingSetJob& job, const std::vector<TrajectoryEntry>& entries, double start, double end);
    void frame_done(const TrajectoryEntry& entry);

private:
    const TrainingSetJob& job_;
    double start_, end_, done_ = 0, total_ = 0;
};

inline constexpr double survey_share = 0.3;

/// Adds `dim`, `bounds`, the four statistics and mote's own section to `keys`, and writes metadata.json.
/// A deviation below `least_deviation` is written as 1.
void write_metadata(const TrainingSetJob& job, const Survey& survey, const Bounds& bounds, const WorldPoint& origin,
                    double least_deviation, nlohmann::ordered_json keys);

/// With the digits that a float needs and no more, for JSON.
std::vector<double> components(Vec3 vector, int dimension);

}  // namespace mote
