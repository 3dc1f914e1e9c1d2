#include "training/calibration/spring_fit.hpp"

#include "physics/springs/spring_net.hpp"
#include "training/calibration/window_fit.hpp"

namespace mote {
namespace {

constexpr size_t most_particles = 30'000, most_iterations = 8;

/// The plain predictor's loss.
double without_springs(Model& model, const WindowFit& fit) {
    model.stages.springs = false;
    const double plain = fit.loss();
    model.stages.springs = true;
    return plain;
}

/// Finds the order of magnitude of each parameter.
void coordinate_search(const Model& model, WindowFit& fit) {
    for (size_t k = 0; k < spring_parameters; ++k) fit.line_search(k * (model.domain.attributes.size() + 1));
}

std::vector<float> first_guess(const Domain& domain) {
    const size_t stride = domain.attributes.size() + 1;
    std::vector<float> coefficients(spring_parameters * stride);
    coefficients[spring_stiffness * stride] = 3;
    coefficients[spring_damping * stride] = -1.5F;
    coefficients[spring_bending * stride] = -5;
    coefficients[spring_friction * stride] = -0.7F;
    coefficients[spring_bulk * stride] = 1;
    coefficients[spring_standoff * stride] = -4;
    return coefficients;
}

/// Each returns whether the springs clearly beat the plain predictor.
bool fit_to_particles(const TrainingData& data, Model& model) {
    Model plain = model;
    plain.stages.springs = false;
    WindowFit search(model, particle_windows(data, plain, most_particles), 0.002);
    coordinate_search(model, search);
    search.levenberg_marquardt(most_iterations);
    return search.least() < 0.7 * without_springs(model, search);
}

/// The starts of the windows depend on the springs, so they are found again as those improve. Noise makes up most of
/// the loss of good springs, so small gains count.
bool fit_to_clouds(const TrainingData& data, Model& model) {
    WindowFit rough(model, cloud_windows(data, model, most_particles / 5), 0.002);
    coordinate_search(model, rough);
    WindowFit search(model, cloud_windows(data, model, most_particles / 5), 2e-4);
    search.levenberg_marquardt_in_noise(3);
    search.replace(cloud_windows(data, model, most_particles / 2));
    search.levenberg_marquardt_in_noise(2);
    return search.least() < 0.9 * without_springs(model, search);
}

}  // namespace

void fit_springs(const TrainingData& data, Model& model) {
    const bool fresh = !std::exchange(model.stages.springs, true);
    if (fresh) model.scales.springs = first_guess(model.domain);
    const bool useful = data.observed() ? fit_to_clouds(data, model) : fit_to_particles(data, model);
    if (useful || !fresh) return;
    model.stages.springs = false;
    model.scales.springs.clear();
}

}  // namespace mote
