#pragma once

#include <span>

#include "core/error.hpp"
#include "io/import/inputs.hpp"
#include "io/import/preview.hpp"

// What lies in a folder, before anything is taken for a run or a wall.
namespace mote {

inline constexpr const char* arcsim_frame = R"(^\d+_\d+\.obj$)";

/// A series that can be read.
struct RunCandidate : Series {
    SeriesPreview preview;
    Input input;  ///< what is read for it: itself, all its ranks, or what it lists

    bool of_frames() const { return files.size() > 1 && preview.frames == 1 && !preview.whole; }
    bool moves() const { return files.size() > 1 || preview.frames > 1 || preview.whole; }

    /// Whether a mesh beside it may be its wall. A table with one row a frame is a track or a list of results.
    bool is_particles() const {
        return !preview.surface && !preview.whole && preview.rows > (preview.format->often_incidental ? 1U : 0U);
    }
};

struct Unread {
    Error error;
    std::filesystem::path file;
    bool table;  ///< whether its format often holds something else than frames
};

/// What is left out, and why.
struct Passed {
    Series series;
    const char* reason;
};

struct FolderSurvey {
    std::filesystem::path folder;
    std::vector<std::filesystem::path> files;
    bool listed = false;    ///< whether the files were given one by one
    bool as_given = false;  ///< whether they are read without being examined

    std::vector<RunCandidate> runs{};
    std::vector<Passed> passed{};
    std::vector<Series> unknown{};  ///< those among them of no known format
    std::vector<Unread> failures{};
};

/// Fills a survey from its files.
void examine(FolderSurvey& survey, const ImportOptions& options);

/// Adds one series, whose files are known to follow each other.
void examine(FolderSurvey& survey, const Series& series, const ImportOptions& options);

/// Whether the file is a .pvd, .series or .vtm file whose frames have parts that may be unlike things.
bool is_list_of_parts(const std::filesystem::path& file);

/// Whether the series are written by the ranks of one run, by their ids or, without those, their names.
bool are_ranks(std::span<const RunCandidate> runs, const ReadOptions& options);

/// The series as parts of one scene. Unless they are ranks, each counts its own ids.
RunCandidate joined(std::span<const RunCandidate> runs, bool ranks);

}  // namespace mote
