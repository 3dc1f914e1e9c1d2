#pragma once

#include <set>

#include "io/import/inputs.hpp"
#include "io/import/poses.hpp"
#include "io/import/wall_reader.hpp"

namespace mote {

/// The frames of an input, as they are stored: its parts joined, and its walls beside them.
class FrameReader {
public:
    FrameReader(const Input& input, const ImportOptions& options);

    std::optional<SourcedFrame> next();
    double progress() const { return parts_.front().progress(); }

private:
    std::optional<SourcedFrame> next_of_all();
    std::optional<SourcedFrame> next_of_some();
    void join(SourcedFrame& sourced, SourcedFrame part, size_t number) const;
    void pose_walls(SourcedFrame& sourced) const;

    const Input& input_;
    const ImportOptions& options_;
    std::vector<SeriesReader> parts_;
    std::vector<WallReader> walls_;
    std::vector<Pose> poses_;
    std::set<double> numbers_;      ///< of the frames still to come, if some ranks lack files
    size_t frames_ = 0, rows_ = 0;  ///< the frames read so far, and the rows of the last
};

}  // namespace mote
