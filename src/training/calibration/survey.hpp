#pragma once

#include <set>
#include <string>

#include "training/loop/training_data.hpp"

namespace mote {

/// Reads every training and validation frame once, so that bad data is found before any time is spent on training,
/// and returns the ranges of the training split. Adds to `notes` what had to be derived.
Domain survey(const TrainingData& data, std::set<std::string>& notes);

}  // namespace mote
