#pragma once

#include "io/formats/format.hpp"

// The two functions of each row of table.cpp.
namespace mote {

bool is_legacy_vtk(const Probe& probe);
std::unique_ptr<Source> open_legacy_vtk(const Probe& probe, const ReadOptions& options);

bool is_xml_vtk(const Probe& probe);
std::unique_ptr<Source> open_xml_vtk(const Probe& probe, const ReadOptions& options);

bool is_parallel_vtk(const Probe& probe);
std::unique_ptr<Source> open_parallel_vtk(const Probe& probe, const ReadOptions& options);

bool is_pvd(const Probe& probe);
bool is_series_index(const Probe& probe);
std::unique_ptr<Source> open_collection(const Probe& probe, const ReadOptions& options);

bool is_vtkhdf(const Probe& probe);
std::unique_ptr<Source> open_vtkhdf(const Probe& probe, const ReadOptions& options);

bool is_cbgeo(const Probe& probe);
std::unique_ptr<Source> open_cbgeo(const Probe& probe, const ReadOptions& options);

bool is_jax_sph(const Probe& probe);
std::unique_ptr<Source> open_jax_sph(const Probe& probe, const ReadOptions& options);

bool is_hdf5_points(const Probe& probe);
std::unique_ptr<Source> open_hdf5_points(const Probe& probe, const ReadOptions& options);

bool is_bgeo(const Probe& probe);
std::unique_ptr<Source> open_bgeo(const Probe& probe, const ReadOptions& options);

bool is_lammps_dump(const Probe& probe);
std::unique_ptr<Source> open_lammps_dump(const Probe& probe, const ReadOptions& options);

bool is_lammps_data(const Probe& probe);
std::unique_ptr<Source> open_lammps_data(const Probe& probe, const ReadOptions& options);

bool is_mercury_data(const Probe& probe);
std::unique_ptr<Source> open_mercury_data(const Probe& probe, const ReadOptions& options);

bool is_npy(const Probe& probe);
std::unique_ptr<Source> open_npy(const Probe& probe, const ReadOptions& options);

bool is_ply(const Probe& probe);
std::unique_ptr<Source> open_ply(const Probe& probe, const ReadOptions& options);

bool is_obj(const Probe& probe);
std::unique_ptr<Source> open_obj(const Probe& probe, const ReadOptions& options);

bool is_stl(const Probe& probe);
std::unique_ptr<Source> open_stl(const Probe& probe, const ReadOptions& options);

bool is_table(const Probe& probe);
std::unique_ptr<Source> open_table(const Probe& probe, const ReadOptions& options);

}  // namespace mote
