#include "io/formats/units.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <vector>

#include "core/text.hpp"
#include "io/formats/solver/heading.hpp"

namespace mote {
namespace {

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
