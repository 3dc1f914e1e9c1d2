#pragma once

#include <filesystem>
#include <optional>

#include "io/formats/solver/columns.hpp"

// What a frame's name, and the solver's input beside it, say of it. Input that cannot be understood is passed over.
namespace mote {

/// The step, from the name; and the time, gravity and friction angle, from the one input file that fits.
void add_cbgeo_facts(const std::filesystem::path& frame, Contents& contents, const ReadOptions& options);

/// The step, from the name; and the time, from config.yaml.
void add_jax_sph_facts(const std::filesystem::path& frame, Contents& contents, const ReadOptions& options);

/// From conf.json.
std::optional<double> arcsim_frame_time(const std::filesystem::path& frame);

}  // namespace mote
