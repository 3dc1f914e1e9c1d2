#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numbers>

#include "io/formats/bytes.hpp"
#include "io/formats/digits.hpp"
#include "io/formats/learning/conventions.hpp"
#include "io/formats/learning/pickled_npz.hpp"
#include "io/formats/learning/training_set.hpp"

namespace mote {
namespace {

constexpr std::array<uint8_t, 8> free_codes{5, 6, 7, 8, 0, 1, 2, 4};  // GNS embeds nine types
constexpr int history = 5, type_features = 16;

/// A closed box along the axes among a scene's walls.
struct Container {
    Bounds box;
    std::vector<uint8_t> is_face;  ///< for each sample of wall
};

/// Marks the outermost samples that face along an axis, and returns their place and their area.
std::pair<float, float> mark_face(const Scene& scene, size_t axis, float inward, std::vector<uint8_t>& is_face) {
    const Boundary& walls = scene.boundary;
    const auto depth = [&](size_t i) {
        return inward * walls.normal[i][axis] > 0.9999F ? inward * walls.position[i][axis] : INFINITY;
    };
    float outermost = INFINITY, area = 0;
    for (size_t i = 0; i < walls.size(); ++i) outermost = std::min(outermost, depth(i));
    for (size_t i = 0; i < walls.size(); ++i) {
        if (!(depth(i) - outermost < 0.01F * scene.spacing)) continue;
        is_face[i] = 1;
        area += walls.area[i];
    }
    return {inward * outermost, area};
}

std::optional<Container> find_container(const Scene& scene) {
    if (scene.boundary_moves) return std::nullopt;
    const auto axes = static_cast<size_t>(scene.dimension);
    Container container{{{}, {}}, std::vector<uint8_t>(scene.boundary.size())};
    Vec3 covered;
    for (size_t axis = 0; axis < axes; ++axis) {
        const auto [low, low_area] = mark_face(scene, axis, 1, container.is_face);
        const auto [high, high_area] = mark_face(scene, axis, -1, container.is_face);
        if (!(low < high)) return std::nullopt;
        container.box.low[axis] = low;
        container.box.high[axis] = high;
        covered[axis] = std::min(low_area, high_area);
    }
    const Vec3 size = container.box.size();
    const float volume = size.x * size.y * (axes == 3 ? size.z : 1);
    for (size_t axis = 0; axis < axes; ++axis) {
        if (covered[axis] < 0.9F * volume / size[axis]) return std::nullopt;
    }
    return container;
}

/// What an attribute is like over the whole set.
struct AttributeUse {
    size_t trajectories = 0;
    float low = INFINITY, high = -INFINITY;
};

class GnsExport {
public:
    explicit GnsExport(const TrainingSetJob& job) : job_(job), dimension_(job.dataset.dimension()) {}

    void run() {
        const Survey found = survey(job_, job_.entries, false, [&](const StoredTrajectory& t) { look_at(t.scene()); });
        choose_material();
        choose_codes();
        if (container_ && (found.origins.size() > 1 || !holds(*container_, found.particles))) container_.reset();
        if (found.origins != std::vector<WorldPoint>(1)) {
            job_.warn(
                "the positions are far from zero, and are written in 64 bits; GNS reads 32, so subtract their mean "
                "before you train it");
        }
        Pass pass(job_, found.entries, survey_share, 1);
        for (const auto& [file, entries] : files_of(job_, found, ".npz")) {
            std::vector<OutgoingTuple> members;
            for (const TrajectoryEntry& entry : entries) {
                const bool reserved = entry.name == "gns_data" || entry.name.starts_with("position");
                members.push_back({(reserved ? "simulation_" : "") + entry.name, [&] { return arrays(entry, pass); }});
            }
            write_pickled_npz(job_.folder / file, members);
        }
        describe(found);
    }

private:
    void look_at(const Scene& scene) {
        if (scene.periodic()) {
            job_.warn("GNS has no periodic box: positions are unwrapped, and neighbours across the box are lost");
        }
        const std::optional<Container> own = find_container(scene);
        if (scenes_++ == 0 && own) container_ = own->box;
        const auto near = [&](Vec3 a, Vec3 b) { return norm(a - b) < 0.01F * scene.spacing; };
        if (container_ && !(own && near(own->box.low, container_->low) && near(own->box.high, container_->high))) {
            container_.reset();
        }
        for (const Attribute& attribute : scene.attributes) {
            if (attribute.name == "type") {
                for (size_t i = 0; i < scene.size(); ++i) {
                    if (!scene.is_prescribed(i) && codes_.size() <= free_codes.size()) codes_[attribute.values[i]];
                }
                continue;
            }
            AttributeUse& use = attributes_[attribute.name];
            use = {use.trajectories + 1, std::min(use.low, std::ranges::min(attribute.values)),
                   std::max(use.high, std::ranges::max(attribute.values))};
        }
    }

    /// MPM particles sink into walls a little.
    bool holds(const Bounds& box, const Bounds& particles) const {
        for (size_t axis = 0; std::cmp_less(axis, dimension_); ++axis) {
            const float beyond = std::max(box.low[axis] - particles.low[axis], particles.high[axis] - box.high[axis]);
            if (beyond > 0.05F * box.size()[axis]) return false;
        }
        return true;
    }

    void choose_material() {
        int best = 0;
        for (const auto& [name, use] : attributes_) {
            const int varies = use.low < use.high ? 1 : 0;
            const int rank = name == "material" ? 3 : varies * (name == "friction_angle" ? 2 : 1);
            if (use.trajectories < scenes_ || rank <= best) continue;
            best = rank;
            material_ = name;
        }
        for (const auto& [name, use] : attributes_) {
            if (name == material_) {
                job_.note(fmt::format("GNS's material value is {}'{}'",
                                      name == "friction_angle" ? "the tangent of " : "", name));
            } else {
                (use.low < use.high ? job_.warn : job_.note)(fmt::format("the attribute '{}' is left out", name));
            }
        }
    }

    /// Types stay as they are if GNS reads them all as free particles.
    void choose_codes() {
        if (codes_.size() > free_codes.size()) {
            job_.warn("GNS has eight types of free particle, and the data has more; all are written as type 5");
            codes_.clear();
        }
        const bool fit = std::ranges::all_of(
            codes_, [](const auto& code) { return std::ranges::count(free_codes, code.first) > 0; });
        for (size_t next = 0; auto& [type, code] : codes_) {
            code = fit ? static_cast<int64_t>(type) : free_codes[next++];
            if (!fit) job_.note(fmt::format("type {} is written as type {}", type, code));
        }
    }

    std::vector<int64_t> types(const Scene& scene, size_t rows) const {
        std::vector<int64_t> codes(rows, gns_boundary_type);
        const Attribute* type = codes_.empty() ? nullptr : find_attribute(scene.attributes, "type");
        for (size_t i = 0; i < scene.size(); ++i) {
            if (!scene.is_prescribed(i)) codes[i] = type != nullptr ? codes_.at(type->values[i]) : free_codes[0];
        }
        return codes;
    }

    /// Walls take the value of the first particle.
    std::vector<float> material(const Scene& scene, size_t rows) const {
        const Attribute& attribute = *find_attribute(scene.attributes, material_);
        std::vector<float> values = attribute.values;
        values.resize(rows, attribute.values[0]);
        if (material_ != "friction_angle") return values;
        const double to_radians = attribute.unit.starts_with("rad") ? 1 : std::numbers::pi / 180;
        for (float& value : values) value = static_cast<float>(std::tan(to_radians * value));
        return values;
    }

    std::vector<OutgoingArray> arrays(const TrajectoryEntry& entry, Pass& pass) const {
        const auto trajectory = std::make_shared<const StoredTrajectory>(job_.dataset.open(entry));
        const Scene& scene = trajectory->scene();
        std::vector<uint8_t> left_out(scene.size());
        if (const auto own = container_ ? find_container(scene) : std::nullopt) {
            left_out.insert(left_out.end(), own->is_face.begin(), own->is_face.end());
        }
        left_out.resize(scene.size() + scene.boundary.size());
        const auto rows = static_cast<size_t>(std::ranges::count(left_out, 0)), axes = static_cast<size_t>(dimension_);
        const bool far = scene.origin != WorldPoint{};
        const auto frame = [trajectory, left_out, axes, far, &pass](size_t index) {
            std::vector<double> values;
            for (size_t i = 0; const Vec3 row : rows_of(*trajectory, index)) {
                if (left_out[i++] != 0) continue;
                const WorldPoint point = to_world(row, trajectory->scene().origin);
                values.insert(values.end(), point.begin(), point.begin() + static_cast<ptrdiff_t>(axes));
            }
            pass.frame_done(trajectory->entry());
            return far ? bytes_of(values) : bytes_of(std::vector<float>(values.begin(), values.end()));
        };
        const auto whole = [](const auto& values) { return [bytes = bytes_of(values)](size_t) { return bytes; }; };
        std::vector<OutgoingArray> parts{{far ? "f8" : "f4", {entry.frames, rows, axes}, frame},
                                         {"i8", {rows}, whole(types(scene, rows))}};
        if (!material_.empty()) parts.push_back({"f4", {rows}, whole(material(scene, rows))});
        if (rows > scene.size() || !scene.prescribed.empty()) {
            job_.note("walls and prescribed particles are written as particles of type 3, without normals");
        }
        return parts;
    }

    void describe(const Survey& found) const {
        const double radius = to_digits((dimension_ == 2 ? 2.5 : 1.7) * found.spacing, 3);  // some 20 neighbours
        Bounds open = found.rows;
        const auto margin = static_cast<float>(2 * radius);
        const Bounds shifts = bounds_of(to_local(found.origins, found.origins[0]));
        open = {open.low + shifts.low - Vec3{margin, margin, margin},
                open.high + shifts.high + Vec3{margin, margin, margin}};
        job_.note(container_ ? "the closed box of walls is written as `bounds`"
                             : "`bounds` lie beyond the reach of every particle, and so stand for no wall");
        const auto [shortest, longest] = std::ranges::minmax(found.entries, {}, &TrajectoryEntry::frames);
        const int materials = material_.empty() ? 0 : 1;
        nlohmann::ordered_json keys{
            {"sequence_length", nullptr},        {"default_connectivity_radius", radius},
            {"material_feature_len", materials}, {"nnode_in", (history + 2) * dimension_ + type_features + materials},
            {"nedge_in", dimension_ + 1},        {"mote", {{"bounds_are_walls", container_.has_value()}}}};
        if (shortest.frames == longest.frames) keys["sequence_length"] = longest.frames;
        write_metadata(job_, found, container_.value_or(open), found.origins[0], 1e-30, std::move(keys));
    }

    const TrainingSetJob& job_;
    int dimension_;
    size_t scenes_ = 0;
    std::optional<Bounds> container_;  ///< if all scenes have the same
    std::map<std::string, AttributeUse> attributes_;
    std::map<float, int64_t> codes_;  ///< by the attribute `type`
    std::string material_;
};

}  // namespace

TrainingSetFormat gns_export_format() {
    return {"gns",
            ".npz",
            [](const TrainingSetJob& job) { GnsExport(job).run(); },
            {"train.npz", "valid.npz", "test.npz", "metadata.json"}};
}

}  // namespace mote
