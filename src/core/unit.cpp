#include "core/unit.hpp"

#include <cmath>
#include <map>
#include <regex>

#include "core/text.hpp"

namespace mote {
namespace {

std::optional<Unit> simple_unit(const std::string& word) {
    static const std::map<std::string, Unit> prefixable{
        {"m", {1, length_powers}},  {"meter", {1, length_powers}}, {"metre", {1, length_powers}},
        {"s", {1, time_powers}},    {"sec", {1, time_powers}},     {"second", {1, time_powers}},
        {"g", {1e-3, mass_powers}}, {"gram", {1e-3, mass_powers}}, {"n", {1, {1, -2, 1}}},
        {"pa", {1, {-1, -2, 1}}},   {"j", {1, {2, -2, 1}}}};
    static const std::map<std::string, Unit> plain{
        {"angstrom", {1e-10, length_powers}}, {"a", {1e-10, length_powers}},
        {"\u00c5", {1e-10, length_powers}},   {"\u00e5", {1e-10, length_powers}},
        {"\u212b", {1e-10, length_powers}},   {"bohr", {5.29177210544e-11, length_powers}},
        {"micron", {1e-6, length_powers}},    {"in", {0.0254, length_powers}},
        {"inch", {0.0254, length_powers}},    {"ft", {0.3048, length_powers}},
        {"min", {60, time_powers}},           {"h", {3600, time_powers}},
        {"da", {dalton, mass_powers}},        {"dalton", {dalton, mass_powers}},
        {"amu", {dalton, mass_powers}},       {"u", {dalton, mass_powers}}};
    static const std::map<std::string, double> prefixes{
        {"", 1},         {"k", 1e3},   {"kilo", 1e3},    {"c", 1e-2},      {"centi", 1e-2},  {"m", 1e-3},
        {"milli", 1e-3}, {"u", 1e-6},  {"\u00b5", 1e-6}, {"\u03bc", 1e-6}, {"micro", 1e-6},  {"n", 1e-9},
        {"nano", 1e-9},  {"p", 1e-12}, {"pico", 1e-12},  {"f", 1e-15},     {"femto", 1e-15}, {"atto", 1e-18}};
    if (word == "MPa" || word == "MN" || word == "MJ")
        return Unit{1e6, prefixable.at(lower_case(word.substr(1))).powers};
    std::string name = lower_case(word);
    if (name.size() > 4 && name.ends_with('s')) name.pop_back();
    if (plain.contains(name)) return plain.at(name);
    for (const auto& [prefix, factor] : prefixes) {
        const auto found = name.starts_with(prefix) ? prefixable.find(name.substr(prefix.size())) : prefixable.end();
        if (found != prefixable.end()) return Unit{factor * found->second.si, found->second.powers};
    }
    return std::nullopt;
}

}  // namespace

double Unit::in(std::string_view system) const {
    double size = si;
    for (size_t k = 0; k < 3 && system == "md"; ++k) size /= std::pow(md_in_si[k], powers[k]);
    return std::abs(size - 1) < 1e-12 ? 1 : size;
}

std::optional<Unit> parse_unit(std::string_view text) {
    static const std::regex factor(
        R"([\s*]*(/?)\s*(?:([0-9.]+(?:[eE][-+]?\d+)?)|([^\s*/^\d+-]+)(?:\^|\*\*)?([-+]?\d)?))");
    const std::string whole(trimmed(text));
    if (whole.empty() || whole.size() > 80) return std::nullopt;
    Unit unit;
    std::smatch match;
    for (auto at = whole.begin(); at != whole.end(); at = match[0].second) {
        if (!std::regex_search(at, whole.end(), match, factor, std::regex_constants::match_continuous))
            return std::nullopt;
        const auto part = match[2].matched ? Unit{parse_number(match.str(2)).value_or(0)} : simple_unit(match[3]);
        if (!part || part->si <= 0) return std::nullopt;
        const int power = (match[4].matched ? std::stoi(match[4]) : 1) * (match[1].length() > 0 ? -1 : 1);
        unit.si *= std::pow(part->si, power);
        for (size_t k = 0; k < 3; ++k) unit.powers[k] += power * part->powers[k];
    }
    return unit;
}

}  // namespace mote
