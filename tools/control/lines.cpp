#include "lines.hpp"

#include <poll.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <optional>

#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "tasks/control/protocol.hpp"

namespace mote {
namespace {

/// Unlike getline, it notices a signal while it waits.
class LineReader {
public:
    std::optional<std::string> next() {
        size_t end = pending_.find('\n');
        while (end == std::string::npos && !ended_ && interrupt_signal() == 0) {
            const size_t searched = pending_.size();
            receive();
            end = pending_.find('\n', searched);
        }
        if (pending_.empty() || interrupt_signal() != 0) return std::nullopt;
        std::string line = pending_.substr(0, end);
        pending_.erase(0, line.size() + 1);
        return line;
    }

private:
    void receive() {
        pollfd input{STDIN_FILENO, POLLIN, 0};
        if (poll(&input, 1, 100) <= 0) return;
        std::array<char, 1U << 16U> bytes{};
        const ssize_t count = read(STDIN_FILENO, bytes.data(), bytes.size());
        if (count > 0) pending_.append(bytes.data(), static_cast<size_t>(count));
        ended_ = count == 0 || (count < 0 && errno != EINTR && errno != EAGAIN);
    }

    std::string pending_;
    bool ended_ = false;
};

bool send(const std::string& line) { return std::puts(line.c_str()) >= 0 && std::fflush(stdout) == 0; }

}  // namespace

void serve_lines(Session& session, const std::function<void()>& finish) {
    LineReader reader;
    Reply reply;
    while (const auto line = reader.next()) {
        if (trimmed(*line).empty()) continue;
        reply = answer(session, *line);
        if (reply.quit || !send(reply.line)) break;
    }
    finish();
    if (reply.quit) send(reply.line);
}

}  // namespace mote
