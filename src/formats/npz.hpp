#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

struct zip;
struct zip_file;

namespace mote {

/// One array of an npz file, read from the front. Any real number type and byte order comes out as doubles, in C order.
class NpyArray {
public:
    NpyArray(std::shared_ptr<zip> archive, const std::string& member, std::string label);

    const std::vector<size_t>& shape() const { return shape_; }

    /// The next `count` values. The checksum is verified with the last of them.
    std::vector<double> read(size_t count);
    std::vector<double> read_all() { return read(size_ - position_); }

    [[noreturn]] void fail(const std::string& problem, const std::string& hint) const;

private:
    std::string read_bytes(size_t count);
    std::vector<double> decode(size_t count);
    void parse_header(const std::string& header);
    void load_in_c_order();

    std::shared_ptr<zip> archive_;
    std::shared_ptr<zip_file> file_;
    std::string label_;
    std::vector<size_t> shape_;
    char kind_ = 'f';
    size_t item_ = 4, size_ = 1, position_ = 0;
    bool big_endian_ = false, fortran_ = false;
    std::vector<double> reordered_;  ///< a whole array that was stored in Fortran order
};

/// A zip archive of .npy files, as numpy.savez and savez_compressed write. Pickled arrays are refused, never run.
class NpzFile {
public:
    explicit NpzFile(const std::filesystem::path& path);

    const std::filesystem::path& path() const { return path_; }

    /// In natural order, without ".npy".
    const std::vector<std::string>& names() const { return names_; }
    bool has(const std::string& name) const;
    NpyArray open(const std::string& name) const;

private:
    std::filesystem::path path_;
    std::shared_ptr<zip> archive_;
    std::vector<std::string> names_;
};

bool looks_like_npz(const std::filesystem::path& path);

}  // namespace mote
