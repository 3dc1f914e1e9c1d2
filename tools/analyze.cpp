#include <fmt/format.h>

#include "common.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "core/whole_molecules.hpp"
#include "evaluation/sampling.hpp"
#include "io/formats/format.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/molecular/structure_file.hpp"
#include "md_output.hpp"
#include "physics/molecular/thermometer.hpp"
#include "physics/openmm/physics.hpp"
#include "verb.hpp"

namespace mote {
namespace {

namespace fs = std::filesystem;

/// The frames of a file in nm and ps. Its runs follow one another.
class Frames {
public:
    Frames(const fs::path& path, Console& console) : label_(path.string()) {
        options_.warn = [&console](const std::string& warning) { console.warn(warning); };
        const Probe probe(path);
        source_ = require_format(probe).open(probe, options_);
    }

    bool next(State& state) {
        throw_if_interrupted();
        Frame frame;
        while (units_.system.empty() || !source_->next_frame(frame)) {
            const std::optional<RunFacts> facts = source_->next_run();
            if (!facts) return false;
            units_ = facts->units.value_or(Units{"none"});
            if (units_.system == "md") continue;
            throw Error(Fault::input, fmt::format("{}: expected units 'md', found '{}'", label_, units_.system),
                        "'mote import --source-units' converts a molecule; 'mote evaluate' measures other materials");
        }
        box_ = scaled_box(frame.box, units_.length);
        state = {std::move(frame.position), std::move(frame.velocity)};
        for (Vec3& position : state.position) position = static_cast<float>(units_.length) * position;
        for (Vec3& velocity : state.velocity) velocity = static_cast<float>(units_.length / units_.time) * velocity;
        return true;
    }

    /// Of the last frame.
    const Box& box() const { return box_; }

    size_t count_rest() {
        size_t count = 0;
        for (State state; next(state);) ++count;
        return count;
    }

private:
    std::string label_;
    ReadOptions options_;
    std::unique_ptr<Source> source_;
    Units units_;
    Box box_;
};

/// Turns trajectories into records, with energies and temperatures where it can.
class Reader {
public:
    Reader(const Molecule& molecule, const fs::path& system, size_t skip, Console& console)
        : molecule_(molecule),
          whole_(molecule.size(), molecule.bonds),
          meter_(molecule),
          skip_(skip),
          console_(console) {
        if (molecule.system.empty()) return;
        physics_ = open_physics(molecule, system.string());
        thermometer_ = std::make_unique<Thermometer>(molecule, physics_.mechanics);
    }

    /// Adds the run to `records`, whole or as two halves.
    void read(const fs::path& path, size_t parts, std::vector<RunRecord>& records) {
        const size_t count = Frames(path, console_).count_rest();
        if (count < skip_ + parts) {
            throw Error(Fault::input,
                        fmt::format("{}: expected at least {} frames, found {}", path.string(), skip_ + parts, count),
                        "run for longer, or skip less");
        }
        const auto log = logged(path, count);
        Frames frames(path, console_);
        State state;
        for (size_t frame = 0; frame < skip_; ++frame) frames.next(state);
        for (size_t part = 0, frame = skip_; part < parts; ++part) {
            RunRecord record =
                meter_.begin(path.string() + (parts == 1 ? "" : (part == 0 ? ", first half" : ", second half")));
            for (; frame < skip_ + (part + 1) * (count - skip_) / parts; ++frame) {
                frames.next(state);
                require_sound(state, path, frame);
                whole_.join(state.position, frames.box());
                whole_.gather(state.position, frames.box());
                meter_.add(state.position, record);
                for (const auto& [name, values] : log) record.series[name].push_back(values[frame]);
                if (log.empty()) add_energies(state, record);
                console_.progress("analyze", frame + 1, count, path.filename().string());
            }
            std::erase_if(record.series, [&](const auto& series) { return series.second.size() != record.frames; });
            advise(path, record, !log.empty());
            records.push_back(std::move(record));
        }
    }

    size_t chiral_centres() const { return meter_.chiral_centres(); }

private:
    /// The energies and temperatures that `mote md` wrote beside the trajectory, if it did.
    std::map<std::string, std::vector<double>> logged(const fs::path& path, size_t frames) const {
        const fs::path file = MdFiles(path).log;
        if (!fs::exists(file)) return {};
        auto log = read_md_log(file);
        if (log.empty() || log.begin()->second.size() == frames) return log;
        console_.warn(fmt::format("{} has {} rows for {} frames, and is not used", file.string(),
                                  log.begin()->second.size(), frames));
        return {};
    }

    void require_sound(const State& state, const fs::path& path, size_t frame) const {
        const std::string place = fmt::format("{}: frame {}", path.string(), frame);
        if (state.size() != molecule_.size()) {
            throw Error(Fault::input,
                        fmt::format("{}: expected {} atoms, as in the topology, found {}", place, molecule_.size(),
                                    state.size()),
                        "--topology takes the structure that the run started from");
        }
        if (!std::ranges::all_of(state.position, is_finite) || !std::ranges::all_of(state.velocity, is_finite)) {
            throw Error(Fault::input, place + ": expected finite numbers, found others",
                        "the run blew up; cut it before this frame");
        }
    }

    void add_energies(const State& state, RunRecord& record) const {
        if (!physics_.field) return;
        Phase phase{to_points(state.position), {}, {}};
        phase.evaluate(*physics_.field);
        if (std::isfinite(phase.potential)) record.series["potential_energy"].push_back(phase.potential);
        if (state.velocity.empty()) return;
        const std::vector<double> temperatures = thermometer_->read(to_points(state.velocity));
        for (size_t k = 0; k < temperatures.size(); ++k)
            record.series[thermometer_->names()[k]].push_back(temperatures[k]);
    }

    void advise(const fs::path& path, const RunRecord& record, bool has_log) const {
        if (record.broken_frames > 0) {
            console_.warn(
                fmt::format("{}: a bond is off by half its length in {} frames; the atoms are in another order than "
                            "the topology's, or the molecule fell apart, or it is cut by a periodic box that the file "
                            "does not give",
                            record.name, record.broken_frames));
        }
        if (const auto& atoms = record.inverted_atoms; !atoms.empty()) {
            console_.warn(fmt::format("{}: chirality is inverted in {} frames, at {}{}", record.name,
                                      record.inverted_frames, molecule_.describe(*atoms.begin()),
                                      atoms.size() > 1 ? fmt::format(" and {} more", atoms.size() - 1) : ""));
        }
        if (has_log) return;
        if (!physics_.field) {
            console_.note(path.string() + ": energies and temperatures need --system");
        } else if (!record.series.contains("temperature")) {
            console_.note(path.string() + ": it has no velocities and no log of 'mote md', and so no temperatures");
        }
        if (physics_.field && extension_of(path) == ".xtc")
            console_.warn(path.string() + ": XTC rounds positions, which raises the potential energy");
    }

    const Molecule& molecule_;
    WholeMolecules whole_;
    ConformationMeter meter_;
    size_t skip_;
    Console& console_;
    Physics physics_;
    std::unique_ptr<Thermometer> thermometer_;
};

class Analyze final : public Verb {
public:
    void declare(Command& command) override {
        command.option("TRAJ", path_, "A trajectory of a molecule: DCD, XTC, TRR, NetCDF, PDB, .gro, or a dataset");
        command.option("--topology", topology_, "Its PDB, mmCIF or .gro structure; required");
        command.option("--reference", references_, "A classical run. Give two independent ones, or one is cut in half");
        command.option("--system", system_, "For energies; default: system.xml beside the topology, if there is one");
        command.count("--skip", skip_, "Leave out this many frames at the start of each run");
        command.option("--report", report_, "Also write an HTML page with Ramachandran plots and distributions");
        command.flag("--force", force_, "Replace an existing report");
    }

    int run(Context& context) override {
        Console& console = context.console;
        require_usage();
        const fs::path nearby = PreparedFiles(topology_.parent_path()).system;
        if (system_.empty() && topology_.filename() == PreparedFiles("").structure && fs::exists(nearby))
            system_ = nearby;
        const Molecule molecule = read_topology(console);

        Reader reader(molecule, system_, skip_.value_or(0), console);
        std::vector<RunRecord> runs;
        reader.read(path_, 1, runs);
        for (const fs::path& reference : references_) reader.read(reference, 2 / references_.size(), runs);
        Json summary{
            {"trajectory", path_.string()}, {"atoms", molecule.size()}, {"chiral_centres", reader.chiral_centres()}};
        summary.update(compare_runs(runs));
        warn_of_lengths(runs, summary, console);
        warn_of_twins(runs, console);

        std::string text = fmt::format("{}: {} frames of {} atoms\n", path_.string(), runs[0].frames, molecule.size());
        for (const auto& row : sampling_table(summary)) {
            text += fmt::format("\n{:34}", row[0]);
            for (size_t k = 1; k < row.size(); ++k) text += fmt::format("{:>{}}", row[k], k == 1 || k == 4 ? 20 : 12);
        }
        if (summary["too_short"] == true) text += "\n\ntoo short to judge";
        if (!report_.empty()) {
            write_file(report_,
                       render_sampling_report(runs, summary, {console.warnings().begin(), console.warnings().end()}));
            summary["report"] = report_.string();
            text += "\n\nwrote " + report_.string();
        }
        console.result(summary, text);
        return exit_code::done;
    }

private:
    Molecule read_topology(Console& console) const {
        Molecule molecule = system_.empty() ? read_structure(topology_) : read_molecule(topology_, system_);
        WholeMolecules(molecule.size(), molecule.bonds).gather(molecule.structure, read_structure_box(topology_));
        const std::vector<ChiralCentre> centres = chiral_centres_of(molecule);
        const auto inverted = [&](const ChiralCentre& centre) { return centre.inverted(molecule.structure); };
        if (const auto first = std::ranges::find_if(centres, inverted); first != centres.end()) {
            console.warn(
                fmt::format("{}: {} has another handedness than its residue's name says; if a D amino acid is "
                            "meant, name it so, as DAL for ALA",
                            topology_.string(), molecule.describe(first->atom)));
        }
        return molecule;
    }

    void require_usage() const {
        if (topology_.empty())
            throw Error(Fault::usage, "expected --topology, found none",
                        "give the structure, such as DIR/structure.pdb");
        if (references_.size() > 2) {
            throw Error(Fault::usage, fmt::format("expected one or two references, found {}", references_.size()),
                        "give the two longest");
        }
        if (std::error_code absent; references_.size() == 2 && fs::equivalent(references_[0], references_[1], absent)) {
            throw Error(Fault::usage, "expected two independent references, found one file twice",
                        "give it once, and its halves are compared");
        }
        std::vector<fs::path> inputs = references_;
        inputs.insert(inputs.end(), {path_, topology_, system_});
        if (!report_.empty()) claim_output(report_, force_, inputs);
    }

    static void warn_of_lengths(const std::vector<RunRecord>& runs, const Json& summary, Console& console) {
        for (const Json& reason : summary["too_short_because"])
            console.warn("too short to judge: " + reason.get<std::string>());
        const auto [shortest, longest] = std::ranges::minmax_element(runs, {}, &RunRecord::frames);
        if (2 * longest->frames <= 3 * shortest->frames) return;
        console.warn(fmt::format(
            "{} has {} frames and {} has {}; noise falls with length, so the two columns of differences are not alike",
            shortest->name, shortest->frames, longest->name, longest->frames));
    }

    static void warn_of_twins(const std::vector<RunRecord>& runs, Console& console) {
        if (!runs[0].series.contains("rmsd")) return;
        for (size_t a = 0; a < runs.size(); ++a) {
            for (size_t b = 0; b < a; ++b) {
                const auto &first = runs[a].series.at("rmsd"), &second = runs[b].series.at("rmsd");
                if (std::ranges::mismatch(first, second).in1 - first.begin() < 2) continue;
                console.warn(fmt::format(
                    "{} and {} begin with the same frames, so they are not independent; give each run its own --seed",
                    runs[b].name, runs[a].name));
            }
        }
    }

    fs::path path_, topology_, system_, report_;
    std::vector<fs::path> references_;
    std::optional<size_t> skip_;
    bool force_ = false;
};

}  // namespace

std::unique_ptr<Verb> analyze_verb() { return std::make_unique<Analyze>(); }

}  // namespace mote
