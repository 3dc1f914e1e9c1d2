#include "io/formats/solver/row_gap.hpp"

#include <cmath>
#include <regex>

#include "core/text.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/number_style.hpp"

namespace mote {
namespace {

constexpr size_t longest_label = 200;

/// The groups are the key, a unit before the number, the number, and a word after it.
constexpr const char* label_pattern =
    R"(\b(time[ _]?step|time|t|step|iteration|iter|frame|snapshot)\s*(?:[\[(](\w+)[\])])?\s*[\s=:#]\s*)"
    R"(([-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[ed][-+]?\d+)?)(?![\d:.])(?=\s*[\[(]?([a-z]*)))";

}  // namespace

void RowGap::read_label(std::string_view line) {
    static const std::regex label(label_pattern);
    const std::string text = lower_case(line.substr(0, longest_label));
    for (std::sregex_iterator match(text.begin(), text.end(), label), end; match != end; ++match) {
        const double value = cell_number(match->str(3)).value_or(NAN);
        if (match->str(1) != "time" && match->str(1) != "t") {
            if (!step && value == std::floor(value) && std::abs(value) < 0x1p53) step = value;
        } else if (!time && std::isfinite(value)) {
            time = value;
            const auto unit = parse_unit(match->str((*match)[2].matched ? 2 : 4));
            if (unit && unit->powers == time_powers) time_unit = unit;
        }
    }
}

bool is_bare_label(std::string_view line) {
    static const std::regex labels(std::string(R"((?:)") + label_pattern + R"((?:\s*[\[(]?[a-z]*s[\])]?)?[\s,;]*)+)");
    line = trimmed(line);
    if (line.empty() || line.size() > longest_label / 2 || std::string_view("tsifTSIF").find(line[0]) == nowhere)
        return false;
    return std::regex_match(lower_case(line), labels);
}

}  // namespace mote
