#include "core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <vector>

#include "core/error.hpp"
#include "core/inputs.hpp"

namespace mote {
namespace fs = std::filesystem;
namespace {

fs::path folder_of(const fs::path& target) { return target.has_parent_path() ? target.parent_path() : "."; }

/// 0, or the error's number.
int sync_path(const fs::path& path) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return errno;
    const int cause = fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
    close(descriptor);
    return cause;
}

}  // namespace

void fail_to_write(const fs::path& path, std::string_view cause) {
    fs::path shown;  // with the target in place of its temporary, which the user never sees
    for (const fs::path& part : path) {
        const bool temporary = part.extension() == ".partial" && part.string().starts_with('.');
        shown /= temporary ? fs::path(part.stem().stem().string().substr(1)) : part;
    }
    throw Error(Fault::failed, fmt::format("{}: cannot be written: {}", shown.string(), cause),
                "check the folder's permissions and free space");
}

void make_folder_for(const fs::path& target) {
    std::error_code error;
    fs::create_directories(folder_of(target), error);
    if (error) fail_to_write(target, error.message());
    if (access(folder_of(target).c_str(), W_OK) != 0) fail_to_write(target, std::strerror(errno));
}

fs::path followed(fs::path path) {
    std::error_code absent;
    for (int depth = 0; depth < 16 && fs::is_symlink(path, absent); ++depth)
        path = path.parent_path() / fs::read_symlink(path);
    return path.has_filename() ? path : path.parent_path();
}

void remove_partials(const fs::path& target) {
    const fs::path place = followed(target);
    const std::string prefix = "." + place.filename().string();
    std::error_code absent;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_of(place), absent)) {
        const fs::path& path = entry.path();
        if (path.extension() == ".partial" && path.stem().stem() == prefix && !is_input(path))
            fs::remove_all(path, absent);
    }
}

AtomicOutput::AtomicOutput(fs::path target)
    : target_(std::move(target)),
      place_(followed(target_)),
      temporary_(place_.parent_path() / fmt::format(".{}.{}.partial", place_.filename().string(), getpid())) {
    make_folder_for(place_);
}

AtomicOutput::~AtomicOutput() {
    std::error_code ignored;
    fs::remove_all(temporary_, ignored);
}

void AtomicOutput::sync() {
    if (std::exchange(synced_, true)) return;
    std::vector<fs::path> paths{temporary_};
    if (fs::is_directory(temporary_)) paths.insert(paths.begin(), fs::directory_iterator(temporary_), {});
    for (const fs::path& path : paths) {
        if (const int cause = sync_path(path); cause != 0) fail(std::strerror(cause));
    }
}

void AtomicOutput::commit() {
    require_no_clash();
    sync();
    std::error_code error, ignored;
    if (const fs::file_status old = fs::status(place_, ignored); old.type() == fs::status(temporary_).type()) {
        fs::permissions(temporary_, old.permissions() | fs::perms::owner_write, ignored);
    }
    if (fs::is_directory(temporary_) && fs::exists(place_)) {
        // A rename cannot replace a full folder. Where the two cannot swap places either, as on NFS, the old one steps
        // aside first, and then goes the way of a temporary.
        if (renameat2(AT_FDCWD, temporary_.c_str(), AT_FDCWD, place_.c_str(), RENAME_EXCHANGE) == 0) return;
        if (errno != EINVAL && errno != ENOSYS) fail(std::strerror(errno));
        const fs::path aside = place_.parent_path() / fmt::format(".{}.old.partial", place_.filename().string());
        fs::rename(place_, aside, error);
        if (!error) fs::rename(temporary_, place_, error);
        fs::rename(aside, error ? place_ : temporary_, ignored);
    } else {
        fs::rename(temporary_, place_, error);
    }
    if (error) fail(error.message());
}

void AtomicOutput::fail(std::string_view cause) const { fail_to_write(target_, cause); }

void AtomicOutput::write(const std::vector<std::string_view>& parts) const {
    std::ofstream stream(temporary_, std::ios::binary);
    for (const std::string_view part : parts) stream << part;
    stream.close();
    if (!stream) fail(std::strerror(errno));
}

GrowingFile::GrowingFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) fail_to_write(path_, std::strerror(errno));
}

GrowingFile::~GrowingFile() { close(descriptor_); }

void GrowingFile::append(std::string_view bytes) {
    const size_t end = fs::file_size(path_);
    try {
        overwrite(end, bytes);
    } catch (const Error&) {
        fs::resize_file(path_, end);
        throw;
    }
}

void GrowingFile::overwrite(size_t offset, std::string_view bytes) {
    for (size_t done = 0; done < bytes.size();) {
        const ssize_t count = pwrite(descriptor_, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
        if (count < 0 && errno != EINTR) fail_to_write(path_, std::strerror(errno));
        done += static_cast<size_t>(std::max<ssize_t>(count, 0));
    }
}

void GrowingFile::sync() {
    if (fsync(descriptor_) != 0 && errno != EINVAL) fail_to_write(path_, std::strerror(errno));
}

void write_file(const fs::path& path, std::string_view text) {
    AtomicOutput output(path);
    output.write({text});
    output.commit();
}

std::string read_file(const fs::path& path, size_t limit) {
    require_file(path);
    std::ifstream stream(path, std::ios::binary);
    std::string bytes;
    std::vector<char> block(1U << 16U);
    while (stream && bytes.size() < limit) {
        stream.read(block.data(), static_cast<std::streamsize>(std::min(block.size(), limit - bytes.size())));
        bytes.append(block.data(), static_cast<size_t>(stream.gcount()));
    }
    return bytes;
}

}  // namespace mote
