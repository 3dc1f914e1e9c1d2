#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "core/lock.hpp"

namespace mote {

/// A child process. It gets SIGTERM if this process dies, and shares `lock` until it ends.
class Child {
public:
    Child(std::vector<std::string> command, const std::filesystem::path& folder, const Descriptor& output,
          const Descriptor& errors, const Lock* lock = nullptr);

    /// Stops it if it still runs, and waits.
    ~Child();
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    /// Once it has ended: its exit code, or 128 and the number of the signal that killed it.
    std::optional<int> exit_code();
    void terminate() const;

private:
    int id_;
    std::optional<int> code_;
};

inline constexpr int not_found = 127;  ///< the exit code if the program cannot be started

struct Captured {
    int code;
    std::string output, errors;
};

enum class ChildErrors : uint8_t { captured, shown };

/// Runs a command to its end. A signal to this process stops it, and is thrown.
Captured capture(const std::vector<std::string>& command, ChildErrors errors = ChildErrors::captured);

/// One word for a POSIX shell.
std::string shell_word(const std::string& text);
std::string shell_line(const std::vector<std::string>& words);

}  // namespace mote
