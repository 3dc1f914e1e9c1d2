#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace mote {

/// The split that a folder on the way is named after, or none.
std::string split_named_by(const std::filesystem::path& place);

/// The splits that runs' names begin with, as in train_07 and eval_12. Empty unless all do, and some are to train on.
std::vector<std::string> splits_in_names(const std::vector<std::string>& names);

/// With `shares` of train, valid and test, all runs are dealt out anew; without, those that have no split go 80/10/10.
/// Each split is spread evenly over the list.
std::vector<std::string> deal_splits(std::vector<std::string> own, const std::optional<std::array<double, 3>>& shares);

}  // namespace mote
