#include "physics/contact/body_contacts.hpp"

namespace mote {
namespace {

// In spacings. Candidates last until paths have bent by the slack, and contacts until gaps have changed by the margin.
constexpr float skin = 0.35F, slack = 0.55F, margin = 0.15F, longest_path = 1.6F;

// Of the thickness. The edges of faces are thinner, so that they stay inactive between flat layers.
constexpr float edge_share = 0.73F, deep_share = 0.3F, strained_share = 0.25F;

constexpr float slight_weight = 1e-6F;

template <class Positions>
std::array<Vec3, 4> corners_of(const NearPair& pair, const Positions& position) {
    const auto& [a, b, c, d] = pair.parts.vertex;
    return {position(a) + pair.shift, pair.parts.edges ? position(b) + pair.shift : position(b), position(c),
            position(d)};
}

/// The thickness is less for parts of one body that are nearer than that at rest.
float thickness_of(const ContactSurface& surface, const NearPair& pair, float usual) {
    const auto& vertex = pair.parts.vertex;
    const uint32_t first = vertex[0], second = vertex[2];
    if (first == vertex[1] && second == vertex[3]) return point_thickness;
    const float full = pair.parts.edges && !surface.stars.far_sides[first].empty() ? edge_share * usual : usual;
    if (surface.body[first] != surface.body[second] || squared_norm(surface.rest[first] - surface.rest[second]) > 9)
        return full;
    const auto rest = separation_of(pair.parts.edges, corners_of(pair, [&](uint32_t i) { return surface.rest[i]; }));
    return std::clamp(0.9F * norm(rest.vector), full / 10, full);
}

/// Whether a face beside one part of a pair is nearer to the other part, which lies along `normal`. Its own constraint
/// then holds, and this one would be a bump in a smooth surface.
bool is_hidden(const SurfaceStars& stars, std::span<const Quad> x, std::span<const uint32_t> vertex,
               std::span<const float> weight, Quad normal) {
    constexpr float tolerance = 0.05F;
    std::array<uint32_t, 3> support{};
    size_t count = 0;
    for (size_t k = 0; k < vertex.size(); ++k) {
        if (std::abs(weight[k]) > slight_weight) support[count++] = vertex[k];
    }
    const auto rises = [&](uint32_t other) {
        const Quad offset = x[other] - x[support[0]];
        const float height = dot(offset, normal);
        return height > 0 && height * height > tolerance * tolerance * dot(offset, offset);
    };
    if (count == 1) return std::ranges::any_of(stars.neighbours[support[0]], rises);
    return count == 2 && std::ranges::any_of(stars.far_sides[support[0]], [&](Edge side) {
               return (side[0] == support[1] && rises(side[1])) || (side[1] == support[1] && rises(side[0]));
           });
}

Quad weighted(const std::array<float, 4>& weight, const std::array<Quad, 4>& of) {
    return weight[0] * of[0] + weight[1] * of[1] + weight[2] * of[2] + weight[3] * of[3];
}

std::array<Quad, 4> gathered(std::span<const Quad> all, const std::array<uint32_t, 4>& at) {
    return {all[at[0]], all[at[1]], all[at[2]], all[at[3]]};
}

}  // namespace

void BodyContacts::begin(const Setting& setting) {
    setting_ = setting;
    speed_ = {setting.substep, setting.unit_time};
    age_ = horizon_ = 0;
    taken_ = first_contact_ = 0;
    strained_ = touched_ = false;
    const size_t usual = setting.records ? 0 : 8 * setting.surface->vertices.size();
    near_.reserve(usual);
    candidates_.reserve(usual);
    contacts_.reserve(usual);
    involved_.reserve(setting.surface->vertices.size());
    candidates_.clear();
    contacts_.clear();
    origins_.clear();
    impacts_.clear();
    first_impacts_.clear();
}

bool BodyContacts::outdated(std::span<const Quad> x) const {
    if (age_ + setting_.substep / 2 > horizon_) return true;
    QuadBounds bend;
    for (const uint32_t i : setting_.surface->vertices) bend.include(x[i] - listed_x_[i] - age_ * listed_v_[i]);
    return bend.diagonal() > slack;
}

void BodyContacts::find_candidates(std::span<const Quad> x, std::span<const Quad> v) {
    const ContactSurface& surface = *setting_.surface;
    QuadBounds speeds;
    for (const uint32_t i : surface.vertices) speeds.include(v[i]);
    const float left = setting_.duration - static_cast<float>(taken_) * setting_.substep;
    horizon_ = std::max(left / std::max(std::ceil(left * speeds.diagonal() / longest_path), 1.0F), setting_.substep);
    age_ = 0;
    travel_ = INFINITY;
    listed_x_.assign(x.begin(), x.end());
    listed_v_.assign(v.begin(), v.end());
    near_.clear();
    if (speeds.diagonal() * horizon_ < 8 * longest_path)  // or else the step has failed, and will be taken again
        broad_phase_.find(surface, x, v, horizon_, setting_.thickness + skin, near_);
    candidates_.clear();
    involved_.clear();
    marks_.assign(x.size(), 0);
    for (const NearPair& pair : near_) {
        candidates_.push_back({pair, Quad{}, 0, false});
        for (const uint32_t i : {pair.parts.vertex[0], pair.parts.vertex[2]}) {
            if (std::exchange(marks_[i], 1) == 0) involved_.push_back(i);
        }
    }
}

/// The last normal is a separating axis, which bounds the distance from below.
void BodyContacts::linearise(std::span<const Quad> x) {
    travel_ = 0;
    if (!setting_.records) contacts_.clear();
    first_contact_ = contacts_.size();
    for (Candidate& candidate : candidates_) {
        const auto corners = corners_of(candidate.pair, [&](uint32_t i) { return vec_of(x[i]); });
        const auto height = [&](size_t k) { return dot(vec_of(candidate.normal), corners[k]); };
        const float bound = candidate.pair.parts.edges ? std::min(height(0), height(1)) - std::max(height(2), height(3))
                                                       : height(0) - std::max({height(1), height(2), height(3)});
        if (bound > candidate.thickness + margin) {
            candidate.active = false;
        } else {
            linearise(candidate, corners, x);
        }
    }
}

void BodyContacts::linearise(Candidate& candidate, const std::array<Vec3, 4>& corners, std::span<const Quad> x) {
    const SurfacePair& parts = candidate.pair.parts;
    const auto [weight, vector] = separation_of(parts.edges, corners);
    const float distance = norm(vector);
    if (!(distance > 1e-6F)) {
        strained_ = true;
        return;
    }
    Quad normal = quad_of(vector) / distance;
    if (candidate.active && dot(normal, candidate.normal) < -0.5F)
        normal = -normal;  // it has crossed, and must go back
    candidate.normal = normal;
    if (candidate.thickness == 0)
        candidate.thickness = thickness_of(*setting_.surface, candidate.pair, setting_.thickness);
    candidate.active = distance < candidate.thickness + margin;
    if (!candidate.active) return;
    const auto hidden = [&](size_t first, size_t count, Quad towards) {
        return is_hidden(setting_.surface->stars, x, std::span(parts.vertex).subspan(first, count),
                         std::span(weight).subspan(first, count), towards);
    };
    const bool on_rim = std::max({weight[1], weight[2], weight[3]}) > -slight_weight;
    if (distance > strained_share * candidate.thickness &&
        (parts.edges ? hidden(0, 2, -normal) || hidden(2, 2, normal)
                     : hidden(1, 3, normal) || (on_rim && hidden(0, 1, -normal))))
        return;
    Contact contact{parts.vertex, weight, {}, normal, quad_of(candidate.pair.shift), candidate.thickness, 0};
    float mobility = 0, most = 0;
    for (size_t k = 0; k < 4; ++k) {
        contact.share[k] = weight[k] * setting_.mobility[parts.vertex[k]];
        mobility += weight[k] * contact.share[k];
        most = std::max(most, setting_.mobility[parts.vertex[k]]);
        contact.friction += setting_.friction[parts.vertex[k]] / 4;
    }
    // Where handles carry nearly all of a contact, the last free corner would have to move without bound.
    if (!(mobility > 0.02F * most)) return;
    for (float& share : contact.share) share /= mobility;
    contacts_.push_back(contact);
    if (setting_.records) origins_.push_back({corners, parts.edges, taken_});
}

bool BodyContacts::solve(std::span<const Quad> x, std::span<Quad> v) {
    bool changed = false;
    for (size_t c = first_contact_; c < contacts_.size(); ++c) {
        const Contact& contact = contacts_[c];
        const auto at = gathered(x, contact.vertex), moving = gathered(v, contact.vertex);
        const float distance = dot(contact.normal, weighted(contact.weight, at) + contact.shift),
                    gap = distance - contact.thickness;
        strained_ = strained_ || distance < strained_share * contact.thickness;
        const Quad relative = weighted(contact.weight, moving);
        const float push = speed_(gap, deep_share * contact.thickness) - dot(contact.normal, relative);
        if (!(push > 0)) continue;
        const Impact impact{contact.normal, relative, push, contact.friction};
        const Quad change = impact.change();
        for (size_t k = 0; k < 4; ++k) v[contact.vertex[k]] += contact.share[k] * change;
        if (setting_.records) impacts_.push_back({impact, at, moving, c, gap});
        changed = true;
    }
    return changed;
}

bool BodyContacts::resolve(std::span<const Quad> x, std::span<Quad> v) {
    if (setting_.records) first_impacts_.push_back(impacts_.size());
    if (setting_.surface->empty()) return false;
    bool changed = false;
    vectorised([&] {
        if (outdated(x)) find_candidates(x, v);
        QuadBounds speeds;
        for (const uint32_t i : involved_) speeds.include(v[i]);
        const float travel = involved_.empty() ? 0 : setting_.substep * speeds.diagonal();
        if (travel_ + travel > margin) linearise(x);
        changed = solve(x, v);
        travel_ += travel;
    });
    age_ += setting_.substep;
    ++taken_;
    touched_ = touched_ || changed;
    return changed;
}

void BodyContacts::replay(size_t substep, std::span<Quad> v) const {
    for (size_t n = first_impacts_[substep]; n < end_of_impacts(substep); ++n) {
        const Contact& contact = contacts_[impacts_[n].contact];
        for (size_t k = 0; k < 4; ++k) v[contact.vertex[k]] += contact.share[k] * impacts_[n].impact.change();
    }
}

void BodyContacts::backward(size_t substep, Adjoint& adjoint, std::span<Quad> grad_x, std::span<Quad> grad_v) const {
    adjoint.contacts.resize(contacts_.size());
    adjoint.friction.resize(setting_.friction.size());
    for (size_t n = end_of_impacts(substep); n-- > first_impacts_[substep];) {
        const auto& [impact, x, v, index, gap] = impacts_[n];
        const Contact& contact = contacts_[index];
        const auto after = gathered(grad_v, contact.vertex);
        const Quad grad_change = weighted(contact.share, after), change = impact.change();
        const Impact::Gradient grad = impact.backward(grad_change);
        const float grad_gap = grad.speed * speed_.slope(gap, deep_share * contact.thickness);
        Adjoint::OfContact& sum = adjoint.contacts[index];
        sum.normal += grad.normal + grad_gap * (weighted(contact.weight, x) + contact.shift);
        for (size_t k = 0; k < 4; ++k) {
            const uint32_t i = contact.vertex[k];
            const float weight = contact.weight[k];
            grad_v[i] += weight * grad.relative;
            grad_x[i] += (weight * grad_gap) * contact.normal;
            adjoint.friction[i] += grad.friction / 4;
            if (weight == 0) continue;  // and stays so
            sum.weight[k] += dot(grad.relative, v[k]) + grad_gap * dot(contact.normal, x[k] - x[0]) +
                             contact.share[k] * (dot(after[k], change) / weight - 2 * dot(grad_change, change));
        }
    }
    geometry_backward(substep, adjoint, grad_x);
}

/// Through the nearest points of the contacts that were linearised in this substep.
void BodyContacts::geometry_backward(size_t substep, const Adjoint& adjoint, std::span<Quad> grad_x) const {
    const auto made = std::ranges::equal_range(origins_, substep, {}, &Origin::substep);
    if (made.empty()) return;
    Tape tape;
    for (const Origin& origin : made) {
        const auto index = static_cast<size_t>(&origin - origins_.data());
        const Adjoint::OfContact& sum = adjoint.contacts[index];
        if (vec_of(sum.normal) == Vec3{}) continue;
        tape.clear();
        std::array<Vector3<Traced>, 4> corners;
        for (size_t k = 0; k < 4; ++k) corners[k] = variable(tape, origin.corners[k]);
        const auto [weight, vector] = separation_of(origin.edges, corners);
        const Vector3<Traced> normal = soft_unit(vector, 0);
        const float side = dot(value_of(normal), vec_of(contacts_[index].normal)) < 0 ? -1 : 1;
        seed(tape, normal, side * vec_of(sum.normal));
        for (size_t k = 0; k < 4; ++k) tape.seed(weight[k], sum.weight[k]);
        tape.backpropagate();
        for (size_t k = 0; k < 4; ++k) grad_x[contacts_[index].vertex[k]] += quad_of(gradient(tape, corners[k]));
    }
}

}  // namespace mote
