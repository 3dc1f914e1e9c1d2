#include "training/autodiff/torch_backend.hpp"

#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <array>
#include <bit>
#include <new>
#include <utility>

namespace mote {
namespace {

/// The header before a tensor's values, which it keeps aligned.
struct alignas(64) MemoryBlock {
    size_t bytes;
    MemoryBlock* next;
};

/// Sizes are rounded up to four size classes in each doubling, and each class has a free list.
class FreeLists {
public:
    MemoryBlock* take(size_t wanted) {
        const size_t padded = std::max<size_t>(wanted, 64), grain = std::bit_floor(padded) / 4;
        const size_t bytes = (padded + grain - 1) / grain * grain;
        MemoryBlock*& head = list_for(bytes);
        if (head == nullptr) return new (c10::alloc_cpu(sizeof(MemoryBlock) + bytes)) MemoryBlock{bytes, nullptr};
        cached_ -= bytes;
        return std::exchange(head, head->next);
    }

    void put(MemoryBlock* block) {
        if (block->bytes > largest || cached_ > max_cached) return c10::free_cpu(block);
        cached_ += block->bytes;
        block->next = std::exchange(list_for(block->bytes), block);
    }

private:
    static constexpr size_t largest = 8 << 20, max_cached = 256 << 20;

    MemoryBlock*& list_for(size_t bytes) {
        return heads_[4 * static_cast<size_t>(std::bit_width(bytes) - 1) + bytes / (std::bit_floor(bytes) / 4) % 4];
    }

    std::array<MemoryBlock*, 256> heads_{};
    size_t cached_ = 0;
};

// Without a destructor, since tensors may still be freed while a thread ends.
thread_local FreeLists free_lists;

struct RecyclingAllocator final : c10::Allocator {
    static void release(void* values) { free_lists.put(static_cast<MemoryBlock*>(values) - 1); }

    c10::DataPtr allocate(size_t bytes) override {
        void* values = free_lists.take(bytes) + 1;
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
