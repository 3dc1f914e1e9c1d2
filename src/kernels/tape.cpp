#include "kernels/tape.hpp"

#include <algorithm>

#include "core/limits.hpp"

namespace mote {

void Tape::grow() {
    constexpr size_t small = size_t{1} << 20U;
    const size_t size = std::max<size_t>(2 * entries_.size(), 1024);
    const double bytes = size > UINT32_MAX ? HUGE_VAL : static_cast<double>(size * (sizeof(Entry) + sizeof(float)));
    if (size > small) require_memory(bytes, "the traced operations of one step");
    entries_.reserve(size);
}

void Tape::block(std::span<const Traced> inputs, std::span<const float> values, std::span<Traced> outputs,
                 Backward backward) {
    blocks_.push_back({{inputs.begin(), inputs.end()}, entries_.size(), values.size(), std::move(backward)});
    std::ranges::transform(values, outputs.begin(), [&](float value) { return variable(value); });
}

void Tape::seed(Traced result, float gradient) {
    gradients_.resize(entries_.size());
    gradients_[result.place] += gradient;
}

void Tape::backpropagate() {
    gradients_.resize(entries_.size());
    size_t place = entries_.size();
    const auto unwind = [&](size_t first) {
        while (place > first) {
            const Entry& entry = entries_[--place];
            const float gradient = gradients_[place];
            if (gradient == 0) continue;
            gradients_[entry.a] += gradient * entry.da;
            gradients_[entry.b] += gradient * entry.db;
        }
    };
    for (size_t k = blocks_.size(); k-- > 0;) {
        const Block& block = blocks_[k];
        unwind(block.first);
        const std::vector<float> inputs = block.backward(std::span(gradients_).subspan(block.first, block.count));
        for (size_t i = 0; i < inputs.size(); ++i) gradients_[block.inputs[i].place] += inputs[i];
    }
    unwind(1);
}

}  // namespace mote
