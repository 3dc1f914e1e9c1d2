#include "simulator/network/native_network.hpp"

#include <algorithm>
#include <cmath>

#include "core/parallel.hpp"
#include "kernels/merge.hpp"
#include "kernels/rowwise.hpp"
#include "simulator/features/atom_features.hpp"

namespace mote {
namespace {

constexpr size_t tile = block_queries;

}  // namespace

NativeNetwork::Level::Level(size_t count, size_t width)
    : count(count),
      width(width),
      features(count, width),
      position(count * 3),
      multiplicity(count, 1),
      log_multiplicity(count) {}

NativeNetwork::NativeNetwork(const SceneGeometry& geometry)
    : NativeNetwork(geometry.model(), geometry.scene().size(), geometry.has_topology()) {
    for (size_t i = 0; i < workers_.size(); ++i) builders_.emplace_back(geometry);
}

NativeNetwork::NativeNetwork(const Model& model) : NativeNetwork(model, model.domain.molecule->size(), false) {
    const std::vector<Vec3> positions = atom_token_positions(model);
    for (size_t atom = 0; atom < positions.size(); ++atom) levels_.front().place(atom, positions[atom]);
}

NativeNetwork::NativeNetwork(const Model& model, size_t particles, bool has_topology)
    : model_(model), packed_(model.weights.size()), output_(particles, PackedMatrix::panel) {
    pack_weights(has_topology);
    allocate_levels(particles);
    allocate_scratch(particles);
}

void NativeNetwork::pack_weights(bool has_topology) {
    const ParameterTable& table = model_.table;
    for (size_t b = 0; b < branch_count; ++b) {
        const auto& branch = table.branches[b];
        if (!branch || (b == topology_branch && !has_topology)) continue;
        packed_[branch->mix.weight] =
            PackedMatrix(model_.matrix(branch->mix.weight), model_.weights[branch->scale].data());
    }
    const auto pack = [&](const auto&... layers) {
        ((packed_[layers.weight] = PackedMatrix(model_.matrix(layers.weight))), ...);
    };
    const auto pack_attention = [&](const AttentionLayer& layer) {
        pack(layer.query, layer.key, layer.value, layer.out);
    };
    for (const FeedForwardLayer& layer : table.token_layers) pack(layer.in, layer.out);
    for (const EncoderLayer& layer : table.encoder) {
        pack_attention(layer.attention);
        pack(layer.feed_forward.in, layer.feed_forward.out);
    }
    for (const DecoderLayer& layer : table.decoder) {
        if (layer.cross_attention) pack_attention(*layer.cross_attention);
        if (layer.self_attention) pack_attention(*layer.self_attention);
        pack(layer.feed_forward.in, layer.feed_forward.out);
    }
    for (const LinearLayer& layer : table.head_hidden) pack(layer);
    pack(table.head_out);
    if (table.head_out.bias) std::ranges::copy(model_.weights[*table.head_out.bias], head_bias_.begin());
}

void NativeNetwork::allocate_levels(size_t particles) {
    const ModelSpec& spec = model_.spec;
    levels_.emplace_back(particles, spec.width);
    if (!spec.super_tokens) return;
    // The decoder starts from the particle tokens, so an encoder that attends before it merges works on a copy.
    if (spec.early_merges == 0) levels_.emplace_back(particles, spec.width);
    for (size_t i = 0; i < spec.early_merges + spec.encoder_layers; ++i) {
        const size_t count = levels_.back().count;
        const bool merges = count > spec.merge_floor;
        levels_.back().target.resize(merges ? count : 0);
        levels_.back().share.resize(merges ? count : 0);
        levels_.emplace_back(merges ? merged_count(count) : count, spec.width);
    }
}

void NativeNetwork::allocate_scratch(size_t particles) {
    const ModelSpec& spec = model_.spec;
    const bool all_are_keys = spec.decoder_self_attention || spec.early_merges == 0 || !spec.super_tokens;
    const size_t keys = all_are_keys ? particles : levels_[spec.early_merges].count;
    keys_ = values_ = MatrixBuffer(keys, spec.width);
    blocks_.reserve(particles / block_queries + 1);

    std::array<MatrixBuffer, branch_count> features;
    for (size_t b = 0; b < branch_count; ++b) {
        if (branch_inputs(b) > 0) features[b] = MatrixBuffer(tile, branch_inputs(b));
    }
    const size_t widest = std::max({spec.width, spec.encoder_hidden, spec.decoder_hidden, spec.head_width});
    const MatrixBuffer rows(tile, widest);
    const Attention attention(spec.attention_window == 0 ? keys : std::min(keys, spec.attention_window), spec.width);
    for (size_t i = 0; i < thread_count(); ++i) {
        workers_.push_back({attention, features, rows, MatrixBuffer(tile, 2 * widest), rows, rows});
    }
}

size_t NativeNetwork::branch_inputs(size_t branch) const {
    const auto& layer = model_.table.branches[branch];
    return layer ? packed_[layer->mix.weight].rows() : 0;
}

const float* NativeNetwork::bias_of(const LinearLayer& layer) const {
    return layer.bias ? model_.weights[*layer.bias].data() : nullptr;
}

void NativeNetwork::apply(const LinearLayer& layer, ConstMatrix x, Matrix y) const {
    linear(x, packed_[layer.weight], bias_of(layer), y);
}

void NativeNetwork::add(const LinearLayer& layer, ConstMatrix x, Matrix y) const {
    linear(x, packed_[layer.weight], nullptr, y, Into::accumulate);
}

Matrix NativeNetwork::normed(Level& level, Range rows, Worker& worker) const {
    const Matrix result = worker.normed.view(rows.count, model_.spec.width);
    rms_norm(level.tokens().row_range(rows.begin, rows.count), result);
    return result;
}

Matrix NativeNetwork::cos_sin(const AttentionLayer& layer, Level& level, Range rows, Worker& worker) const {
    const size_t pairs = model_.spec.width / layer.heads / 2;
    const Matrix result = worker.cos_sin.view(rows.count, 2 * pairs);
    matmul(level.positions().row_range(rows.begin, rows.count), {layer.frequencies.data(), 3, pairs},
           result.col_range(0, pairs));
    angles_to_cos_sin(result);
    return result;
}

void NativeNetwork::feed_forward(const FeedForwardLayer& layer, Matrix tokens, Worker& worker) const {
    const size_t hidden = model_.matrix(layer.out.weight).rows;
    const Matrix input = worker.normed.view(tokens.rows, tokens.cols);
    const Matrix wide = worker.wide.view(tokens.rows, 2 * hidden), gated = worker.narrow.view(tokens.rows, hidden);
    rms_norm(tokens, input);
    apply(layer.in, input, wide);
    gate(wide, gated);
    add(layer.out, gated, tokens);
}

void NativeNetwork::feed_forward(const FeedForwardLayer& layer, Level& level) {
    parallel_tiles(level.count, tile, [&](size_t begin, size_t count, size_t worker) {
        feed_forward(layer, level.tokens().row_range(begin, count), workers_[worker]);
    });
}

void NativeNetwork::attend(const AttentionLayer& layer, Level& queries, Level& keys) {
    const ModelSpec& spec = model_.spec;
    const Matrix key = keys_.view(keys.count, spec.width), value = values_.view(keys.count, spec.width);
    parallel_tiles(keys.count, tile, [&](size_t begin, size_t count, size_t worker) {
        const Matrix input = normed(keys, {begin, count}, workers_[worker]);
        const Matrix turn = cos_sin(layer, keys, {begin, count}, workers_[worker]);
        const Matrix k = key.row_range(begin, count), v = value.row_range(begin, count);
        apply(layer.key, input, k);
        apply(layer.value, input, v);
        rotate(k, turn, 1, k);
        if (spec.rotate_values) rotate(v, turn, 1, v);
    });
    blocks_.clear();
    append_blocks({0, queries.count}, {0, keys.count}, spec.attention_window, blocks_);
    parallel_for(blocks_.size(), [&](size_t index, size_t worker_index) {
        Worker& worker = workers_[worker_index];
        const auto [rows, seen] = blocks_[index];
        const Matrix query = worker.wide.view(rows.count, spec.width),
                     result = worker.narrow.view(rows.count, spec.width);
        const Matrix turn = cos_sin(layer, queries, rows, worker);
        apply(layer.query, normed(queries, rows, worker), query);
        rotate(query, turn, 1, query);
        worker.attention.forward({query, key.row_range(seen.begin, seen.count), value.row_range(seen.begin, seen.count),
                                  &keys.log_multiplicity[seen.begin], layer.heads},
                                 result);
        if (spec.rotate_values) rotate(result, turn, -1, result);
        add(layer.out, result, queries.tokens().row_range(rows.begin, rows.count));
    });
}

/// `rows` is a whole number of merge windows.
void NativeNetwork::merge_part(Level& from, Range rows, Level& to) const {
    const Range merged{rows.begin / 2, merged_count(rows.count)};
    const auto part = [](auto& values, Range range) { return std::span(values).subspan(range.begin, range.count); };
    const auto target = part(from.target, rows);
    const auto share = part(from.share, rows);
    const Matrix tokens = from.tokens().row_range(rows.begin, rows.count);
    match_tokens(tokens, model_.spec.merge_window, target);
    merge_multiplicity(target, part(from.multiplicity, rows), share, part(to.multiplicity, merged));
    merge_rows(tokens, target, share, to.tokens().row_range(merged.begin, merged.count));
    merge_rows(from.positions().row_range(rows.begin, rows.count), target, share,
               to.positions().row_range(merged.begin, merged.count));
    for (uint32_t& place : target) place += static_cast<uint32_t>(merged.begin);
    for (size_t i = merged.begin; i < merged.end(); ++i) to.log_multiplicity[i] = std::log(to.multiplicity[i]);
}

void NativeNetwork::merge(size_t level) {
    Level &from = levels_[level], &to = levels_[level + 1];
    if (from.target.empty()) {
        std::copy_n(from.tokens().data, from.count * from.width, to.tokens().data);
        to.position = from.position;
        to.multiplicity = from.multiplicity;
        to.log_multiplicity = from.log_multiplicity;
        return;
    }
    const size_t window = model_.spec.merge_window;
    parallel_tiles(from.count, window == 0 ? from.count : window * std::max<size_t>(2 * tile / window, 1),
                   [&](size_t begin, size_t count, size_t) { merge_part(from, {begin, count}, to); });
}

void NativeNetwork::tokenize(const StepGeometry& step) {
    Level& level = levels_.front();
    parallel_tiles(level.count, tile, [&](size_t begin, size_t count, size_t worker_index) {
        Worker& worker = workers_[worker_index];
        FeatureRows rows;
        for (size_t b = 0; b < branch_count; ++b) {
            if (branch_inputs(b) > 0) rows[b] = worker.features[b].view(count, branch_inputs(b));
        }
        const auto used = builders_[worker_index].fill(step, begin, rows);
        const Matrix tokens = level.tokens().row_range(begin, count);
        std::fill_n(tokens.data, count * tokens.cols, 0.0F);
        for (size_t b = 0; b < branch_count; ++b) {
            const auto& branch = model_.table.branches[b];
            if (!branch || !used[b]) continue;
            const PackedMatrix& weight = packed_[branch->mix.weight];
            linear(rows[b], weight, bias_of(branch->mix), tokens.col_range(branch->column, weight.cols()),
                   Into::accumulate);
        }
        for (const FeedForwardLayer& layer : model_.table.token_layers) feed_forward(layer, tokens, worker);
        for (size_t row = begin; row < begin + count; ++row) level.place(row, step.token_position(step.particle(row)));
    });
}

void NativeNetwork::tokenize_atoms(ConstMatrix features) {
    Level& level = levels_.front();
    const ConstMatrix weights = model_.matrix(model_.table.atoms.weight);
    parallel_tiles(level.count, tile, [&](size_t begin, size_t count, size_t worker) {
        for (size_t atom = begin; atom < begin + count; ++atom) {
            matmul(features.row_range(atom, 1), weights.row_range(atom * features.cols, features.cols),
                   level.tokens().row_range(atom, 1));
        }
        for (const FeedForwardLayer& layer : model_.table.token_layers) {
            feed_forward(layer, level.tokens().row_range(begin, count), workers_[worker]);
        }
    });
}

void NativeNetwork::encode() {
    if (!model_.spec.super_tokens) return;
    size_t level = 0;
    do {
        merge(level++);
    } while (level < model_.spec.early_merges);
    for (const EncoderLayer& layer : model_.table.encoder) {
        attend(layer.attention, levels_[level], levels_[level]);
        merge(level++);
        feed_forward(layer.feed_forward, levels_[level]);
    }
}

void NativeNetwork::decode() {
    Level& particles = levels_.front();
    for (const DecoderLayer& layer : model_.table.decoder) {
        if (layer.cross_attention) attend(*layer.cross_attention, particles, levels_.back());
        if (layer.self_attention) attend(*layer.self_attention, particles, particles);
        feed_forward(layer.feed_forward, particles);
    }
}

void NativeNetwork::run_head() {
    const ModelSpec& spec = model_.spec;
    Level& particles = levels_.front();
    parallel_tiles(particles.count, tile, [&](size_t begin, size_t count, size_t worker_index) {
        Worker& worker = workers_[worker_index];
        Matrix hidden = normed(particles, {begin, count}, worker);
        for (const LinearLayer& layer : model_.table.head_hidden) {
            const Matrix wide = worker.wide.view(count, model_.matrix(layer.weight).cols);
            apply(layer, hidden, wide);
            hidden = worker.narrow.view(count, spec.head_width);
            spec.head_gated ? gate(wide, hidden) : silu(wide, hidden);
        }
        linear(hidden, packed_[model_.table.head_out.weight], head_bias_.data(),
               output_.view(particles.count, PackedMatrix::panel).row_range(begin, count));
    });
}

std::vector<std::vector<uint32_t>> NativeNetwork::matches() const {
    std::vector<std::vector<uint32_t>> all;
    for (size_t level = model_.spec.early_merges > 0 ? 0 : 1; level + 1 < levels_.size(); ++level) {
        all.push_back(levels_[level].target);
    }
    return all;
}

}  // namespace mote
