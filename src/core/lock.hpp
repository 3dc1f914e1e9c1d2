#pragma once

#include <filesystem>
#include <memory>
#include <vector>

namespace mote {

/// An open file, closed with this.
class Descriptor {
public:
    Descriptor(const std::filesystem::path& path, int flags);
    explicit Descriptor(int number) : number_(number) {}
    ~Descriptor();
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;

    int number() const { return number_; }

private:
    int number_;
};

/// An exclusive lock on a file. The system frees it when all who hold it have ended, however they end.
/// On a file system without locks it is always granted.
class Lock {
public:
    explicit Lock(const std::filesystem::path& path);

    bool try_take() const;
    void take() const;
    const Descriptor& file() const { return file_; }

    static bool is_held(const std::filesystem::path& path);

private:
    Descriptor file_;
};

/// The sole right to write an output, held through the file ".NAME.lock" beside it. Taking it clears away what killed
/// writers left. Giving it up removes that file, and the folders made for it if they are still empty.
class OutputLock {
public:
    /// Throws if another process holds it.
    explicit OutputLock(const std::filesystem::path& output);
    ~OutputLock();
    OutputLock(const OutputLock&) = delete;
    OutputLock& operator=(const OutputLock&) = delete;

private:
    std::filesystem::path path_;
    std::vector<std::filesystem::path> new_folders_;  ///< innermost first
    std::unique_ptr<Lock> lock_;
};

/// Between two looks at something that others change.
void pause_briefly();

}  // namespace mote
