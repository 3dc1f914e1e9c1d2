#pragma once

#include "training/autodiff/compute.hpp"
#include "verb.hpp"

namespace mote {

/// `--engine`, `--device` and `--bf16`, for the verbs that train or run a model.
struct EngineOptions {
    void declare(Command& command);

    /// Call after parsing. Throws if they contradict each other, and gives `name` its default.
    void settle();

    bool native() const { return name == "native"; }

    std::string name;
    Compute compute;
};

}  // namespace mote
