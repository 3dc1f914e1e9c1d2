#include <Eigen/Cholesky>

#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "kernels/matmul.hpp"
#include "training/losses/molecule_samples.hpp"

namespace mote {
namespace {

constexpr size_t max_fit_samples = 40'000, chunk = 64;

/// For each atom, the mean of r rᵀ over the samples, where r = [inputs, outputs].
std::vector<Eigen::MatrixXd> second_moments(const MoleculeSamples& samples, const Model& model) {
    const AtomFeatures features(model);
    const size_t atoms = samples.atoms(), inputs = atom_feature_count(model.spec), width = inputs + atom_outputs;
    const size_t count = std::min(samples.size(), max_fit_samples);
    const auto side = static_cast<Eigen::Index>(width);
    std::vector<Eigen::MatrixXd> moments(atoms, Eigen::MatrixXd::Zero(side, side));
    std::vector<float> rows(chunk * atoms * width);
    std::vector<Eigen::MatrixXf> products(thread_count(), Eigen::MatrixXf(side, side));
    for (size_t first = 0; first < count; first += chunk) {
        throw_if_interrupted();
        const size_t taken = std::min(chunk, count - first);
        parallel_for(taken, [&](size_t k, size_t) {
            const Matrix sample(&rows[k * atoms * width], atoms, width);
            samples.fill((first + k) * samples.size() / count, features, sample.col_range(0, inputs),
                         sample.col_range(inputs, atom_outputs));
        });
        parallel_for(atoms, [&](size_t atom, size_t worker) {
            const ConstMatrix own(&rows[atom * width], taken, width, atoms * width);
            matmul_transposed(own, own, {products[worker].data(), width, width});
            moments[atom] += products[worker].cast<double>() / static_cast<double>(count);
        });
    }
    return moments;
}

/// The variance has a floor, so that an input that barely varied in training is not amplified if it varies later.
void standardize(const std::vector<Eigen::MatrixXd>& moments, Model& model) {
    constexpr double min_variance = 0.01;
    const size_t inputs = atom_feature_count(model.spec);
    const auto one = static_cast<Eigen::Index>(inputs - 1);
    for (size_t atom = 0; atom < moments.size(); ++atom) {
        for (Eigen::Index k = 0; k < one; ++k) {
            const double mean = moments[atom](k, one), variance = moments[atom](k, k) - mean * mean;
            const size_t at = atom * inputs + static_cast<size_t>(k);
            model.weights[model.table.atoms.mean][at] = static_cast<float>(mean);
            model.weights[model.table.atoms.scale][at] = static_cast<float>(1 / std::sqrt(variance + min_variance));
        }
    }
}

}  // namespace

void fit_linear_part(const MoleculeSamples& samples, Model& model) {
    const AtomLayer& layer = model.table.atoms;
    std::ranges::fill(model.weights[layer.mean], 0.0F);
    std::ranges::fill(model.weights[layer.scale], 1.0F);
    model.scales.residual = model.scales.drift = 1;
    standardize(second_moments(samples, model), model);

    const auto inputs = static_cast<Eigen::Index>(atom_feature_count(model.spec));
    const double ridge = 1e-3 + 2.0 / static_cast<double>(samples.size());
    const std::vector<Eigen::MatrixXd> moments = second_moments(samples, model);
    std::vector<Eigen::MatrixXd> fits;
    Eigen::VectorXd residual = Eigen::VectorXd::Zero(atom_outputs);
    for (const Eigen::MatrixXd& moment : moments) {
        Eigen::MatrixXd gram = moment.topLeftCorner(inputs, inputs);
        gram.diagonal().array() += ridge;
        const Eigen::MatrixXd target = moment.topRightCorner(inputs, atom_outputs);
        fits.emplace_back(gram.llt().solve(target));
        residual += moment.diagonal().tail(atom_outputs) - fits.back().cwiseProduct(target).colwise().sum().transpose();
    }
    const Eigen::VectorXd mean_square = residual.cwiseMax(1e-12) / static_cast<double>(moments.size());
    const double velocity = std::sqrt(mean_square.head(3).mean()), position = std::sqrt(mean_square.tail(3).mean());
    model.scales.residual = static_cast<float>(velocity);
    model.scales.drift = static_cast<float>(position / velocity);

    float* out = model.weights[layer.linear].data();
    for (Eigen::MatrixXd& fit : fits) {
        fit.leftCols(3) /= velocity;
        fit.rightCols(3) /= position;
        Eigen::Map<Eigen::MatrixXf>(out, fit.rows(), fit.cols()) = fit.cast<float>();
        out += fit.size();
    }
}

}  // namespace mote
