#pragma once

#include "io/import/run_builder.hpp"

namespace mote {

/// For `--observations`: keeps each frame as a cloud, and fills the first with particles. A run's clouds wait in
/// memory. `spacing` is that of the runs before, or 0; if the options and the file give none, it is used or else set.
std::unique_ptr<RunBuilder> make_observation_builder(std::string name, const SourcedFrame& first, const RunFacts& facts,
                                                     const ImportOptions& options, float& spacing,
                                                     DatasetWriter& writer);

}  // namespace mote
