#pragma once

#include <filesystem>

#include "io/dataset/dataset_writer.hpp"
#include "tasks/control/session.hpp"

namespace mote {

/// Records each take as a trajectory of one dataset, named and split as `generate` would.
class Takes final : public Recorder {
public:
    /// `header` is every take's, but for its name and split.
    Takes(const std::filesystem::path& path, TrajectoryHeader header);

    void begin_take(const Scene& scene) override;
    void write(const State& state, const Forcing& forcing) override;
    void mark_diverged(const std::string& cause) override { writer_.mark_diverged(cause); }

    /// Writes no file if there is no take.
    void commit();

    size_t count() const { return count_; }
    size_t frames() const { return frames_; }

private:
    DatasetWriter writer_;
    TrajectoryHeader header_;
    size_t count_ = 0, frames_ = 0;
};

}  // namespace mote
