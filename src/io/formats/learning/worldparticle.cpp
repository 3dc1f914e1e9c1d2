#include <fmt/format.h>

#include <set>

#include "core/text.hpp"
#include "io/formats/frames.hpp"
#include "io/formats/input_stream.hpp"
#include "io/formats/learning/array_source.hpp"
#include "io/formats/npz.hpp"
#include "io/formats/readers.hpp"

namespace mote {
namespace {

/// ROOT/NAME/NAME.npz is listed by its name in ROOT/train.txt or ROOT/validation.txt.
std::string listed_split(const fs::path& file) {
    const fs::path root = fs::absolute(file).lexically_normal().parent_path().parent_path();
    for (const auto& [list, split] :
         {std::pair("train.txt", "train"), {"validation.txt", "valid"}, {"test.txt", "test"}}) {
        if (!is_file(root / list)) continue;
        InputStream names(root / list);
        names.decode_text();
        while (const auto line = names.line()) {
            if (trimmed(*line) == file.stem().string()) return split;
        }
    }
    return {};
}

std::vector<Edge> edges_from_rows(const Array& index, const Array& splits, size_t particles) {
    if (index.shape.size() != 1) index.fail_shape("[links]");
    if (splits.shape != std::vector{particles + 1}) splits.fail_shape(fmt::format("[{}]", particles + 1));
    const std::vector<double> others = index.read_all(), starts = splits.read_all();
    const auto whole = [](double start) { return start == std::floor(start); };
    if (starts[0] != 0 || starts.back() != static_cast<double>(others.size()) || !std::ranges::all_of(starts, whole) ||
        !std::ranges::is_sorted(starts)) {
        splits.fail(fmt::format("expected whole numbers that rise from 0 to {}, found others", others.size()),
                    "entry i is where the neighbours of particle i start in neighbors_index");
    }
    std::vector<double> pairs;
    for (size_t i = 0; i < particles; ++i) {
        for (auto k = static_cast<size_t>(starts[i]); k < static_cast<size_t>(starts[i + 1]); ++k) {
            pairs.insert(pairs.end(), {static_cast<double>(i), others[k]});
        }
    }
    std::vector<Edge> edges = cells_from<2>(pairs, particles, index.place);
    std::erase_if(edges, [](Edge edge) { return edge[0] == edge[1]; });
    sort_edges(edges);
    return edges;
}

/// The vector that over half of the rows have, or 0.
Vec3 common_to_most(const std::vector<Vec3>& rows) {
    Vec3 candidate;
    size_t lead = 0;
    for (const Vec3 row : rows) {  // Boyer and Moore's majority vote
        if (lead == 0) candidate = row;
        lead = row == candidate ? lead + 1 : lead - 1;
    }
    return 2 * std::ranges::count(rows, candidate) > std::ssize(rows) ? candidate : Vec3{};
}

class WorldParticle final : public ArraySource {
public:
    WorldParticle(const Probe& probe, const ReadOptions& options) : file_(probe.npz), options_(options) {}

    double progress() const override { return runs_read(); }

private:
    std::optional<ArrayRun> open_run() override {
        if (runs_opened() > 0) return std::nullopt;
        ArrayRun run;
        run.position = array("position");
        const size_t particles = require_frames(run.position);
        run.facts.split = listed_split(file_->path());
        if (file_->has("velocity")) run.velocity = array("velocity");
        if (file_->has("feats")) run.facts.attributes = attributes_from(array("feats"), "feats", particles);
        if (file_->has("box")) add_walls(run);
        if (file_->has("force")) add_force(run);
        if (file_->has("neighbors_index")) {
            run.constant.cells.edges =
                edges_from_rows(array("neighbors_index"), array("neighbors_row_splits"), particles);
        }
        if (!run.constant.cells.empty()) run.rest = next_points(array("position"), particles);
        for (const std::string& name : file_->names()) {
            if (!used_.contains(name)) options_.note(fmt::format("the array '{}' is not used", name));
        }
        return run;
    }

    Array array(const std::string& name) {
        used_.insert(name);
        return npz_array(*file_, name);
    }

    void add_walls(ArrayRun& run) {
        const size_t dimension = run.position.shape[2];
        const Array box = array("box");
        if (box.shape.size() != 2 || box.shape[0] > most_rows || box.shape[1] != dimension) {
            box.fail_shape(fmt::format("[samples, {}]", dimension));
        }
        run.boundary = next_points(box, box.shape[0]);
        if (!file_->has("box_feats") || run.boundary.empty()) return;
        Boundary& boundary = run.facts.boundary;
        const Array features = array("box_feats");
        if (features.shape == box.shape) boundary.normal = next_vectors(features, run.boundary.size());
        for (Vec3& normal : boundary.normal) normal = Vec3{} - normal;
        const auto unit = [](Vec3 normal) { return std::abs(norm(normal) - 1) < 0.05F; };
        if (!std::ranges::all_of(boundary.normal, unit)) boundary.normal.clear();
        options_.note(boundary.normal.empty()
                          ? "box_feats does not hold unit normals, and is not used"
                          : "the normals in box_feats point out of the fluid, and are turned round");
    }

    void add_force(ArrayRun& run) {
        const Array force = array("force");
        const std::vector<size_t>& shape = run.position.shape;
        if (force.shape != shape) force.fail_shape(fmt::format("[{}, {}, {}]", shape[0], shape[1], shape[2]));
        const Vec3 gravity = common_to_most(next_vectors(array("force"), shape[1]));
        run.facts.gravity = gravity;
        options_.note(
            fmt::format("`force` is an acceleration with gravity included: ({}, {}, {}) is kept as gravity, "
                        "and the rest as force",
                        gravity.x, gravity.y, gravity.z));
        run.finish = [force, gravity](Frame& frame, size_t) {
            frame.force = next_vectors(force, frame.size());
            for (Vec3& acceleration : frame.force) acceleration -= gravity;
        };
    }

    std::shared_ptr<const NpzFile> file_;
    const ReadOptions& options_;
    std::set<std::string> used_;
};

bool is_worldparticle(const Probe& probe) {
    const NpzFile* file = probe.npz.get();
    return file != nullptr && file->has("position") &&
           (file->has("feats") || file->has("box_feats") || file->has("neighbors_index"));
}

}  // namespace

Format worldparticle_format() { return {"worldparticle", is_worldparticle, open_as<WorldParticle>}; }

}  // namespace mote
