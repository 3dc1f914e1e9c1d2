#pragma once

#include "io/formats/source.hpp"
#include "io/import/series.hpp"

namespace mote {

/// A frame, and where it is from.
struct SourcedFrame {
    Frame frame;
    std::optional<RunFacts> facts;  ///< if it is the first of a run in its file
    std::filesystem::path file;
    std::string format, run;
    bool whole = false;            ///< whether no other file can continue the run
    size_t index = 0;              ///< in that run
    std::optional<double> number;  ///< in the file's name

    /// One for each series of walls: the same one again while it has no newer frame.
    std::vector<std::shared_ptr<const SourcedFrame>> walls;

    std::string label() const { return file.string() + (run.empty() ? "" : ": " + run); }
};

/// The frames of a series, from file to file.
class SeriesReader {
public:
    SeriesReader(const Series& series, const ReadOptions& options) : series_(&series), options_(&options) {}

    std::optional<SourcedFrame> next();
    double progress() const;

private:
    bool open_next_file();

    const Series* series_;
    const ReadOptions* options_;
    std::unique_ptr<Source> source_;
    std::string format_, run_;
    size_t opened_ = 0, index_ = 0;
    std::optional<WorldPoint> origin_;
    bool in_run_ = false;
};

/// `--column` is meant for the particles. Walls take as much of it as their file can meet: all, the position, or none.
ReadOptions options_for_walls(const std::filesystem::path& file, ReadOptions options);

}  // namespace mote
