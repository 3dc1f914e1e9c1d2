#include <fmt/format.h>

#include <map>

#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "io/formats/bytes.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/vtk_data.hpp"
#include "io/formats/solver/vtk_outline.hpp"

namespace mote {
namespace {

/// Whether a number in text is within the range of a type.
bool fits(std::string_view word, std::string_view type, size_t bits) {
    if (type == "float") return parse_exactly<float>(word).has_value();
    if (type == "double") return parse_exactly<double>(word).has_value();
    const auto value = parse_exactly<int64_t>(word);
    const bool is_signed = type.find("unsigned") == type.npos && type.find("uint") == type.npos;
    if (!value || (*value < 0 && !is_signed)) return false;
    return bits == 64 || (*value < 0 ? ~*value : *value) >> (is_signed && bits > 8 ? bits - 1 : bits) == 0;
}

class LegacyWalk {
public:
    LegacyWalk(std::string_view bytes, const fs::path& path) : rest_(bytes), path_(path) {}

    LegacyOutline run() {
        rest_.remove_prefix(std::min(rest_.size(), legacy_vtk_signature.size()));
        std::string_view version = trimmed(line());
        if (version.ends_with('.')) version.remove_suffix(1);  // YADE writes "3.0."
        if (version.size() != 3 || version[1] != '.' || !parse_exactly<double>(version)) {
            refuse_vtk(path_, "expected a version such as 5.1, found " + excerpt(version));
        }
        with_offsets_ = version[0] >= '5';
        line();
        binary_ = lower_case(take_word(rest_)) == "binary";
        const std::string kind = lower_case(take_word(rest_)) == "dataset" ? lower_case(take_word(rest_)) : "";
        if (kind.empty() || rest_.empty()) refuse_vtk(path_, "expected DATASET after its first three lines");
        if (kind != "polydata" && kind != "unstructured_grid") refuse_vtk_grid(path_, kind);
        while (next_header()) {
            const char* begin = std::to_address(header_.begin());
            const std::string keyword = lower_case(take_word(words_));
            section(keyword);
            track_vertex_cells(keyword, begin);
        }
        if (!points_) refuse_vtk(path_, "expected POINTS, found none");
        if (cells_ != cell_types_)
            refuse_vtk(path_, fmt::format("expected {} CELL_TYPES, found {}", cells_, cell_types_));
        return {kind == "polydata" ? VtkKind::poly_data : VtkKind::unstructured_grid, needs_cells_ ? "" : vertex_cells_,
                narrow_point_type_};
    }

private:
    [[noreturn]] void fail(const std::string& problem) const {
        refuse_vtk(path_, excerpt(trimmed(header_)) + ": " + problem);
    }

    std::string_view line() {
        throw_if_interrupted();
        const std::string_view text = rest_.substr(0, rest_.find('\n'));
        rest_.remove_prefix(std::min(text.size() + 1, rest_.size()));
        return text;
    }

    /// Moves to the next line that has words and is not metadata.
    bool next_header() {
        while (!rest_.empty()) {
            words_ = header_ = line();
            if (trimmed(header_).empty()) continue;
            if (lower_case(trimmed(header_).substr(0, 9)) != "metadata") return true;
            while (!trimmed(line()).empty()) {
            }
        }
        return false;
    }

    void expect(const char* keyword) {
        if (!next_header() || lower_case(take_word(words_)) != keyword) fail(fmt::format("expected {}", keyword));
    }

    /// In text, the words of a header may be spread over lines.
    std::string_view word() {
        throw_if_interrupted();
        const std::string_view found = take_word(words_);
        return found.empty() && !binary_ ? take_word(rest_) : found;
    }

    size_t count(size_t most = 20 * most_rows) {
        const auto value = parse_exactly<size_t>(word());
        if (!value || *value > most) fail(fmt::format("expected a count of at most {}", most));
        return *value;
    }

    size_t components() {
        const size_t found = count(most_columns);
        if (found == 0) fail("expected at least one component");
        return found;
    }

    std::string_view take_bytes(size_t size) {
        if (size > rest_.size()) fail(fmt::format("expected {} bytes, found {}", size, rest_.size()));
        return std::exchange(rest_, rest_.substr(size)).substr(0, size);
    }

    std::string_view take_number() {
        const std::string_view found = word();
        if (!parse_real(found)) fail("expected more numbers, found " + excerpt(found));
        return found;
    }

    void skip_strings(size_t values) {
        for (; values > 0; --values) {
            if (rest_.empty()) fail("expected more strings");
            if (!binary_) {
                line();
                continue;
            }
            // The first two bits give the width of the length.
            const size_t width = 8U >> (static_cast<uint8_t>(rest_[0]) >> 6U);
            const size_t length = unsigned_from(take_bytes(width), std::endian::big);
            take_bytes(length & ~(size_t{3} << (8 * width - 2)));
        }
    }

    void skip(size_t values, std::string_view type) {
        static const std::map<std::string, size_t> bits{
            {"bit", 1},           {"char", 8},           {"signed_char", 8},
            {"unsigned_char", 8}, {"short", 16},         {"unsigned_short", 16},
            {"int", 32},          {"unsigned_int", 32},  {"vtkidtype", 32},
            {"float", 32},        {"long", 64},          {"unsigned_long", 64},
            {"vtktypeint64", 64}, {"vtktypeuint64", 64}, {"double", 64},
            {"vtktypeint32", 32}};
        const std::string name = lower_case(type);
        if (name == "string" || name == "utf8_string") return skip_strings(values);
        if (!bits.contains(name)) fail("expected a type of number, found " + excerpt(type));
        if (binary_) take_bytes((values * bits.at(name) + 7) / 8);
        for (size_t k = 0; !binary_ && k < values; ++k) {
            const std::string_view number = take_number();
            // In the data of points and cells, VTK reports such a number. Before them, it crashes.
            if (!tuples_ && in_field_ && !fits(number, name, bits.at(name)))
                fail(excerpt(number) + " is not of this type");
        }
        if (!binary_ && !trimmed(words_).empty()) fail("expected fewer numbers");
    }

    /// Before version 5, each cell is its number of corners and then those.
    void skip_counted_cells(size_t cells, size_t values) {
        const std::string_view bytes = binary_ ? take_bytes(4 * values) : "";
        size_t at = 0;
        for (; cells > 0 && at < values; --cells) {
            const size_t corners = binary_ ? number_at<uint32_t>(bytes, 4 * at) : count(values);
            for (size_t k = 0; !binary_ && k < corners; ++k) take_number();
            at += 1 + corners;
        }
        if (cells > 0 || at != values) fail("the cells do not add up to these counts");
    }

    size_t skip_cells() {
        const size_t cells = count(), values = count();
        if (values != (with_offsets_ ? cells - 1 : 2 * cells)) needs_cells_ = true;
        if (!with_offsets_) {
            skip_counted_cells(cells, values);
            return cells;
        }
        if (cells == 0) return 0;
        expect("offsets");
        skip(cells, word());
        expect("connectivity");
        skip(values, word());
        return cells - 1;
    }

    void skip_field() {
        word();
        for (size_t arrays = count(most_columns); arrays > 0; --arrays) {
            if (!next_header()) fail("expected more arrays");
            if (word() == "NULL_ARRAY") continue;
            const size_t width = components(), tuples = count();
            skip(width * tuples, word());
        }
    }

    void skip_attribute(const std::string& keyword) {
        static const std::map<std::string, size_t> widths{{"vectors", 3},   {"normals", 3},    {"tensors", 9},
                                                          {"tensors6", 6},  {"global_ids", 1}, {"pedigree_ids", 1},
                                                          {"edge_flags", 1}};
        const size_t tuples = tuples_.value_or(0);
        const char* colour = binary_ ? "unsigned_char" : "float";
        word();
        if (widths.contains(keyword)) return skip(tuples * widths.at(keyword), word());
        if (keyword == "lookup_table") return skip(4 * count(), colour);
        if (keyword == "color_scalars") return skip(tuples * components(), colour);
        if (keyword == "texture_coordinates") {
            const size_t width = components();
            return skip(tuples * width, word());
        }
        if (keyword != "scalars") fail("expected the header of an array");
        const std::string_view type = word();
        const size_t width = trimmed(words_).empty() ? 1 : components();
        const std::string_view header = header_;
        expect("lookup_table");
        word();
        header_ = header;
        skip(tuples * width, type);
    }

    void section(const std::string& keyword) {
        in_field_ = keyword == "field";
        if (keyword == "points") {
            const auto points = points_.emplace(count(most_rows));
            const std::string_view type = word();
            if (!binary_ && lower_case(type) == "float") narrow_point_type_ = type;
            skip(3 * points, type);
        } else if (keyword == "cells") {
            cells_ = skip_cells();
        } else if (keyword == "vertices" || keyword == "lines" || keyword == "polygons" ||
                   keyword == "triangle_strips") {
            skip_cells();
        } else if (keyword == "cell_types") {
            skip(cell_types_ = count(), "int");
        } else if (keyword == "point_data" || keyword == "cell_data") {
            tuples_ = count();
        } else if (keyword == "field") {
            skip_field();
        } else {
            skip_attribute(keyword);
        }
    }

    void track_vertex_cells(const std::string& keyword, const char* begin) {
        const bool starts = keyword == "vertices" || keyword == "cells", ends = keyword == "cell_types";
        const bool follows =
            !vertex_cells_.empty() && std::ranges::all_of(std::to_address(vertex_cells_.end()), begin, is_blank);
        if (keyword == "cell_data" || (starts && !vertex_cells_.empty()) || (ends && !follows)) needs_cells_ = true;
        if (starts || (ends && follows))
            vertex_cells_ = {starts ? begin : std::to_address(vertex_cells_.begin()), std::to_address(rest_.begin())};
    }

    std::string_view vertex_cells_, narrow_point_type_;
    std::string_view rest_, header_, words_;  ///< the last is what is left of the header
    const fs::path& path_;
    std::optional<size_t> points_, tuples_;
    size_t cells_ = 0, cell_types_ = 0;
    bool binary_ = false, with_offsets_ = false, in_field_ = false, needs_cells_ = false;
};

}  // namespace

LegacyOutline check_legacy_vtk(std::string_view bytes, const fs::path& path) { return LegacyWalk(bytes, path).run(); }

}  // namespace mote
