#include "common.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <list>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/inputs.hpp"
#include "core/interrupt.hpp"
#include "core/lock.hpp"
#include "core/process.hpp"
#include "core/text.hpp"
#include "io/dataset/dataset.hpp"
#include "physics/solvers/scene_file.hpp"
#include "verb.hpp"

namespace mote {
namespace fs = std::filesystem;

void check_output(const fs::path& output, bool force, const std::vector<fs::path>& inputs) {
    std::error_code absent;
    const auto refuse = [&](const char* problem, const char* hint) {
        throw Error(Fault::usage, fmt::format("{}: {}", output.string(), problem), hint);
    };
    if (!force && fs::exists(output, absent)) refuse("the output already exists", "pass --force to replace it");
    if (!output.has_filename() || (fs::exists(output, absent) && !fs::is_regular_file(output, absent))) {
        refuse("expected the name of a file to write, found a folder or device", "name a file");
    }
    for (const fs::path& input : inputs) {
        if (fs::is_regular_file(input, absent)) note_input(input);
    }
    announce_output(output);
}

void lock_output(const fs::path& output) {
    // The first lock of a folder may have made it, and so must be the last to go.
    static struct Held {
        ~Held() {
            while (!locks.empty()) locks.pop_back();
        }
        std::set<fs::path> outputs;
        std::list<OutputLock> locks;
    } held;
    announce_output(output);
    if (held.outputs.insert(followed(output)).second) held.locks.emplace_back(output);
}

void claim_output(const fs::path& output, bool force, const std::vector<fs::path>& inputs) {
    check_output(output, force, inputs);
    lock_output(output);
    check_output(output, force, inputs);  // the last holder may just have finished it
}

bool claim_checkpoint(const fs::path& checkpoint, bool resume, bool writes, Console& console) {
    require_not_input(checkpoint);
    if (writes) remove_partials(checkpoint);
    if (!resume || fs::exists(checkpoint)) return resume;
    console.note("there is no checkpoint to resume, so the run starts from the beginning");
    return false;
}

std::string extension_of(const fs::path& path) { return lower_case(path.extension().string()); }

void require_extension(const fs::path& output, const std::vector<std::string>& known) {
    if (std::ranges::find(known, extension_of(output)) != known.end()) return;
    throw Error(Fault::usage,
                fmt::format("{}: expected a name that ends in {}", output.string(), fmt::join(known, " or ")),
                "the ending chooses the format");
}

bool is_scene_file(const fs::path& path) { return extension_of(path) == ".toml"; }

void declare_selection(Command& command, std::string& split, std::string& name) {
    command.choice("--split", split, {"train", "valid", "test", "all"}, "Default: test, or all if there is none");
    command.option("--trajectory", name, "Only the trajectory of this name");
}

StoredTrajectory open_noting(const Dataset& dataset, const TrajectoryEntry& entry, Console& console) {
    StoredTrajectory trajectory = dataset.open(entry);
    for (const std::string& note : trajectory.notes()) console.note(note);
    return trajectory;
}

std::string describe_splits(const std::map<std::string, size_t>& counts) {
    size_t total = 0;
    std::vector<std::string> parts;
    for (const std::string& split : split_names) {
        if (!counts.contains(split)) continue;
        total += counts.at(split);
        parts.push_back(fmt::format("{} {}", counts.at(split), split));
    }
    return fmt::format("{} {} ({})", total, total == 1 ? "trajectory" : "trajectories", fmt::join(parts, ", "));
}

Json describe_draw(const DrawnScene& drawn, const fs::path& file, uint64_t seed, size_t index) {
    Json draws = drawn.numbers;
    draws.update(Json(drawn.words));
    return {{"scene", file.filename().string()}, {"seed", seed}, {"index", index}, {"draws", draws}};
}

std::string provenance(const std::string& verb, const Json& details) {
    Json object{{"verb", verb}, {"mote", MOTE_VERSION}};
    object.update(details);
    return object.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json ask_python(const std::string& module, const Json& request, const fs::path& python) {
    // -P keeps the working folder off the path, where a stray file would be run as a module.
    const std::string text = request.dump(-1, ' ', true, Json::error_handler_t::replace);
    const Captured call = capture({python.string(), "-B", "-P", "-m", module, text}, ChildErrors::shown);
    throw_if_interrupted();  // Ctrl-C reaches Python too, which may have ended first
    Json answer = Json::parse(call.output, nullptr, false);
    if (!answer.is_object()) {
        throw Error(Fault::failed, fmt::format("{} failed to run {}", python.string(), module),
                    "set MOTE_PYTHON to a Python that has openmm and pdbfixer");
    }
    if (!answer.contains("error")) return answer;
    throw Error(answer["exit_code"] == exit_code::usage ? Fault::usage : Fault::input, answer["error"], answer["hint"]);
}

}  // namespace mote
