#include <fmt/format.h>

#include "io/formats/learning/conventions.hpp"
#include "io/formats/learning/tfrecord.hpp"
#include "io/formats/readers.hpp"

namespace mote {
namespace {

constexpr NumberType float32{'f', 4}, int64{'i', 8};
constexpr size_t widest_context = 64;

std::vector<std::string_view> require_feature(const Example& example, const Features& features,
                                              const std::string& name) {
    if (const auto found = features.find(name); found != features.end() && !found->second.empty()) return found->second;
    refuse_input(example.place, fmt::format("expected a feature '{}' of raw bytes, found none", name),
                 "mote reads the TFRecords of learning_to_simulate and MeshGraphNets");
}

/// [T,N,D], from one byte string for each frame.
Array frames_of(const Example& example, size_t particles) {
    const std::vector<std::string_view> frames = require_feature(example, example.lists, "position");
    for (size_t t = 0; t < frames.size(); ++t) {
        if (frames[t].size() == frames[0].size()) continue;
        refuse_input(example.place,
                     fmt::format("position: frame {}: expected {} bytes, as in frame 0, found {}", t, frames[0].size(),
                                 frames[t].size()),
                     "every frame must have the same particles");
    }
    return raw_array(example.place + ": position", frames, float32,
                     {static_cast<double>(frames.size()), static_cast<double>(particles), -1});
}

class DeepMind final : public TfRecordSource {
public:
    DeepMind(const Probe& probe, const ReadOptions& options) : TfRecordSource(probe, options), metadata_(probe.path) {}

private:
    ArrayRun open_example(const Example& example) override {
        const Array types = raw_array(example.place + ": particle_type",
                                      require_feature(example, example.features, "particle_type"), int64, {-1});
        ArrayRun run = gns_run(frames_of(example, types.shape[0]), types, metadata_, options());
        if (const auto found = example.lists.find("step_context"); found != example.lists.end()) {
            const auto frames = static_cast<double>(run.position.shape[0]);
            add_context(raw_array(example.place + ": step_context", found->second, float32, {frames, -1}), run);
        }
        return run;
    }

    /// A few numbers for each frame, such as a friction angle. NaN stands for no value.
    void add_context(const Array& context, ArrayRun& run) const {
        const size_t width = context.shape[1];
        if (width > widest_context) context.fail_shape(fmt::format("[frames, up to {}]", widest_context));
        const std::vector<double> values = context.read_all();
        for (size_t k = 0; k < width; ++k) {
            const std::string name = width == 1 ? "step_context" : fmt::format("step_context_{}", k);
            std::vector<float> series, known;
            for (size_t at = k; at < values.size(); at += width) series.push_back(static_cast<float>(values[at]));
            std::ranges::copy_if(series, std::back_inserter(known), [](float value) { return !std::isnan(value); });
            if (known.empty()) continue;
            if (std::ranges::min(known) == std::ranges::max(known)) {
                run.facts.attributes.push_back({name, "", {known[0]}});
                continue;
            }
            options().warn(
                fmt::format("{} changes with time, so it is kept as a field, which models do not see", name));
            run.finish = [before = std::move(run.finish), name, series](Frame& frame, size_t index) {
                before(frame, index);
                frame.fields.push_back({name, 1, std::vector(frame.size(), series[index])});
            };
        }
    }

    Metadata metadata_;
};

}  // namespace

Format deepmind_format() { return {"deepmind-tfrecord", is_tfrecord, open_as<DeepMind>}; }

}  // namespace mote
