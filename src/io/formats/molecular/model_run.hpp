#pragma once

#include "core/molecule.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/text_run.hpp"

namespace mote {

/// One model of a structure file: a frame with a label for each row.
struct StructureModel {
    Frame frame;
    std::vector<Atom> atoms;
    std::string alternates;  ///< the location of each row, or a space

    void add(Atom atom, char alternate, Vec3 position);
};

/// What PDB, mmCIF and .gro share: models as frames, with one alternate location, and the first model as the molecule.
class ModelRun : public TextRun {
public:
    ModelRun(const Probe& probe, const ReadOptions& options, Units units = angstrom_units)
        : TextRun(probe, options), units_(std::move(units)) {}

protected:
    /// Fills an empty model. False after the last whole one.
    virtual bool next_model(StructureModel& model) = 0;

    /// For the end of a file that is cut short: an error if no model was whole.
    void drop_last_model(size_t atoms) const;

    /// GROMACS's `t=`, in ps, for the model being read. Nothing if it only numbers the frames.
    std::optional<double> time_in_title(std::string_view title);

    bool from_nmr = false;

private:
    RunFacts facts() final;
    std::optional<Frame> read_frame() final;
    bool read(StructureModel& model);

    Units units_;
    std::shared_ptr<const Molecule> molecule_;
    size_t models_ = 0;
    bool times_number_frames_ = true;
};

/// With bonds by distance, and a note on that. Its structure is the frame, made whole where the box cuts it. `unit` is
/// the frame's length, in nm.
std::shared_ptr<const Molecule> molecule_of_atoms(std::vector<Atom> atoms, const Frame& frame, double unit,
                                                  const ReadOptions& options);

/// With a note, and a warning if an element is unknown.
std::vector<float> assume_masses(const Molecule& molecule, const ReadOptions& options);

}  // namespace mote
