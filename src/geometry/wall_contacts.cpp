#include "geometry/wall_contacts.hpp"

namespace mote {
namespace {

constexpr float same_direction = 0.7F;  // the cosine above which two contacts are one, as at a convex edge

struct ContactSearch {
    /// Returns whether it left out a facet that the start is behind.
    bool run(float share, bool from_behind) {
        bool skipped = false;
        const Vec3 travel = to - from;
        walls.tree().nearest_of_each(from, travel, share, reach, from_behind ? INFINITY : walls.far_side(), skipped,
                                     [&](const Facet& facet, Vec3 start, bool over) {
                                         const bool behind = !add(facet, start, travel, share, over, from_behind);
                                         skipped = skipped || behind;
                                     });
        return skipped;
    }

    /// `start` is the path's, from the facet. Beyond its edge the tangent plane is that of a rounded one.
    bool add(const Facet& facet, Vec3 start, Vec3 travel, float share, bool over, bool from_behind) {
        const Vec3 relative = travel - facet.shift;
        Vec3 normal = facet.normal_at(share);
        if (dot(start, normal) < -walls.far_side()) {
            if (!from_behind) return false;
            normal = -normal;
        }
        WallContact contact{normal, dot(start, normal), facet.shift, facet.sample, normal, start, 0, share};
        if (!over) {
            const Vec3 probe = start + share * relative, lateral = probe - dot(probe, normal) * normal;
            if (const float length = norm(lateral), core = walls.tree().core_radius(facet); length > core) {
                const Vec3 edge = (core / length) * lateral;
                contact.normal = normalized(probe - edge);
                contact.distance = dot(start - edge, contact.normal);
                contact.core = core;
            }
        }
        if (contact.distance + std::min(dot(relative, contact.normal), 0.0F) < reach) keep(contact);
        return true;
    }

    /// Keeps the nearest contacts, and one for each direction. Where a plane goes on in another part or image, the
    /// edge of this one is none.
    void keep(const WallContact& contact) {
        size_t place = found.count;
        for (size_t k = 0; k < found.count; ++k) {
            const WallContact& old = found.list[k];
            if (std::max(dot(old.normal, contact.normal), dot(old.face, contact.face)) > same_direction) place = k;
        }
        const auto rank = [](const WallContact& own) { return std::pair(own.normal != own.face, own.distance); };
        if (place == found.list.size())
            place = static_cast<size_t>(std::ranges::max_element(found.list, {}, &WallContact::distance) -
                                        found.list.begin());
        if (place < found.count && rank(found.list[place]) <= rank(contact)) return;
        found.list[place] = contact;
        found.count = std::max(found.count, place + 1);
    }

    const SweptWalls& walls;
    Vec3 from, to;
    float reach;
    WallContacts& found;
};

}  // namespace

void find_contacts(const SweptWalls& walls, Vec3 from, Vec3 to, float reach, WallContacts& contacts) {
    contacts.count = 0;
    if (!is_finite(to - from)) return;
    ContactSearch search{walls, from, to, reach, contacts};
    if (!search.run(0.5F, false)) return;
    // Either the particle is on a wall's far side, or the middle of its path is deep inside an obstacle.
    const bool behind = walls.is_behind(from, reach + norm(to - from));
    search.run(behind ? 0.5F : 0, behind);
}

}  // namespace mote
