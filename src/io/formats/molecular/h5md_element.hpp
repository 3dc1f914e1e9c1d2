#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/dataset/hdf5.hpp"

namespace mote {

/// A quantity in an H5MD file: a plain array, or a group of `value`, `step` and perhaps `time`.
struct H5mdElement {
    H5mdElement(const Hdf5Reader& file, const std::string& path);

    std::string path;
    std::string array;           ///< that holds the values
    Shape shape;                 ///< of one sample
    std::vector<int64_t> steps;  ///< of the samples; empty for a plain array

    /// The time of each sample; empty if the file has none.
    std::vector<double> times(const Hdf5Reader& file) const;

    /// The value that marks an empty slot, if the writer chose one.
    std::optional<int64_t> fill_value(const Hdf5Reader& file) const;

    /// Whether there is a sample at each of these steps.
    bool covers(const std::vector<int64_t>& wanted) const;

    /// The sample for a frame of an element with these steps: the one at the same step, or else the latest before.
    /// Nothing for a plain array.
    std::optional<size_t> sample_for(const std::vector<int64_t>& frames, size_t frame) const;
};

}  // namespace mote
