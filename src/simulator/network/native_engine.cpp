#include "simulator/network/native_engine.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/merge.hpp"

namespace mote {

void NativeEngine::Level::resize(size_t tokens) {
    count = tokens;
    features.reserve(count, width);
    position.resize(count * 3);
    multiplicity.resize(count, 1);
    log_multiplicity.resize(count);
}

NativeEngine::NativeEngine(const Model& model, TokenInput& input)
    : model_(model),
      input_(input),
      packed_(model.weights.size()),
      head_bias_((model.outputs.width() + PackedMatrix::panel - 1) / PackedMatrix::panel * PackedMatrix::panel) {
    const ModelSpec& spec = model.spec;
    pack_weights();
    levels_.assign(spec.super_tokens ? 1 + std::max<size_t>(spec.early_merges, 1) + spec.encoder_layers : 1,
                   {spec.width});
    allocate_scratch();
    fit_levels();
}

void NativeEngine::pack_weights() {
    const ParameterTable& table = model_.table;
    for (size_t b = 0; b < branch_count; ++b) {
        const auto& branch = table.branches[b];
        if (!branch || input_.width(table, b) == 0) continue;
        packed_[branch->mix.weight] =
            PackedMatrix(model_.matrix(branch->mix.weight), model_.weights[branch->scale].data());
    }
    for (size_t i = table.first_dense; i < packed_.size(); ++i) {
        if (table.parameters[i].role == Parameter::Role::matrix || i == table.head_out.weight)
            packed_[i] = PackedMatrix(model_.matrix(i));
    }
    if (table.head_out.bias) std::ranges::copy(model_.weights[*table.head_out.bias], head_bias_.begin());
}

void NativeEngine::fit_levels() {
    const ModelSpec& spec = model_.spec;
    levels_.front().resize(input_.size());
    for (size_t k = 0; k + 1 < levels_.size(); ++k) {
        Level& level = levels_[k];
        const bool merges = level.count > spec.merge_floor && (k > 0 || spec.early_merges > 0);
        level.target.resize(merges ? level.count : 0);
        level.share.resize(merges ? level.count : 0);
        levels_[k + 1].resize(merges ? merged_count(level.count) : level.count);
    }
    output_.reserve(input_.size(), head_bias_.size());
    if (!spec.super_tokens && !spec.decoder_self_attention) return;

    const size_t keys = levels_[spec.decoder_self_attention ? 0 : spec.early_merges].count;
    keys_.reserve(keys, spec.width);
    values_.reserve(keys, spec.width);
    blocks_.reserve(input_.size() / block_queries + 1);
    if (const size_t window = spec.attention_window == 0 ? keys : std::min(keys, spec.attention_window);
        window > window_) {
        window_ = window;
        for (Worker& worker : workers_) worker.attention = Attention(window, spec.width);
    }
}

void NativeEngine::allocate_scratch() {
    const ModelSpec& spec = model_.spec;
    std::array<MatrixBuffer, branch_count> features;
    for (size_t b = 0; b < branch_count; ++b) features[b] = MatrixBuffer(block_queries, input_.width(model_.table, b));
    const MatrixBuffer rows(block_queries,
                            2 * std::max({spec.width, spec.encoder_hidden, spec.decoder_hidden, spec.head_width}));
    for (size_t i = 0; i < thread_count(); ++i)
        workers_.push_back({Attention(0, 0), features, {rows, rows, rows}, rows});
}

const float* NativeEngine::bias_of(const LinearLayer& layer) const {
    return layer.bias ? model_.weights[*layer.bias].data() : nullptr;
}

/// `rows` is a whole number of merge windows.
void NativeEngine::merge_part(Level& from, Range rows, Level& to) const {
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
    for (size_t i = merged.begin; i < merged.end(); ++i) to.log_multiplicity[i] = std::log(to.multiplicity[i]);
}

NativeEngine::Tokens NativeEngine::merge(Tokens tokens) {
    Level &from = levels_[tokens], &to = levels_[tokens + 1];
    if (from.target.empty()) return copy(tokens);
    const size_t window = model_.spec.merge_window;
    parallel_tiles(from.count, window == 0 ? from.count : window * std::max<size_t>(2 * block_queries / window, 1),
                   [&](size_t begin, size_t count, size_t) { merge_part(from, {begin, count}, to); });
    return tokens + 1;
}

NativeEngine::Tokens NativeEngine::copy(Tokens tokens) {
    Level &from = levels_[tokens], &to = levels_[tokens + 1];
    std::copy_n(from.tokens().data, from.count * from.width, to.tokens().data);
    to.position = from.position;
    to.multiplicity = from.multiplicity;
    to.log_multiplicity = from.log_multiplicity;
    return tokens + 1;
}

NativeEngine::Tile::Tile(NativeEngine& engine, Tokens tokens, Range rows, size_t worker, Tokens key_tokens, Range keys)
    : engine_(engine),
      level_(engine.levels_[tokens]),
      key_level_(engine.levels_[key_tokens]),
      rows_(rows),
      keys_(keys),
      worker_(worker),
      tokens_(level_.tokens().row_range(rows.begin, rows.count)) {}

Matrix NativeEngine::Tile::scratch(size_t cols) {
    auto& results = engine_.workers_[worker_].results;
    return results[results_++ % results.size()].view(rows_.count, cols);
}

void NativeEngine::Tile::read_features() {
    for (size_t b = 0; b < branch_count; ++b) {
        const size_t width = engine_.input_.width(engine_.model_.table, b);
        if (width > 0) features_[b] = engine_.workers_[worker_].features[b].view(rows_.count, width);
    }
    used_ = engine_.input_.fill(rows_.begin, features_, worker_);
    std::fill_n(tokens_.data, tokens_.rows * tokens_.cols, 0.0F);
    for (size_t row = rows_.begin; row < rows_.end(); ++row) {
        const Vec3 at = engine_.input_.position(row);
        std::ranges::copy(std::array{at.x, at.y, at.z}, level_.positions()[row]);
    }
}

void NativeEngine::Tile::embed_atoms(const AtomLayer& layer) {
    const ConstMatrix features = features_[own_branch], weights = engine_.model_.matrix(layer.weight);
    for (size_t row = 0; row < rows_.count; ++row) {
        matmul(features.row_range(row, 1), weights.row_range((rows_.begin + row) * features.cols, features.cols),
               tokens_.row_range(row, 1));
    }
}

void NativeEngine::Tile::add_branch(const BranchLayer& layer, size_t branch) {
    if (!used_[branch]) return;
    const PackedMatrix& weight = engine_.packed_[layer.mix.weight];
    mote::linear(features_[branch], weight, engine_.bias_of(layer.mix), tokens_.col_range(layer.column, weight.cols()),
                 Into::accumulate);
}

void NativeEngine::Tile::add_to_tokens(const LinearLayer& layer, ConstMatrix x) {
    mote::linear(x, engine_.packed_[layer.weight], engine_.bias_of(layer), tokens_, Into::accumulate);
}

void NativeEngine::Tile::set_keys(ConstMatrix key, ConstMatrix value) {
    std::copy_n(key.data, key.rows * key.cols, engine_.keys_.view(level_.count, key.cols)[rows_.begin]);
    std::copy_n(value.data, value.rows * value.cols, engine_.values_.view(level_.count, value.cols)[rows_.begin]);
}

void NativeEngine::Tile::write_output(const LinearLayer& layer, ConstMatrix x) {
    mote::linear(x, engine_.packed_[layer.weight], engine_.head_bias_.data(),
                 engine_.padded_output().row_range(rows_.begin, rows_.count));
}

Matrix NativeEngine::Tile::apply(void (*kernel)(ConstMatrix, Matrix), ConstMatrix x, size_t cols) {
    const Matrix y = scratch(cols);
    kernel(x, y);
    return y;
}

Matrix NativeEngine::Tile::linear(const LinearLayer& layer, ConstMatrix x) {
    const PackedMatrix& weight = engine_.packed_[layer.weight];
    const Matrix y = scratch(weight.cols());
    mote::linear(x, weight, engine_.bias_of(layer), y);
    return y;
}

Matrix NativeEngine::Tile::rotate(const AttentionLayer& layer, Matrix x, float sign) {
    if (cos_sin_.data == nullptr) {  // a tile serves one layer
        const size_t pairs = tokens_.cols / layer.heads / 2;
        cos_sin_ = engine_.workers_[worker_].cos_sin.view(rows_.count, 2 * pairs);
        matmul(level_.positions().row_range(rows_.begin, rows_.count), {layer.frequencies.data(), 3, pairs},
               cos_sin_.col_range(0, pairs));
        angles_to_cos_sin(cos_sin_);
    }
    mote::rotate(x, cos_sin_, sign, x);
    return x;
}

Matrix NativeEngine::Tile::attention(const AttentionLayer& layer, ConstMatrix query) {
    const auto seen = [&](MatrixBuffer& all) {
        return all.view(key_level_.count, query.cols).row_range(keys_.begin, keys_.count);
    };
    const Matrix y = scratch(query.cols);
    engine_.workers_[worker_].attention.forward(
        {query, seen(engine_.keys_), seen(engine_.values_), &key_level_.log_multiplicity[keys_.begin], layer.heads}, y);
    return y;
}

}  // namespace mote
