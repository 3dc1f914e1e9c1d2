#include "io/formats/molecular/netcdf.hpp"

#include <fmt/format.h>

namespace mote {
namespace {

constexpr size_t text_type = 2, float_type = 5, double_type = 6;
constexpr size_t most_entries = 10'000, most_bytes = size_t{1} << 40U;  // of a list in the header, and of a variable

size_t padded(size_t bytes) { return (bytes + 3) / 4 * 4; }

}  // namespace

NetcdfFile::NetcdfFile(const Probe& probe) : file_(probe) {
    const char version = file_.read(0, 4)[3];
    count_width_ = version == 5 ? 8 : 4;
    promised_ = count();
    if (promised_ == UINT32_MAX || promised_ == UINT64_MAX) promised_ = 0;  // a writer that cannot go back to count
    std::vector<size_t> dimensions(list_length());
    for (size_t& length : dimensions) {
        values(count(), 1);  // its name
        length = count();
    }
    Attributes of_the_file;
    read_attributes(of_the_file);
    for (size_t left = list_length(); left > 0; --left) read_variable(dimensions, version == 1 ? 4 : 8);
}

size_t NetcdfFile::integer(size_t width) {
    const std::string_view bytes = values(1, width);
    return width == 4 ? number_at<uint32_t>(bytes, 0) : number_at<uint64_t>(bytes, 0);
}

size_t NetcdfFile::list_length() {
    integer(4);  // what it is a list of
    const size_t length = count();
    if (length > most_entries)
        file_.fail(
            fmt::format("byte {}: expected a list of up to {} entries, found {}", offset_, most_entries, length));
    return length;
}

size_t NetcdfFile::type_size(size_t type) const {
    constexpr std::array<size_t, 11> sizes{1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    if (type == 0 || type > sizes.size())
        file_.fail(fmt::format("byte {}: expected a NetCDF type, found {}", offset_, type));
    return sizes[type - 1];
}

std::string_view NetcdfFile::values(size_t number, size_t size) {
    const std::string_view bytes = file_.read(offset_, std::min(number, most_bytes) * size);
    offset_ += padded(bytes.size());
    return bytes;
}

void NetcdfFile::read_attributes(Attributes& attributes) {
    for (size_t left = list_length(); left > 0; --left) {
        const std::string name(values(count(), 1));
        const size_t type = integer(4), number = count();
        const std::string_view bytes = values(number, type_size(type));
        if (type == text_type) attributes.texts[name] = bytes.substr(0, bytes.find('\0'));
        if (type == float_type && number > 0) attributes.numbers[name] = number_at<float>(bytes, 0);
        if (type == double_type && number > 0) attributes.numbers[name] = number_at<double>(bytes, 0);
    }
}

void NetcdfFile::read_variable(const std::vector<size_t>& dimensions, size_t offset_width) {
    const std::string name(values(count(), 1));
    Variable variable;
    size_t numbers = 1;
    for (size_t axis = 0, rank = count(); axis < rank; ++axis) {
        const size_t index = count(), length = index < dimensions.size() ? dimensions[index] : SIZE_MAX;
        if (length == 0 && axis == 0) {
            variable.grows = true;
            continue;
        }
        if (length == 0 || length > most_bytes / numbers)
            file_.fail(
                fmt::format("variable {:?}: expected a shape, found dimension {} unknown or too long", name, index));
        numbers *= variable.shape.emplace_back(length);
    }
    read_attributes(variable);
    variable.type = integer(4);
    variable.bytes = numbers * type_size(variable.type);
    count();  // the size again, which overflows for large arrays
    variable.begin = integer(offset_width);
    if (variable.begin > most_bytes) file_.fail(fmt::format("variable {:?} begins far past the end", name));
    if (variable.grows) {
        record_bytes_ += padded(variable.bytes);
        records_begin_ = std::min(records_begin_, variable.begin);
    }
    variables_[name] = std::move(variable);
}

const NetcdfFile::Variable* NetcdfFile::find(const std::string& name) const {
    const auto found = variables_.find(name);
    return found == variables_.end() ? nullptr : &found->second;
}

size_t NetcdfFile::whole_records(const ReadOptions& options) const {
    const size_t room = file_.holds(records_begin_, 0) ? (file_.size() - records_begin_) / record_bytes_ : 0;
    // Records past the count are space that a writer has reserved, or has not finished.
    const size_t records = promised_ > 0 ? std::min(room, promised_) : room;
    const bool as_promised = promised_ > 0 && room == promised_;
    if (room > records) {
        options.warn(fmt::format("the NetCDF header counts {} frames; the room for {} more after them is left out",
                                 records, room - records));
    } else if (!as_promised) {
        file_.report_rest(records, records_begin_ + records * record_bytes_, options, promised_);
    }
    return records;
}

size_t NetcdfFile::real_width(const std::string& name) const {
    const size_t type = variables_.at(name).type;
    if (type != float_type && type != double_type)
        file_.fail(fmt::format("variable {:?}: expected floats or doubles, found type {}", name, type), "store floats");
    return type_size(type);
}

std::string_view NetcdfFile::bytes(const Variable& variable, size_t record) {
    return file_.read(variable.begin + (variable.grows ? record * record_bytes_ : 0), variable.bytes);
}

}  // namespace mote
