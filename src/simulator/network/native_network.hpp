#pragma once

#include <array>
#include <vector>

#include "kernels/attention.hpp"
#include "kernels/matmul.hpp"
#include "simulator/features/feature_builder.hpp"

namespace mote {

/// The network on the SIMD kernels, sized for one scene. All of its memory is taken in the constructor.
/// Each stage is parallel over tiles of tokens, and no result depends on the number of threads.
class NativeNetwork {
public:
    explicit NativeNetwork(const SceneGeometry& geometry);

    /// For the molecule of a molecular model.
    explicit NativeNetwork(const Model& model);

    void tokenize(const StepGeometry& step);
    void tokenize_atoms(ConstMatrix features);
    void encode();
    void decode();
    void run_head();

    ConstMatrix tokens() const { return levels_.front().tokens(); }
    ConstMatrix super_tokens() const { return levels_.back().tokens(); }
    ConstMatrix output() const {
        return output_.view(levels_.front().count, PackedMatrix::panel).col_range(0, output_width);
    }

    /// For each merge so far, where each token went. Empty where there were too few to merge.
    std::vector<std::vector<uint32_t>> matches() const;

private:
    /// The tokens after some number of merges.
    struct Level {
        Level(size_t count, size_t width);
        Matrix tokens() { return features.view(count, width); }
        ConstMatrix tokens() const { return features.view(count, width); }
        Matrix positions() { return {position.data(), count, 3}; }

        void place(size_t row, Vec3 at) { std::ranges::copy(std::array{at.x, at.y, at.z}, positions()[row]); }

        size_t count, width;
        MatrixBuffer features;
        std::vector<float> position, multiplicity, log_multiplicity;
        std::vector<uint32_t> target;  ///< into the next level
        std::vector<float> share;
    };

    /// One thread's memory for one tile.
    struct Worker {
        Attention attention;
        std::array<MatrixBuffer, branch_count> features;
        MatrixBuffer normed, wide, narrow, cos_sin;
    };

    NativeNetwork(const Model& model, size_t particles, bool has_topology);
    void pack_weights(bool has_topology);
    void allocate_levels(size_t particles);
    void allocate_scratch(size_t particles);

    /// 0 for a branch that the model lacks or the scene cannot feed.
    size_t branch_inputs(size_t branch) const;
    const float* bias_of(const LinearLayer& layer) const;

    void apply(const LinearLayer& layer, ConstMatrix x, Matrix y) const;
    void add(const LinearLayer& layer, ConstMatrix x, Matrix y) const;
    void feed_forward(const FeedForwardLayer& layer, Matrix tokens, Worker& worker) const;
    void feed_forward(const FeedForwardLayer& layer, Level& level);
    void attend(const AttentionLayer& layer, Level& queries, Level& keys);
    void merge(size_t level);
    void merge_part(Level& from, Range rows, Level& to) const;
    Matrix normed(Level& level, Range rows, Worker& worker) const;
    Matrix cos_sin(const AttentionLayer& layer, Level& level, Range rows, Worker& worker) const;

    const Model& model_;
    std::vector<PackedMatrix> packed_;  ///< by parameter; the branches' have their input scales folded in
    std::array<float, PackedMatrix::panel> head_bias_{};
    std::vector<Level> levels_;
    std::vector<Worker> workers_;
    std::vector<FeatureBuilder> builders_;  ///< one for each worker
    std::vector<AttentionBlock> blocks_;
    MatrixBuffer keys_, values_;
    MatrixBuffer output_;  ///< a whole vector wide
};

}  // namespace mote
