#pragma once

#include <nlohmann/json_fwd.hpp>

#include "evaluation/conformations.hpp"

// Whether a run of a molecule samples what its references do. `runs` is the run, and then no references or two.
namespace mote {

/// docs/molecules.md lists the keys.
nlohmann::ordered_json compare_runs(std::span<const RunRecord> runs);

/// That summary for people. Row 0 is the heading.
std::vector<std::vector<std::string>> sampling_table(const nlohmann::ordered_json& summary);

/// A series of each run that has it, in common bins.
std::vector<Histogram> distributions(std::span<const RunRecord> runs, const std::string& series);

std::string unit_of_series(const std::string& series);

/// One HTML page that needs no other file and no script.
std::string render_sampling_report(std::span<const RunRecord> runs, const nlohmann::ordered_json& summary,
                                   const std::vector<std::string>& warnings);

}  // namespace mote
