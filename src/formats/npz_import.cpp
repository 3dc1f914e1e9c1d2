#include "formats/npz_import.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "formats/npz_arrays.hpp"
#include "kernels/sampling.hpp"
#include "store/dataset.hpp"

namespace mote {
namespace {

/// One trajectory's arrays: those that start with `prefix`.
struct Source {
    std::filesystem::path path;
    std::string prefix, name;
};

std::vector<Source> find_sources(std::vector<std::filesystem::path> paths) {
    std::ranges::sort(paths, [](const auto& a, const auto& b) { return natural_less(a.string(), b.string()); });
    std::vector<Source> sources;
    std::set<std::string> taken;
    for (const std::filesystem::path& path : paths) {
        const NpzFile file(path);
        const size_t before = sources.size();
        for (const std::string& array : file.names()) {
            if (!("/" + array).ends_with("/position") || ("/" + array).ends_with("/boundary/position")) continue;
            const std::string prefix = array.substr(0, array.size() - 8);
            std::string name = prefix.empty() || paths.size() > 1 ? path.stem().string() + "/" + prefix : prefix;
            name.pop_back();
            std::ranges::replace(name, '/', '_');
            const std::string wanted = name;
            for (size_t copy = 2; !is_plain_name(name) || !taken.insert(name).second; ++copy) {
                name = fmt::format("{}_{}", wanted, copy);
            }
            sources.push_back({path, prefix, name});
        }
        if (sources.size() == before) {
            throw Error(Fault::input, path.string() + ": expected an array 'position' or 'NAME/position', found none",
                        "rename the array of positions; " + suggest("position", file.names()));
        }
    }
    return sources;
}

class Importer {
public:
    Importer(const NpzFile& file, const Source& source, const ImportOptions& options, std::set<std::string>& used,
             std::set<std::string>& notes)
        : file_(file),
          prefix_(source.prefix),
          options_(options),
          used_(used),
          notes_(notes),
          position_(open_own("position")) {
        const auto& shape = position_.shape();
        if (shape.size() != 3 || shape[0] == 0 || shape[1] == 0 || (shape[2] != 2 && shape[2] != 3)) {
            position_.fail(fmt::format("expected shape [frames, particles, 3 or 2], found {}", shape),
                           "reorder the axes; one frame is [1, particles, 3]");
        }
        frames_ = shape[0];
        particles_ = shape[1];
        scene_.units = options.units;
        scene_.dimension = static_cast<int>(shape[2]);
        state_.position = read_vectors(position_, particles_, 0);
        describe_particles();
        describe_surroundings();
    }

    const Scene& scene() const { return scene_; }

    size_t write(TrajectoryHeader header, DatasetWriter& writer) {
        std::optional<NpyArray> velocity, force;
        const size_t width = position_.shape()[2];
        if (file_.has(prefix_ + "velocity")) require_shape(velocity.emplace(open_own("velocity")), position_.shape());
        if (file_.has(prefix_ + "force")) {
            require_shape(force.emplace(open_own("force")), {frames_ - 1, particles_, width});
        }
        if (!velocity) notes_.emplace("no velocity: backward differences will be used, so frame 0 is only history");
        header.with_velocity = velocity.has_value();
        writer.begin(header, scene_);
        Forcing forcing;
        for (size_t frame = 0; frame < frames_; ++frame) {
            throw_if_interrupted();
            if (frame > 0) state_.position = read_vectors(position_, particles_, frame);
            if (frame > 0 && force) forcing.force = read_vectors(*force, particles_, frame - 1);
            if (velocity) state_.velocity = read_vectors(*velocity, particles_, frame);
            writer.write(state_, forcing);
        }
        return frames_;
    }

private:
    NpyArray open_own(const std::string& key) { return file_.open(*used_.insert(prefix_ + key).first); }

    /// The trajectory's own array, or else one at the top of the file that all share.
    std::optional<NpyArray> find(const std::string& key) {
        for (const std::string& name : {prefix_ + key, key}) {
            if (file_.has(name)) return file_.open(*used_.insert(name).first);
        }
        return std::nullopt;
    }

    /// Likewise for a group of arrays; returns its prefix.
    std::optional<std::string> find_group(const std::string& group, const std::vector<std::string>& members) {
        for (const std::string& prefix : {prefix_ + group, group}) {
            const auto present = [&](const std::string& member) { return file_.has(prefix + member); };
            if (std::ranges::none_of(members, present)) continue;
            for (const std::string& member : members) used_.insert(prefix + member);
            return prefix;
        }
        return std::nullopt;
    }

    double read_step() {
        if (options_.dt) return *options_.dt;
        auto array = find("frame_dt");
        if (!array) {
            throw Error(Fault::usage, file_.path().string() + ": the time between frames is unknown",
                        "give it with --dt");
        }
        const std::vector<double> values = array->read_all();
        if (values.size() != 1 || !(values[0] > 0) || !std::isfinite(values[0])) {
            array->fail(fmt::format("expected one time above 0, found {}",
                                    std::span(values).first(std::min<size_t>(values.size(), 4))),
                        "give it with --dt");
        }
        return values[0];
    }

    void describe_particles() {
        scene_.dt = read_step();
        scene_.spacing = options_.spacing ? static_cast<float>(*options_.spacing)
                                          : estimate_spacing(state_.position, scene_.dimension);
        if (scene_.spacing == 0) {
            position_.fail("frame 0 has no two distinct particles to measure a spacing by", "give --spacing");
        }
        if (!options_.spacing) notes_.emplace("no --spacing: estimated from frame 0");

        const auto mass = options_.mass ? std::nullopt : find("mass");
        scene_.mass = mass ? read_scalars(*mass, particles_, true)
                           : std::vector(particles_, static_cast<float>(options_.mass.value_or(1)));
        if (!mass && !options_.mass) notes_.emplace("no --mass: assuming 1");
        if (const auto flags = find("prescribed")) {
            for (const float flag : read_scalars(*flags, particles_, false)) {
                scene_.prescribed.push_back(flag != 0 ? 1 : 0);
            }
        }

        for (const auto& [name, value] : options_.attributes) {
            scene_.attributes.push_back({name, "", std::vector(particles_, static_cast<float>(value))});
        }
        for (const std::string& group : {prefix_ + "attributes/", std::string("attributes/")}) {
            for (const std::string& array : file_.names()) {
                const std::string name = array.starts_with(group) ? array.substr(group.size()) : "";
                if (!is_plain_name(name) || find_attribute(scene_.attributes, name) != nullptr) continue;
                scene_.attributes.push_back(
                    {name, "", read_scalars(file_.open(*used_.insert(array).first), particles_, false)});
            }
        }

        if (options_.rigid) {
            scene_.topology = rigid_topology(state_.position);
        } else if (!options_.topology.empty()) {
            scene_.topology = read_topology(NpzFile(options_.topology), "", scene_.dimension, state_.position);
        } else if (const auto prefix = find_group("topology/", {"rest", "edges", "faces", "tets"})) {
            scene_.topology = read_topology(file_, *prefix, scene_.dimension, state_.position);
        }
    }

    void describe_surroundings() {
        const auto axes = static_cast<size_t>(scene_.dimension);
        if (!options_.gravity.empty()) {
            scene_.gravity = vector_for(options_.gravity, scene_.dimension, "--gravity");
        } else if (auto gravity = find("gravity")) {
            require_shape(*gravity, {axes});
            scene_.gravity = read_vectors(*gravity, 1)[0];
        } else {
            notes_.emplace("no --gravity: assuming none");
        }

        if (options_.walls) {
            Bounds visited;
            NpyArray again = open_own("position");
            for (size_t frame = 0; frame < frames_; ++frame) visited.include(read_vectors(again, particles_, frame));
            scene_.boundary = options_.walls(scene_, visited);
        } else if (const auto prefix = find_group("boundary/", {"position", "normal", "area"})) {
            scene_.boundary = read_boundary(file_, *prefix, scene_.dimension, scene_.spacing);
        } else {
            notes_.emplace("no --plane or --boundary: assuming no walls");
        }
    }

    const NpzFile& file_;
    std::string prefix_;
    const ImportOptions& options_;
    std::set<std::string>&used_, &notes_;
    NpyArray position_;
    size_t frames_ = 0, particles_ = 0;
    Scene scene_;
    State state_;
};

}  // namespace

Vec3 vector_for(std::span<const double> values, int dimension, const std::string& option) {
    const bool flat_in_3d = dimension == 2 && values.size() == 3 && values[2] == 0;
    if (values.size() != static_cast<size_t>(dimension) && !flat_in_3d) {
        throw Error(Fault::usage,
                    fmt::format("{}: expected a vector of {} numbers for {}D data, found {}", option, dimension,
                                dimension, values),
                    "separate the numbers by commas, and write decimals with a point");
    }
    return {static_cast<float>(values[0]), static_cast<float>(values[1]),
            dimension == 3 ? static_cast<float>(values[2]) : 0};
}

ImportSummary import_npz(const std::vector<std::filesystem::path>& paths, const ImportOptions& options,
                         DatasetWriter& writer) {
    const std::vector<Source> sources = find_sources(paths);
    ImportSummary summary;
    int dimension = 0;
    for (size_t i = 0; i < sources.size();) {
        const NpzFile file(sources[i].path);
        std::set<std::string> used;
        for (; i < sources.size() && sources[i].path == file.path(); ++i) {
            Importer importer(file, sources[i], options, used, summary.notes);
            const std::string array = sources[i].prefix + "position";
            if (i == 0) dimension = importer.scene().dimension;
            if (importer.scene().dimension != dimension) {
                file.open(array).fail(fmt::format("expected {}D data like the arrays before it, found {}D", dimension,
                                                  importer.scene().dimension),
                                      "import them into separate datasets");
            }
            const std::string split = options.split.empty() ? default_split(i, sources.size()) : options.split;
            summary.frames += importer.write({sources[i].name, split, options.provenance(file.path(), array)}, writer);
            ++summary.splits[split];
            options.on_progress(i + 1, sources.size());
        }
        for (const std::string& name : file.names()) {
            if (!used.contains(name)) {
                summary.notes.insert(fmt::format("the array '{}' is not used", name.substr(name.rfind('/') + 1)));
            }
        }
    }
    return summary;
}

}  // namespace mote
