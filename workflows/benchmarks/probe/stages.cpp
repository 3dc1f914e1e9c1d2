#include "stages.hpp"

#include <map>
#include <nlohmann/json.hpp>

#include "core/parallel.hpp"
#include "core/stopwatch.hpp"
#include "kernels/merge.hpp"
#include "simulator/features/feature_builder.hpp"
#include "simulator/network/native_engine.hpp"

namespace mote {
namespace {

/// Counts the matrix products alone, so norms, gates, rotations and the softmax add time but no operations.
struct Counter {
    double of(size_t tokens, const LinearLayer& layer) const {
        return 2.0 * static_cast<double>(tokens * model.table.parameters[layer.weight].size());
    }
    double of(size_t tokens, const FeedForwardLayer& layer) const {
        return of(tokens, layer.in) + of(tokens, layer.out);
    }
    double of(size_t queries, size_t keys, const AttentionLayer& layer) const {
        const size_t window = model.spec.attention_window, seen = window == 0 ? keys : std::min(keys, window);
        return of(queries, layer.query) + of(keys, layer.key) + of(keys, layer.value) + of(queries, layer.out) +
               4.0 * static_cast<double>(queries * seen * model.spec.width);
    }

    /// From the tokens to the head's output.
    double dense(size_t particles) const {
        double sum = of(particles, model.table.head_out);
        size_t tokens = particles;
        const auto merge = [&] { tokens = tokens > model.spec.merge_floor ? merged_count(tokens) : tokens; };
        for (size_t i = 0; i < model.spec.early_merges; ++i) merge();
        for (const EncoderLayer& layer : model.table.encoder) {
            sum += of(tokens, tokens, layer.attention);
            merge();
            sum += of(tokens, layer.feed_forward);
        }
        for (const DecoderLayer& layer : model.table.decoder) {
            if (layer.cross_attention) sum += of(particles, tokens, *layer.cross_attention);
            if (layer.self_attention) sum += of(particles, particles, *layer.self_attention);
            sum += of(particles, layer.feed_forward);
        }
        for (const LinearLayer& layer : model.table.head_hidden) sum += of(particles, layer);
        return sum;
    }

    const Model& model;
};

/// The model's trained matrices, each on a tile of tokens, with nothing between them.
class Products {
public:
    explicit Products(const Model& model) {
        size_t widest = 0;
        for (size_t i = 0; i < model.weights.size(); ++i) {
            if (model.table.parameters[i].role != Parameter::Role::matrix) continue;
            const PackedMatrix& weight = weights_.emplace_back(model.matrix(i));
            widest = std::max({widest, weight.rows(), weight.cols()});
        }
        input_ = output_ = MatrixBuffer(block_queries, widest);
    }

    double run(size_t tiles) {
        double operations = 0;
        for (size_t tile = 0; tile < tiles; ++tile) {
            for (const PackedMatrix& weight : weights_) {
                linear(input_.view(block_queries, weight.rows()), weight, nullptr,
                       output_.view(block_queries, weight.cols()));
                operations += 2.0 * static_cast<double>(block_queries * weight.rows() * weight.cols());
            }
        }
        return operations;
    }

private:
    std::vector<PackedMatrix> weights_;
    MatrixBuffer input_, output_;
};

double run_peak_on_all_threads() {
    std::vector<double> operations(16 * thread_count());
    parallel_for(operations.size(), [&](size_t i, size_t) { operations[i] = run_peak_loop(100'000); });
    return operations.front() * static_cast<double>(operations.size());
}

}  // namespace

nlohmann::json time_stages(const Model& model, const Trajectory& truth) {
    if (model.spec.scale_free())
        throw std::invalid_argument("--stages: expected a model with a token for each particle");
    const SceneGeometry geometry(model, truth.scene());
    StepGeometry step(geometry);
    FeatureBuilder features(step, thread_count());
    NativeEngine engine(model, features);
    NativeEngine::Tokens tokens = NativeEngine::particle_tokens();
    Products products(model);
    std::map<std::string, std::map<std::string, double>> stages;
    const auto time = [&](const char* name, const auto& stage) {
        const Stopwatch watch;
        const double operations = stage();
        stages[name]["seconds"] += watch.seconds() / static_cast<double>(truth.frames());
        stages[name]["operations"] = operations;
    };
    State state;
    Forcing forcing;
    for (size_t frame = 0; frame < truth.frames(); ++frame) {
        truth.read(frame, state);
        truth.read_forcing(frame, forcing);
        time("index", [&] {
            step.predict(state, forcing);
            step.find_neighbours(canonical_view(truth.scene()));
            return 0.0;
        });
        time("tokenize", [&] {
            tokenize(engine, tokens);
            return 0.0;
        });
        time("dense", [&] {
            NativeEngine::Tokens super_tokens = encode(engine, tokens);
            decode(engine, tokens, super_tokens);
            run_head(engine, tokens);
            return Counter{model}.dense(state.size());
        });
        time("products", [&] { return products.run(64); });
        time("peak", run_peak_on_all_threads);
    }
    return stages;
}

}  // namespace mote
