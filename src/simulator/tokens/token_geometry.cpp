#include "simulator/tokens/token_geometry.hpp"

#include "core/parallel.hpp"

namespace mote {
namespace {

bool follows_axes(const Basis& view) {
    return std::ranges::all_of(view.axis,
                               [](Vec3 a) { return std::abs(a.x) + std::abs(a.y) + std::abs(a.z) < 1.0001F; });
}

}  // namespace

void TokenGeometry::find_tokens(const Basis& view, float token_size) {
    setting_->set_units(!scene().periodic() || follows_axes(view) ? view : Basis{}, token_size, duration(), units_);
    const std::array<int32_t, 3> wrap = fit_box();
    place_particles();
    grid_.build(places_, wrap, scene().dimension, model().spec.super_tokens || model().spec.decoder_self_attention);
    find_bodies();
}

std::array<int32_t, 3> TokenGeometry::fit_box() {
    std::array<int32_t, 3> wrap{};
    const Vec3 period = units_.length(scene().box.period());
    particle_share_ = std::pow(units_.token_size, static_cast<float>(-scene().dimension));
    for (size_t axis = 0; axis < 3; ++axis) {
        const float length = std::abs(period[axis]) > 1e-3F * norm(period) ? std::abs(period[axis]) : 0;
        wrap[axis] = length > 0 ? static_cast<int32_t>(std::clamp(std::round(length), 1.0F, 1e6F)) : 0;
        stretch_[axis] = length > 0 ? static_cast<float>(wrap[axis]) / length : 1;
        particle_share_ *= stretch_[axis];
    }
    return wrap;
}

void TokenGeometry::place_particles() {
    const Vec3 period = scene().box.period();
    const Vec3 origin =
        scene().periodic() ? periodic_center(start().position, period, scene().spacing) : start().position[0];
    places_.resize(size());
    std::array<double, 3> sum{};
    for (size_t i = 0; i < size(); ++i) {
        const Vec3 offset = start().position[i] - origin;
        const Vec3 place = units_.length((scene().periodic() ? minimum_image(offset, period) : offset) +
                                         (pooling_time * duration()) * start().velocity[i]);
        places_[i] = {stretch_.x * place.x, stretch_.y * place.y, stretch_.z * place.z};
        sum = {sum[0] + places_[i].x, sum[1] + places_[i].y, sum[2] + places_[i].z};
    }
    const auto mean = [&](size_t axis) { return static_cast<float>(sum[axis] / static_cast<double>(size())); };
    // Off the planes of symmetry, on which rounding would choose the cell.
    const Vec3 anchor = Vec3{mean(0), mean(1), mean(2)} - Vec3{0.29F, 0.37F, 0.43F};
    for (Vec3& place : places_) place -= anchor;
}

void TokenGeometry::find_bodies() {
    const float reach = model().scales.standoff + contact_reach * scene().spacing;
    contacts_.resize(size());
    gaps_.resize(size());
    parallel_tiles(size(), 256, [&](size_t begin, size_t count, size_t) {
        for (size_t i = begin; i < begin + count; ++i) {
            find_contacts(swept_walls(), start().position[i], predicted().position[i], reach, contacts_[i]);
            gaps_[i].reset();
            if (contacts_[i].count == 0) continue;
            const WallContact& nearest = *std::ranges::min_element(contacts_[i].all(), {}, &WallContact::distance);
            gaps_[i] = {std::max(nearest.distance, 0.0F), nearest.normal, nearest.sample};
        }
    });
    const size_t count = grid_.label_bodies(labels_);
    own_bodies().adopt(body_input(), count, labels_, gaps_);
}

}  // namespace mote
