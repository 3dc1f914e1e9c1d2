#include "io/formats/units.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <regex>
#include <vector>

#include "core/text.hpp"
#include "io/formats/solver/heading.hpp"

namespace mote {
namespace {

constexpr double dalton = 1.66053906892e-27;
constexpr std::array<double, 3> md_in_si{1e-9, 1e-12, dalton};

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

struct KnownQuantity {
    std::array<int, 3> powers;
    std::string_view si, md;
    std::vector<std::string_view> names;  ///< as `name_key` gives them
};

const std::vector<KnownQuantity> known_quantities{
    {length_powers,
     "m",
     "nm",
     {"radius", "radii", "rad", "r", "diameter", "diam", "dia", "smoothinglength", "thickness", "shapex", "shapey",
      "shapez"}},
    {{3, 0, 0}, "m^3", "nm^3", {"volume", "vol"}},
    {mass_powers, "kg", "Da", {"mass", "rmass"}},
    {{-3, 0, 1}, "kg/m^3", "Da/nm^3", {"density", "rho", "rhop"}},
    {{0, 0, 0},
     "",
     "",
     {"type", "mol", "group", "material", "friction", "restitution", "poisson", "poissonratio", "poissonsratio"}},
};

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

std::optional<Units> Units::for_system(const std::string& other) const {
    if (other == system) return *this;
    if (other == "reduced" || system == "reduced") return std::nullopt;
    const double power = other == "si" ? 1 : -1;
    return Units{other, length * std::pow(md_in_si[0], power), time * std::pow(md_in_si[1], power),
                 mass * std::pow(md_in_si[2], power)};
}

std::optional<Units> parse_units(std::string_view text) {
    static const std::map<std::string, std::string> lammps{
        {"si", "m,s,kg"},      {"cgs", "cm,s,g"},          {"real", "angstrom,fs,Da"}, {"metal", "angstrom,ps,Da"},
        {"micro", "um,us,pg"}, {"nano", "nm,ns,attogram"}, {"electron", "bohr,fs,Da"}};
    const std::string style = lower_case(trimmed(text));
    if (style == "lj") return Units{"reduced"};
    if (lammps.contains(style)) text = lammps.at(style);

    std::array<std::optional<Unit>, 3> given;
    for (const auto part : std::views::split(text, ',')) {
        const auto unit = parse_unit({part.begin(), part.end()});
        const std::array kinds{length_powers, time_powers, mass_powers};
        const size_t kind = unit ? static_cast<size_t>(std::ranges::find(kinds, unit->powers) - kinds.begin()) : 3;
        if (kind == 3 || given[kind]) return std::nullopt;
        given[kind] = unit;
    }
    if (text.empty()) return std::nullopt;
    const bool atomic = given[0].value_or(Unit{}).si < 1e-8 || given[1].value_or(Unit{}).si < 1e-8;
    const std::string system = atomic ? "md" : "si";
    const auto size = [&](const std::optional<Unit>& unit) { return unit ? unit->in(system) : 1; };
    return Units{system, size(given[0]), size(given[1]), size(given[2])};
}

std::optional<std::array<int, 3>> powers_of_quantity(std::string_view name) {
    std::string key = name_key(name);
    for (const std::string_view prefix : {"particle", "grain"}) {
        if (key.starts_with(prefix)) key.erase(0, prefix.size());
    }
    for (const KnownQuantity& quantity : known_quantities) {
        if (std::ranges::count(quantity.names, key) > 0) return quantity.powers;
    }
    return std::nullopt;
}

double conversion_factor(const Units& units, const std::array<int, 3>& powers) {
    return std::pow(units.length, powers[0]) * std::pow(units.time, powers[1]) * std::pow(units.mass, powers[2]);
}

std::string unit_name(const std::array<int, 3>& powers, std::string_view system) {
    const auto known = std::ranges::find(known_quantities, powers, &KnownQuantity::powers);
    if (known == known_quantities.end() || system == "reduced") return "";
    return std::string(system == "md" ? known->md : known->si);
}

}  // namespace mote
