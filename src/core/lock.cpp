#include "core/lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstring>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"

namespace mote {
namespace fs = std::filesystem;
namespace {

constexpr size_t longest_name = 200;

struct flock whole_file() {
    struct flock range = {};
    range.l_type = F_WRLCK;
    return range;
}

bool still_names(const fs::path& path, const Descriptor& file) {
    struct stat named = {}, opened = {};
    return stat(path.c_str(), &named) == 0 && fstat(file.number(), &opened) == 0 && named.st_ino == opened.st_ino;
}

}  // namespace

Descriptor::Descriptor(const fs::path& path, int flags) : number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    if (number_ >= 0) return;
    throw Error(Fault::failed, fmt::format("{}: cannot be opened: {}", path.string(), std::strerror(errno)),
                "check the folder's permissions and free space");
}

Descriptor::~Descriptor() {
    if (number_ >= 0) close(number_);
}

Lock::Lock(const fs::path& path) : file_(path, O_RDWR | O_CREAT) {}

bool Lock::try_take() const {
    struct flock range = whole_file();
    return fcntl(file_.number(), F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

void Lock::take() const {
    for (; !try_take(); pause_briefly()) throw_if_interrupted();
}

bool Lock::is_held(const fs::path& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    struct flock range = whole_file();
    return fcntl(file.number(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

OutputLock::OutputLock(const fs::path& output) {
    const fs::path place = followed(output);
    // Its temporary, log and checkpoint have longer names, and a job must not learn that at its end.
    if (const size_t length = place.filename().string().size(); length > longest_name) {
        throw Error(
            Fault::usage,
            fmt::format("{}: expected a name of at most {} bytes, found {}", output.string(), longest_name, length),
            "shorten it");
    }
    path_ = place.parent_path() / fmt::format(".{}.lock", place.filename().string());
    std::error_code ignored;
    for (fs::path folder = place.parent_path(); folder.has_filename() && !fs::exists(folder, ignored);
         folder = folder.parent_path()) {
        new_folders_.push_back(folder);
    }
    // The holder removes the file before it lets go, so a lock on a file that has lost its name means nothing.
    for (int attempt = 0; attempt < 10 && !(lock_ && still_names(path_, lock_->file())); ++attempt) {
        make_folder_for(place);
        const Descriptor file(open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
        if (file.number() < 0)
            fail_to_write(output, fmt::format("{}: {}", path_.filename().string(), std::strerror(errno)));
        fchmod(file.number(), 0666);  // if this process is killed, another user's may come next
        lock_.reset();
        lock_ = std::make_unique<Lock>(path_);
        if (lock_->try_take()) continue;
        throw Error(Fault::usage, output.string() + ": another process is writing this output",
                    "wait for it to end, or choose another name");
    }
    remove_partials(output);
}

OutputLock::~OutputLock() {
    unlink(path_.c_str());
    for (const fs::path& folder : new_folders_) rmdir(folder.c_str());
}

void pause_briefly() { usleep(20'000); }

}  // namespace mote
