#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "simulator/model/spec.hpp"

namespace mote {

/// The tokenizer's inputs: three neighbourhoods and the particle itself.
enum Branch : uint8_t { spatial_branch, boundary_branch, topology_branch, own_branch };
inline constexpr size_t branch_count = 4;

/// The head gives a velocity correction, a position correction, and how firmly to hold the particle.
inline constexpr size_t output_width = 7;
inline constexpr size_t atom_outputs = 6;  ///< atoms are never held

struct Parameter {
    enum class Role : uint8_t {
        matrix,  ///< trained by Muon
        other,   ///< trained by AdamW
        fixed,   ///< measured from the data before training
    };

    std::string name;
    size_t rows, cols;
    Role role;
    float spread;      ///< the standard deviation of its initial values
    size_t stack = 1;  ///< how many matrices it holds, one under another

    size_t size() const { return rows * cols; }
};

/// y = x weight + bias, as places in the table. Weights are [inputs, outputs].
struct LinearLayer {
    size_t weight = 0;
    std::optional<size_t> bias;
};

/// token[column...] += (features * scale) weight
struct BranchLayer {
    LinearLayer mix;
    size_t scale = 0, column = 0;
};

/// The tokenizer of a molecule, with weights of its own for each atom i:
///     z = (features - mean[i]) * scale[i],   token = z weight[i],   output = head(...) + linear[i] z
struct AtomLayer {
    size_t mean = 0, scale = 0, weight = 0, linear = 0;
};

inline size_t atom_feature_count(const ModelSpec& spec) { return 12 * spec.slots + 4; }

/// x += out(swiglu(in(norm(x))))
struct FeedForwardLayer {
    LinearLayer in, out;
};

/// x += out(attention(query(norm(x)), key(norm(y)), value(norm(y))))
struct AttentionLayer {
    LinearLayer query, key, value, out;
    size_t heads = 1;
    std::vector<float> frequencies;
};

struct EncoderLayer {
    AttentionLayer attention;
    FeedForwardLayer feed_forward;
};

struct DecoderLayer {
    std::optional<AttentionLayer> cross_attention, self_attention;
    FeedForwardLayer feed_forward;
};

/// Every tensor of the network and how they are wired. The LibTorch network and the native one are both read off it.
struct ParameterTable {
    ParameterTable() = default;
    ParameterTable(const ModelSpec& spec, size_t own_features, size_t atom_count = 0);

    size_t trained_size() const;

    std::vector<Parameter> parameters;
    std::array<std::optional<BranchLayer>, branch_count> branches;
    AtomLayer atoms;  ///< in place of the branches, if the spec is molecular
    std::vector<FeedForwardLayer> token_layers;
    std::vector<EncoderLayer> encoder;
    std::vector<DecoderLayer> decoder;
    std::vector<LinearLayer> head_hidden;
    LinearLayer head_out;
};

}  // namespace mote
