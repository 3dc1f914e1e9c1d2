#include "io/import/read_ahead.hpp"

#include <future>
#include <mutex>

#include "core/error.hpp"
#include "core/parallel.hpp"

namespace mote {

std::optional<SourcedFrame> add_and_read(RunBuilder& builder, SourcedFrame sourced, Runs& runs,
                                         const std::string& name) {
    constexpr size_t fewest_rows = 20'000, most_rows = 1'000'000;  // beyond that, memory counts for more
    const size_t rows = sourced.frame.size();
    const auto add = [&, number = runs.frame()] { return builder.add(std::exchange(sourced, {}), number); };
    if (name.empty() || rows < fewest_rows || rows > most_rows || thread_count() == 1) {
        return add() && !name.empty() ? runs.next_frame(name) : std::nullopt;
    }
    std::future<bool> added = std::async(std::launch::async, add);
    std::optional<SourcedFrame> next;
    try {
        next = runs.next_frame(name);
    } catch (const Error&) {
        if (added.get()) throw;  // the earlier fault comes first
        return std::nullopt;
    }
    return added.get() ? std::move(next) : std::nullopt;
}

ImportOptions synchronized(ImportOptions options) {
    const auto guard = [mutex = std::make_shared<std::mutex>()](auto& callback) {
        if (!callback) return;
        callback = [mutex, inner = callback](const auto& argument) {
            const std::scoped_lock lock(*mutex);
            inner(argument);
        };
    };
    guard(options.read.note);
    guard(options.read.warn);
    guard(options.on_fault);
    return options;
}

}  // namespace mote
