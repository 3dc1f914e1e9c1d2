#pragma once

namespace mote {

/// From now on, a thread keeps the memory of the CPU tensors that it frees for its next ones. An update makes a
/// thousand tensors, and the system's aligned allocation would take an eighth of its time.
void recycle_tensor_memory();

}  // namespace mote
