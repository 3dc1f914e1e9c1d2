#pragma once

#include "io/formats/learning/array_source.hpp"
#include "io/formats/learning/metadata.hpp"

// What DeepMind's two families of datasets mean, in whichever container they come.
namespace mote {

inline constexpr int gns_boundary_type = 3;

/// Particles in a box, as GNS has them.
ArrayRun gns_run(Array position, const Array& type, const Metadata& metadata, const ReadOptions& options);

/// The metadata's bounds, unless they cannot be walls.
std::optional<std::array<WorldPoint, 2>> container_of(const ArrayRun& run, const Metadata& metadata,
                                                      const ReadOptions& options);

/// A mesh that moves, from arrays by MeshGraphNets' names. Each has a first axis of 1, or of as many as the frames.
ArrayRun mesh_run(std::map<std::string, Array> arrays, const std::string& place, const Metadata& metadata,
                  const ReadOptions& options);

[[noreturn]] void refuse_remeshed(const std::string& place);

}  // namespace mote
