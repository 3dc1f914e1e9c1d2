#include "io/formats/solver/number_style.hpp"

#include <cmath>
#include <regex>
#include <span>

#include "io/formats/scanning.hpp"

namespace mote {
namespace {

constexpr size_t longest_grouped_number = 60;

struct Spelling {
    double value = 0;
    char mark = 0;           ///< the decimal mark that it has or implies
    bool ambiguous = false;  ///< that mark may separate thousands instead
};

bool is_decimal_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// One to three digits, a mark at `at`, and three digits.
bool may_be_thousands(std::string_view text, size_t at) {
    const size_t first = text.find_first_of("0123456789");
    return first < at && at - first <= 3 && text[first] != '0' && at + 4 == text.size() &&
           std::ranges::all_of(text.substr(at + 1), is_decimal_digit);
}

/// Such as 1,550.5, 1.234.567, 1 550, 1'550 or India's 1,55,000.
std::optional<Spelling> grouped_spelling(std::string_view cell) {
    static const std::regex gap("'|\u2019|\u00a0|\u2009|\u202f"),
        grouped("(?:[-+]|\u2212)?[1-9]\\d{0,2}([ ,.])(?:\\d{2,3}\\1)*\\d{3}(?:(?!\\1)([.,])\\d+)?");
    if (cell.empty() || cell.size() > longest_grouped_number || !is_decimal_digit(cell.back())) return std::nullopt;
    std::string text = std::regex_replace(std::string(cell), gap, " ");
    std::smatch match;
    if (!std::regex_match(text, match, grouped)) return std::nullopt;
    const char separator = match.str(1)[0];
    char mark = match[2].matched ? match.str(2)[0] : '\0';
    if (separator != ' ') mark = separator == ',' ? '.' : ',';
    std::erase(text, separator);
    std::ranges::replace(text, ',', '.');
    return Spelling{parse_real(text).value_or(NAN), mark};
}

std::optional<Spelling> spelling_of(std::string_view cell) {
    cell = without_padding(cell);
    std::string text(cell);
    const size_t at = text.find_first_of(".,");
    if (at != nowhere) text[at] = '.';
    const auto value = parse_real(text);
    if (!value) return grouped_spelling(cell);
    return at == nowhere ? Spelling{*value} : Spelling{*value, cell[at], may_be_thousands(cell, at)};
}

/// With those of an exponent.
size_t letters_after_mark(std::string_view cell) {
    const auto mark = std::ranges::find_if(cell, [](char letter) { return letter == '.' || letter == ','; });
    return mark == cell.end() ? 0 : static_cast<size_t>(cell.end() - mark - 1);
}

/// From the first that is not 0, with those of an exponent.
size_t significant_digits(std::string_view cell) {
    const auto first = std::ranges::find_if(cell, [](char letter) { return letter >= '1' && letter <= '9'; });
    return static_cast<size_t>(std::count_if(first, cell.end(), is_decimal_digit));
}

size_t length_without_sign(std::string_view cell) { return cell.size() - (cell.starts_with('-') ? 1 : 0); }

}  // namespace

std::string_view without_padding(std::string_view cell) {
    constexpr std::string_view hard_space = "\u00a0";
    while (!cell.empty() && is_blank(cell.front())) cell.remove_prefix(1);
    while (!cell.empty() && is_blank(cell.back())) cell.remove_suffix(1);
    while (cell.starts_with(hard_space)) cell.remove_prefix(hard_space.size());
    while (cell.ends_with(hard_space)) cell.remove_suffix(hard_space.size());
    return cell;
}

std::optional<double> cell_number(std::string_view cell) {
    if (const auto plain = parse_exactly<double>(cell)) return plain;
    const auto spelling = spelling_of(cell);
    return spelling ? std::optional(spelling->value) : std::nullopt;
}

void NumberStyle::survey(std::string_view cell, size_t column) {
    const auto spelling = spelling_of(cell);
    if (!spelling || spelling->ambiguous || spelling->mark == 0 || column >= fractional_.size()) return;
    if (!point_ && !comma_) (spelling->mark == '.' ? point_ : comma_) = true;
    if (spelling->value != std::floor(spelling->value)) fractional_[column] = 1;
}

std::optional<bool> NumberStyle::is_decimal(char mark, size_t column) const {
    if (mark == '.' ? point_ : comma_) return true;
    // Among fractions, it may be one that was typed with the wrong mark.
    if (point_ || comma_) return fractional_[column] != 0 ? std::nullopt : std::optional(false);
    // Spreadsheets put semicolons between the cells where the decimal mark is a comma.
    const bool usual = mark == ',' ? delimiter_ == ';' : delimiter_ != ';' || of_particles_;
    return usual ? std::optional(true) : std::nullopt;
}

NumberStyle::Reading NumberStyle::read(std::string_view cell, size_t column) {
    if (const auto plain = point_ ? parse_exactly<double>(cell) : std::nullopt) return {plain};
    const auto spelling = spelling_of(cell);
    if (!spelling || spelling->mark == 0) return {spelling ? std::optional(spelling->value) : std::nullopt};
    if (spelling->ambiguous) {
        const auto decimal = is_decimal(spelling->mark, column);
        if (decimal) return {*decimal ? spelling->value : std::round(1000 * spelling->value)};
        return {{},
                "expected a number whose decimal mark is clear, found " + excerpt(cell) +
                    ", where the mark may separate thousands"};
    }
    (spelling->mark == '.' ? point_ : comma_) = true;
    if (!point_ || !comma_) return {spelling->value};
    return {{}, "expected one decimal mark throughout, found points and commas, as in " + excerpt(cell)};
}

void RowEnds::add(std::string_view cell) {
    const size_t decimals = letters_after_mark(cell);
    uniform_ = uniform_ && (rows_ == 0 || decimals == decimals_[0]);
    padded_ = padded_ || (uniform_ && decimals > 1 && (cell.ends_with('0') || cell.find_first_of("eED") != nowhere));
    decimals_[rows_ % decimals_.size()] = decimals;
    digits_[rows_ % digits_.size()] = significant_digits(cell);
    lengths_[rows_++ % lengths_.size()] = length_without_sign(cell);
}

bool RowEnds::is_cut(std::string_view cell, const std::string& label, const ReadOptions& options) const {
    constexpr size_t fewest_rows = 8, fewest_decimals = 3;  // below these, a table may be typed by hand
    if (rows_ == 0) return false;
    const size_t known = std::min(rows_, decimals_.size()), decimals = letters_after_mark(cell);
    const size_t least = std::ranges::min(std::span(decimals_).first(known));
    const size_t least_digits = std::ranges::min(std::span(digits_).first(known));
    // A free format leaves out a last digit of 0, but seldom two.
    const bool fixed_format = uniform_ && (padded_ || rows_ >= 2 * decimals_.size());
    const bool lacks_digits = fixed_format || decimals + 1 < least || significant_digits(cell) + 1 < least_digits;
    if (rows_ >= fewest_rows && least >= fewest_decimals && decimals < least && lacks_digits) return true;
    if (cell.ends_with("e-0") || cell.ends_with("E-0")) return true;
    if (length_without_sign(cell) < std::ranges::max(lengths_))
        options.warn(label + ": the last line has no line end, so its last number may be truncated");
    return false;
}

}  // namespace mote
