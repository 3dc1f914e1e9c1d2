#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "core/vec.hpp"

// What mote refuses before it begins. docs/commands.md lists the same.
namespace mote {

inline constexpr size_t most_stored_particles = 100'000'000, most_stored_frames = 1'000'000'000;
inline constexpr size_t most_simulated_frames = 10'000'000, most_drawn_scenes = 1'000'000;

/// In bytes: the machine's, or less under a control group or a limit on address space.
size_t available_memory();

/// Throws if `what` needs more bytes than that. Give the least that it could do with.
void require_memory(double bytes, const std::string& what);

/// Throws if the disk of `output` has no room for the positions and velocities of this many particles, all frames
/// taken together.
void require_disk(const std::filesystem::path& output, double particle_frames);

/// Throws if thousands of points lie in one cube of this side. The work of a step grows with the square of that.
void require_uncrowded(std::span<const Vec3> points, double side, const std::string& label);

}  // namespace mote
