#include "io/formats/quantities.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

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
