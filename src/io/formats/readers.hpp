#pragma once

#include "io/formats/format.hpp"

// The rows of the table in format.cpp, each defined beside its reader.
namespace mote {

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

Format gns_npz_format();
Format gns_hdf5_format();
Format deepmind_format();
Format meshgraphnets_format();
Format lagrangebench_format();
Format worldparticle_format();
Format timewarp_format();

Format legacy_vtk_format();
Format pvd_format();
Format file_series_format();
Format parallel_vtk_format();
Format xml_vtk_format();
Format vtkhdf_format();
Format cbgeo_format();
Format jax_sph_format();
Format hdf5_points_format();
Format bgeo_format();
Format lammps_dump_format();
Format lammps_data_format();
Format mercury_data_format();
Format npy_format();
Format ply_format();
Format stl_format();
Format obj_format();
Format csv_format();

}  // namespace mote
