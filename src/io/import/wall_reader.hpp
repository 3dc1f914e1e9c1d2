#pragma once

#include "io/import/series_reader.hpp"

namespace mote {

/// A series of walls, kept in step with the particles, which may be written more or less often.
class WallReader {
public:
    WallReader(const Series& walls, const Series& particles, const ReadOptions& options);

    /// Call it for each frame of the particles in turn.
    std::shared_ptr<const SourcedFrame> beside(const SourcedFrame& particles);

private:
    /// What says that two frames belong together.
    enum class Match : uint8_t { order, time, step, number, number_as_step };

    Match find_match(const SourcedFrame& particles) const;
    std::optional<double> tick_of(const SourcedFrame& sourced, bool wall) const;
    void rewind();
    void advance();
    void seek(double tick);
    std::shared_ptr<const SourcedFrame> at(double tick);
    std::shared_ptr<const SourcedFrame> past_the_end() const;

    const Series *walls_, *particles_;
    std::unique_ptr<const ReadOptions> options_;  ///< the reader points to them
    SeriesReader reader_;
    std::shared_ptr<const SourcedFrame> current_, next_;
    Match match_ = Match::order;
    size_t frames_ = 0;     ///< of the particles, so far
    double last_tick_ = 0;  ///< of the particles
    double tolerance_ = 0;
    bool moves_ = false;
};

}  // namespace mote
