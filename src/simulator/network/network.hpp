#pragma once

#include "simulator/features/token_input.hpp"
#include "simulator/model/model.hpp"

// The network, written once over an engine: NativeEngine on the SIMD kernels, or TensorEngine in LibTorch.
//
// An engine has `Tokens`, which it can `merge` and `copy`, and it hands out their rows in tiles: `each_tile` all of
// them, and `each_query_tile` those that attend to the same keys. The native tiles fit a cache and run in parallel; a
// tensor tile is all the rows. The operations below are a tile's.
namespace mote {

/// x += out(swiglu(in(norm(x))))
template <class Tile>
void feed_forward(Tile& tile, const FeedForwardLayer& layer) {
    tile.add_to_tokens(layer.out, tile.gate(tile.linear(layer.in, tile.normalized_tokens())));
}

/// x += out(attention(query(norm(x)), key(norm(y)), value(norm(y)))), with rotary position embedding (RoPE).
template <class Engine>
void attend(Engine& engine, const AttentionLayer& layer, typename Engine::Tokens& queries,
            typename Engine::Tokens& keys) {
    const bool rotate_values = engine.model().spec.rotate_values;
    engine.each_tile(keys, [&](auto& tile) {
        const auto input = tile.normalized_tokens();
        const auto key = tile.rotate(layer, tile.linear(layer.key, input), 1), value = tile.linear(layer.value, input);
        tile.set_keys(key, rotate_values ? tile.rotate(layer, value, 1) : value);
    });
    engine.each_query_tile(queries, keys, [&](auto& tile) {
        const auto result =
            tile.attention(layer, tile.rotate(layer, tile.linear(layer.query, tile.normalized_tokens()), 1));
        tile.add_to_tokens(layer.out, rotate_values ? tile.rotate(layer, result, -1) : result);
    });
}

template <class Engine>
void tokenize(Engine& engine, typename Engine::Tokens& tokens) {
    const ParameterTable& table = engine.model().table;
    engine.each_tile(tokens, [&](auto& tile) {
        tile.read_features();
        if (engine.model().spec.kind == ModelKind::molecule) tile.embed_atoms(table.atoms);
        for (size_t branch = 0; branch < branch_count; ++branch) {
            if (const auto& layer = table.branches[branch]) tile.add_branch(*layer, branch);
        }
        for (const FeedForwardLayer& layer : table.token_layers) feed_forward(tile, layer);
    });
}

/// Self-attention and bipartite token merging (ToMe). Returns the super tokens.
template <class Engine>
Engine::Tokens encode(Engine& engine, const typename Engine::Tokens& particles) {
    const Model& model = engine.model();
    if (!model.spec.super_tokens) return particles;
    // The decoder starts from the particle tokens, so an encoder that attends before it merges works on a copy.
    auto tokens = model.spec.early_merges == 0 ? engine.copy(particles) : engine.merge(particles);
    for (size_t merges = 1; merges < model.spec.early_merges; ++merges) tokens = engine.merge(tokens);
    for (const EncoderLayer& layer : model.table.encoder) {
        attend(engine, layer.attention, tokens, tokens);
        tokens = engine.merge(tokens);
        engine.each_tile(tokens, [&](auto& tile) { feed_forward(tile, layer.feed_forward); });
    }
    return tokens;
}

template <class Engine>
void decode(Engine& engine, typename Engine::Tokens& tokens, typename Engine::Tokens& super_tokens) {
    for (const DecoderLayer& layer : engine.model().table.decoder) {
        if (layer.cross_attention) attend(engine, *layer.cross_attention, tokens, super_tokens);
        if (layer.self_attention) attend(engine, *layer.self_attention, tokens, tokens);
        engine.each_tile(tokens, [&](auto& tile) { feed_forward(tile, layer.feed_forward); });
    }
}

template <class Engine>
void run_head(Engine& engine, typename Engine::Tokens& tokens) {
    const Model& model = engine.model();
    engine.each_tile(tokens, [&](auto& tile) {
        auto hidden = tile.normalized_tokens();
        for (const LinearLayer& layer : model.table.head_hidden) {
            const auto wide = tile.linear(layer, hidden);
            hidden = model.spec.head_gated ? tile.gate(wide) : tile.silu(wide);
        }
        tile.write_output(model.table.head_out, hidden);
    });
}

/// From the engine's input to [tokens, outputs].
template <class Engine>
auto run_network(Engine& engine) {
    auto tokens = engine.particle_tokens();
    tokenize(engine, tokens);
    auto super_tokens = encode(engine, tokens);
    decode(engine, tokens, super_tokens);
    run_head(engine, tokens);
    return engine.output();
}

/// The network on one input, in either engine. The result of `run` is valid until the next call.
class Network {
public:
    virtual ~Network() = default;
    virtual ConstMatrix run() = 0;
};

}  // namespace mote
