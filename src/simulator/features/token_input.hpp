#pragma once

#include <array>

#include "core/vec.hpp"
#include "simulator/model/parameters.hpp"

namespace mote {

/// Rows of features for each branch. A branch with no data is left out.
using FeatureRows = std::array<Matrix, branch_count>;

/// What the network reads in one step of one scene, with a row for each token.
class TokenInput {
public:
    virtual ~TokenInput() = default;

    virtual size_t size() const = 0;
    virtual bool has_topology() const = 0;

    /// Fills the rows from `first` on. Returns, for each branch, whether any of them is not zero. Different workers may
    /// call it at once.
    virtual std::array<bool, branch_count> fill(size_t first, const FeatureRows& rows, size_t worker) = 0;

    /// For RoPE, in radii.
    virtual Vec3 position(size_t row) const = 0;

    /// The columns of a branch; 0 if the model lacks it or this input cannot feed it.
    size_t width(const ParameterTable& table, size_t branch) const {
        return branch == topology_branch && !has_topology() ? 0 : table.branch_inputs[branch];
    }
};

}  // namespace mote
