#include "io/import/check.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "reading.hpp"

namespace mote {
namespace {

Json as_json(const Finding& fault) {
    return {{"kind", fault.kind},
            {"trajectory", fault.trajectory},
            {"frame", fault.frame ? Json(*fault.frame) : Json()},
            {"particle", fault.particle ? Json(*fault.particle) : Json()},
            {"message", fault.message},
            {"hint", fault.hint}};
}

std::string findings_text(const CheckResult& result) {
    constexpr size_t most_of_a_kind = 10;
    std::map<std::string, std::vector<const Finding*>> by_kind;
    for (const Finding& fault : result.faults) by_kind[fault.kind].push_back(&fault);
    std::string text;
    for (const auto& [kind, faults] : by_kind) {
        for (const Finding* fault : std::span(faults).first(std::min(faults.size(), most_of_a_kind)))
            text += fmt::format("{}: {}\n", kind, fault->message);
        if (faults.size() > most_of_a_kind)
            text += fmt::format("{}: {} more, which --json lists\n", kind, faults.size() - most_of_a_kind);
        text += fmt::format("  hint: {}\n", faults[0]->hint);
    }
    const size_t count = result.faults.size();
    return text + fmt::format("{} {} in {} {}, {} frames", count == 0 ? "no" : fmt::to_string(count),
                              count == 1 ? "fault" : "faults", result.trajectories,
                              result.trajectories == 1 ? "trajectory" : "trajectories", result.frames);
}

class Check final : public Verb {
public:
    void declare(Command& command) override {
        command.option("PATH", paths_, "Datasets, or what 'mote import' takes; the options below are for that");
        reading_.declare(command);
    }

    int run(Context& context) override {
        const CheckResult result = check_data(paths_, reading_.complete(context.console, "check"));
        Json faults = Json::array();
        for (const Finding& fault : result.faults) faults.push_back(as_json(fault));
        context.console.result({{"trajectories", result.trajectories}, {"frames", result.frames}, {"faults", faults}},
                               findings_text(result));
        return result.faults.empty() ? exit_code::done : exit_code::failed;
    }

private:
    std::vector<std::filesystem::path> paths_;
    ReadingOptions reading_;
};

}  // namespace

std::unique_ptr<Verb> check_verb() { return std::make_unique<Check>(); }

}  // namespace mote
