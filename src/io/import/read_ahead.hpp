#pragma once

#include "io/import/run_builder.hpp"
#include "io/import/runs.hpp"

// Reading the next frame while a second thread writes the last.
namespace mote {

/// Gives the next frame of the run `name`, if that is not empty and all is well. A large one is read meanwhile.
std::optional<SourcedFrame> add_and_read(RunBuilder& builder, SourcedFrame sourced, Runs& runs,
                                         const std::string& name);

/// With callbacks that both threads may call.
ImportOptions synchronized(ImportOptions options);

}  // namespace mote
