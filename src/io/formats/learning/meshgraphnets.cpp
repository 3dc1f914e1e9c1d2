#include <fmt/format.h>

#include "io/formats/learning/conventions.hpp"
#include "io/formats/learning/tfrecord.hpp"
#include "io/formats/readers.hpp"

namespace mote {
namespace {

class MeshGraphNets final : public TfRecordSource {
public:
    MeshGraphNets(const Probe& probe, const ReadOptions& options)
        : TfRecordSource(probe, options), metadata_(probe.path, "meta.json") {
        if (!metadata_.found()) {
            refuse_input(probe.path, "expected meta.json beside these records, found none",
                         "a MeshGraphNets set keeps its shapes and types there; put it in the same folder");
        }
        if (metadata_.keys("features").empty()) metadata_.fail("features", "the type, shape and dtype of each");
    }

private:
    ArrayRun open_example(const Example& example) override {
        std::map<std::string, Array> arrays;
        for (const std::string& name : metadata_.keys("features")) {
            const std::string key = "features/" + name, place = fmt::format("{}: {}", example.place, name);
            if (metadata_.text(key + "/type") == "dynamic_varlen") refuse_remeshed(place);
            const auto found = example.features.find(name);
            if (found == example.features.end()) {
                refuse_input(place, "expected this feature, which meta.json lists, found none",
                             "check that meta.json is this file's");
            }
            arrays[name] = raw_array(place, found->second, number_type(key + "/dtype"), shape(key));
        }
        return mesh_run(std::move(arrays), example.place, metadata_, options());
    }

    std::vector<double> shape(const std::string& feature) const {
        std::vector<double> extents = metadata_.numbers(feature + "/shape");
        if (extents.empty() || extents.size() > 8) metadata_.fail(feature + "/shape", "a shape");
        return extents;
    }

    NumberType number_type(const std::string& key) const {
        static const std::map<std::string, NumberType> types{
            {"float16", {'f', 2}}, {"float32", {'f', 4}}, {"float64", {'f', 8}},
            {"int8", {'i', 1}},    {"int16", {'i', 2}},   {"int32", {'i', 4}},
            {"int64", {'i', 8}},   {"uint8", {'u', 1}},   {"bool", {'b', 1}}};
        const auto found = types.find(metadata_.text(key));
        if (found == types.end()) metadata_.fail(key, "a type such as float32 or int32");
        return found->second;
    }

    Metadata metadata_;
};

}  // namespace

Format meshgraphnets_format() { return {"meshgraphnets-tfrecord", starts_with_plain_example, open_as<MeshGraphNets>}; }

}  // namespace mote
