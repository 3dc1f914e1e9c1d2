#pragma once

#include "io/formats/format.hpp"

// The rows of this folder's table, each defined beside its reader.
namespace mote {

inline const Units nanometre_units{"md"}, angstrom_units{"md", 0.1};

/// Of a file that lists its atoms in a fixed order, in space.
inline RunFacts facts_of_atoms(const Units& units) {
    RunFacts facts;
    facts.units = units;
    facts.dimension = 3;
    facts.rows_keep_identity = true;
    return facts;
}

Format amber_netcdf_format();
Format amber_restart_format();
Format amber_topology_format();
Format dcd_format();
Format gro_format();
Format h5md_format();
Format mdtraj_format();
Format mmcif_format();
Format openmm_state_format();
Format openmm_system_format();
Format pdb_format();
Format trr_format();
Format xtc_format();
Format xyz_format();

}  // namespace mote
