#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct zip;

namespace mote {

/// How NumPy stores a real number.
struct NumberType {
    char kind = 'f';
    size_t size = 4;
    bool big_endian = false;

    /// Such as "<f4" or "|b1". Nothing for any other kind of data.
    static std::optional<NumberType> parse(std::string_view code);
    std::vector<double> decode(std::string_view bytes) const;
};

/// An .npy file, or a member of an npz file: what its header says, and the bytes after that.
class NpyStream {
public:
    explicit NpyStream(const std::filesystem::path& path);
    NpyStream(const std::shared_ptr<zip>& archive, const std::string& member, std::string label);

    const std::string& label() const { return label_; }
    const std::string& type() const { return type_; }
    const std::vector<size_t>& shape() const { return shape_; }
    bool fortran() const { return fortran_; }
    bool pickled() const { return type_.find("|O") != std::string::npos; }
    size_t offset() const { return offset_; }
    size_t size() const { return size_; }

    /// The checksum is verified with the last byte.
    std::string read(size_t count);
    void skip(size_t count);

    [[noreturn]] void fail(const std::string& problem, const std::string& hint) const;

private:
    void read_header();
    void parse_header(std::string_view header);

    /// Fills a buffer with the next bytes. Gives how many there were, or less than 0 if they are damaged.
    std::function<int64_t(char*, size_t)> fill_;
    std::string label_, type_;
    std::vector<size_t> shape_;
    size_t offset_ = 0, size_ = 0;
    bool fortran_ = false;
};

/// One array, read from the front. Any real number type and byte order comes out as doubles, in C order.
class NpyArray {
public:
    explicit NpyArray(NpyStream stream);

    std::vector<size_t> shape;

    /// The next `count` values. The checksum is verified with the last of them.
    std::vector<double> read(size_t count);
    std::vector<double> read_all() { return read(size_ - position_); }

    [[noreturn]] void fail(const std::string& problem, const std::string& hint) const { stream_.fail(problem, hint); }

private:
    std::string read_values(size_t count);

    NpyStream stream_;
    NumberType type_;
    size_t size_ = 1, position_ = 0;
    std::string reordered_;  ///< a whole array that was stored in Fortran order
};

/// The bytes of an array in C order, from those with the first axis running fastest.
std::string fortran_to_c_order(std::string_view bytes, const std::vector<size_t>& shape, size_t item);

/// A zip archive of .npy files, as numpy.savez and savez_compressed write. Pickles are never run.
class NpzFile {
public:
    explicit NpzFile(const std::filesystem::path& path);

    const std::filesystem::path& path() const { return path_; }

    /// In natural order, without ".npy".
    const std::vector<std::string>& names() const { return names_; }
    bool has(const std::string& name) const;
    NpyArray open(const std::string& name) const { return NpyArray(stream(name)); }

    /// These two take any array, be it of numbers, text or objects.
    NpyStream stream(const std::string& name) const;
    std::vector<size_t> shape_of(const std::string& name) const { return stream(name).shape(); }

private:
    std::filesystem::path path_;
    std::shared_ptr<zip> archive_;
    std::vector<std::string> names_;
};

bool looks_like_npz(const std::filesystem::path& path);

}  // namespace mote
