#include "core/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "core/error.hpp"
#include "core/interrupt.hpp"

namespace mote {
namespace {

namespace fs = std::filesystem;

std::string contents(const Descriptor& file) {
    std::string text(static_cast<size_t>(std::max<off_t>(lseek(file.number(), 0, SEEK_END), 0)), '\0');
    text.resize(static_cast<size_t>(std::max<ssize_t>(pread(file.number(), text.data(), text.size(), 0), 0)));
    return text;
}

}  // namespace

Child::Child(std::vector<std::string> command, const fs::path& folder, const Descriptor& output,
             const Descriptor& errors, const Lock* lock) {
    std::vector<char*> argv(command.size() + 1);
    std::ranges::transform(command, argv.begin(), [](std::string& word) { return word.data(); });
    const std::string failure = "error: cannot start " + command.front() + "\n";
    const Descriptor nothing("/dev/null", O_RDONLY);
    const pid_t parent = getpid();

    // Signals wait until the child has dropped our handlers, or it would swallow one.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    id_ = fork();
    const int cause = errno;
    if (id_ == 0) {
        for (const int number : {SIGINT, SIGTERM}) std::signal(number, SIG_DFL);
        prctl(PR_SET_PDEATHSIG, SIGTERM);
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (id_ < 0)
        throw Error(Fault::failed, fmt::format("cannot start a process: {}", std::strerror(cause)),
                    "run fewer jobs at once");
    if (id_ > 0) return;

    dup2(nothing.number(), STDIN_FILENO);
    dup2(output.number(), STDOUT_FILENO);
    dup2(errors.number(), STDERR_FILENO);
    if (lock != nullptr) fcntl(lock->file().number(), F_SETFD, 0);
    if (getppid() == parent && chdir(folder.c_str()) == 0) execvp(argv[0], argv.data());
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, failure.data(), failure.size());
    _exit(not_found);
}

Child::~Child() {
    terminate();
    if (!code_) waitpid(id_, nullptr, 0);
}

std::optional<int> Child::exit_code() {
    if (int status = 0; !code_ && waitpid(id_, &status, WNOHANG) == id_) {
        code_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    }
    return code_;
}

void Child::terminate() const {
    if (!code_) kill(id_, SIGTERM);
}

Captured capture(const std::vector<std::string>& command, ChildErrors errors) {
    const Descriptor output(memfd_create("output", MFD_CLOEXEC)), messages(memfd_create("errors", MFD_CLOEXEC));
    const Descriptor ours(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0));
    for (Child child(command, ".", output, errors == ChildErrors::shown ? ours : messages);; pause_briefly()) {
        if (const std::optional<int> code = child.exit_code()) return {*code, contents(output), contents(messages)};
        throw_if_interrupted();
    }
}

std::string shell_word(const std::string& text) {
    const auto is_plain = [](unsigned char c) {
        return (c < 128 && std::isalnum(c) != 0) ||
               std::string_view("_-./:,+").find(static_cast<char>(c)) != std::string_view::npos;
    };
    const auto is_plain_here = [&](unsigned char c) { return is_plain(c) || (c == '=' && text.starts_with("--")); };
    if (!text.empty() && std::ranges::all_of(text, is_plain_here)) return text;
    std::string word = "'";
    for (const char letter : text) word += letter == '\'' ? R"('\'')" : std::string(1, letter);
    return word + "'";
}

std::string shell_line(const std::vector<std::string>& words) {
    std::string line;
    for (const std::string& word : words) line += (line.empty() ? "" : " ") + shell_word(word);
    return line;
}

}  // namespace mote
