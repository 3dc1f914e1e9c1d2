#pragma once

namespace mote {

/// Installs a caching allocator: each thread reuses the memory of the CPU tensors that it frees. An update makes a
/// thousand tensors, and the system's aligned allocation would take an eighth of its time.
void recycle_tensor_memory();

}  // namespace mote
