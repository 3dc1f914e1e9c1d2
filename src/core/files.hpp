#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace mote {

/// An output, file or folder, that appears whole or not at all. Write to `temporary()`, then `commit()`.
/// Without a commit the temporary is removed and what stood at the target stays. A target that is a symbolic link is
/// written through, and one that is replaced keeps its permissions.
class AtomicOutput {
public:
    explicit AtomicOutput(std::filesystem::path target);
    ~AtomicOutput();
    AtomicOutput(const AtomicOutput&) = delete;
    AtomicOutput& operator=(const AtomicOutput&) = delete;

    const std::filesystem::path& target() const { return target_; }
    const std::filesystem::path& temporary() const { return temporary_; }

    /// Fills the temporary with the parts, one after another.
    void write(const std::vector<std::string_view>& parts) const;

    /// Returns when the disk has it. An output of several files does this for all before it commits the first, so
    /// that a full disk changes none of them.
    void sync();
    void commit();

    /// Reports that writing failed, naming the target.
    [[noreturn]] void fail(std::string_view cause) const;

private:
    std::filesystem::path target_, place_, temporary_;
    bool synced_ = false;
};

/// Where a chain of symbolic links ends, whether or not anything is there.
std::filesystem::path followed(std::filesystem::path path);

/// Removes the temporaries of `target` that killed processes left. The caller must be its only writer.
void remove_partials(const std::filesystem::path& target);

/// Makes sure that the folder of `target` exists and can be written to.
void make_folder_for(const std::filesystem::path& target);

[[noreturn]] void fail_to_write(const std::filesystem::path& path, std::string_view cause);

/// A file that is written in place, since it grows over a long run. It is created if it is absent.
class GrowingFile {
public:
    explicit GrowingFile(std::filesystem::path path);
    ~GrowingFile();
    GrowingFile(const GrowingFile&) = delete;
    GrowingFile& operator=(const GrowingFile&) = delete;

    /// Adds all of the bytes or, as on a full disk, none.
    void append(std::string_view bytes);
    void overwrite(size_t offset, std::string_view bytes);

    /// Returns when the disk has it.
    void sync();

private:
    std::filesystem::path path_;
    int descriptor_;
};

/// Atomically.
void write_file(const std::filesystem::path& path, std::string_view text);

/// At most `limit` bytes from the start of a file.
std::string read_file(const std::filesystem::path& path, size_t limit = std::string::npos);

}  // namespace mote
