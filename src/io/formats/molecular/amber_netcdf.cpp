#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/formats/molecular/cell.hpp"
#include "io/formats/molecular/indexed_run.hpp"
#include "io/formats/molecular/netcdf.hpp"
#include "io/formats/readers.hpp"

// Amber's trajectories, and its restart files, whose one frame is in fixed arrays.
namespace mote {
namespace {

class AmberRun final : public IndexedRun {
public:
    AmberRun(const Probe& probe, const ReadOptions& options) : IndexedRun(angstrom_units, options), netcdf_(probe) {
        const NetcdfFile::Variable* coordinates = netcdf_.find("coordinates");
        if (coordinates == nullptr || coordinates->shape.size() != 2) {
            netcdf_.file().fail("expected Amber's variable 'coordinates' [frame, atom, 3], found NetCDF without it",
                                "any array can be saved with numpy.savez(path, position=array)");
        }
        atoms_ = coordinates->shape[0];
        netcdf_.file().require_atoms(atoms_);
        frames = coordinates->grows ? netcdf_.whole_records(options) : 1;
        velocity_scale_ = scale_of("velocities", {0.1, velocity_powers});
        position_scale_ = scale_of("coordinates", {0.1, length_powers});
        cell_scale_ = scale_of("cell_lengths", {0.1, length_powers});
        if (netcdf_.find("time") != nullptr) read_times();
    }

private:
    struct Wanted {
        double size;  ///< in nm and ps
        std::array<int, 3> powers;
    };

    /// What turns a variable's numbers into Angstrom and ps. Amber's own velocities have a factor of 20.455.
    double scale_of(const std::string& name, Wanted wanted) const {
        const NetcdfFile::Variable* variable = netcdf_.find(name);
        if (variable == nullptr) return 1;
        const double factor = variable->numbers.contains("scale_factor") ? variable->numbers.at("scale_factor") : 1;
        if (!variable->texts.contains("units")) return factor;
        const std::string& text = variable->texts.at("units");
        const auto unit = parse_unit(text);
        if (!unit || unit->powers != wanted.powers) {
            netcdf_.file().fail(fmt::format("variable '{}': expected a unit that fits it, found {:?}", name, text),
                                "correct its attribute 'units'");
        }
        return factor * unit->in("md") / wanted.size;
    }

    /// Empty if the variable is absent.
    std::string_view bytes(const std::string& name, size_t index, const std::vector<size_t>& shape) {
        const NetcdfFile::Variable* variable = netcdf_.find(name);
        if (variable == nullptr) return {};
        if (variable->shape != shape) {
            netcdf_.file().fail(
                fmt::format("variable '{}': expected the shape {} in a frame, found {}", name, shape, variable->shape));
        }
        return netcdf_.bytes(*variable, index);
    }

    std::vector<Vec3> vectors(const std::string& name, size_t index, const std::vector<size_t>& shape, double scale) {
        if (netcdf_.find(name) == nullptr) return {};
        std::vector<Vec3> values = vectors_of(bytes(name, index, shape), netcdf_.real_width(name));
        for (Vec3& value : values) value = static_cast<float>(scale) * value;
        return values;
    }

    void read_times() {
        constexpr double unwritten = 9e36;  // NetCDF's fill value is just above
        const bool single = netcdf_.real_width("time") == 4;
        const double scale = scale_of("time", {1, time_powers});
        const std::vector<size_t> shape(netcdf_.find("time")->shape.size(), 1);
        for (size_t k = 0; k < frames; ++k) {
            const std::string_view raw = bytes("time", k, shape);
            const double time = single ? number_at<float>(raw, 0) : number_at<double>(raw, 0);
            times.time.push_back(time < unwritten ? time : NAN);
        }
        times.drop_placeholders(options);
        if (single) times.undo_rounding(options);
        for (double& time : times.time) time *= scale;
    }

    void read(size_t index, Frame& frame) override {
        frame.position = vectors("coordinates", index, {atoms_, 3}, position_scale_);
        frame.velocity = vectors("velocities", index, {atoms_, 3}, velocity_scale_);
        if (const auto forces = vectors("forces", index, {atoms_, 3}, 1); !forces.empty())
            frame.fields.push_back(field_of(force_field_name, forces));
        const auto lengths = vectors("cell_lengths", index, {3}, cell_scale_);
        const auto angles = vectors("cell_angles", index, {3}, 1);
        if (!lengths.empty()) frame.box = box_of_cell(lengths[0], angles.empty() ? Vec3{} : angles[0]);
    }

    NetcdfFile netcdf_;
    size_t atoms_ = 0;
    double position_scale_ = 1, velocity_scale_ = 1, cell_scale_ = 1;
};

bool is_netcdf(const Probe& probe) {
    return probe.head.starts_with("CDF\x01") || probe.head.starts_with("CDF\x02") || probe.head.starts_with("CDF\x05");
}

}  // namespace

Format amber_netcdf_format() { return {"Amber NetCDF", is_netcdf, open_as<AmberRun>}; }

}  // namespace mote
