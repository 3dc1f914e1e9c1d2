#pragma once

// The group `molecule` of a trajectory. Private to this folder.

#include "core/molecule.hpp"
#include "io/dataset/hdf5.hpp"

namespace mote {

/// Null if the trajectory has no atom names. The bonds and the structure are the scene's topology.
std::shared_ptr<const Molecule> read_molecule(const Hdf5Reader& file, const std::string& trajectory,
                                              const Scene& scene);

/// A System can be larger than a trajectory, so trajectories of the same molecule link to one group.
class MoleculeWriter {
public:
    void write(HighFive::Group& trajectory, const Molecule& molecule);

private:
    Molecule last_;
    std::string last_path_;
};

}  // namespace mote
