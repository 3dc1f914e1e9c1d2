#include "formats/ply_check.hpp"

#include <fmt/format.h>

#include <map>
#include <optional>
#include <sstream>
#include <vector>

namespace mote {
namespace {

const std::map<std::string, size_t> type_sizes{{"char", 1},  {"uchar", 1},   {"int8", 1},   {"uint8", 1},
                                               {"short", 2}, {"ushort", 2},  {"int16", 2},  {"uint16", 2},
                                               {"int", 4},   {"uint", 4},    {"int32", 4},  {"uint32", 4},
                                               {"float", 4}, {"float32", 4}, {"double", 8}, {"float64", 8}};

/// Sizes in bytes. A property that is not a list has no count.
struct Property {
    size_t count_size = 0, size = 0;
};

struct Element {
    std::string name;
    size_t count = 0;
    std::vector<Property> properties;
};

/// Reads one value. A binary one is taken as an unsigned integer, which is all that a list's count needs.
std::optional<double> next_value(std::istream& body, const std::string& format, size_t size) {
    double value = 0;
    if (format == "ascii") return body >> value ? std::optional(value) : std::nullopt;
    uint64_t bits = 0;
    for (size_t k = 0; k < size; ++k) {
        bits |= static_cast<uint64_t>(body.get()) << 8 * (format == "binary_big_endian" ? size - 1 - k : k);
    }
    return body ? std::optional(static_cast<double>(bits)) : std::nullopt;
}

bool skip_property(std::istream& body, const std::string& format, Property property) {
    const auto count = property.count_size > 0 ? next_value(body, format, property.count_size) : 1.0;
    if (!count || *count < 0 || *count > 1e9) return false;
    for (auto left = static_cast<size_t>(*count); left > 0; --left) {
        if (!next_value(body, format, property.size)) return false;
    }
    return true;
}

}  // namespace

std::string ply_damage(const std::string& bytes) {
    std::istringstream file(bytes);
    std::vector<Element> elements;
    std::string line, format;
    while (std::getline(file, line) && !line.starts_with("end_header")) {
        std::istringstream words(line);
        std::string keyword, type, count_type;
        words >> keyword;
        if (keyword == "format") words >> format;
        if (keyword == "element") {
            Element& element = elements.emplace_back();
            if (!(words >> element.name >> element.count)) return fmt::format("the header line '{}'", line);
        }
        if (keyword != "property") continue;
        if (words >> type && type == "list") words >> count_type >> type;
        if (elements.empty() || !type_sizes.contains(type) ||
            (!count_type.empty() && !type_sizes.contains(count_type))) {
            return fmt::format("the header line '{}'", line);
        }
        elements.back().properties.push_back({count_type.empty() ? 0 : type_sizes.at(count_type), type_sizes.at(type)});
    }
    if (!file) return "a header without an end";
    for (const Element& element : elements) {
        for (size_t index = 0; index < element.count && !element.properties.empty(); ++index) {
            for (const Property property : element.properties) {
                if (skip_property(file, format, property)) continue;
                return fmt::format("data that ends in {} {} of {}", element.name, index + 1, element.count);
            }
        }
    }
    return {};
}

}  // namespace mote
