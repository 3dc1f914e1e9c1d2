#pragma once

#include <array>
#include <vector>

#include "core/parallel.hpp"
#include "kernels/attention.hpp"
#include "kernels/matmul.hpp"
#include "kernels/rowwise.hpp"
#include "simulator/network/network.hpp"

namespace mote {

/// The operations of network.hpp on the SIMD kernels. It allocates only when the input has more tokens than before,
/// and no result depends on the number of threads. The model and the input must outlive it.
class NativeEngine final : public Network {
    struct Level;
    struct Worker;

public:
    /// A level: the number of merges or copies that led to these tokens.
    using Tokens = size_t;

    /// Some rows of tokens, on one thread. An operation's result stays valid for the next two operations.
    class Tile {
    public:
        Tile(NativeEngine& engine, Tokens tokens, Range rows, size_t worker, Tokens key_tokens = 0, Range keys = {});

        void read_features();
        void embed_atoms(const AtomLayer& layer);
        void add_branch(const BranchLayer& layer, size_t branch);
        void add_to_tokens(const LinearLayer& layer, ConstMatrix x);
        void set_keys(ConstMatrix key, ConstMatrix value);
        void write_output(const LinearLayer& layer, ConstMatrix x);

        Matrix normalized_tokens() { return apply(rms_norm, tokens_, tokens_.cols); }
        Matrix linear(const LinearLayer& layer, ConstMatrix x);
        Matrix gate(ConstMatrix x) { return apply(mote::gate, x, x.cols / 2); }
        Matrix silu(ConstMatrix x) { return apply(mote::silu, x, x.cols); }
        Matrix attention(const AttentionLayer& layer, ConstMatrix query);

        /// In place.
        Matrix rotate(const AttentionLayer& layer, Matrix x, float sign);

    private:
        Matrix scratch(size_t cols);
        Matrix apply(void (*kernel)(ConstMatrix, Matrix), ConstMatrix x, size_t cols);

        NativeEngine& engine_;
        Level &level_, &key_level_;
        Range rows_, keys_;
        size_t worker_, results_ = 0;
        Matrix tokens_, cos_sin_;
        FeatureRows features_;
        std::array<bool, branch_count> used_{};
    };

    NativeEngine(const Model& model, TokenInput& input);

    ConstMatrix run() override {
        if (input_.size() != levels_.front().count) fit_levels();
        return run_network(*this);
    }

    const Model& model() const { return model_; }
    static Tokens particle_tokens() { return 0; }
    ConstMatrix features_of(Tokens tokens) { return levels_[tokens].tokens(); }
    ConstMatrix output() { return padded_output().col_range(0, model_.outputs.width()); }

    Tokens merge(Tokens tokens);
    Tokens copy(Tokens tokens);

    template <class Body>
    void each_tile(Tokens tokens, const Body& body) {
        parallel_tiles(levels_[tokens].count, block_queries, [&](size_t begin, size_t count, size_t worker) {
            Tile tile(*this, tokens, {begin, count}, worker);
            body(tile);
        });
    }

    template <class Body>
    void each_query_tile(Tokens queries, Tokens keys, const Body& body) {
        blocks_.clear();
        append_blocks({0, levels_[queries].count}, {0, levels_[keys].count}, model_.spec.attention_window, blocks_);
        parallel_for(blocks_.size(), [&](size_t index, size_t worker) {
            Tile tile(*this, queries, blocks_[index].queries, worker, keys, blocks_[index].keys);
            body(tile);
        });
    }

private:
    struct Level {
        void resize(size_t tokens);
        Matrix tokens() { return features.view(count, width); }
        Matrix positions() { return {position.data(), count, 3}; }

        size_t width, count = 0;
        MatrixBuffer features{};
        std::vector<float> position{}, multiplicity{}, log_multiplicity{};
        std::vector<uint32_t> target{};  ///< into the next level; empty where there are too few tokens to merge
        std::vector<float> share{};
    };

    /// One thread's memory for one tile.
    struct Worker {
        Attention attention;
        std::array<MatrixBuffer, branch_count> features;
        std::array<MatrixBuffer, 3> results;
        MatrixBuffer cos_sin;
    };

    void pack_weights();
    void fit_levels();
    void allocate_scratch();
    void merge_part(Level& from, Range rows, Level& to) const;
    const float* bias_of(const LinearLayer& layer) const;
    Matrix padded_output() { return output_.view(input_.size(), head_bias_.size()); }

    const Model& model_;
    TokenInput& input_;
    std::vector<PackedMatrix> packed_;  ///< by parameter; the branches' have their input scales folded in
    std::vector<float> head_bias_;      ///< padded to whole panels, like the output
    std::vector<Level> levels_;
    std::vector<Worker> workers_;
    std::vector<AttentionBlock> blocks_;
    MatrixBuffer keys_, values_, output_;
    size_t window_ = 0;  ///< the keys that the workers have room for
};

}  // namespace mote
