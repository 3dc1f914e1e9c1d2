#include "core/error.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "io/formats/export.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/molecular/md_file.hpp"
#include "io/formats/molecular/structure_file.hpp"
#include "io/formats/source.hpp"

namespace mote {
namespace {

/// For a trajectory that came without a topology. Readers want each atom of a residue to have its own name.
Molecule unnamed_atoms(size_t count) {
    Molecule molecule;
    for (size_t i = 0; i < count; ++i) molecule.atoms.push_back({"X", "X", "UNK", "A", static_cast<int>(i + 1), ""});
    return molecule;
}

Molecule molecule_of(const ExportJob& job) {
    if (job.truth != nullptr) {
        throw Error(Fault::usage, job.output.string() + ": this format has no place for errors",
                    "leave out --truth, or export to .pvd");
    }
    const Scene& scene = job.trajectory.scene();
    if (scene.molecule) return *scene.molecule;
    if (scene.units == "md") return unnamed_atoms(scene.size());
    refuse_input(job.trajectory.label(), "expected atoms in md units, found plain particles",
                 "export to .pvd or .vtkhdf");
}

Box cell_of(const ExportJob& job) { return is_cell(job.trajectory.scene().box) ? job.trajectory.scene().box : Box{}; }

template <class Visit>
void each_frame(const ExportJob& job, const Visit& visit) {
    State state;
    for (size_t frame = 0; frame < job.trajectory.frames(); ++frame) {
        throw_if_interrupted();
        job.trajectory.read(frame, state);
        change_origin(state.position, job.trajectory.scene().origin, {});
        visit(state);
        job.on_progress(frame + 1, job.trajectory.frames());
    }
}

ExportFormat models_format(const char* extension, decltype(&as_pdb) as_text) {
    return {extension, [](const fs::path& path) { return std::vector{path}; },
            [as_text](const ExportJob& job) {
                const Molecule molecule = molecule_of(job);
                std::vector<std::vector<Vec3>> models;
                each_frame(job, [&](const State& state) { models.push_back(state.position); });
                write_file(job.output, as_text(molecule, models, cell_of(job)));
                return std::vector{job.output};
            }};
}

/// These formats have no names, so the first frame goes beside them as PDB.
std::vector<fs::path> with_topology(const fs::path& path) {
    return {path, beside(path, "_" + path.extension().string().substr(1) + ".pdb")};
}

std::vector<fs::path> export_frames(const ExportJob& job, const std::string& extension) {
    const Molecule molecule = molecule_of(job);
    const std::vector<fs::path> paths = with_topology(job.output);
    AtomicOutput frames(paths[0]), topology(paths[1]);
    MdWriter writer(frames.temporary(), {extension, molecule.size(), job.trajectory.scene().dt, 0, cell_of(job)});
    each_frame(job, [&](const State& state) {
        if (writer.frames() == 0) topology.write({as_pdb(molecule, {&state.position, 1}, cell_of(job))});
        writer.write(state);
    });
    writer.flush();
    frames.sync();
    topology.commit();
    frames.commit();
    return paths;
}

}  // namespace

std::vector<ExportFormat> molecule_export_formats() {
    std::vector formats{models_format(".pdb", as_pdb), models_format(".cif", as_mmcif)};
    for (const std::string& extension : md_extensions) {
        formats.push_back(
            {extension, with_topology, [&](const ExportJob& job) { return export_frames(job, extension); }});
    }
    return formats;
}

}  // namespace mote
