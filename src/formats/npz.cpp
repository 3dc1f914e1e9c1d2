#include "formats/npz.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zip.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <regex>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace mote {
namespace {

constexpr const char* damaged = "the file is truncated or damaged; copy or save it again";
constexpr size_t longest_header = 4096;
constexpr double most_values = 2e9;  // in one read

uint64_t unsigned_from(std::string_view bytes, bool big_endian) {
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size(); ++i) {
        value = value << 8U | static_cast<uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
    }
    return value;
}

double half_from(uint64_t bits) {
    const auto exponent = static_cast<int>(bits >> 10U & 31U);
    const auto fraction = static_cast<double>(bits & 1023U);
    const double sign = (bits >> 15U) != 0 ? -1 : 1;
    if (exponent == 31) return fraction == 0 ? sign * INFINITY : NAN;
    return sign * (exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25));
}

double number_from(uint64_t bits, char kind, size_t item) {
    const uint64_t sign = uint64_t{1} << (8 * item - 1);
    if (kind == 'i') return static_cast<double>(static_cast<int64_t>((bits ^ sign) - sign));
    if (kind != 'f') return static_cast<double>(bits);
    if (item == 2) return half_from(bits);
    return item == 4 ? std::bit_cast<float>(static_cast<uint32_t>(bits)) : std::bit_cast<double>(bits);
}

}  // namespace

NpyArray::NpyArray(std::shared_ptr<zip> archive, const std::string& member, std::string label)
    : archive_(std::move(archive)), label_(std::move(label)) {
    zip_stat_t entry;
    zip_file_t* file = zip_stat(archive_.get(), member.c_str(), 0, &entry) == 0
                           ? zip_fopen(archive_.get(), member.c_str(), 0)
                           : nullptr;
    if (file == nullptr) fail(fmt::format("cannot be read: {}", zip_strerror(archive_.get())), damaged);
    file_.reset(file, zip_fclose);

    const std::string start = read_bytes(8);
    if (!start.starts_with("\x93NUMPY")) {
        fail("expected a NumPy array, found other content", "write the file with numpy.savez");
    }
    const size_t width = start[6] == 1 ? 2 : 4, length = unsigned_from(read_bytes(width), false);
    if (length > longest_header) fail(fmt::format("expected a short header, found {} bytes", length), damaged);
    parse_header(read_bytes(length));

    auto bytes = static_cast<double>(item_);
    for (const size_t extent : shape_) bytes *= static_cast<double>(extent);
    if (const uint64_t stored = entry.size - 8 - width - length; bytes != static_cast<double>(stored)) {
        fail(fmt::format("expected {} bytes for shape {}, found {}", bytes, shape_, stored), damaged);
    }
    size_ = static_cast<size_t>(bytes) / item_;
}

void NpyArray::fail(const std::string& problem, const std::string& hint) const {
    throw Error(Fault::input, fmt::format("{}: {}", label_, problem), hint);
}

void NpyArray::parse_header(const std::string& header) {
    static const std::regex type(R"('descr':\s*'([<>|=])(f[248]|[iu][1248]|b1)')"), shape(R"('shape':\s*\(([^)]*)\))");
    static const std::regex number(R"(\d{1,18})"), fortran(R"('fortran_order':\s*True)");
    std::smatch match;
    if (header.find("|O") != std::string::npos) {
        fail("expected numbers, found pickled Python objects",
             "mote never runs a pickle; save each trajectory as a plain array named NAME/position");
    }
    if (!std::regex_search(header, match, type)) {
        fail("expected real numbers, found " + header.substr(0, header.find("'fortran")),
             "convert the array to floats");
    }
    big_endian_ = match[1] == ">";
    kind_ = match.str(2)[0];
    item_ = static_cast<size_t>(match.str(2)[1] - '0');
    fortran_ = std::regex_search(header, fortran);
    if (!std::regex_search(header, match, shape)) fail("expected a shape in its header, found none", damaged);
    for (std::sregex_iterator it(match[1].first, match[1].second, number), end; it != end; ++it) {
        shape_.push_back(std::stoull(it->str()));
    }
}

std::string NpyArray::read_bytes(size_t count) {
    std::string bytes(count, '\0');
    if (zip_fread(file_.get(), bytes.data(), count) != static_cast<zip_int64_t>(count)) {
        fail(fmt::format("its data ends early or cannot be unpacked ({})", zip_file_strerror(file_.get())), damaged);
    }
    return bytes;
}

std::vector<double> NpyArray::decode(size_t count) {
    if (static_cast<double>(count) > most_values) {
        fail(fmt::format("{} values are too many to read", count), "check its shape");
    }
    const std::string bytes = read_bytes(count * item_);
    std::vector<double> values(count);
    for (size_t i = 0; i < count; ++i) {
        values[i] = number_from(unsigned_from({&bytes[i * item_], item_}, big_endian_), kind_, item_);
    }
    char beyond = 0;
    if ((fortran_ || position_ + count == size_) && zip_fread(file_.get(), &beyond, 1) != 0) {
        fail("its checksum does not match its data", damaged);
    }
    return values;
}

void NpyArray::load_in_c_order() {
    const std::vector<double> stored = decode(size_);
    reordered_.resize(size_);
    for (size_t from = 0; from < size_; ++from) {
        size_t to = 0, rest = from;
        for (const size_t extent : shape_) {
            to = to * extent + rest % extent;
            rest /= extent;
        }
        reordered_[to] = stored[from];
    }
}

std::vector<double> NpyArray::read(size_t count) {
    if (count > size_ - position_) fail("ends before the values that its shape promises", damaged);
    if (fortran_ && position_ == 0) load_in_c_order();
    std::vector<double> values =
        fortran_ ? std::vector(reordered_.data() + position_, reordered_.data() + position_ + count) : decode(count);
    position_ += count;
    return values;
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

NpyArray NpzFile::open(const std::string& name) const {
    if (!has(name)) {
        throw Error(Fault::input, fmt::format("{}: expected an array '{}', found none", path_.string(), name),
                    suggest(name, names_));
    }
    return {archive_, name + ".npy", fmt::format("{}: {}", path_.string(), name)};
}

}  // namespace mote
