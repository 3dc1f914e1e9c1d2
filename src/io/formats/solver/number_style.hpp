#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/formats/source.hpp"

// How a table spells its numbers.
namespace mote {

/// Without the blanks and no-break spaces around it.
std::string_view without_padding(std::string_view cell);

/// With a decimal point or comma, and with or without thousands separators. NaN and infinities count as numbers. The
/// mark of 1,550 or 1.550 is taken as decimal: only `NumberStyle` can tell.
std::optional<double> cell_number(std::string_view cell);

/// Reads 1,550 and 1.550 by the decimal mark that the table's other numbers show.
class NumberStyle {
public:
    /// Both `delimiter` and `of_particles` count only where no number shows the mark.
    NumberStyle(char delimiter, bool of_particles, size_t columns)
        : delimiter_(delimiter), of_particles_(of_particles), fractional_(columns) {}

    /// Takes note of a cell that will be read later.
    void survey(std::string_view cell, size_t column);

    struct Reading {
        std::optional<double> value;
        std::string problem{};  ///< why a number has no value; empty if the cell is no number
    };
    Reading read(std::string_view cell, size_t column);

    static constexpr const char* remedy = "save the table without thousands separators, and with decimal points";

private:
    /// Whether a mark before three digits is the decimal one, if that can be told.
    std::optional<bool> is_decimal(char mark, size_t column) const;

    char delimiter_;
    bool of_particles_, point_ = false, comma_ = false;
    std::vector<uint8_t> fractional_;  ///< by column
};

/// The last cells of a file's latest rows. They tell whether one that runs into the end of the file has lost digits.
class RowEnds {
public:
    void add(std::string_view cell);

    /// Warns where it cannot tell. `label` names the file.
    bool is_cut(std::string_view cell, const std::string& label, const ReadOptions& options) const;

private:
    std::array<size_t, 16> decimals_{}, digits_{}, lengths_{};
    size_t rows_ = 0;
    bool uniform_ = true;  ///< all rows have as many decimals
    bool padded_ = false;  ///< some have zeros or an exponent that a free format would leave out
};

}  // namespace mote
