#include "console.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace mote {
namespace {

/// It does not throw: progress that cannot be shown must not end a job, and `run_command_line` looks after stdout.
void put_line(std::FILE* stream, const std::string& text) {
    const std::string line = text + '\n';
    std::fwrite(line.data(), 1, line.size(), stream);
}

void print_json(const Json& object) { put_line(stdout, object.dump(2, ' ', false, Json::error_handler_t::replace)); }

}  // namespace

void Console::clear_bar() {
    if (std::exchange(bar_visible_, false)) fmt::print(stderr, "\r\033[K");
}

void Console::line(const std::string& text) {
    clear_bar();
    // A message may quote a damaged file, and its reader may insist on UTF-8.
    put_line(stderr, Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace)));
}

void Console::note(const std::string& text) {
    if (!quiet && notes_.insert(text).second) line("note: " + text);
}

void Console::warn(const std::string& text) {
    if (warnings_.insert(text).second) line("warning: " + text);
}

void Console::progress(const std::string& task, double fraction, const std::string& detail) {
    if (quiet) return;
    fraction = std::clamp(fraction, 0.0, 1.0);
    const double seconds = clock_.seconds();
    const std::string status = fmt::format("{:3.0f}% {:.0f} s  {}", 100 * fraction, seconds, detail);
    if (isatty(STDERR_FILENO) == 0) {
        const auto tenth = static_cast<int>(10 * fraction);
        if (seconds >= 1 && std::exchange(last_tenth_, tenth) != tenth) line(task + " " + status);
        return;
    }
    if (seconds - last_drawn_ < 0.1) return;
    last_drawn_ = seconds;
    winsize window{};
    const size_t columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
    const std::string filled(static_cast<size_t>(16 * fraction), '#');
    fmt::print(stderr, "\r{}\033[K", fmt::format("{} [{:16}] {}", task, filled, status).substr(0, columns - 1));
    bar_visible_ = true;
}

void Console::result(Json object, const std::string& text) {
    clear_bar();
    object["warnings"] = warnings_;
    json ? print_json(object) : put_line(stdout, text);
}

int Console::failure(const std::string& message, const std::string& hint, int code) {
    line("error: " + message);
    if (!hint.empty()) line("hint: " + hint);
    if (json) print_json({{"error", message}, {"hint", hint}, {"exit_code", code}});
    return code;
}

}  // namespace mote
