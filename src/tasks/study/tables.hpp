#pragma once

#include <nlohmann/json_fwd.hpp>

#include "tasks/study/results.hpp"

namespace mote::study {

/// An object for each result. Rows of one seed hold no timing, so the same work gives the same rows.
nlohmann::ordered_json rows_of(const std::vector<Result>& results, bool pooled);

/// Text that a spreadsheet would take for a formula gets an apostrophe.
std::string to_csv(const nlohmann::ordered_json& rows);

/// For people. Row 0 is the heading, and columns that are empty are left out.
std::vector<std::vector<std::string>> summary_of(const std::vector<Result>& pooled);

}  // namespace mote::study
