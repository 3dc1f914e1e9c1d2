#include "training/autodiff/tensor_network.hpp"

#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/silu.h>
#include <torch/csrc/autograd/autograd.h>

#include <numeric>

#include "kernels/merge.hpp"
#include "simulator/features/atom_features.hpp"

namespace mote {
namespace {

Tensor cos_sin(const AttentionLayer& layer, const Tokens& tokens) {
    const Tensor angles = tokens.position.mm(to_tensor(layer.frequencies).view({3, -1}));
    return at::cat({angles.cos(), angles.sin()}, 1);
}

}  // namespace

Network::Network(const Model& model, const Operations& operations, bool trainable)
    : model_(model), operations_(operations) {
    for (size_t i = 0; i < model.weights.size(); ++i) {
        const Parameter& parameter = model.table.parameters[i];
        // LibTorch has no tensor of const, and nothing here writes through it.
        auto* values = const_cast<float*>(model.weights[i].data());
        parameters_.push_back(
            OnDevice::put(at::from_blob(values, {extent(parameter.rows), extent(parameter.cols)}, at::kFloat)));
        parameters_.back().requires_grad_(trainable && parameter.role != Parameter::Role::fixed);
    }
}

Tensor Network::apply(const LinearLayer& layer, const Tensor& x) const {
    return operations_.linear(x, parameters_[layer.weight], layer.bias ? parameters_[*layer.bias] : Tensor());
}

Tensor Network::feed_forward(const FeedForwardLayer& layer, const Tensor& x) const {
    return x + apply(layer.out, operations_.gate(apply(layer.in, operations_.rms_norm(x))));
}

Tensor Network::attend(const AttentionLayer& layer, const Tokens& queries, const Tokens& keys) const {
    const bool self = &queries == &keys;
    const Tensor asking = operations_.rms_norm(queries.feature),
                 seen = self ? asking : operations_.rms_norm(keys.feature);
    const Tensor query_cos_sin = cos_sin(layer, queries), key_cos_sin = self ? query_cos_sin : cos_sin(layer, keys);
    const Tensor query = operations_.rotate(apply(layer.query, asking), query_cos_sin, 1);
    const Tensor key = operations_.rotate(apply(layer.key, seen), key_cos_sin, 1);
    Tensor value = apply(layer.value, seen);
    if (model_.spec.rotate_values) value = operations_.rotate(value, key_cos_sin, 1);

    std::vector<AttentionBlock> blocks;
    for (size_t i = 0; i < queries.scenes.size(); ++i) {
        append_blocks(queries.scenes[i], keys.scenes[i], model_.spec.attention_window, blocks);
    }
    // A merged token counts for as many as it stands for.
    Tensor result = operations_.attention(query, key, value, to_tensor(keys.multiplicity).log(), blocks, layer.heads);
    if (model_.spec.rotate_values) result = operations_.rotate(result, query_cos_sin, -1);
    return queries.feature + apply(layer.out, result);
}

Tokens Network::merge(const Tokens& tokens, const std::vector<uint32_t>* given) const {
    const Tensor features = on_host(tokens.feature);
    std::vector<uint32_t> target(tokens.multiplicity.size());
    Tokens merged;
    size_t count = 0;
    for (const Range scene : tokens.scenes) {
        const auto part = std::span(target).subspan(scene.begin, scene.count);
        const bool merges = scene.count > model_.spec.merge_floor;
        if (merges) {
            match_tokens(as_matrix(features).row_range(scene.begin, scene.count), model_.spec.merge_window, part);
        } else {
            std::iota(part.begin(), part.end(), 0);
        }
        for (uint32_t& place : part) place += static_cast<uint32_t>(count);
        merged.scenes.push_back({count, merges ? merged_count(scene.count) : scene.count});
        count = merged.scenes.back().end();
    }
    if (count == target.size()) return tokens;
    if (given != nullptr) target = *given;

    std::vector<float> share(target.size());
    merged.multiplicity.resize(count);
    merge_multiplicity(target, tokens.multiplicity, share, merged.multiplicity);
    merged.feature = operations_.merge(tokens.feature, target, share, count);
    merged.position = operations_.merge(tokens.position, target, share, count);
    return merged;
}

Tokens Network::tokenize(const FeatureTensors& features, const Tensor& position,
                         const std::vector<Range>& scenes) const {
    Tensor sum;
    for (size_t b = 0; b < branch_count; ++b) {
        const auto& branch = model_.table.branches[b];
        if (!branch || !features[b].defined()) continue;
        const Tensor weight = parameters_[branch->mix.weight] * parameters_[branch->scale];
        Tensor part =
            operations_.linear(features[b], weight, branch->mix.bias ? parameters_[*branch->mix.bias] : Tensor());
        if (const int64_t spare = extent(model_.spec.width) - part.size(1); spare > 0) {
            part = at::constant_pad_nd(part, {extent(branch->column), spare - extent(branch->column)});
        }
        sum = sum.defined() ? sum + part : part;
    }
    for (const FeedForwardLayer& layer : model_.table.token_layers) sum = feed_forward(layer, sum);
    return {sum, position, std::vector<float>(scenes.back().end(), 1), scenes};
}

Tokens Network::encode(Tokens tokens, const Matches* given) const {
    if (!model_.spec.super_tokens) return tokens;
    size_t merges = 0;
    const auto merge_once = [&] {
        tokens = merge(tokens, given != nullptr ? &given->at(merges) : nullptr);
        ++merges;
    };
    while (merges < model_.spec.early_merges) merge_once();
    for (const EncoderLayer& layer : model_.table.encoder) {
        tokens.feature = attend(layer.attention, tokens, tokens);
        merge_once();
        tokens.feature = feed_forward(layer.feed_forward, tokens.feature);
    }
    return tokens;
}

Tokens Network::decode(Tokens tokens, const Tokens& super_tokens) const {
    for (const DecoderLayer& layer : model_.table.decoder) {
        if (layer.cross_attention) tokens.feature = attend(*layer.cross_attention, tokens, super_tokens);
        if (layer.self_attention) tokens.feature = attend(*layer.self_attention, tokens, tokens);
        tokens.feature = feed_forward(layer.feed_forward, tokens.feature);
    }
    return tokens;
}

Tensor Network::run_head(const Tokens& tokens) const {
    Tensor hidden = operations_.rms_norm(tokens.feature);
    for (const LinearLayer& layer : model_.table.head_hidden) {
        hidden = model_.spec.head_gated ? operations_.gate(apply(layer, hidden)) : at::silu(apply(layer, hidden));
    }
    return apply(model_.table.head_out, hidden);
}

Tensor Network::run_atoms(const Tensor& features) const {
    const std::vector<Vec3> positions = atom_token_positions(model_);
    const int64_t atoms = extent(positions.size()), copies = features.size(0) / atoms;
    const Tensor weights = parameters_[model_.table.atoms.weight].view({atoms, features.size(1), -1});
    Tokens tokens{
        features.view({copies, atoms, -1}).transpose(0, 1).bmm(weights).transpose(0, 1).flatten(0, 1).contiguous(),
        to_tensor(positions).repeat({copies, 1}),
        std::vector<float>(static_cast<size_t>(features.size(0)), 1),
        {}};
    while (std::ssize(tokens.scenes) < copies)
        tokens.scenes.push_back({tokens.scenes.size() * positions.size(), positions.size()});
    for (const FeedForwardLayer& layer : model_.table.token_layers)
        tokens.feature = feed_forward(layer, tokens.feature);
    return run_head(decode(tokens, encode(tokens)));
}

void Network::differentiate(const Tensor& loss, Gradient& gradient) const {
    std::vector<Tensor> trained;
    std::ranges::copy_if(parameters_, std::back_inserter(trained), &Tensor::requires_grad);
    const auto results = torch::autograd::grad({loss}, trained, {}, false, false, /*allow_unused=*/true);
    gradient.resize(parameters_.size());
    auto result = results.begin();
    for (size_t i = 0; i < parameters_.size(); ++i) {
        const Tensor found = parameters_[i].requires_grad() ? *result++ : Tensor();
        gradient[i].clear();
        if (!found.defined()) continue;
        const Tensor packed = on_host(found);
        gradient[i].assign(packed.data_ptr<float>(), packed.data_ptr<float>() + packed.numel());
    }
}

}  // namespace mote
