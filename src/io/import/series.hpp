#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

// What the names of files say.
namespace mote {

/// Files whose names differ only in numbers, in order.
struct Series {
    std::vector<std::filesystem::path> files;

    /// For each file, the number that tells it from the others. Empty if there is no such number.
    std::vector<double> numbers{};

    /// Whether those are the frames' times, as a .pvd gives them.
    bool timed = false;

    std::string name() const { return files.front().filename().string(); }

    /// The name without that number and the ending.
    std::string stem() const;

    /// Whether the pattern occurs in the first name, which is taken in lower case.
    bool named_like(const char* pattern) const;

    /// Whether the numbers go up by one, so that they count the files and tell of no step or time.
    bool counts() const;
};

/// The numbers in a name. "0.05", "0,05" and "0p05" are one each.
std::vector<double> numbers_in(const std::string& name);

/// The name in lower case, with a slash for each of those.
std::string without_numbers(const std::string& name);

/// Groups the files of one folder by their names without the numbers. `numbers` is left empty.
std::vector<Series> group_by_name(std::vector<std::filesystem::path> files);

/// Splits such a group where more than the frame's number varies. That is the one at `frame_place`, counted from 0, or
/// else the last that varies.
std::vector<Series> split_by_number(const Series& group, std::optional<size_t> frame_place = {});

/// The series that each rank of one run writes.
using Ranks = std::vector<Series>;

/// Whether some ranks have no file for a number that others have, as where an empty rank writes none.
bool lack_files(const Ranks& ranks);

/// For each number that varies in a group, the runs that there are if that number is an MPI rank.
std::vector<std::vector<Ranks>> splits_by_rank(const Series& group);

/// Follows each file of a frame through the others, by its name without the numbers and its order among those alike.
/// `numbers` is empty, or has one for each frame.
std::vector<Series> series_across(const std::vector<std::vector<std::filesystem::path>>& frames,
                                  const std::vector<double>& numbers);

/// Without its ending, and without the one before a .gz or .zst.
std::string stem_of(const std::filesystem::path& file);

}  // namespace mote
