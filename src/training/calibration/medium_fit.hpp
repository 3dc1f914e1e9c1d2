#pragma once

#include <optional>
#include <vector>

#include "simulator/features/geometry.hpp"

namespace mote {

/// Fits simulator/features/medium.hpp to how the centres of free bodies depart from the predictor.
class MediumFit {
public:
    /// The model must have no medium yet, and its scales of motion.
    explicit MediumFit(const Model& model);

    /// The step's neighbours must have been found. `next` is the true state after it.
    void add(const StepGeometry& step, const State& next);

    /// Empty if no term explains enough, and nothing if too few bodies were free to tell.
    std::optional<std::vector<float>> coefficients() const;

private:
    const Model& model_;
    size_t columns_;

    // A row for each body and axis: the terms, and then the errors of velocity and position as accelerations.
    std::vector<double> rows_;
};

}  // namespace mote
