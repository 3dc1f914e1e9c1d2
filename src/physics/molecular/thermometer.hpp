#pragma once

#include <string>
#include <vector>

#include "physics/molecular/mechanics.hpp"

namespace mote {

/// Kinetic temperatures of groups of atoms: all, the heavy ones, and each element.
class Thermometer {
public:
    Thermometer(const Molecule& molecule, const Mechanics& mechanics);

    /// "temperature", "temperature_heavy", "temperature_H", and so on.
    const std::vector<std::string>& names() const { return names_; }

    /// In K, in the order of the names.
    std::vector<double> read(const Points& velocity) const;

private:
    std::vector<std::string> names_;
    std::vector<Eigen::VectorXd> weights_;  ///< of each atom's squared speed
};

}  // namespace mote
