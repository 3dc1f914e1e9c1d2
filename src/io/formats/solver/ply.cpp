#include <fmt/format.h>

#include <map>

#include "core/interrupt.hpp"
#include "io/formats/bytes.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/cells.hpp"
#include "io/formats/solver/columns.hpp"

// VTK's reader is not used, since it crashes on a file that is cut short and keeps few properties.
namespace mote {
namespace {

struct Type {
    size_t bytes = 0;  ///< 0 for no type
    double (*decode)(std::string_view, std::endian) = nullptr;
};

template <class T>
constexpr Type type_of{sizeof(T), [](std::string_view bytes, std::endian order) {
                           return static_cast<double>(number_at<T>(bytes, 0, order));
                       }};

const std::map<std::string_view, Type> types{
    {"char", type_of<int8_t>},     {"int8", type_of<int8_t>},     {"uchar", type_of<uint8_t>},
    {"uint8", type_of<uint8_t>},   {"short", type_of<int16_t>},   {"int16", type_of<int16_t>},
    {"ushort", type_of<uint16_t>}, {"uint16", type_of<uint16_t>}, {"int", type_of<int32_t>},
    {"int32", type_of<int32_t>},   {"uint", type_of<uint32_t>},   {"uint32", type_of<uint32_t>},
    {"float", type_of<float>},     {"float32", type_of<float>},   {"double", type_of<double>},
    {"float64", type_of<double>}};

struct Property {
    std::string name;
    Type type, count;              ///< only a list has the second
    std::vector<double> values{};  ///< each list follows its length
};

struct Element {
    std::string name;
    size_t size = 0;
    std::vector<Property> properties;

    const Property* find(std::string_view start) const {
        const auto found =
            std::ranges::find_if(properties, [&](const Property& p) { return p.name.starts_with(start); });
        return found == properties.end() ? nullptr : &*found;
    }
};

int64_t to_index(double value) { return std::abs(value) < 1e15 ? static_cast<int64_t>(value) : -1; }

class PlyReader {
public:
    PlyReader(const Probe& probe, const ReadOptions& options)
        : bytes_(read_whole(probe)), rest_(bytes_), label_(probe.path.string()), options_(options) {}

    Contents read() {
        read_header();
        const auto vertices = std::ranges::find(elements_, "vertex", &Element::name);
        if (vertices == elements_.end()) fail("vertices", "none");
        require_position(*vertices);
        for (Element& element : elements_) read_rows(element);
        if (!take_word(rest_).empty()) fail("the numbers that its header promises", "more");

        Contents contents = interpret(columns_of(*vertices), label_, options_);
        CellBuilder cells(contents.frame, label_);
        for (const Element& element : elements_) {
            if (element.name == "face") add_faces(element, cells);
            if (element.name == "edge") add_edges(element, cells);
        }
        cells.finish(options_);
        return contents;
    }

private:
    [[noreturn]] void fail(const std::string& expected, const std::string& found) const {
        refuse_input(label_, fmt::format("expected a PLY mesh with {}, found {}", expected, found),
                     "the file is truncated or damaged; export it again");
    }

    void read_header() {
        const bool crlf = rest_.starts_with("ply\r\n");
        for (size_t number = 1; !rest_.empty(); ++number) {
            const std::string_view before = rest_, line = take_line(rest_);
            std::string_view words = line;
            const std::string_view keyword = take_word(words);
            if (keyword == "end_header") {
                // Binary data may start with the byte of a line feed.
                if (!crlf && before.substr(line.size()).starts_with("\r\n")) rest_ = before.substr(line.size() + 1);
                return;
            }
            if (!declare(keyword, words)) fail("a valid header", fmt::format("{} on line {}", excerpt(line), number));
        }
        fail("a valid header", "no end_header");
    }

    bool declare(std::string_view keyword, std::string_view words) {
        if (keyword == "format") {
            format_ = take_word(words);
            text_ = format_ == "ascii";
            order_ = format_ == "binary_big_endian" ? std::endian::big : std::endian::little;
            return text_ || order_ == std::endian::big || format_ == "binary_little_endian";
        }
        if (keyword == "element") {
            Element& element = elements_.emplace_back();
            element.name = take_word(words);
            element.size = parse_exactly<size_t>(take_word(words)).value_or(most_rows + 1);
            return !format_.empty() && element.size <= most_rows;
        }
        if (keyword == "property") return declare_property(words);
        if (keyword == "comment" && words.find("PLYWriter") != std::string_view::npos) taichi_ = true;
        return keyword.empty() || keyword == "ply" || keyword == "comment" || keyword == "obj_info";
    }

    bool declare_property(std::string_view words) {
        std::string_view type = take_word(words), count;
        if (type == "list") {
            count = take_word(words);
            type = take_word(words);
        }
        const std::string_view name = take_word(words);
        if (name.empty() || elements_.empty() || !types.contains(type) || !(count.empty() || types.contains(count)))
            return false;
        elements_.back().properties.push_back(
            {std::string(name), types.at(type), count.empty() ? Type{} : types.at(count)});
        return elements_.back().properties.size() <= most_columns;
    }

    void require_position(Element& vertices) const {
        std::vector<Property>& all = vertices.properties;
        const auto has = [&](const char* name) { return std::ranges::count(all, name, &Property::name) > 0; };
        if (options_.columns.empty() && !(has("x") && has("y") && has("z"))) fail("vertices with x, y and z", "fewer");
        // In 2D, taichi_elements declares a z that it does not write.
        if (!text_ && all.size() == 7 && all[2].name == "z" && has("placeholder") &&
            rest_.size() == 12 * vertices.size) {
            all.erase(all.begin() + 2);
            options_.note("the rows hold no z, though the header declares one: they are read as 2D");
        }
    }

    std::optional<double> read_value(const Type& type) {
        if (text_) {
            const std::string_view word = take_word(rest_);
            const auto value = parse_real(word);
            if (!value && !rest_.empty()) fail("numbers", excerpt(word));
            return value;
        }
        if (rest_.size() < type.bytes) return std::nullopt;
        return type.decode(std::exchange(rest_, rest_.substr(type.bytes)), order_);
    }

    bool read_property(Property& property) {
        const auto count = property.count.bytes > 0 ? read_value(property.count) : 1;
        if (!count || !(*count >= 0 && *count <= static_cast<double>(rest_.size()))) return false;
        if (property.count.bytes > 0) property.values.push_back(*count);
        for (int64_t k = to_index(*count); k > 0; --k) {
            const auto value = read_value(property.type);
            if (!value) return false;
            property.values.push_back(*value);
        }
        return true;
    }

    void read_rows(Element& element) {
        for (size_t row = 0; row < element.size && !element.properties.empty(); ++row) {
            throw_if_interrupted();
            if (std::ranges::all_of(element.properties, [&](Property& property) { return read_property(property); }))
                continue;
            fail("the numbers that its header promises",
                 fmt::format("data that ends in {} {} of {}", element.name, row + 1, element.size));
        }
    }

    bool is_row_number(const Property& property) const {
        if (!taichi_ || property.name != "id" || options_.columns.contains("id")) return false;
        for (size_t row = 0; row < property.values.size(); ++row) {
            if (property.values[row] != static_cast<double>(row)) return false;
        }
        options_.note("Taichi's 'id' is only the row number, so it is left out");
        return true;
    }

    std::vector<Column> columns_of(const Element& vertices) const {
        const bool textured = std::ranges::count(vertices.properties, "s", &Property::name) > 0;
        std::vector<Column> columns;
        for (const Property& property : vertices.properties) {
            if (property.count.bytes > 0 || property.name == "placeholder" || is_row_number(property)) continue;
            const bool texture = textured && (property.name == "s" || property.name == "t");
            columns.push_back(
                {texture ? "texture_" + property.name : property.name, 1, std::span<const double>(property.values)});
        }
        return columns;
    }

    static void add_faces(const Element& faces, CellBuilder& cells) {
        const Property* lists = faces.find("vertex_ind");
        if (lists == nullptr || lists->count.bytes == 0) return;
        const std::vector<int64_t> numbers = transformed(lists->values, to_index);
        for (std::span rest(numbers); !rest.empty(); rest = rest.subspan(1 + static_cast<size_t>(rest[0]))) {
            cells.add_polygon(rest.subspan(1, static_cast<size_t>(rest[0])));
        }
    }

    static void add_edges(const Element& edges, CellBuilder& cells) {
        const Property *from = edges.find("vertex1"), *to = edges.find("vertex2");
        for (size_t row = 0; from != nullptr && to != nullptr && row < edges.size; ++row) {
            cells.add_line(std::array{to_index(from->values[row]), to_index(to->values[row])});
        }
    }

    std::string bytes_;
    std::string_view rest_, format_;
    std::string label_;
    const ReadOptions& options_;
    std::vector<Element> elements_;
    std::endian order_ = std::endian::little;
    bool text_ = true, taichi_ = false;
};

bool is_ply(const Probe& probe) {
    return probe.text.starts_with("ply") && probe.text.size() > 3 && is_blank(probe.text[3]);
}

std::unique_ptr<Source> open_ply(const Probe& probe, const ReadOptions& options) {
    return snapshot(PlyReader(probe, options).read());
}

}  // namespace

Format ply_format() { return {"PLY", is_ply, open_ply}; }

}  // namespace mote
