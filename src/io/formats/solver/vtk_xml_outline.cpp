#include <fmt/format.h>
#include <vtkBase64Utilities.h>

#include "core/interrupt.hpp"
#include "core/text.hpp"
#include "io/formats/bytes.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/vtk_data.hpp"
#include "io/formats/solver/vtk_outline.hpp"

namespace mote {
namespace {

constexpr size_t most_values_in_a_packed_byte = 2000, deepest_element = 32;

std::string_view attribute(std::string_view tag, std::string_view name) {
    for (size_t at = tag.find(name); at != nowhere; at = tag.find(name, at + 1)) {
        std::string_view rest = trimmed(tag.substr(at + name.size()));
        if (at == 0 || !is_blank(tag[at - 1]) || !rest.starts_with('=')) continue;
        rest = trimmed(rest.substr(1));
        if (!rest.empty()) return trimmed(rest.substr(1, rest.find(rest[0], 1) - 1));
    }
    return {};
}

/// Takes the text up to the end of the next tag off `text`, and gives the tag without its brackets.
std::string_view take_tag(std::string_view& text) {
    const size_t open = text.find('<'), close = text.substr(std::min(open, text.size())).starts_with("<!--")
                                                    ? text.find("-->", open)
                                                    : text.find('>', open);
    if (close == nowhere) return text = {};
    return std::exchange(text, text.substr(close + 1)).substr(open + 1, close - open - 1);
}

/// The first `count` bytes that the text encodes, or fewer.
std::string from_base64(std::string_view text, size_t count) {
    std::string bytes(std::min(count, text.size()), '\0');
    bytes.resize(vtkBase64Utilities::DecodeSafely(reinterpret_cast<const unsigned char*>(std::to_address(text.begin())),
                                                  text.size(), reinterpret_cast<unsigned char*>(bytes.data()),
                                                  bytes.size()));
    return bytes;
}

/// A packed array starts with the number of its blocks, their size, that of the last, and the packed size of each.
struct Packing {
    size_t word_bytes;
    std::endian order;

    std::vector<uint64_t> words(std::string_view data, bool base64, size_t count) const {
        const std::string bytes =
            base64 ? from_base64(data, count * word_bytes) : std::string(data.substr(0, count * word_bytes));
        std::vector<uint64_t> found;
        for (std::string_view rest = bytes; rest.size() >= word_bytes; rest.remove_prefix(word_bytes)) {
            found.push_back(unsigned_from(rest.substr(0, word_bytes), order));
        }
        return found;
    }

    bool fits(std::string_view data, bool base64) const {
        const std::vector<uint64_t> start = words(data, base64, 3);
        if (start.size() < 3 || start[0] > data.size() / word_bytes) return false;
        const std::vector<uint64_t> all = words(data, base64, 3 + start[0]);
        size_t packed = 0;
        for (size_t k = 3; k < all.size(); ++k) {
            const uint64_t size = k + 1 == all.size() && start[2] != 0 ? start[2] : start[1];
            if (all[k] > data.size() - packed || size / (8 * most_values_in_a_packed_byte) > all[k]) return false;
            packed += all[k];
        }
        return all.size() == 3 + start[0] && (start[0] == 0 ? start[2] == 0 : start[1] > 0 && start[2] <= start[1]);
    }
};

class XmlWalk {
public:
    XmlWalk(std::string_view bytes, const fs::path& path) : bytes_(bytes), path_(path) {}

    void run() {
        size_t depth = 0;
        for (std::string_view rest = bytes_; !rest.empty();) {
            throw_if_interrupted();
            const std::string_view tag = take_tag(rest);
            if (tag.starts_with("AppendedData")) return check_appended(rest, attribute(tag, "encoding") != "raw");
            if (tag.starts_with('/')) depth -= std::min<size_t>(depth, 1);
            if (tag.empty() || tag.starts_with('/') || tag.starts_with('?') || tag.starts_with("!--")) continue;
            if (tag.starts_with('!')) refuse_vtk(path_, "expected elements, found " + excerpt(tag));
            if (!tag.ends_with('/') && ++depth > deepest_element) refuse_vtk(path_, "its elements nest too deeply");
            visit(tag);
            if (packing_ && is_array(tag)) check_packed(tag, rest);
        }
    }

    const std::vector<std::string_view>& narrow_point_types() const { return narrow_point_types_; }

private:
    static bool is_array(std::string_view tag) { return tag.starts_with("DataArray") || tag.starts_with("Array"); }

    void require_blocks(std::string_view tag, std::string_view data, bool base64) const {
        if (!packing_ || packing_->fits(data, base64)) return;
        refuse_vtk(path_, fmt::format("the packed blocks of {} do not fit the file", excerpt(attribute(tag, "Name"))));
    }

    void check_packed(std::string_view tag, std::string_view content) {
        if (!attribute(tag, "offset").empty()) return appended_.push_back(tag);
        // What an array holds beside its data is passed over.
        while (trimmed(content.substr(0, content.find('>'))).starts_with("<InformationKey")) {
            content.remove_prefix(std::min(content.find("</InformationKey>"), content.size()));
            take_tag(content);
        }
        content = trimmed(content.substr(0, content.find('<')));
        if (attribute(tag, "format") == "binary" && !content.empty()) require_blocks(tag, content, true);
    }

    void check_appended(std::string_view content, bool base64) const {
        content = trimmed(content);
        if (!content.starts_with('_')) refuse_vtk(path_, "expected _ before its appended data");
        content.remove_prefix(1);
        for (const std::string_view tag : appended_) {
            require_blocks(tag, content.substr(count(tag, "offset", 0, content.size())), base64);
        }
    }

    size_t count(std::string_view tag, const char* name, size_t absent, size_t most) const {
        const std::string_view text = attribute(tag, name);
        const auto value = text.empty() ? absent : parse_exactly<size_t>(text);
        if (!value || *value > most)
            refuse_vtk(path_, fmt::format("{}: expected at most {}, found {}", name, most, excerpt(text)));
        return *value;
    }

    void require_room(size_t values) {
        values_ += values;
        if (values_ / (packing_ ? most_values_in_a_packed_byte : 1) <= bytes_.size()) return;
        refuse_vtk(path_,
                   fmt::format("its {} bytes cannot hold the {} values that it promises", bytes_.size(), values_));
    }

    void visit(std::string_view tag) {
        if (tag.starts_with("VTKFile") && !attribute(tag, "compressor").empty()) {
            packing_ = {attribute(tag, "header_type") == "UInt64" ? 8U : 4U,
                        attribute(tag, "byte_order") == "BigEndian" ? std::endian::big : std::endian::little};
        }
        if (tag.starts_with("Piece")) {
            points_ = count(tag, "NumberOfPoints", 0, most_rows);
            cells_ = 0;
            for (const char* name :
                 {"NumberOfCells", "NumberOfVerts", "NumberOfLines", "NumberOfStrips", "NumberOfPolys"}) {
                cells_ += count(tag, name, 0, 10 * most_rows);
            }
            require_room(points_ + cells_);
        }
        if (tag.starts_with("Point") || tag.starts_with("CellData")) tuples_ = tag[0] == 'P' ? points_ : cells_;
        for (const char* other : {"Cells", "Verts", "Lines", "Strips", "Polys", "FieldData"}) {
            if (tag.starts_with(other)) tuples_ = 0;
        }
        if (is_array(tag) && after_points_ && attribute(tag, "format") == "ascii" &&
            attribute(tag, "type") == "Float32")
            narrow_point_types_.push_back(attribute(tag, "type"));
        after_points_ = trimmed(tag) == "Points";
        if (is_array(tag)) {
            const size_t width = count(tag, "NumberOfComponents", 1, most_columns);
            if (width == 0) refuse_vtk(path_, "an array has no component");
            require_room(width * std::max(tuples_, count(tag, "NumberOfTuples", 0, 10 * most_rows)));
        }
    }

    std::string_view bytes_;
    const fs::path& path_;
    size_t points_ = 0, cells_ = 0, tuples_ = 0, values_ = 0;
    std::optional<Packing> packing_;
    std::vector<std::string_view> appended_, narrow_point_types_;
    bool after_points_ = false;
};

}  // namespace

std::string_view xml_vtk_type(std::string_view text) {
    if (!trimmed(text).starts_with('<')) return {};
    std::string_view tag = take_tag(text);
    while (tag.starts_with('?') || tag.starts_with('!')) tag = take_tag(text);
    return tag.starts_with("VTKFile") ? attribute(tag, "type") : "";
}

XmlOutline check_xml_vtk(std::string_view bytes, const fs::path& path) {
    const std::string_view type = xml_vtk_type(bytes);
    if (type != "PolyData" && type != "UnstructuredGrid") refuse_vtk_grid(path, type);
    if (bytes.rfind("</VTKFile>") == nowhere) refuse_vtk(path, "it ends before </VTKFile>");
    XmlWalk walk(bytes, path);
    walk.run();
    return {type == "PolyData" ? VtkKind::poly_data : VtkKind::unstructured_grid, walk.narrow_point_types()};
}

}  // namespace mote
