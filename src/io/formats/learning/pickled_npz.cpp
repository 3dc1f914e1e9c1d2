#include "io/formats/learning/pickled_npz.hpp"

#include <fmt/format.h>
#include <zip.h>

#include <bit>
#include <deque>
#include <memory>
#include <utility>

#include "core/files.hpp"
#include "io/formats/bytes.hpp"

namespace mote {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr time_t fixed_time = 1'000'000'000;  // equal data gives equal bytes

std::string to_little_endian(uint64_t value, size_t width) { return bytes_of(std::array{value}).substr(0, width); }

// Pieces of a pickle, in the opcodes of protocol 4.
std::string integer(int64_t value) { return "J" + to_little_endian(static_cast<uint64_t>(value), 4); }
std::string text(const std::string& letters) { return "X" + to_little_endian(letters.size(), 4) + letters; }
std::string tuple(const std::string& items) { return "(" + items + "t"; }
std::string call(const std::string& module, const std::string& name, const std::string& arguments) {
    return fmt::format("c{}\n{}\n{}R", module, name, tuple(arguments));
}
constexpr const char *no = "\x89", *yes = "\x88", *end_of_array = "tb";

std::string dtype(const std::string& code) {
    const bool objects = code == "O8";
    const std::string state =
        integer(3) + text(objects ? "|" : "<") + "NNN" + integer(-1) + integer(-1) + integer(objects ? 63 : 0);
    return call("numpy", "dtype", text(code) + no + yes) + tuple(state) + "b";
}

/// Up to its data. NumPy 2 still reads NumPy 1's name of the module.
std::string start_of_array(const std::string& type, const std::vector<size_t>& shape) {
    std::string extents;
    for (const size_t extent : shape) extents += integer(static_cast<int64_t>(extent));
    return call("numpy.core.multiarray", "_reconstruct", "cnumpy\nndarray\n" + tuple(integer(0)) + "C\1b") + "(" +
           integer(1) + tuple(extents) + dtype(type) + no;
}

std::string npy_header(size_t objects) {
    std::string header = fmt::format("{{'descr': '|O', 'fortran_order': False, 'shape': ({},), }}", objects);
    header.resize(117, ' ');
    return "\x93NUMPY" + to_little_endian(1, 2) + to_little_endian(118, 2) + header + "\n";
}

/// The bytes of one member, made as libzip asks for them.
class MemberSource {
public:
    MemberSource(const OutgoingTuple& member, std::exception_ptr& failure) : member_(member), failure_(failure) {}

    static zip_int64_t serve(void* self, void* data, zip_uint64_t length, zip_source_cmd_t command) {
        MemberSource& source = *static_cast<MemberSource*>(self);
        try {
            return source.handle(data, length, command);
        } catch (...) {  // it cannot pass through C
            source.failure_ = std::current_exception();
            return -1;
        }
    }

private:
    /// Fixed bytes, and then `size` from an array.
    struct Segment {
        std::string lead;
        std::function<std::string(size_t)> bytes;
        size_t size = 0, part = 0;
    };

    zip_int64_t handle(void* data, zip_uint64_t length, zip_source_cmd_t command) {
        switch (command) {
            case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
            case ZIP_SOURCE_OPEN: plan(); return 0;
            case ZIP_SOURCE_READ: return static_cast<zip_int64_t>(read(static_cast<char*>(data), length));
            case ZIP_SOURCE_STAT: zip_stat_init(static_cast<zip_stat_t*>(data)); return sizeof(zip_stat_t);
            case ZIP_SOURCE_ERROR: std::fill_n(static_cast<int*>(data), 2, ZIP_ER_INTERNAL); return 2 * sizeof(int);
            default: return 0;
        }
    }

    void plan() {
        const std::vector<OutgoingArray> arrays = member_.open();
        std::string lead = npy_header(arrays.size()) + "\x80\x04" + start_of_array("O8", {arrays.size()}) + "](";
        for (const OutgoingArray& array : arrays) {
            auto size = static_cast<size_t>(array.type[1] - '0');
            for (const size_t extent : array.shape) size *= extent;
            lead += start_of_array(array.type, array.shape) + "\x8e" + to_little_endian(size, 8);
            segments_.push_back({std::exchange(lead, end_of_array), array.bytes, size});
        }
        segments_.push_back({lead + "e" + end_of_array + ".", {}});
    }

    size_t read(char* out, size_t length) {
        while (used_ == ready_.size()) {
            used_ = 0;
            std::string().swap(ready_);
            if (segments_.empty()) return 0;
            Segment& next = segments_.front();
            if (!next.lead.empty()) {
                ready_ = std::exchange(next.lead, {});
            } else if (next.size > 0) {
                ready_ = next.bytes(next.part++);
                next.size -= ready_.size();
            } else {
                segments_.pop_front();
            }
        }
        const size_t count = ready_.copy(out, length, used_);
        used_ += count;
        return count;
    }

    const OutgoingTuple& member_;
    std::exception_ptr& failure_;
    std::deque<Segment> segments_;
    std::string ready_;
    size_t used_ = 0;
};

}  // namespace

void write_pickled_npz(const std::filesystem::path& path, const std::vector<OutgoingTuple>& members) {
    std::exception_ptr failure;
    std::deque<MemberSource> sources;
    std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr),
                                                     zip_discard);
    const auto require = [&](bool done) {
        if (failure) std::rethrow_exception(failure);
        if (done) return;
        fail_to_write(path, archive ? zip_strerror(archive.get()) : "no access");
    };
    require(archive != nullptr);
    for (const OutgoingTuple& member : members) {
        zip_source_t* source =
            zip_source_function(archive.get(), MemberSource::serve, &sources.emplace_back(member, failure));
        const zip_int64_t index = zip_file_add(archive.get(), (member.name + ".npy").c_str(), source, ZIP_FL_ENC_GUESS);
        if (index < 0) zip_source_free(source);
        require(index >= 0);
        zip_set_file_compression(archive.get(), static_cast<zip_uint64_t>(index), ZIP_CM_STORE, 0);
        zip_file_set_mtime(archive.get(), static_cast<zip_uint64_t>(index), fixed_time, 0);
    }
    require(zip_close(archive.get()) == 0);
    std::ignore = archive.release();
}

}  // namespace mote
