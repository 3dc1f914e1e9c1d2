#include "simulator/mesh/mesh_scene.hpp"

namespace mote {

MeshScene::MeshScene(const Model& model, const Scene& scene, bool pools)
    : model_(model),
      scene_(scene),
      similarity_(model.domain, scene),
      local_(similarity_.in_scene(static_cast<const ModelOutline&>(model))),
      unit_time_(static_cast<float>(std::sqrt(scene.spacing / similarity_.gravity()))),
      attributes_(attribute_table(local_.domain.attributes, scene.attributes, scene.size())),
      wall_attributes_(
          attribute_table(local_.domain.boundary_attributes, scene.boundary.attributes, scene.boundary.size())),
      swept_walls_(scene, local_.scales.clearance),
      resampling_(scene),
      parents_(resampling_.parents()),
      mesh_(scene) {
    if (!resampling_.changes_nothing())
        resampling_.apply(scene.boundary, 1, *(resampled_ = std::make_unique<Boundary>()));
    index(resampled_ ? *resampled_ : scene.boundary, walls_);
    if (pools) patches_ = Patches(scene, mesh_, static_cast<float>(model.spec.token_size));
    set_law(model.scales.springs);
}

void MeshScene::index(const Boundary& resampled, Walls& walls) const {
    walls.build(resampled, StepWalls::search_radius * scene_.spacing, scene_.dimension, scene_.box.period());
}

void MeshScene::set_law(std::span<const float> coefficients) {
    material_ = MeshMaterial(scene_, mesh_, coefficients, attributes(), unit_time_);
    material_.measure_spectrum(mesh_);
    wall_friction_ = wall_friction_with(coefficients, 0, 0);
}

/// Either form lets the friction be proportional to an attribute.
std::vector<float> MeshScene::wall_friction_with(std::span<const float> coefficients, size_t attribute,
                                                 float change) const {
    const ConstMatrix attributes = wall_attributes();
    const auto slopes = coefficients.last(attributes.cols);
    std::vector<float> factors(slopes.empty() ? 0 : walls_.boundary().size(), 1);
    for (size_t k = 0; k < slopes.size(); ++k) {
        float last = NAN, factor = 1;
        for (size_t sample = 0; sample < factors.size(); ++sample) {
            const float sum = slopes[k] * (attributes[parent_of(sample)][k] + (k == attribute ? change : 0));
            if (sum != std::exchange(last, sum))
                factor = local_.domain.boundary_attributes[k].logarithmic ? std::exp(sum) : std::max(1 + sum, 0.0F);
            factors[sample] *= factor;
        }
    }
    return factors;
}

/// Walls are searched where they end a step, so they may not move far against each other in one.
size_t MeshScene::steps_in(const Forcing& frame) const {
    constexpr double slack = 0.15, most_steps = 1000, most_for_walls = 32;
    const double of_walls = scene_.dt * norm(bounds_of(frame.boundary.velocity).size()) / scene_.spacing;
    const double steps = std::max(scene_.dt / (model_.spec.step * unit_time_),
                                  frame.boundary.velocity.empty() ? 0 : std::min(of_walls, most_for_walls));
    return static_cast<size_t>(std::clamp(std::ceil(steps - slack), 1.0, most_steps));
}

}  // namespace mote
