#include "io/formats/molecular/xyz_comment.hpp"

#include <fmt/format.h>

#include <ranges>

#include "io/formats/molecular/cell.hpp"
#include "io/formats/scanning.hpp"

namespace mote {
namespace {

constexpr size_t most_xyz_columns = 10'000;

/// Of key=value and key="several words", by the key in lower case.
std::map<std::string, std::string_view> pairs_of(std::string_view line) {
    std::map<std::string, std::string_view> pairs;
    for (size_t equals = line.find('='); equals != std::string_view::npos; equals = line.find('=')) {
        const std::string_view before = trimmed(line.substr(0, equals));
        line = trimmed(line.substr(equals + 1));
        const bool quoted = line.starts_with('"');
        if (quoted) line.remove_prefix(1);
        const std::string_view value = line.substr(0, line.find_first_of(quoted ? "\"" : " \t,"));
        pairs.emplace(lower_case(before.substr(before.find_last_of(" \t,\"") + 1)), value);
        line.remove_prefix(value.size());
    }
    return pairs;
}

std::vector<XyzProperty> parse_properties(std::string_view text, const InputStream& stream) {
    std::vector<std::string_view> parts;
    for (const auto part : std::views::split(text, ':')) parts.emplace_back(part.begin(), part.end());
    std::vector<XyzProperty> properties;
    size_t first = 0;
    for (size_t k = 0; k == 0 || k < parts.size(); k += 3) {
        const size_t count = k + 2 < parts.size() ? word_as<uint16_t>(parts[k + 2]).value_or(0) : 0;
        if (count == 0 || first + count > most_xyz_columns) {
            stream.fail(fmt::format("expected Properties as name:type:count, found {:?}", text.substr(0, 100)),
                        "write it as in Properties=species:S:1:pos:R:3");
        }
        const std::string type = lower_case(parts[k + 1]);
        properties.push_back({std::string(parts[k]), type == "r" || type == "i", first, count});
        first += count;
    }
    return properties;
}

Box parse_lattice(std::string_view text, std::string_view pbc, const InputStream& stream) {
    const auto words = split_words(text);
    if (words.size() != 9 || !std::ranges::all_of(words, [](auto word) { return word_as<double>(word).has_value(); })) {
        stream.fail(fmt::format("expected a Lattice of nine numbers, found {:?}", text.substr(0, 100)),
                    "give the three edges in quotes, one after another");
    }
    std::array<Vec3, 3> edges;
    for (size_t k = 0; k < 9; ++k) edges[k / 3][k % 3] = static_cast<float>(word_as<double>(words[k]).value_or(0));
    Box box = box_of_edges(edges);
    const auto flags = split_words(pbc);
    for (size_t axis = 0; axis < 3 && flags.size() == 3; ++axis)
        box.periodic[axis] = box.periodic[axis] && flags[axis].find_first_of("Tt1") == 0;
    return box;
}

}  // namespace

XyzComment parse_xyz_comment(std::string_view line, const InputStream& stream, const ReadOptions& options) {
    auto pairs = pairs_of(line);
    const auto key = [&](const std::string& role) {
        return options.columns.contains(role) ? lower_case(options.columns.at(role)) : role;
    };
    XyzComment comment;
    if (pairs.contains("properties")) comment.properties = parse_properties(pairs["properties"], stream);
    if (pairs.contains("lattice")) comment.box = parse_lattice(pairs["lattice"], pairs["pbc"], stream);
    comment.time = word_as<double>(pairs[key("time")]);
    comment.step = word_as<int64_t>(pairs[key("step")]);
    if (!comment.step) comment.step = number_after<int64_t>(line, "Timestep:");
    return comment;
}

}  // namespace mote
