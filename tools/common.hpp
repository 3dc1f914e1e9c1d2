#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "console.hpp"

namespace mote {

class Command;
class Dataset;
class StoredTrajectory;
struct DrawnScene;
struct TrajectoryEntry;

/// Refuses an output that exists, unless forced, and one that is an input. A file that is opened later is
/// checked then; `inputs` lets the refusal come before any work, and covers what another program opens.
void check_output(const std::filesystem::path& output, bool force, const std::vector<std::filesystem::path>& inputs);

/// Refuses an output that another process is writing, and keeps others from it until this one ends.
void lock_output(const std::filesystem::path& output);

/// Both.
void claim_output(const std::filesystem::path& output, bool force, const std::vector<std::filesystem::path>& inputs);

/// Clears away the temporaries that killed runs left of a checkpoint, unless this process only reads it.
/// Returns whether to resume: that was asked for, and the checkpoint exists.
bool claim_checkpoint(const std::filesystem::path& checkpoint, bool resume, bool writes, Console& console);

/// In lower case, with its dot.
std::string extension_of(const std::filesystem::path& path);

/// Refuses an output whose ending names none of these formats.
void require_extension(const std::filesystem::path& output, const std::vector<std::string>& known);

/// What `mote prepare` writes.
struct PreparedFiles {
    explicit PreparedFiles(const std::filesystem::path& folder)
        : system(folder / "system.xml"), structure(folder / "structure.pdb") {}

    std::filesystem::path system, structure;
};

bool is_scene_file(const std::filesystem::path& path);

/// `--split` and `--trajectory`, for Dataset::select.
void declare_selection(Command& command, std::string& split, std::string& name);

/// Opens a trajectory and tells the user what had to be derived.
StoredTrajectory open_noting(const Dataset& dataset, const TrajectoryEntry& entry, Console& console);

/// Such as "10 trajectories (8 train, 1 valid, 1 test)".
std::string describe_splits(const std::map<std::string, size_t>& counts);

/// Which scene this is, and what each of the file's ranges gave.
Json describe_draw(const DrawnScene& drawn, const std::filesystem::path& file, uint64_t seed, size_t index);

/// The provenance attribute of a trajectory: the verb, mote's version, and `details`.
std::string provenance(const std::string& verb, const Json& details);

/// Runs a module of mote's Python package on a request, and returns what it printed. An answer with the key "error"
/// is thrown. `python` is the script mote-python.
Json ask_python(const std::string& module, const Json& request, const std::filesystem::path& python);

}  // namespace mote
