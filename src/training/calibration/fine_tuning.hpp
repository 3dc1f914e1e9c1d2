#pragma once

#include <set>

#include "training/loop/job.hpp"

namespace mote {

/// A run that starts from the function of `parent`, with inputs for what is new in the data, and with the data's
/// lengths if its spacing is another. Its springs are fitted again. The score to beat is the parent's, or that of the
/// new springs if it is better. Throws unless the data fits the parent.
Checkpoint begin_fine_tuning(const TrainJob& job, TrainingData& data, const Model& parent, const Recipe& recipe,
                             std::set<std::string>& notes);

}  // namespace mote
