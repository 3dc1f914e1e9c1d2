#pragma once

#include <map>
#include <string>
#include <vector>

#include "io/formats/molecular/binary_file.hpp"

namespace mote {

/// NetCDF's classic layout, with 32-bit or 64-bit offsets or as CDF-5: a header, the fixed arrays, and then records
/// that hold one row of each growing array. libnetcdf is not used: it allocates whatever a damaged header asks for,
/// hides where a cut file ends, and reads its user's network settings before it opens any file.
class NetcdfFile {
public:
    struct Attributes {
        std::map<std::string, std::string> texts;
        std::map<std::string, double> numbers;  ///< only floats and doubles, and the first of each
    };

    struct Variable : Attributes {
        std::vector<size_t> shape;  ///< of one record, if it grows
        bool grows = false;
        size_t type = 0, begin = 0, bytes = 0;
    };

    explicit NetcdfFile(const Probe& probe);

    const BinaryFile& file() const { return file_; }
    const Variable* find(const std::string& name) const;

    /// Counts the whole records, and warns of the rest.
    size_t whole_records(const ReadOptions& options) const;

    /// The size of each of its numbers. Throws unless they are floats or doubles.
    size_t real_width(const std::string& name) const;

    /// One record of a variable, or all of a fixed one, big-endian. The view lasts until the next call.
    std::string_view bytes(const Variable& variable, size_t record);

private:
    size_t integer(size_t width);
    size_t count() { return integer(count_width_); }
    size_t list_length();
    size_t type_size(size_t type) const;
    std::string_view values(size_t number, size_t size);
    void read_attributes(Attributes& attributes);
    void read_variable(const std::vector<size_t>& dimensions, size_t offset_width);

    BinaryFile file_;
    size_t offset_ = 4, count_width_ = 4, promised_ = 0, record_bytes_ = 0, records_begin_ = SIZE_MAX;
    std::map<std::string, Variable> variables_;
};

}  // namespace mote
