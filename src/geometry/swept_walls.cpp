#include "geometry/swept_walls.hpp"

#include <algorithm>
#include <utility>

namespace mote {
namespace {

constexpr float back_margin = 0.15F;    // spacings beyond the far side, at which the back of a wall stops a particle
constexpr float greatest_tilt = 0.1F;   // spacings by which a facet's rim may tilt in one substep
constexpr float rounding = 1e-5F;       // of a length
constexpr float parallel_sine = 0.03F;  // two opposed walls at a lesser angle form a slot, not a wedge
constexpr size_t most_substeps = 64, most_hits = 128, most_turns = 24;

Vec3 lateral_part(Vec3 offset, Vec3 normal) { return offset - dot(offset, normal) * normal; }

/// Whether each of two facets is behind the other, as around an edge or through a plate. `apart` leads from a to b.
bool convex(Vec3 apart, Vec3 a, Vec3 b, float pitch) {
    const float b_over_a = dot(apart, a), a_over_b = -dot(apart, b), level = 1e-3F * pitch;
    return b_over_a < level && a_over_b < level && (b_over_a + a_over_b < -level || dot(a, b) < -0.99F);
}

}  // namespace

/// A straight piece of a path. Points are measured from where the particle began, which keeps their precision.
struct SweptWalls::Path {
    Vec3 origin, from{}, to;
    float begin = 0, end = 1;  ///< fractions of the step
    float give = 0;            ///< clearance that was given up in a slot
    float tolerance;
    float sooner_than = 2;  ///< the share of it within which a hit counts
};

/// The path must end where dot(normal, to) >= level - give.
struct SweptWalls::Hit {
    const Facet* facet;
    Vec3 normal;
    float level, share;  ///< the share of the path that lies before the hit
};

SweptWalls::SweptWalls(const Scene& scene, float clearance)
    : tree_(scene.boundary, scene.dimension, scene.box.period()),
      spacing_(scene.spacing),
      clearance_(std::abs(clearance) < 1e-3F * scene.spacing ? 1e-3F * scene.spacing : clearance),
      far_side_(far_side_depth(clearance, scene.spacing)),
      back_(far_side_ + back_margin * scene.spacing) {}

/// A convex neighbour takes the point if it has it further out. Of all facets over a point one is furthest, so this
/// opens no hole. The rim counts only where more wall lies beyond it, so that a free edge is where the samples end.
bool SweptWalls::owns(const Facet& facet, Vec3 offset, float time) const {
    const Vec3 normal = facet.normal_at(time), lateral = lateral_part(offset, normal);
    const float height = dot(offset, normal), reach = 2 * facet.radius;
    const bool in_core = norm(lateral) <= tree_.core_radius(facet);
    bool enclosed = in_core, taken = false;
    float radius = (in_core ? facet.radius : reach) + std::abs(height);
    tree_.around(
        facet.position_at(time) + offset, radius, in_core ? &facet : nullptr, [&](const Facet& other, Vec3 point) {
            const Vec3 theirs = point - other.position_at(time), their_normal = other.normal_at(time);
            const bool higher = dot(theirs, their_normal) > height + 1e-3F * facet.pitch;
            if ((enclosed && !higher) || &other == &facet) return;
            const Vec3 apart = offset - theirs, across = lateral_part(theirs, their_normal);
            const float alike = dot(normal, their_normal), span = facet.radius + other.radius,
                        core = tree_.core_radius(other);
            const bool is_convex = convex(apart, normal, their_normal, facet.pitch),
                       adjacent = squared_norm(apart) < span * span;
            taken = taken || (higher && is_convex && (alike < 0.5F ? adjacent : squared_norm(across) < core * core));
            if (taken) radius = 0;
            if (enclosed) return;
            const bool beyond = alike > 0.5F && std::abs(dot(apart, normal)) < facet.radius && norm(across) < reach &&
                                dot(across, lateral) < -0.7F * norm(across) * norm(lateral);
            enclosed = beyond || (!is_convex && std::abs(alike) < 0.9F && adjacent);
        });
    return enclosed && !taken;
}

/// Relative to a facet the path is straight. It hits when it is over the disc and within the clearance, on the side
/// from which it came over the disc, and would end there or deeper. Sets `is_near` if a test with the rim might hit.
std::optional<SweptWalls::Hit> SweptWalls::hit_on(const Facet& facet, Vec3 origin, const Path& path, bool rim,
                                                  bool& is_near) const {
    const Vec3 normal = facet.normal_at(path.end), start = (origin - facet.position_at(path.begin)) + path.from;
    const Vec3 from_facet = origin - facet.position_at(path.end), step = from_facet + path.to - start;
    const float height = dot(start, normal), rise = dot(step, normal);
    if (std::min(height, height + rise) >= clearance_ || std::max(height, height + rise) <= -back_) return std::nullopt;

    const Vec3 across = start - height * normal, slide = step - rise * normal;
    const float radius = rim ? facet.radius : tree_.core_radius(facet), length = squared_norm(slide);
    const float closest = length > 1e-8F * radius * radius ? -dot(across, slide) / length : 0;
    if (!(squared_norm(across + std::clamp(closest, 0.0F, 1.0F) * slide) < facet.radius * facet.radius))
        return std::nullopt;
    is_near = true;
    const float room = radius * radius - squared_norm(across + closest * slide);
    if (!(room > 0)) return std::nullopt;
    const float half = length > 0 ? std::sqrt(room / length) : 1;
    const float enters = std::max(closest - half, 0.0F), leaves = std::min(closest + half, 1.0F);

    const float side = height + enters * rise > -far_side_ ? 1 : -1,
                barrier = (side > 0 ? clearance_ : back_) - path.give;
    if (side * (height + rise) >= barrier - path.tolerance) return std::nullopt;
    const auto reaches = [&](float level) {
        return side * rise < 0 ? std::max((level - side * height) / (side * rise), enters) : enters;
    };
    const float touches = reaches(barrier);
    if (touches > leaves || touches >= path.sooner_than) return std::nullopt;
    // Where the path first touches a disc, a neighbour may own the point. Where it would pass through, one disc must.
    const float passes = std::min(reaches(side > 0 ? std::min(barrier, 0.0F) : far_side_), leaves);
    for (const float share : {touches, passes}) {
        if (owns(facet, start + share * step, std::lerp(path.begin, path.end, share)))
            return Hit{&facet, side * normal, barrier + path.give - side * dot(from_facet, normal), share};
        if (passes == touches) break;
    }
    return std::nullopt;
}

/// Cores come first, since they are cheap to confirm, and most rims then come too late to matter.
std::optional<SweptWalls::Hit> SweptWalls::first_hit(Path path) const {
    std::optional<Hit> first;
    const Vec3 step = path.to - path.from;
    const float tie = 1e-3F * spacing_ / std::max(norm(step), spacing_);
    bool is_near = true;
    for (const bool rim : {false, true}) {
        if (!std::exchange(is_near, false) || path.sooner_than <= 0) break;
        tree_.along(path.origin, path.from, step, clearance_ - path.give - path.tolerance, back_, path.sooner_than,
                    [&](const Facet& facet, Vec3 origin) {
                        if (path.sooner_than <= 0) return;
                        const auto hit = hit_on(facet, origin, path, rim, is_near);
                        if (!hit || hit->share >= path.sooner_than) return;
                        first = hit;
                        path.sooner_than = hit->share - tie;
                    });
    }
    return first;
}

/// The walls that one particle is sliding along.
class SweptWalls::Slide {
public:
    Slide(const SweptWalls& walls, Path& path, Vec3& velocity, std::vector<WallPush>* pushes)
        : walls_(walls), path_(path), velocity_(velocity), pushes_(pushes) {}

    /// Brings the path to its end, by the time that it states.
    void finish() {
        count_ = 0;
        for (size_t hits = 0; const auto hit = walls_.first_hit(path_); ++hits) {
            path_.from += hit->share * (path_.to - path_.from);
            path_.begin = std::lerp(path_.begin, path_.end, hit->share);
            touch(*hit);
            stop_velocity();
            if (hits < most_hits && deflect()) continue;
            path_.to = path_.from + (path_.end - path_.begin) * hit->facet->shift;  // jammed: it rides on the wall
            return;
        }
    }

    std::optional<Stop> stop;

private:
    /// The new contact comes first, and then the latest others that the particle has not left.
    void touch(const Hit& hit) {
        const auto has_left = [&](const Hit& old) {
            const Vec3 carried = path_.from + (path_.end - path_.begin) * old.facet->shift;
            return dot(old.normal, hit.normal) > 0.999F ||
                   dot(old.normal, carried) > old.level + 0.01F * walls_.spacing_;
        };
        const auto kept = std::remove_if(contacts_.begin(), contacts_.begin() + count_, has_left) - contacts_.begin();
        contacts_ = {hit, contacts_[0], contacts_[1]};
        count_ = std::min<size_t>(static_cast<size_t>(kept) + 1, 3);
    }

    float depth(const Hit& contact) const { return contact.level - path_.give - dot(contact.normal, path_.to); }

    void push_out(const Hit& contact, Vec3 along) {
        const Vec3 direction = along / dot(along, contact.normal);
        path_.to += depth(contact) * direction;
        if (pushes_ != nullptr) pushes_->push_back({contact.facet->sample, contact.normal, direction, false});
    }

    /// Moves the end onto the new wall; within that, onto a second; and along their crease, onto a third. False if no
    /// room is left between them.
    bool deflect() {
        const Vec3 normal = contacts_[0].normal;
        push_out(contacts_[0], normal);
        if (count_ == 3 && depth(contacts_[1]) <= path_.tolerance) std::swap(contacts_[1], contacts_[2]);
        if (count_ == 1 || depth(contacts_[1]) <= path_.tolerance) return true;
        const Vec3 crease = cross(normal, contacts_[1].normal);
        if (norm(crease) < parallel_sine) {
            const float half = depth(contacts_[1]) / 2;
            path_.to -= half * normal;
            path_.give += half;
            return path_.give < walls_.clearance_ + walls_.far_side_ / 2;
        }
        push_out(contacts_[1], cross(crease, normal));
        if (count_ == 2 || depth(contacts_[2]) <= path_.tolerance) return true;
        if (std::abs(dot(normalized(crease), contacts_[2].normal)) < parallel_sine) return false;
        push_out(contacts_[2], crease);
        return true;
    }

    /// Normal impulses in turn, which converge in a corner.
    void stop_velocity() {
        const auto velocity_of = [&](const Hit& contact) { return contact.facet->shift / walls_.duration_; };
        Stop result{velocity_of(contacts_[0]), stop ? stop->work : 0};
        for (size_t turn = 0, quiet = 0; quiet < count_ && turn < most_turns; ++turn) {
            const Hit& contact = contacts_[turn % count_];
            const float approach = dot(velocity_of(contact) - velocity_, contact.normal);
            quiet = approach > 0 ? 1 : quiet + 1;
            if (!(approach > 0)) continue;
            velocity_ += approach * contact.normal;
            result.work += approach * dot(velocity_of(contact), contact.normal);
            if (pushes_ != nullptr) pushes_->push_back({contact.facet->sample, contact.normal, contact.normal, true});
        }
        stop = result;
    }

    const SweptWalls& walls_;
    Path& path_;
    Vec3& velocity_;
    std::vector<WallPush>* pushes_;
    std::array<Hit, 3> contacts_{};
    size_t count_ = 0;
};

SweptWalls::Path SweptWalls::whole_path(Vec3 from, Vec3 to) const {
    const Vec3 step = to - from;
    const float length = std::abs(step.x) + std::abs(step.y) + std::abs(step.z);
    return {.origin = from, .to = step, .tolerance = rounding * (spacing_ + length)};
}

/// Most paths meet only a floor, or the sides of a tank. Where those are whole and at right angles, sliding along them
/// is a projection. False, with nothing changed, for any other path.
bool SweptWalls::slide_on_planes(const Path& path, Vec3& position, Vec3& velocity, std::vector<WallPush>* pushes,
                                 std::optional<Stop>& stop) const {
    std::array<WallTree::Plane, 3> planes;
    size_t count = 0;
    bool simple = true;
    Vec3 travel = path.to;
    const auto meet = [&](const WallTree::Plane& plane) {
        const float depth = clearance_ - plane.height - dot(path.to, plane.normal);
        simple = simple && plane.height > -far_side_ && count < planes.size();
        if (!simple || depth <= path.tolerance) return;
        for (size_t k = 0; k < count; ++k) simple = simple && std::abs(dot(planes[k].normal, plane.normal)) < rounding;
        travel += depth * plane.normal;
        planes[count++] = plane;
    };
    if (!tree_.planes_along(path.origin, position, clearance_, back_, meet) || !simple) return false;
    if (count == 0) return true;
    const Vec3 end = path.origin + travel;
    const auto met = std::span(planes).first(count);
    const auto meets_another = [&](const WallTree::Plane& plane) {
        simple = simple && plane.height + dot(travel, plane.normal) > clearance_ - 2 * path.tolerance;
    };
    if (!tree_.planes_along(path.origin, end, clearance_, back_, meets_another) || !simple) return false;
    if (!std::ranges::all_of(met, [&](const auto& plane) { return plane.lattice->covers(path.origin, end); }))
        return false;
    for (const WallTree::Plane& plane : met) {
        const float approach = -dot(velocity, plane.normal);
        if (approach > 0) velocity += approach * plane.normal;
        if (pushes == nullptr) continue;
        const uint32_t sample = tree_.facet(plane.lattice->point_under(end)).sample;
        pushes->push_back({sample, plane.normal, plane.normal, false});
        if (approach > 0) pushes->push_back({sample, plane.normal, plane.normal, true});
    }
    position = end;
    stop.emplace();
    return true;
}

/// A facet keeps one normal for a substep, so walls that turn fast take several.
std::optional<SweptWalls::Stop> SweptWalls::sweep(Vec3 from, Vec3& position, Vec3& velocity,
                                                  std::vector<WallPush>* pushes) const {
    Path path = whole_path(from, position);
    if (!is_finite(path.to)) return std::nullopt;
    if (std::optional<Stop> stop; slide_on_planes(path, position, velocity, pushes, stop)) return stop;
    const size_t substeps =
        1 + static_cast<size_t>(std::min(tree_.tilt() / (greatest_tilt * spacing_), float{most_substeps}));
    const Vec3 piece = std::exchange(path.to, {}) / static_cast<float>(substeps);
    Slide slide(*this, path, velocity, pushes);
    for (size_t substep = 0; substep < substeps; ++substep) {
        path.from = path.to;
        path.to += piece;
        path.begin = static_cast<float>(substep) / static_cast<float>(substeps);
        path.end = static_cast<float>(substep + 1) / static_cast<float>(substeps);
        slide.finish();
    }
    if (slide.stop) position = from + path.to;
    return slide.stop;
}

bool SweptWalls::blocks(Vec3 from, Vec3 to, float begin, float end) const {
    Path path = whole_path(from, to);
    path.begin = begin;
    path.end = end;
    return is_finite(path.to) && first_hit(path).has_value();
}

bool SweptWalls::is_clear(Vec3 point, std::span<const Vec3> offsets) const {
    const Vec3 middle = (offsets.front() + offsets.back()) / 2;
    float spread = -1;  // of the offsets about that, once it is needed
    return !tree_.any_near(point, offsets, clearance_, back_, [&](const Facet& facet, Vec3 image) {
        const Vec3 start = image - facet.position;
        const auto height = [&](Vec3 offset) { return dot(start + offset, facet.normal); };
        const auto [lowest, highest] = std::ranges::minmax(offsets | std::views::transform(height));
        if (lowest >= clearance_ || highest <= -back_) return false;
        for (size_t k = spread < 0 ? 0 : offsets.size(); k < offsets.size(); ++k)
            spread = std::max(spread, norm(offsets[k] - middle));
        return norm(lateral_part(start + middle, facet.normal)) < facet.radius + spread;
    });
}

/// By the distance to a facet's core. One within `enough` ends the search. `distance` is the limit on entry, and
/// `offset` becomes the point from the facet.
const Facet* SweptWalls::nearest(Vec3 point, float time, float enough, float& distance, Vec3& offset) const {
    const Facet* found = nullptr;
    float radius = distance;
    tree_.around(point, radius, nullptr, [&](const Facet& facet, Vec3 image) {
        const Vec3 own = image - facet.position_at(time);
        const float height = dot(own, facet.normal_at(time));
        if (std::abs(height) >= radius) return;
        const float across = std::sqrt(std::max(squared_norm(own) - height * height, 0.0F));
        const float beyond = std::max(across - tree_.core_radius(facet), 0.0F);
        const float length = std::sqrt(height * height + beyond * beyond);
        if (length >= radius) return;
        distance = length;
        const float slack = beyond == 0 ? 1e-3F * spacing_ : 0;  // so that the rest of its plane is not searched
        radius = length < enough ? 0 : std::max(length - slack, 0.0F);
        offset = own;
        found = &facet;
    });
    return found;
}

std::optional<SweptWalls::Gap> SweptWalls::approach(Vec3 from, Vec3 to, float reach, float enough) const {
    if (!is_finite(to - from)) return std::nullopt;
    Vec3 offset;
    float distance = reach;
    const Facet* facet = nearest(to, 1, enough, distance, offset);
    if (facet != nullptr && distance < enough) {
        const bool began_in_front = dot(from - to + offset + facet->shift, facet->normal) > -far_side_;
        return Gap{distance, began_in_front ? facet->normal : -facet->normal, facet->sample};
    }
    if (const auto hit = first_hit(whole_path(from, to))) return Gap{0, hit->normal, hit->facet->sample};
    if (facet == nullptr) return std::nullopt;
    return Gap{distance, dot(offset, facet->normal) > 0 ? facet->normal : -facet->normal, facet->sample};
}

bool SweptWalls::is_behind(Vec3 point, float reach) const {
    if (!is_finite(point) || !tree_.may_be_behind(point, reach, far_side_)) return false;
    Vec3 offset;
    const Facet* facet = nearest(point, 0, 0, reach, offset);
    if (facet == nullptr) return false;
    const Vec3 normal = facet->normal_at(0), lateral = lateral_part(offset, normal);
    if (dot(offset, normal) >= -far_side_) return false;
    return norm(lateral) < facet->radius && owns(*facet, offset, 0);
}

}  // namespace mote
