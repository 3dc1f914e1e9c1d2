#include "training/autodiff/tensor_memory.hpp"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <array>
#include <bit>
#include <new>
#include <utility>

namespace mote {
namespace {

/// Stands before a tensor's values, which it keeps aligned.
struct alignas(64) MemoryBlock {
    size_t bytes;
    MemoryBlock* next;
};

/// Sizes are rounded up to one of four in each doubling, and each has a stack of free blocks.
class Shelves {
public:
    MemoryBlock* take(size_t wanted) {
        const size_t least = std::max<size_t>(wanted, 64), grain = std::bit_floor(least) / 4;
        const size_t bytes = (least + grain - 1) / grain * grain;
        MemoryBlock*& top = shelf(bytes);
        if (top == nullptr) return new (c10::alloc_cpu(sizeof(MemoryBlock) + bytes)) MemoryBlock{bytes, nullptr};
        kept_ -= bytes;
        return std::exchange(top, top->next);
    }

    void put(MemoryBlock* block) {
        if (block->bytes > largest || kept_ > most_kept) return c10::free_cpu(block);
        kept_ += block->bytes;
        block->next = std::exchange(shelf(block->bytes), block);
    }

private:
    static constexpr size_t largest = 8 << 20, most_kept = 256 << 20;

    MemoryBlock*& shelf(size_t bytes) {
        return tops_[4 * static_cast<size_t>(std::bit_width(bytes) - 1) + bytes / (std::bit_floor(bytes) / 4) % 4];
    }

    std::array<MemoryBlock*, 256> tops_{};
    size_t kept_ = 0;
};

// Without a destructor, since tensors may still be freed while a thread ends.
thread_local Shelves shelves;

struct RecyclingAllocator final : c10::Allocator {
    static void release(void* values) { shelves.put(static_cast<MemoryBlock*>(values) - 1); }

    c10::DataPtr allocate(size_t bytes) override {
        void* values = shelves.take(bytes) + 1;
        return {values, values, release, c10::DeviceType::CPU};
    }
    c10::DeleterFnPtr raw_deleter() const override { return release; }
    void copy_data(void* to, const void* from, size_t bytes) const override { default_copy_data(to, from, bytes); }
};

}  // namespace

void recycle_tensor_memory() {
    static RecyclingAllocator allocator;
    c10::SetCPUAllocator(&allocator, 1);
}

}  // namespace mote
