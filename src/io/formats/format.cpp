#include "io/formats/format.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "io/dataset/hdf5.hpp"
#include "io/formats/input_stream.hpp"
#include "io/formats/npz.hpp"
#include "io/formats/own_formats.hpp"
#include "io/formats/readers.hpp"

namespace mote {
namespace {

constexpr size_t head_bytes = 1U << 16U;

/// MATLAB and others put a block of their own before it.
bool has_hdf5_signature(std::string_view head) {
    for (size_t at = 0; at < head.size(); at = std::max<size_t>(512, 2 * at)) {
        if (head.substr(at).starts_with("\x89HDF\r\n\x1a\n")) return true;
    }
    return false;
}

std::string describe(const Probe& probe) {
    const auto some = [](const std::vector<std::string>& names) {
        return fmt::format("{}{}", fmt::join(std::span(names).first(std::min<size_t>(names.size(), 8)), ", "),
                           names.size() > 8 ? ", ..." : "");
    };
    if (probe.hdf5) return "HDF5 in another layout, with " + some(probe.hdf5->members("/"));
    if (probe.head.starts_with("\x93NUMPY")) {
        if (probe.compressed) return "a NumPy array that must be unpacked first";
        return fmt::format(
            "a NumPy array of shape {}, which is not positions of [particles, 2 or 3] or lies beside those",
            NpyStream(probe.path).shape());
    }
    if (probe.head.empty()) return "an empty file";
    if (probe.text.find('\0') != std::string::npos) return "other binary content";
    return fmt::format("text that starts with {:?}", probe.text.substr(0, std::min<size_t>(probe.text.find('\n'), 60)));
}

[[noreturn]] void refuse_format(const Probe& probe, const std::string& found, const std::string& hint) {
    refuse_input(probe.path, "expected a format that mote reads, found " + found, hint);
}

bool is_bi4(const Probe& probe) { return probe.head.starts_with("#FileJBD"); }

std::unique_ptr<Source> refuse_bi4(const Probe& probe, const ReadOptions&) {
    refuse_format(probe, "DualSPHysics' own bi4 format",
                  "convert it with PartVTK: PartVTK -dirin data -savevtk Part -vars:+idp,+vel,+type");
}

bool is_new_bgeo(const Probe& probe) { return probe.head.starts_with("\x7fNSJ") || probe.head.starts_with("scf1"); }

std::unique_ptr<Source> refuse_new_bgeo(const Probe& probe, const ReadOptions&) {
    refuse_format(probe, "the newer bgeo format of Houdini 12 and later", "save it from Houdini as .bhclassic or .ply");
}

bool is_binary_dump(const Probe& probe) {
    const std::string_view magic = std::string_view(probe.head).substr(std::min<size_t>(probe.head.size(), 8));
    return magic.starts_with("DUMPATOM") || magic.starts_with("DUMPCUSTOM");
}

std::unique_ptr<Source> refuse_binary_dump(const Probe& probe, const ReadOptions&) {
    refuse_format(probe, "a binary LAMMPS dump",
                  "convert it with LAMMPS' tools/binary2txt, or dump to a name that does not end in .bin");
}

bool is_yaml_dump(const Probe& probe) { return probe.text.starts_with("---\ncreator: LAMMPS"); }

std::unique_ptr<Source> refuse_yaml_dump(const Probe& probe, const ReadOptions&) {
    refuse_format(probe, "a LAMMPS dump in YAML", "write it with 'dump custom'");
}

/// The first match wins. mmCIF comes before PDB, since its rows begin with ATOM too.
std::vector<Format> all_formats() {
    return {dataset_source_format(),
            // Molecular dynamics
            dcd_format(), xtc_format(), trr_format(), amber_netcdf_format(), h5md_format(), mdtraj_format(),
            openmm_state_format(), openmm_system_format(), amber_topology_format(), mmcif_format(), pdb_format(),
            gro_format(), amber_restart_format(), xyz_format(),
            // Training sets
            timewarp_format(), worldparticle_format(), gns_npz_format(), gns_hdf5_format(), lagrangebench_format(),
            meshgraphnets_format(), deepmind_format(), npz_frame_format(), plain_npz_format(),
            // Solvers
            legacy_vtk_format(), pvd_format(), file_series_format(), parallel_vtk_format(), xml_vtk_format(),
            vtkhdf_format(), cbgeo_format(), jax_sph_format(), hdf5_points_format(), bgeo_format(),
            Format{"Houdini bgeo", is_new_bgeo, refuse_new_bgeo}, Format{"DualSPHysics bi4", is_bi4, refuse_bi4},
            lammps_dump_format(), Format{"binary LAMMPS dump", is_binary_dump, refuse_binary_dump},
            Format{"LAMMPS YAML dump", is_yaml_dump, refuse_yaml_dump}, lammps_data_format(), mercury_data_format(),
            npy_format(), ply_format(), stl_format(), obj_format(), csv_format()};
}

}  // namespace

Probe::Probe(const fs::path& file) : path(file) {
    InputStream stream(file);
    head = stream.peek(head_bytes);
    compressed = stream.compressed();
    stream.decode_text();
    char before = 0;
    for (const char letter : stream.peek(head_bytes)) {
        if (letter != '\n' || before != '\r') text += letter == '\r' ? '\n' : letter;
        before = letter;
    }
    if (compressed) return;
    if (has_hdf5_signature(head)) hdf5 = std::make_shared<Hdf5Reader>(file);
    if (looks_like_npz(file)) npz = std::make_shared<NpzFile>(file);
}

const Format* find_format(const Probe& probe) {
    static const std::vector<Format> formats = all_formats();
    const auto found = std::ranges::find_if(formats, [&](const Format& format) { return format.matches(probe); });
    return found == formats.end() ? nullptr : &*found;
}

const Format& require_format(const Probe& probe) {
    if (const Format* format = find_format(probe)) return *format;
    refuse_input(probe.path, fmt::format("expected particle data in a known format, found {}", describe(probe)),
                 "docs/data.md lists the formats; any array can be saved with numpy.savez(path, position=array)");
}

}  // namespace mote
