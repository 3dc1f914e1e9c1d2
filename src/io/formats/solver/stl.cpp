#include <fmt/format.h>

#include <map>

#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "io/formats/bytes.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/cells.hpp"

namespace mote {
namespace {

constexpr size_t stl_header_bytes = 84, facet_bytes = 50;

[[noreturn]] void bad_stl(const Probe& probe, const std::string& expected, const std::string& found) {
    refuse_input(probe.path, fmt::format("expected an STL mesh with {}, found {}", expected, found),
                 "the file is truncated or damaged; export it again");
}

size_t promised_facets(std::string_view bytes) {
    return bytes.size() < stl_header_bytes ? 0 : number_at<uint32_t>(bytes, stl_header_bytes - 4, std::endian::little);
}

/// A binary file may start with "solid" too.
bool is_text(const Probe& probe) {
    return lower_case(trimmed(probe.text).substr(0, 5)) == "solid" && probe.text.find('\0') == std::string::npos;
}

std::vector<WorldPoint> binary_corners(const Probe& probe, std::string_view bytes) {
    const size_t facets = promised_facets(bytes), needed = stl_header_bytes + facets * facet_bytes;
    if (bytes.size() < needed || bytes.size() >= needed + facet_bytes) {
        bad_stl(probe, fmt::format("{} bytes for its {} facets", needed, facets), std::to_string(bytes.size()));
    }
    std::vector<WorldPoint> corners(3 * facets);
    for (size_t k = 0; k < 9 * facets; ++k) {
        const size_t at = stl_header_bytes + k / 9 * facet_bytes + 4 * (3 + k % 9);  // after the normal
        corners[k / 3][k % 3] = number_at<float>(bytes, at, std::endian::little);
    }
    return corners;
}

std::vector<WorldPoint> text_corners(const Probe& probe, std::string_view text) {
    std::vector<WorldPoint> corners;
    bool ended = false;
    for (size_t line = 1; !text.empty(); ++line) {
        throw_if_interrupted();
        std::string_view words = take_line(text);
        const std::string keyword = lower_case(take_word(words));
        if (!keyword.empty()) ended = keyword == "endsolid" || keyword == "end";
        if (keyword == "endloop" && corners.size() % 3 != 0)
            bad_stl(probe, "triangles", fmt::format("another polygon in line {}", line));
        if (keyword != "vertex") continue;
        corners.emplace_back();
        for (size_t k = 0; k < 3; ++k) {
            const std::string_view word = take_word(words);
            const auto value = parse_real(word);
            if (!value) bad_stl(probe, fmt::format("a number in line {}", line), excerpt(word));
            corners.back()[k] = *value;
        }
    }
    if (!ended || corners.size() % 3 != 0) bad_stl(probe, "whole facets and 'endsolid'", "an early end");
    return corners;
}

/// Vertices are numbered as they first appear, which does not depend on where they have moved to.
Frame welded(const std::vector<WorldPoint>& points, const std::string& label) {
    Frame frame;
    frame.origin = origin_near(points);
    const std::vector<Vec3> corners = to_local(points, frame.origin);
    CellBuilder cells(frame, label);
    std::map<std::array<uint32_t, 3>, int64_t> rows;
    std::array<int64_t, 3> triangle{};
    for (size_t k = 0; k < corners.size(); ++k) {
        throw_if_interrupted();
        const auto bits = std::bit_cast<std::array<uint32_t, 3>>(corners[k] + Vec3{});  // the sum turns -0 into 0
        const auto [row, added] = rows.try_emplace(bits, std::ssize(frame.position));
        if (added) frame.position.push_back(corners[k]);
        triangle[k % 3] = row->second;
        if (k % 3 == 2) cells.add_polygon(triangle);
    }
    return frame;
}

bool is_stl(const Probe& probe) {
    if (is_text(probe)) return lower_case(probe.text).find("facet") != std::string::npos;
    const size_t facets = promised_facets(probe.head);
    if (facets == 0 || probe.head.find('\0') == std::string::npos) return false;
    // A binary file has no signature but its size; one that is cut short or packed has only its name.
    return fs::file_size(probe.path) == stl_header_bytes + facets * facet_bytes ||
           lower_case((probe.compressed ? probe.path.stem() : probe.path).extension().string()) == ".stl";
}

std::unique_ptr<Source> open_stl(const Probe& probe, const ReadOptions&) {
    const std::string bytes = read_whole(probe);
    const std::vector<WorldPoint> corners = is_text(probe) ? text_corners(probe, bytes) : binary_corners(probe, bytes);
    return snapshot({welded(corners, probe.path.string()), {}});
}

}  // namespace

Format stl_format() { return {"STL", is_stl, open_stl}; }

}  // namespace mote
