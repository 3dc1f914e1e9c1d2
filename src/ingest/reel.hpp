#pragma once

#include <set>

#include "ingest/inputs.hpp"
#include "ingest/poses.hpp"
#include "ingest/wall_reader.hpp"

namespace mote {

/// The frames of an input, as they are stored: its parts joined, and its walls beside them.
class Reel {
public:
    Reel(const Input& input, const ImportOptions& options);

    std::optional<Take> next();
    double progress() const { return parts_.front().progress(); }

private:
    std::optional<Take> next_of_all();
    std::optional<Take> next_of_some();
    void join(Take& take, Take part, size_t number) const;
    void pose_walls(Take& take) const;

    const Input& input_;
    const ImportOptions& options_;
    std::vector<SeriesReader> parts_;
    std::vector<WallReader> walls_;
    std::vector<Pose> poses_;
    std::set<double> numbers_;      ///< of the frames still to come, if some ranks lack files
    size_t frames_ = 0, rows_ = 0;  ///< the frames read so far, and the rows of the last
};

}  // namespace mote
