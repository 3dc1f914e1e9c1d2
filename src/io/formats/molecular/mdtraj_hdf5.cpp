#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "core/nesting.hpp"
#include "core/whole_molecules.hpp"
#include "io/dataset/hdf5.hpp"
#include "io/formats/frames.hpp"
#include "io/formats/molecular/atoms.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/molecular/indexed_run.hpp"
#include "io/formats/molecular/model_run.hpp"
#include "io/formats/readers.hpp"

// MDTraj's HDF5. Amber's convention has the same arrays when it is written as NetCDF-4, which is HDF5.
namespace mote {
namespace {

using nlohmann::json;

constexpr size_t most_frames = 100'000'000;

std::string text_under(const json& object, const char* key, const std::string& otherwise = "") {
    return object.contains(key) && object[key].is_string() ? object[key].get<std::string>() : otherwise;
}

/// Throws a std::exception if it does not describe each of so many atoms once.
Molecule parse_topology(const std::string& text, size_t atoms) {
    const json topology = parse_json<json>(text, "other text");
    const auto index_of = [&](const json& value) {
        if (!value.is_number_unsigned() || value.get<size_t>() >= atoms) throw std::out_of_range("another atom index");
        return value.get<uint32_t>();
    };
    std::map<uint32_t, Atom> by_index;
    size_t chains = 0;
    for (const json& chain : topology.at("chains")) {
        const std::string id = text_under(chain, "chain_id", std::string(1, static_cast<char>('A' + chains++ % 26)));
        for (const json& residue : chain.at("residues")) {
            const int number = residue.at(residue.contains("resSeq") ? "resSeq" : "index").get<int>();
            for (const json& atom : residue.at("atoms")) {
                by_index[index_of(atom.at("index"))] = {text_under(atom, "name"),
                                                        element_of_symbol(text_under(atom, "element")),
                                                        text_under(residue, "name"),
                                                        id,
                                                        number,
                                                        ""};
            }
        }
    }
    if (by_index.size() != atoms) throw std::out_of_range(fmt::format("{} atoms", by_index.size()));
    Molecule molecule;
    for (auto& [index, atom] : by_index) molecule.atoms.push_back(std::move(atom));
    if (!topology.contains("bonds")) return molecule;
    for (const json& bond : topology["bonds"]) molecule.bonds.push_back({index_of(bond.at(0)), index_of(bond.at(1))});
    return molecule;
}

class MdtrajRun final : public IndexedRun {
public:
    MdtrajRun(const Probe& probe, const ReadOptions& options)
        : IndexedRun(nanometre_units, options), file_(probe.hdf5), shape_(file_->shape("coordinates")) {
        frames = shape_[0];
        if (frames == 0 || frames > most_frames || shape_[1] == 0 || shape_[1] > most_rows) {
            file_->fail("coordinates", fmt::format("expected frames of atoms, found the shape {}", shape_),
                        "the file is empty or damaged; write it again");
        }
        run_facts.units_by_custom = !file_->has_attribute("coordinates", "units");
        if (run_facts.units_by_custom) options.note("the coordinates have no unit; MDTraj's are in nm");
        for (const char* array : {"time", "velocities", "cell_lengths", "cell_angles"}) keep_whole_frames(array);
        if (file_->has("time")) read_times();
        if (file_->has("topology")) read_topology();
        if (const auto digits = file_->number("coordinates", "least_significant_digit"))
            options.warn(
                fmt::format("the coordinates were rounded to {} decimals, which adds noise to velocities", *digits));
    }

private:
    /// A writer that is stopped leaves some arrays a frame longer than others.
    void keep_whole_frames(const std::string& array) {
        if (!file_->has(array)) return;
        const Shape shape = file_->shape(array);
        const Shape row(shape.begin() + (shape.empty() ? 0 : 1), shape.end());
        const Shape wanted = array == "time" ? Shape{} : (array == "velocities" ? Shape{shape_[1], 3} : Shape{3});
        const bool matrix = array == "cell_lengths" && row == Shape{3, 3};
        const bool unused = array == "cell_angles" && row == Shape{3, 3};
        if (shape.empty() || shape[0] == 0 || shape[0] > most_frames || (row != wanted && !matrix && !unused)) {
            file_->fail(array, fmt::format("expected {} frames of the shape {}, found {}", frames, wanted, shape),
                        "write the file again");
        }
        if (shape[0] >= frames) return;
        options.warn(fmt::format("{}: cut short; kept {} whole frames and dropped {}", file_->label(array), shape[0],
                                 frames - shape[0]));
        frames = shape[0];
    }

    /// What turns an array's numbers into nm and ps.
    double scale_of(const std::string& array, const std::array<int, 3>& powers) {
        if (scales_.contains(array)) return scales_.at(array);
        const auto text = file_->text(array, "units");
        const auto unit = text ? parse_unit(*text) : std::nullopt;
        if (text && (!unit || unit->powers != powers)) {
            file_->fail(array, fmt::format("expected a unit that fits it, found {:?}", *text),
                        "correct its attribute 'units'");
        }
        return scales_[array] = (unit ? unit->in("md") : 1) * file_->number(array, "scale_factor").value_or(1);
    }

    std::vector<Vec3> vectors(const std::string& array, size_t index, double scale) const {
        return to_vectors(file_->floats(array, index), 3, static_cast<float>(scale));
    }

    void read_times() {
        times.time = file_->doubles("time");
        times.time.resize(frames);
        times.drop_placeholders(options);
        if (std::ranges::all_of(times.time, [](double t) { return static_cast<float>(t) == t; }))
            times.undo_rounding(options);
        for (double& time : times.time) time *= scale_of("time", time_powers);
    }

    void read_topology() {
        const std::string text = fmt::to_string(fmt::join(file_->strings("topology"), ""));
        Molecule molecule;
        try {
            molecule = parse_topology(text, shape_[1]);
        } catch (const std::exception& error) {
            file_->fail("topology", fmt::format("expected JSON for {} atoms, found {}", shape_[1], error.what()),
                        "write the file again, or delete that array and pass --topology");
        }
        molecule.structure = vectors("coordinates", 0, scale_of("coordinates", length_powers));
        if (file_->has("cell_lengths"))
            WholeMolecules(molecule.size(), molecule.bonds).join(molecule.structure, box_at(0));
        mass_ = assume_masses(molecule, options);
        run_facts.dimension = 3;
        run_facts.molecule = std::make_shared<Molecule>(std::move(molecule));
    }

    /// The specification gives each frame a matrix; MDTraj writes three lengths and three angles.
    Box box_at(size_t index) {
        const auto rows = vectors("cell_lengths", index, scale_of("cell_lengths", length_powers));
        if (rows.size() == 3) return box_of_edges({rows[0], rows[1], rows[2]});
        return box_of_cell(rows[0], file_->has("cell_angles") ? vectors("cell_angles", index, 1)[0] : Vec3{});
    }

    void read(size_t index, Frame& frame) override {
        frame.position = vectors("coordinates", index, scale_of("coordinates", length_powers));
        if (file_->has("velocities"))
            frame.velocity = vectors("velocities", index, scale_of("velocities", velocity_powers));
        if (file_->has("cell_lengths")) frame.box = box_at(index);
        frame.mass = mass_;
    }

    std::shared_ptr<const Hdf5Reader> file_;
    Shape shape_;
    std::map<std::string, double> scales_;
    std::vector<float> mass_;
};

bool is_mdtraj(const Probe& probe) {
    const auto& file = probe.hdf5;
    if (!file || !file->has("coordinates") || file->is_group("coordinates")) return false;
    const Shape shape = file->shape("coordinates");
    return shape.size() == 3 && shape[2] == 3;
}

}  // namespace

Format mdtraj_format() { return {"MDTraj HDF5", is_mdtraj, open_as<MdtrajRun>}; }

}  // namespace mote
