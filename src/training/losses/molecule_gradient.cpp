#include <ATen/Parallel.h>

#include <numeric>

#include "core/parallel.hpp"
#include "training/autodiff/tensor_engine.hpp"
#include "training/losses/batch_gradient.hpp"
#include "training/losses/molecule_samples.hpp"

namespace mote {
namespace {

/// The loss is the mean over atoms of |velocity error| + position_weight |position error|, each in units of the linear
/// part's residual, with the Charbonnier norm |e| = sqrt(e² + smoothing²). A wide smoothing makes it quadratic for all
/// but collisions, so that the network learns the mean correction: a biased one would act as a false force.
class MoleculeGradient final : public BatchGradient {
public:
    MoleculeGradient(Checkpoint& run, const TrainingData& data, const TrainJob& job)
        : recipe_(run.recipe),
          samples_(run.model, data, job),
          features_(run.model),
          model_(run.model),
          compute_(job.compute) {
        if (run.progress.updates == 0 && run.parent.hash.empty()) fit_linear_part(samples_, run.model);
        at::set_num_threads(1);  // the threads go to the lanes
    }

    double compute(size_t update, size_t /*window*/, Range lanes, std::span<Gradient> gradients) override {
        std::vector<double> losses(lanes.count);
        parallel_for(lanes.count, [&](size_t k, size_t) {
            Random random{recipe_.seed, update, lanes.begin + k};
            losses[k] = evaluate(random, gradients[lanes.begin + k]);
        });
        return std::accumulate(losses.begin(), losses.end(), 0.0);
    }

private:
    double evaluate(Random& random, Gradient& gradient) const {
        at::internal::lazy_init_num_threads();
        const size_t atoms = samples_.atoms(), rows = recipe_.scenes * atoms;
        const Tensor inputs = empty_matrix(rows, atom_feature_count(recipe_.spec)),
                     targets = empty_matrix(rows, atom_outputs);
        NetworkInput batch;
        for (size_t first = 0; first < rows; first += atoms) {
            const Matrix input = as_matrix(inputs).row_range(first, atoms),
                         target = as_matrix(targets).row_range(first, atoms);
            samples_.fill(random.below(samples_.size()), features_, input, target);
            for (size_t atom = 0; atom < atoms; ++atom) {
                const auto linear = features_.linear_part(atom, input[atom]);
                for (size_t k = 0; k < atom_outputs; ++k) target[atom][k] -= linear[k];
            }
            batch.scenes.push_back({first, atoms});
        }
        const OnDevice device(compute_.device);
        const TensorModel weights(model_, operations_for(compute_), true);
        batch.features[own_branch] = OnDevice::put(inputs);
        batch.position = to_tensor(atom_token_positions(model_)).repeat({extent(recipe_.scenes), 1});
        const Tensor error = run_network(weights, batch).narrow(1, 0, atom_outputs) - OnDevice::put(targets);
        const Tensor sizes =
            (error.square().view({-1, 2, 3}).sum(2) + recipe_.smoothing * recipe_.smoothing).sqrt().mean(0) -
            recipe_.smoothing;
        const Tensor loss = sizes[0] + recipe_.position_weight * sizes[1];
        weights.differentiate(loss, gradient);
        return loss.item<double>();
    }

    const Recipe& recipe_;
    MoleculeSamples samples_;
    AtomFeatures features_;
    const Model& model_;
    const Compute& compute_;
};

}  // namespace

std::unique_ptr<BatchGradient> make_molecule_gradient(Checkpoint& run, const TrainingData& data, const TrainJob& job) {
    return std::make_unique<MoleculeGradient>(run, data, job);
}

}  // namespace mote
