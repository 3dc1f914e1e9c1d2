#include "training/autodiff/compute.hpp"

#include <ATen/detail/CUDAHooksInterface.h>
#include <torch/version.h>

#include "core/error.hpp"
#include "training/autodiff/operations.hpp"
#include "training/loop/ranks.hpp"

namespace mote {

void require_device(const Compute& compute) {
    if (compute.device != "cuda") return;
    const auto& cuda = at::detail::getCUDAHooks();
    if (!cuda.isBuilt()) {
        throw Error(Fault::usage, "--device cuda: expected a LibTorch with CUDA, found one for the CPU alone",
                    "on a machine with an NVIDIA GPU, build with MOTE_ENVIRONMENT=environment-cuda.yml ./run ...; "
                    "otherwise leave out --device");
    }
    if (!cuda.hasCUDA()) {
        throw Error(Fault::usage, "--device cuda: expected a GPU, found none",
                    "check nvidia-smi and CUDA_VISIBLE_DEVICES, or leave out --device");
    }
}

TorchFacts torch_facts() {
    const auto& cuda = at::detail::getCUDAHooks();
    return {TORCH_VERSION, mpi_version(), cuda.isBuilt(), cuda.hasCUDA() ? cuda.deviceCount() : 0};
}

const Operations& operations_for(const Compute& compute) {
    if (compute.bf16) return bf16_operations();
    return compute.plain || compute.device != "cpu" ? plain_operations() : fused_operations();
}

}  // namespace mote
