#pragma once

#include <array>
#include <vector>

#include "training/autodiff/operations.hpp"
#include "training/loop/optimizer.hpp"

namespace mote {

/// One matrix for each branch; undefined where a branch has nothing.
using FeatureTensors = std::array<Tensor, branch_count>;

/// The tokens of one or more scenes, one scene after another, each in the order of its curve.
struct Tokens {
    Tensor feature, position;
    std::vector<float> multiplicity;
    std::vector<Range> scenes;
};

/// For each merge, where each token goes.
using Matches = std::vector<std::vector<uint32_t>>;

/// The network in LibTorch. On the CPU its parameters share the model's memory; on another device they are a copy.
/// Any number of threads may run it, and take gradients, at once.
class Network {
public:
    Network(const Model& model, const Operations& operations, bool trainable);

    Tokens tokenize(const FeatureTensors& features, const Tensor& position, const std::vector<Range>& scenes) const;

    /// With `given`, those matches are used in place of the most similar tokens.
    Tokens encode(Tokens tokens, const Matches* given = nullptr) const;
    Tokens decode(Tokens tokens, const Tokens& super_tokens) const;
    Tensor run_head(const Tokens& tokens) const;

    /// All four stages for a molecular model, on copies of its molecule one after another.
    Tensor run_atoms(const Tensor& features) const;

    void differentiate(const Tensor& loss, Gradient& gradient) const;

    const Model& model() const { return model_; }
    const Operations& operations() const { return operations_; }

    /// One for each row of the model's table.
    const std::vector<Tensor>& parameters() const { return parameters_; }

private:
    Tensor apply(const LinearLayer& layer, const Tensor& x) const;
    Tensor feed_forward(const FeedForwardLayer& layer, const Tensor& x) const;
    Tensor attend(const AttentionLayer& layer, const Tokens& queries, const Tokens& keys) const;
    Tokens merge(const Tokens& tokens, const std::vector<uint32_t>* given) const;

    const Model& model_;
    const Operations& operations_;
    std::vector<Tensor> parameters_;
};

}  // namespace mote
