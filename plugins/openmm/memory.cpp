#include "memory.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>

#include "core/error.hpp"

namespace mote {
namespace {

constexpr const char* signature = "mote-integrator-2";
constexpr const char* signature_without_draws = "mote-integrator-1";  // it drew noise by the count of steps

}  // namespace

std::string Memory::save() const {
    std::string text = fmt::format("{} {} {} {} {} {} {} {} {}", signature, stream, counters.steps, counters.fallbacks,
                                   counters.rescales, counters.recent_fallbacks, counters.classical_until,
                                   counters.draws, stored.cols());
    if (stored.cols() == 0) return text;
    for (const Points* points : {&stored, &phase.position, &phase.force}) {
        text += fmt::format(" {}", fmt::join(points->data(), points->data() + points->size(), " "));
    }
    return text + fmt::format(" {}", phase.potential);
}

Memory Memory::load(const std::string& text, Eigen::Index atoms) {
    std::istringstream in(text);
    in.imbue(std::locale::classic());
    Memory memory;
    std::string start;
    Eigen::Index count = 0;
    in >> start >> memory.stream >> memory.counters.steps >> memory.counters.fallbacks >> memory.counters.rescales >>
        memory.counters.recent_fallbacks >> memory.counters.classical_until;
    memory.counters.draws = memory.counters.steps;
    if (start == signature) in >> memory.counters.draws;
    in >> count;
    if (count == atoms) {
        for (Points* points : {&memory.stored, &memory.phase.position, &memory.phase.force}) {
            points->resize(3, atoms);
            for (double& value : points->reshaped()) in >> value;
        }
        in >> memory.phase.potential;
    }
    if (!in || (start != signature && start != signature_without_draws) || (count != 0 && count != atoms)) {
        throw Error(Fault::input, "expected a checkpoint of a LearnedIntegrator for this molecule, found another",
                    "to go on from another integrator's run, use saveState and loadState");
    }
    memory.restored = true;
    return memory;
}

}  // namespace mote
