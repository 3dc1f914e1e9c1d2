#pragma once

#include <algorithm>
#include <cstddef>

namespace mote {

/// The CPUs that this process may use: its affinity, capped by a Slurm allocation.
size_t available_threads();

size_t thread_count();
void set_thread_count(size_t threads);

namespace detail {
void run_parallel(size_t count, const void* body, void (*call)(const void*, size_t, size_t));
}

/// Calls body(index, worker) for each index below `count`, with worker < thread_count() naming scratch space.
/// Inside another parallel loop it runs serially. The exception of the lowest index is rethrown. It does not allocate.
template <class Body>
void parallel_for(size_t count, const Body& body) {
    detail::run_parallel(count, &body, [](const void* erased, size_t index, size_t worker) {
        (*static_cast<const Body*>(erased))(index, worker);
    });
}

/// Calls body(begin, size, worker) for runs of at most `tile` indices.
template <class Body>
void parallel_tiles(size_t count, size_t tile, const Body& body) {
    parallel_for((count + tile - 1) / tile, [&](size_t index, size_t worker) {
        body(index * tile, std::min(tile, count - index * tile), worker);
    });
}

}  // namespace mote
