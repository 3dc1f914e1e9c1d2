#include "python.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "core/interrupt.hpp"
#include "verb.hpp"

namespace mote {
namespace {

constexpr const char* remedy = "set MOTE_PYTHON to a Python that has openmm and pdbfixer";

/// Its standard output. Its errors go to ours.
std::string output_of(std::vector<std::string> command) {
    std::vector<char*> argv(command.size() + 1);
    std::ranges::transform(command, argv.begin(), [](std::string& argument) { return argument.data(); });
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw Error(Fault::failed, fmt::format("cannot make a pipe: {}", std::strerror(errno)));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    pid_t child = 0;
    const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    std::string output;
    std::array<char, 4096> block{};
    pollfd waiting{ends[0], POLLIN, 0};
    while (failure == 0 && interrupt_signal() == 0) {
        if (poll(&waiting, 1, 100) <= 0) continue;
        const ssize_t count = read(ends[0], block.data(), block.size());
        if (count <= 0) break;
        output.append(block.data(), static_cast<size_t>(count));
    }
    close(ends[0]);
    if (failure != 0)
        throw Error(Fault::failed, fmt::format("cannot start {}: {}", command[0], std::strerror(failure)), remedy);
    if (interrupt_signal() != 0) kill(child, SIGTERM);
    waitpid(child, nullptr, 0);
    throw_if_interrupted();
    return output;
}

}  // namespace

Json ask_python(const std::string& module, const Json& request, const std::filesystem::path& python) {
    // -P keeps the working folder off the path, where a stray file would be run as a module.
    const std::string text = request.dump(-1, ' ', true, Json::error_handler_t::replace);
    Json answer = Json::parse(output_of({python.string(), "-B", "-P", "-m", module, text}), nullptr, false);
    if (!answer.is_object()) {
        throw Error(Fault::failed, fmt::format("{} failed to run {}", python.string(), module), remedy);
    }
    if (!answer.contains("error")) return answer;
    throw Error(answer["exit_code"] == exit_code::usage ? Fault::usage : Fault::input, answer["error"], answer["hint"]);
}

}  // namespace mote
