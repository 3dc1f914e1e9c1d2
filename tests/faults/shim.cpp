// Preloaded into mote, this strikes at a chosen one of the operations that change files under FAULT_FOLDER. Kills at
// random times alone would seldom fall between two renames.
//
//   FAULT_LOG=FILE    appends a byte to it for each operation
//   FAULT_KILL=N      ends the process at the Nth, half way through if it is a write
//   FAULT_FULL=N      the disk is full from the Nth on

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

enum class Fate : uint8_t { pass, kill, full };

long setting(const char* name) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::strtol(text, nullptr, 10) : 0;
}

Fate next_fate() {
    static std::atomic<long> count = 0;
    const long number = ++count, full = setting("FAULT_FULL");
    if (const char* log = std::getenv("FAULT_LOG")) {
        const int file = open(log, O_WRONLY | O_CREAT | O_APPEND, 0666);
        syscall(SYS_write, file, ".", 1);
        close(file);
    }
    if (number == setting("FAULT_KILL")) return Fate::kill;
    return full > 0 && number >= full ? Fate::full : Fate::pass;
}

Fate fate_of(int descriptor) {
    const char* folder = std::getenv("FAULT_FOLDER");
    std::array<char, 4096> path{};
    const ssize_t length =
        readlink(("/proc/self/fd/" + std::to_string(descriptor)).c_str(), path.data(), path.size() - 1);
    return folder != nullptr && length > 0 && std::string_view(path.data()).starts_with(folder) ? next_fate()
                                                                                                : Fate::pass;
}

/// `call(part)` does the operation on that part of its bytes.
template <class Call>
long meet(Fate fate, size_t bytes, const Call& call) {
    if (fate == Fate::pass) return call(bytes);
    if (fate == Fate::kill) {
        if (bytes > 1) call(bytes / 2);
        std::raise(SIGKILL);
    }
    errno = ENOSPC;
    return -1;
}

}  // namespace

extern "C" {

ssize_t write(int descriptor, const void* data, size_t bytes) {
    return meet(fate_of(descriptor), bytes, [&](size_t part) { return syscall(SYS_write, descriptor, data, part); });
}

ssize_t pwrite(int descriptor, const void* data, size_t bytes, off_t at) {
    return meet(fate_of(descriptor), bytes,
                [&](size_t part) { return syscall(SYS_pwrite64, descriptor, data, part, at); });
}

ssize_t pwrite64(int descriptor, const void* data, size_t bytes, off_t at) {
    return pwrite(descriptor, data, bytes, at);
}

ssize_t writev(int descriptor, const iovec* parts, int count) {
    return meet(fate_of(descriptor), static_cast<size_t>(count),
                [&](size_t part) { return syscall(SYS_writev, descriptor, parts, part); });
}

int fsync(int descriptor) {
    return static_cast<int>(meet(fate_of(descriptor), 0, [&](size_t) { return syscall(SYS_fsync, descriptor); }));
}

// A rename takes no room, so a full disk lets it pass.
int renameat2(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) noexcept {
    if (next_fate() == Fate::kill) std::raise(SIGKILL);
    return static_cast<int>(syscall(SYS_renameat2, from_folder, from, to_folder, to, flags));
}

int rename(const char* from, const char* to) noexcept { return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0); }
}
