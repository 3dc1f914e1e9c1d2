#include "io/formats/molecular/readers.hpp"

namespace mote {

// mmCIF comes before PDB, since its rows begin with ATOM too.
std::vector<Format> molecular_formats() {
    return {dcd_format(),
            xtc_format(),
            trr_format(),
            amber_netcdf_format(),
            h5md_format(),
            mdtraj_format(),
            openmm_state_format(),
            openmm_system_format(),
            amber_topology_format(),
            mmcif_format(),
            pdb_format(),
            gro_format(),
            amber_restart_format(),
            xyz_format()};
}

}  // namespace mote
