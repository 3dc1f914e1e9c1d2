#pragma once

#include <filesystem>

// No output may replace a file that the process reads. `require_file` notes each file that is opened, whatever named
// it, and verbs announce what they will replace. Whichever of the two comes second throws. Files are compared by
// identity, so symbolic and hard links hide nothing.
namespace mote {

/// Throws if the file is an announced output, or lies in one.
void note_input(const std::filesystem::path& file);

/// Whether the file has been noted, or the folder holds one that has.
bool is_input(const std::filesystem::path& path);
void require_not_input(const std::filesystem::path& output);

/// Announces a file or folder that will be replaced. Throws if it is an input.
void announce_output(const std::filesystem::path& output);

/// Throws what `note_input` threw, if anything. A reader may have caught that, and passed over the file.
void require_no_clash();

/// While it lives, what this thread opens is no input: a verb reads back its own log, or its earlier result.
class ReadingOwnOutput {
public:
    ReadingOwnOutput();
    ~ReadingOwnOutput();
    ReadingOwnOutput(const ReadingOwnOutput&) = delete;
    ReadingOwnOutput& operator=(const ReadingOwnOutput&) = delete;
};

/// Whether `path` is somewhere under `folder`, once symbolic links are followed. It need not exist.
bool lies_in(const std::filesystem::path& path, const std::filesystem::path& folder);

}  // namespace mote
