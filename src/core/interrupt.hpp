#pragma once

namespace mote {

/// Turns SIGTERM and SIGINT into a request that long loops poll, so that they can save or clean up.
/// A second SIGINT ends the process at once.
void catch_interrupts();

/// Keeps those signals waiting until the next `catch_interrupts`, even across an exec.
void hold_interrupts();

/// The signal that asked to stop, or 0.
int interrupt_signal();
void set_interrupt_signal(int signal);

void throw_if_interrupted();

/// While one exists, `throw_if_interrupted` does not throw.
struct DeferInterrupts {
    DeferInterrupts();
    ~DeferInterrupts();
    DeferInterrupts(const DeferInterrupts&) = delete;
    DeferInterrupts& operator=(const DeferInterrupts&) = delete;
};

}  // namespace mote
