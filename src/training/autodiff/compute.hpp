#pragma once

#include <string>

namespace mote {

/// The device and its operations. Neighbour search, token matching, springs and the optimizer stay on the CPU.
struct Compute {
    std::string device = "cpu";
    bool plain = false;  ///< plain tensor operations on the CPU too, in place of the fused ones
    bool bf16 = false;   ///< the layers' products in bfloat16; geometry, sums and weights keep 32 bits
};

/// Throws, with the reason, if that device cannot be used.
void require_device(const Compute& compute);

struct TorchFacts {
    std::string version, mpi;
    bool built_with_cuda;
    int gpus;
};

TorchFacts torch_facts();

}  // namespace mote
