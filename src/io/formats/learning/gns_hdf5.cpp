#include "io/formats/learning/conventions.hpp"
#include "io/formats/learning/hdf5_runs.hpp"
#include "io/formats/readers.hpp"

namespace mote {
namespace {

class GnsHdf5 final : public Hdf5Runs {
public:
    GnsHdf5(const Probe& probe, const ReadOptions& options)
        : Hdf5Runs(probe), metadata_(probe.path), options_(options) {}

private:
    ArrayRun open_group(const Hdf5Reader& file, const std::string& group) override {
        ArrayRun run = gns_run(hdf5_array(file, group + "/positions"), hdf5_array(file, group + "/particle_type"),
                               metadata_, options_);
        if (const std::string material = group + "/material_property"; file.has(material)) {
            run.facts.attributes = attributes_from(hdf5_array(file, material), "material", run.position.shape[1]);
        }
        return run;
    }

    Metadata metadata_;
    const ReadOptions& options_;
};

}  // namespace

Format gns_hdf5_format() {
    return {"gns-hdf5", [](const Probe& probe) { return has_run_groups(probe, "positions", "particle_type"); },
            open_as<GnsHdf5>};
}

}  // namespace mote
