#pragma once

#include "tasks/inverse/design.hpp"

namespace mote {

/// What mechanics says of a body until it first comes near a wall, whatever its material.
struct FreeFlight {
    double drift = 0;         ///< how far the model's centre of mass has left its parabola by then
    bool undeformed = false;  ///< the flight lasts to the end, and all particles move alike: no attribute can matter
};

/// Data may hold drag from a medium, which no scene file has. So for a dataset the result is empty unless the flight
/// lasts to the end and meets the goal with a loss of at most `ceiling`.
FreeFlight free_flight(const DesignJob& job, const Candidate& candidate, double ceiling);

}  // namespace mote
