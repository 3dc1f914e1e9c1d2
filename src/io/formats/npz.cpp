#include "io/formats/npz.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zip.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <fstream>
#include <utility>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "io/formats/bytes.hpp"

namespace mote {
namespace {

constexpr const char* damaged = "the file is truncated or damaged; copy or save it again";
constexpr size_t longest_header = 1U << 16U, read_block = 1U << 20U;
constexpr double most_array_values = 2e9;  // in one read

double number_from(uint64_t bits, char kind, size_t item) {
    if (kind == 'i') return static_cast<double>(sign_extended(bits, item));
    if (kind != 'f') return static_cast<double>(bits);
    if (item == 2) return static_cast<double>(std::bit_cast<_Float16>(static_cast<uint16_t>(bits)));
    return item == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

template <class T>
void copy_native(std::string_view bytes, std::vector<double>& values) {
    for (size_t i = 0; i < values.size(); ++i) values[i] = number_at<T>(bytes, i * sizeof(T), std::endian::native);
}

/// What follows a key in the header, which is a Python dict.
std::string_view after_key(std::string_view header, std::string_view key) {
    const size_t at = header.rfind(fmt::format("'{}':", key));
    return at == header.npos ? "" : trimmed(header.substr(at + key.size() + 3));
}

}  // namespace

std::optional<NumberType> NumberType::parse(std::string_view code) {
    constexpr std::array known{"f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};
    if (code.find_first_of("<>|=") != 0 || std::ranges::find(known, code.substr(1)) == known.end()) return std::nullopt;
    return NumberType{code[1], static_cast<size_t>(code[2] - '0'), code[0] == '>'};
}

std::vector<double> NumberType::decode(std::string_view bytes) const {
    const std::endian order = big_endian ? std::endian::big : std::endian::little;
    std::vector<double> values(bytes.size() / size);
    if (kind == 'f' && size > 2 && order == std::endian::native) {
        (size == 4 ? copy_native<float> : copy_native<double>)(bytes, values);
        return values;
    }
    for (size_t i = 0; i < values.size(); ++i) {
        values[i] = number_from(unsigned_from(bytes.substr(i * size, size), order), kind, size);
    }
    return values;
}

NpyStream::NpyStream(const std::filesystem::path& path) : label_(path.string()) {
    require_file(path);
    size_ = std::filesystem::file_size(path);
    fill_ = [file = std::make_shared<std::ifstream>(path, std::ios::binary)](char* buffer, size_t count) {
        return file->read(buffer, static_cast<std::streamsize>(count)).gcount();
    };
    read_header();
}

NpyStream::NpyStream(const std::shared_ptr<zip>& archive, const std::string& member, std::string label)
    : label_(std::move(label)) {
    zip_stat_t entry;
    zip_file_t* opened =
        zip_stat(archive.get(), member.c_str(), 0, &entry) == 0 ? zip_fopen(archive.get(), member.c_str(), 0) : nullptr;
    if (opened == nullptr) fail(fmt::format("cannot be read: {}", zip_strerror(archive.get())), damaged);
    const std::shared_ptr<zip_file> file(opened, [archive](zip_file_t* done) { zip_fclose(done); });
    fill_ = [file](char* buffer, size_t count) { return zip_fread(file.get(), buffer, count); };
    size_ = entry.size;
    read_header();
}

void NpyStream::read_header() {
    const std::string start = read(8);
    if (!start.starts_with("\x93NUMPY")) {
        fail("expected a NumPy array, found other content", "write the file with numpy.savez");
    }
    const size_t length = unsigned_from(read(start[6] == 1 ? 2 : 4), std::endian::little);
    if (length > longest_header) fail(fmt::format("expected a short header, found {} bytes", length), damaged);
    parse_header(read(length));
    size_ -= std::exchange(offset_, 0);
}

void NpyStream::fail(const std::string& problem, const std::string& hint) const {
    throw Error(Fault::input, fmt::format("{}: {}", label_, problem), hint);
}

void NpyStream::parse_header(std::string_view header) {
    const std::string_view type = after_key(header, "descr");
    type_ = type.starts_with('\'') ? type.substr(1, type.find('\'', 1) - 1) : type.substr(0, type.rfind(']') + 1);
    fortran_ = after_key(header, "fortran_order").starts_with("True");
    std::string_view rest = after_key(header, "shape");
    if (!rest.starts_with('(')) fail("expected a shape in its header, found none", damaged);
    rest = rest.substr(0, rest.find(')'));
    for (size_t at = 0; (at = rest.find_first_of("0123456789", at)) != rest.npos;) {
        const auto [end, error] = std::from_chars(&rest[at], std::to_address(rest.end()), shape_.emplace_back());
        if (error != std::errc()) fail(fmt::format("expected a shape in its header, found {})", rest), damaged);
        at = static_cast<size_t>(end - std::to_address(rest.begin()));
    }
}

std::string NpyStream::read(size_t count) {
    if (count > size_ - offset_) {
        fail(fmt::format("its data ends early: expected {} more bytes, found {}", count, size_ - offset_), damaged);
    }
    std::string bytes;
    while (bytes.size() < count) {  // in blocks, since the archive's directory may promise more than is there
        throw_if_interrupted();
        const size_t before = bytes.size(), part = std::min(count - before, read_block);
        bytes.resize(before + part);
        if (std::cmp_not_equal(fill_(&bytes[before], part), part))
            fail("its data ends early or cannot be unpacked", damaged);
    }
    offset_ += count;
    char beyond = 0;
    if (offset_ == size_ && fill_(&beyond, 1) != 0) {
        fail("its checksum does not match its data", damaged);
    }
    return bytes;
}

void NpyStream::skip(size_t count) {
    while (count > 0) count -= read(std::min(count, read_block)).size();
}

NpyArray::NpyArray(NpyStream stream) : shape(stream.shape()), stream_(std::move(stream)) {
    if (stream_.pickled()) {
        fail("expected numbers, found pickled Python objects",
             "mote never runs a pickle; save each trajectory as a plain array named NAME/position");
    }
    const auto type = NumberType::parse(stream_.type());
    if (!type) fail(fmt::format("expected real numbers, found {:?}", stream_.type()), "convert the array to floats");
    type_ = *type;
    auto bytes = static_cast<double>(type_.size);
    for (const size_t extent : shape) bytes *= static_cast<double>(extent);
    if (bytes != static_cast<double>(stream_.size())) {
        fail(fmt::format("expected {} bytes for shape {}, found {}", bytes, shape, stream_.size()), damaged);
    }
    size_ = stream_.size() / type_.size;
}

std::string NpyArray::read_values(size_t count) {
    if (static_cast<double>(count) > most_array_values) {
        fail(fmt::format("{} values are too many to read", count), "check its shape");
    }
    return stream_.read(count * type_.size);
}

std::vector<double> NpyArray::read(size_t count) {
    if (count > size_ - position_) fail("ends before the values that its shape promises", damaged);
    const size_t first = std::exchange(position_, position_ + count);
    if (!stream_.fortran()) return type_.decode(read_values(count));
    if (reordered_.empty()) reordered_ = fortran_to_c_order(read_values(size_), shape, type_.size);
    return type_.decode(std::string_view(reordered_).substr(first * type_.size, count * type_.size));
}

std::string fortran_to_c_order(std::string_view bytes, const std::vector<size_t>& shape, size_t item) {
    std::string reordered(bytes.size(), '\0');
    for (size_t from = 0; from < bytes.size() / item; ++from) {
        size_t to = 0, rest = from;
        for (const size_t extent : shape) {
            to = to * extent + rest % extent;
            rest /= extent;
        }
        bytes.copy(&reordered[to * item], item, from * item);
    }
    return reordered;
}

bool looks_like_npz(const std::filesystem::path& path) {
    const std::string start = read_file(path, 4);
    return start == "PK\x03\x04" || start == "PK\x05\x06";
}

NpzFile::NpzFile(const std::filesystem::path& path) : path_(path) {
    if (!looks_like_npz(path)) {
        throw Error(Fault::input, path.string() + ": expected an npz file, found other content",
                    "write one with numpy.savez(path, position=array)");
    }
    int code = 0;
    zip_t* archive = zip_open(path.c_str(), ZIP_RDONLY, &code);
    if (archive == nullptr) {
        throw Error(Fault::input, path.string() + ": expected a zip directory at the end of the npz file, found none",
                    damaged);
    }
    archive_.reset(archive, zip_discard);
    for (zip_int64_t i = 0; i < zip_get_num_entries(archive, 0); ++i) {
        const char* member = zip_get_name(archive, static_cast<zip_uint64_t>(i), 0);
        const std::string_view name = member != nullptr ? member : "";
        if (name.ends_with(".npy") && !name.starts_with("__MACOSX/")) {
            names_.emplace_back(name.substr(0, name.size() - 4));
        }
    }
    std::ranges::sort(names_, natural_less);
}

bool NpzFile::has(const std::string& name) const {
    return zip_name_locate(archive_.get(), (name + ".npy").c_str(), 0) >= 0;
}

NpyStream NpzFile::stream(const std::string& name) const {
    if (!has(name)) {
        throw Error(Fault::input, fmt::format("{}: expected an array '{}', found none", path_.string(), name),
                    suggest(name, names_));
    }
    return {archive_, name + ".npy", fmt::format("{}: {}", path_.string(), name)};
}

}  // namespace mote
