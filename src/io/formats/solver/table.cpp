#include "core/error.hpp"
#include "io/formats/solver/readers.hpp"

namespace mote {
namespace {

[[noreturn]] std::unique_ptr<Source> refuse(const Probe& probe, const std::string& found, const std::string& hint) {
    throw Error(Fault::input, probe.path.string() + ": expected a format that mote reads, found " + found, hint);
}

bool is_bi4(const Probe& probe) { return probe.head.starts_with("#FileJBD"); }

std::unique_ptr<Source> refuse_bi4(const Probe& probe, const ReadOptions&) {
    refuse(probe, "DualSPHysics' own bi4 format",
           "convert it with PartVTK: PartVTK -dirin data -savevtk Part -vars:+idp,+vel,+type");
}

bool is_new_bgeo(const Probe& probe) { return probe.head.starts_with("\x7fNSJ") || probe.head.starts_with("scf1"); }

std::unique_ptr<Source> refuse_new_bgeo(const Probe& probe, const ReadOptions&) {
    refuse(probe, "the newer bgeo format of Houdini 12 and later", "save it from Houdini as .bhclassic or .ply");
}

bool is_binary_dump(const Probe& probe) {
    const std::string_view magic = std::string_view(probe.head).substr(std::min<size_t>(probe.head.size(), 8));
    return magic.starts_with("DUMPATOM") || magic.starts_with("DUMPCUSTOM");
}

std::unique_ptr<Source> refuse_binary_dump(const Probe& probe, const ReadOptions&) {
    refuse(probe, "a binary LAMMPS dump",
           "convert it with LAMMPS' tools/binary2txt, or dump to a name that does not end in .bin");
}

bool is_yaml_dump(const Probe& probe) { return probe.text.starts_with("---\ncreator: LAMMPS"); }

std::unique_ptr<Source> refuse_yaml_dump(const Probe& probe, const ReadOptions&) {
    refuse(probe, "a LAMMPS dump in YAML", "write it with 'dump custom'");
}

}  // namespace

std::vector<Format> solver_formats() {
    return {
        {"legacy VTK", is_legacy_vtk, open_legacy_vtk},
        {"ParaView collection", is_pvd, open_collection},
        {"ParaView file series", is_series_index, open_collection},
        {"parallel VTK XML", is_parallel_vtk, open_parallel_vtk},
        {"VTK XML", is_xml_vtk, open_xml_vtk},
        {"VTKHDF", is_vtkhdf, open_vtkhdf},
        {"CB-Geo HDF5", is_cbgeo, open_cbgeo},
        {"JAX-SPH HDF5", is_jax_sph, open_jax_sph},
        {"HDF5 point cloud", is_hdf5_points, open_hdf5_points},
        {"bgeo", is_bgeo, open_bgeo},
        {"Houdini bgeo", is_new_bgeo, refuse_new_bgeo},
        {"DualSPHysics bi4", is_bi4, refuse_bi4},
        {"LAMMPS dump", is_lammps_dump, open_lammps_dump},
        {"binary LAMMPS dump", is_binary_dump, refuse_binary_dump},
        {"LAMMPS YAML dump", is_yaml_dump, refuse_yaml_dump},
        {"LAMMPS data", is_lammps_data, open_lammps_data, true},
        {"MercuryDPM data", is_mercury_data, open_mercury_data},
        {"npy", is_npy, open_npy, true},
        {"PLY", is_ply, open_ply},
        {"STL", is_stl, open_stl},
        {"OBJ", is_obj, open_obj},
        {"CSV", is_table, open_table, true},
    };
}

}  // namespace mote
