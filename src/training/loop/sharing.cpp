#include "training/loop/sharing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/error.hpp"

namespace mote {

void require_one_run(const Ranks& ranks, const Checkpoint& run, const std::filesystem::path& output) {
    if (ranks.agree(fmt::format("{} {} {} {}", run.data_hash, describe(run.recipe), run.model.table.trained_size(),
                                run.progress.updates))) {
        return;
    }
    throw Error(Fault::input,
                output.string() + ": expected the same data, settings and checkpoint on every rank, found others",
                "give all ranks one command, and keep the files where every node sees them");
}

void allreduce_gradients(const Ranks& ranks, const ParameterTable& table, Range own, std::span<Gradient> gradients) {
    // Each parameter's values follow a count of the lanes that reached it, since the optimiser skips one that none did.
    std::vector<float> packed;
    for (size_t i = 0; i < table.parameters.size(); ++i) {
        const size_t start = packed.size();
        packed.resize(start + 1 + table.parameters[i].size());
        for (const Gradient& gradient : gradients.subspan(own.begin, own.count)) {
            packed[start] += gradient[i].empty() ? 0 : 1;
            std::ranges::transform(gradient[i], std::span(packed).subspan(start + 1), &packed[start + 1], std::plus());
        }
    }
    ranks.sum(packed);
    for (Gradient& gradient : gradients) gradient.assign(table.parameters.size(), {});
    const float* next = packed.data();
    for (size_t i = 0; i < table.parameters.size(); ++i) {
        const bool reached = *next++ > 0;
        if (reached) gradients.front()[i].assign(next, next + table.parameters[i].size());
        next += table.parameters[i].size();
    }
}

void allgather_episodes(const Ranks& ranks, std::span<Episode* const> batch, Range own) {
    const auto as_float = [](size_t count) { return std::bit_cast<float>(static_cast<uint32_t>(count)); };
    std::vector<float> packed;
    for (const Episode* episode : batch.subspan(own.begin, own.count)) {
        packed.insert(packed.end(),
                      {as_float(episode->frame), as_float(episode->remaining), as_float(episode->state.memory.size())});
        packed.insert(packed.end(), episode->state.memory.begin(), episode->state.memory.end());
        for (const auto* vectors : {&episode->state.position, &episode->state.velocity}) {
            for (const Vec3& vector : *vectors) packed.insert(packed.end(), {vector.x, vector.y, vector.z});
        }
    }
    packed = ranks.gather(std::move(packed));
    const float* next = packed.data();
    for (Episode* episode : batch) {
        episode->frame = std::bit_cast<uint32_t>(*next++);
        episode->remaining = std::bit_cast<uint32_t>(*next++);
        episode->state.memory.resize(std::bit_cast<uint32_t>(*next++));
        for (float& value : episode->state.memory) value = *next++;
        for (auto* vectors : {&episode->state.position, &episode->state.velocity}) {
            for (Vec3& vector : *vectors) vector = {*next++, *next++, *next++};
        }
    }
}

}  // namespace mote
