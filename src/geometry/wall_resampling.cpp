#include "geometry/wall_resampling.hpp"

#include <algorithm>
#include <ranges>

#include "geometry/walls.hpp"

namespace mote {
namespace {

using Child = WallResampling::Child;

constexpr float coarse_pitch = 1.4F, merged_pitch = 1.1F, dense_pitch = merged_pitch / 2;  // spacings
constexpr double most_children = 4e6;  // beyond that, coarse walls are split less finely

/// A unit vector in the sample's plane, towards `guide` unless that is zero.
Vec3 tangent_of(Vec3 normal, Vec3 guide, int dimension) {
    if (dimension == 2) return {normal.y, -normal.x, 0};
    return guide == Vec3{} ? perpendicular(normal) : normalized(guide - dot(guide, normal) * normal);
}

class Resampler {
public:
    explicit Resampler(const Scene& scene)
        : walls_(scene.boundary), scene_(scene), merged_(walls_.size()), pitch_(scene.spacing) {
        double area = 0;
        for (uint32_t k = 0; k < walls_.size(); ++k) area += is_coarse(k) ? walls_.area[k] : 0;
        pitch_ = std::max(pitch_, pitch_of(static_cast<float>(area / most_children), scene.dimension));
        near_.build(walls_.position, 1.4F * merged_pitch * scene.spacing, scene.box.period());
        if (area > 0)
            far_.build(walls_.position, 2.5F * pitch_of(std::ranges::max(walls_.area), scene.dimension),
                       scene.box.period());
        for (uint32_t k = 0; k < walls_.size(); ++k) {
            if (is_coarse(k)) {
                split(k);
            } else if (!is_dense(k)) {
                children.push_back({k, k, 0, 0, walls_.area[k]});
            } else if (!merged_[k]) {
                merge(k);
            }
        }
    }

    std::vector<Child> children;

private:
    float pitch(uint32_t k) const { return pitch_of(walls_.area[k], scene_.dimension); }
    bool is_coarse(uint32_t k) const { return pitch(k) > coarse_pitch * pitch_; }
    bool is_dense(uint32_t k) const { return pitch(k) < dense_pitch * scene_.spacing; }
    float alike(uint32_t a, uint32_t b) const { return dot(walls_.normal[a], walls_.normal[b]); }
    Vec3 offset(uint32_t from, uint32_t to) const {
        return minimum_image(walls_.position[to] - walls_.position[from], scene_.box.period());
    }

    /// The nearest neighbour on the same face.
    uint32_t guide_of(uint32_t k, std::span<const uint32_t> near) const {
        uint32_t guide = k;
        float least = INFINITY;
        for (const uint32_t other : near) {
            const float lateral = norm(cross(offset(k, other), walls_.normal[k])), length = norm(offset(k, other));
            if (alike(k, other) < 0.7F || lateral < 0.7F * length || lateral < 0.1F * pitch(k) ||
                length > 0.99F * least)
                continue;
            guide = other;
            least = length;
        }
        return guide;
    }

    void add(uint32_t k, uint32_t guide, Vec3 place, float area) {
        const Vec3 normal = walls_.normal[k], tangent = tangent_of(normal, offset(k, guide), scene_.dimension);
        children.push_back({k, guide, dot(place, tangent), dot(place, cross(tangent, normal)), area});
    }

    /// The sample takes in those of its face, in a square, that are still free. On a grid these are even blocks.
    void merge(uint32_t k) {
        const auto near = near_.find(walls_.position[k], found_);
        const uint32_t guide = guide_of(k, near);
        const Vec3 tangent = tangent_of(walls_.normal[k], offset(k, guide), scene_.dimension);
        const float reach = (std::floor(merged_pitch * scene_.spacing / pitch(k)) - 0.5F) * pitch(k);
        Vec3 moment;
        float area = 0;
        for (const uint32_t other : near) {
            const float apart =
                std::max(std::abs(dot(offset(k, other), tangent)), norm(cross(offset(k, other), tangent)));
            const auto same = [&](const Attribute& attribute) {
                return attribute.values[k] == attribute.values[other];
            };
            if (merged_[other] || !is_dense(other) || alike(k, other) < 0.9F || apart > reach ||
                !std::ranges::all_of(walls_.attributes, same))
                continue;
            merged_[other] = true;
            moment += walls_.area[other] * offset(k, other);
            area += walls_.area[other];
        }
        add(k, guide, moment / area, area);
    }

    /// Whether a place, measured from the sample, is its own: nearer to it than to any other of its face, not past
    /// another face, and not far beyond the last sample of its own.
    bool owns(uint32_t k, Vec3 place, std::span<const uint32_t> near, Vec3 tangent) const {
        const float half = 0.5F * pitch(k), margin = 1e-3F * pitch(k);
        bool enclosed = std::max(std::abs(dot(place, tangent)), norm(cross(place, tangent))) < half + margin;
        for (const uint32_t other : near) {
            const Vec3 apart = offset(k, other), theirs = place - apart;
            if (other == k || norm(apart) > 2.5F * pitch(k) || alike(k, other) < -0.9F) continue;
            if (alike(k, other) < 0.7F) {
                const float own_side = -dot(apart, walls_.normal[other]);
                if (norm(theirs) > 1.25F * pitch(other)) continue;
                if (std::abs(own_side) > margin && own_side * dot(theirs, walls_.normal[other]) < 0) return false;
                enclosed = true;
            } else if (std::abs(dot(apart, walls_.normal[k])) < 0.7F * norm(apart)) {
                if (norm(theirs) < norm(place) + (other < k ? margin : -margin)) return false;
                enclosed = enclosed || dot(theirs, place) < -0.7F * norm(theirs) * norm(place);
            }
        }
        return enclosed;
    }

    /// The children of a plane all lie on the lattice of its first sample, so they are evenly spaced at any ratio.
    void split(uint32_t k) {
        const auto near = far_.find(walls_.position[k], found_);
        const uint32_t guide = guide_of(k, near);
        const Vec3 normal = walls_.normal[k], own_tangent = tangent_of(normal, offset(k, guide), scene_.dimension);
        if (!anchor_ || alike(k, anchor_->sample) < 0.99999F) {
            Vec3 inward;
            for (const uint32_t other : near) inward += alike(k, other) > 0.99F ? offset(k, other) : Vec3{};
            anchor_ = {k, own_tangent, inward};
        }
        const Vec3 u = tangent_of(normal, anchor_->tangent, scene_.dimension), v = cross(u, normal);
        // Half a cell of the anchor, less half a new one, puts the lattice flush with the edge of a sampled rectangle.
        const float corner = (pitch(anchor_->sample) - pitch_) / 2;
        const Vec3 from_anchor = offset(anchor_->sample, k);
        const auto phase = [&](Vec3 axis) {
            return std::remainder(-std::copysign(corner, dot(anchor_->inward, axis)) - dot(from_anchor, axis), pitch_);
        };
        const int reach = static_cast<int>(1.25F * pitch(k) / pitch_) + 1, rows = scene_.dimension == 3 ? reach : 0;
        const size_t before = children.size();
        for (int row = -rows; row <= rows; ++row) {
            for (int column = -reach; column <= reach; ++column) {
                Vec3 place = (phase(u) + static_cast<float>(column) * pitch_) * u;
                if (scene_.dimension == 3) place += (phase(v) + static_cast<float>(row) * pitch_) * v;
                if (norm(place) < 1.25F * pitch(k) && owns(k, place, near, own_tangent))
                    add(k, guide, place, scene_.dimension == 3 ? pitch_ * pitch_ : pitch_);
            }
        }
        if (children.size() == before) add(k, guide, {}, scene_.dimension == 3 ? pitch_ * pitch_ : pitch_);
    }

    struct Anchor {
        uint32_t sample;
        Vec3 tangent, inward;
    };

    const Boundary& walls_;
    const Scene& scene_;
    std::vector<bool> merged_;
    float pitch_;  ///< of the children of coarse samples
    PeriodicSearch near_, far_;
    std::vector<uint32_t> found_;
    std::optional<Anchor> anchor_;
};

/// A few dense samples, as at the middle of a disc, do no harm.
bool needs_resampling(const Scene& scene) {
    const auto pitches = scene.boundary.area | std::views::transform([&](float area) {
                             return pitch_of(area, scene.dimension) / scene.spacing;
                         });
    return std::ranges::any_of(pitches, [](float pitch) { return pitch > coarse_pitch; }) ||
           2 * std::ranges::count_if(pitches, [](float pitch) { return pitch < dense_pitch; }) >
               std::ranges::ssize(pitches);
}

}  // namespace

WallResampling::WallResampling(const Scene& scene) : period_(scene.box.period()), dimension_(scene.dimension) {
    if (needs_resampling(scene)) children_ = Resampler(scene).children;
}

std::vector<int64_t> WallResampling::parents() const {
    std::vector<int64_t> parents(children_.size());
    std::ranges::transform(children_, parents.begin(), &Child::parent);
    return parents;
}

void WallResampling::apply(const Boundary& given, float duration, Boundary& resampled) const {
    const size_t count = children_.size();
    resampled.position.resize(count);
    resampled.normal.resize(count);
    resampled.area.resize(count);
    resampled.velocity.resize(given.velocity.empty() ? 0 : count);
    for (size_t k = 0; k < count; ++k) {
        const auto [parent, guide, along, across, area] = children_[k];
        const Vec3 apart = minimum_image(given.position[guide] - given.position[parent], period_);
        const auto place = [&](float ago) {
            const Vec3 normal = normalized(given.normal[parent] - ago * given.turning_of(parent));
            const Vec3 tangent =
                tangent_of(normal, apart - ago * (given.velocity_of(guide) - given.velocity_of(parent)), dimension_);
            return along * tangent + across * cross(tangent, normal);
        };
        const Vec3 now = place(0);
        resampled.position[k] = given.position[parent] + now;
        resampled.normal[k] = given.normal[parent];
        resampled.area[k] = area;
        if (!given.velocity.empty())
            resampled.velocity[k] = given.velocity[parent] + (now - place(duration)) / duration;
    }
}

}  // namespace mote
