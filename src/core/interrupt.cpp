#include "core/interrupt.hpp"

#include <atomic>
#include <csignal>

#include "core/error.hpp"

namespace mote {
namespace {

std::atomic<int> pending{0}, deferrals{0};

void mask_interrupts(int how) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(how, &signals, nullptr);
}

}  // namespace

void catch_interrupts() {
    struct sigaction action = {};
    action.sa_handler = set_interrupt_signal;
    action.sa_flags = SA_RESTART;
    sigaction(SIGTERM, &action, nullptr);
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    sigaction(SIGINT, &action, nullptr);
    mask_interrupts(SIG_UNBLOCK);
}

void hold_interrupts() { mask_interrupts(SIG_BLOCK); }

int interrupt_signal() { return pending; }

void set_interrupt_signal(int signal) { pending = signal; }

void throw_if_interrupted() {
    if (pending != 0 && deferrals == 0) throw Error(Fault::interrupted, "stopped by a signal");
}

DeferInterrupts::DeferInterrupts() { ++deferrals; }

DeferInterrupts::~DeferInterrupts() { --deferrals; }

}  // namespace mote
