#pragma once

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "training/loop/ranks.hpp"

namespace mote {

/// Thrown on all ranks at once, when a signal has reached any of them.
struct TrainingStopped : std::exception {};

/// Runs work that a signal may interrupt on some ranks only, and then lets all agree on whether to stop. An interrupted
/// rank rejoins at the next call of this, so the work must make no other collective call once it can be interrupted.
template <class Work>
void run_or_stop(const Ranks& ranks, const Work& work) {
    try {
        work();
    } catch (const Error& error) {
        if (error.fault() != Fault::interrupted) throw;
    }
    if (ranks.total(interrupt_signal()) > 0) throw TrainingStopped();
}

}  // namespace mote
