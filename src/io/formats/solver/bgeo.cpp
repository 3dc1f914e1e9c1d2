#include <fmt/format.h>

#include "io/formats/bytes.hpp"
#include "io/formats/input_stream.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/columns.hpp"

// Houdini's classic binary geometry, as Partio and SPlisHSPlasH write it.
namespace mote {
namespace {

constexpr size_t most_components = 64;

class BgeoReader {
public:
    explicit BgeoReader(const fs::path& path) : stream_(path) {}

    std::vector<Column> read() {
        take(5);
        if (const auto version = number<uint32_t>(); version != 5) fail("version 5", version);
        const size_t points = count(most_rows, "points");
        take(12);
        const size_t declared = count(most_columns, "attributes");
        take(12);
        std::vector<PointAttribute> attributes{{"position", 3}, {"", 1}};  // a point has a fourth coordinate
        for (size_t k = 0; k < declared; ++k) attributes.push_back(read_attribute());
        for (size_t point = 0; point < points; ++point) {
            for (PointAttribute& attribute : attributes) read_values(attribute);
        }
        return transformed(attributes, [](auto& a) { return Column::owning(a.name, a.size, std::move(a.values)); });
    }

private:
    struct PointAttribute {
        std::string name;
        size_t size = 1;
        bool whole = false;
        std::vector<double> values{};
    };

    [[noreturn]] void fail(const std::string& expected, size_t found) const {
        stream_.fail(fmt::format("expected a bgeo file with {}, found {}", expected, found),
                     "the file is damaged; write it again");
    }

    std::string_view take(size_t bytes) {
        const std::string_view taken = stream_.read(bytes);
        if (taken.size() < bytes) {
            stream_.fail("the bgeo file is truncated: it holds less than its header promises",
                         "copy or write it again");
        }
        return taken;
    }

    template <class T>
    T number() {
        return number_at<T>(take(sizeof(T)), 0);
    }

    size_t count(size_t most, const char* what) {
        const auto found = number<uint32_t>();
        if (found > most) fail(fmt::format("at most {} {}", most, what), found);
        return found;
    }

    PointAttribute read_attribute() {
        enum Kind : uint8_t { real = 0, integer = 1, indexed_text = 4, vector = 5 };
        PointAttribute attribute{std::string(take(number<uint16_t>()))};
        attribute.size = number<uint16_t>();
        if (attribute.size == 0 || attribute.size > most_components) {
            fail(fmt::format("attributes of 1 to {} components", most_components), attribute.size);
        }
        const auto kind = number<uint32_t>();
        attribute.whole = kind == integer || kind == indexed_text;
        if (kind == indexed_text) {
            for (size_t texts = count(most_rows, "strings"); texts > 0; --texts) take(number<uint16_t>());
        } else if (kind == real || kind == integer || kind == vector) {
            take(4 * attribute.size);  // the default
        } else {
            fail("attributes of type 0, 1, 4 or 5", kind);
        }
        return attribute;
    }

    void read_values(PointAttribute& attribute) {
        for (std::string_view bytes = take(4 * attribute.size); !bytes.empty(); bytes.remove_prefix(4)) {
            const auto bits = number_at<int32_t>(bytes, 0);
            attribute.values.push_back(attribute.whole ? bits : double{std::bit_cast<float>(bits)});
        }
    }

    InputStream stream_;
};

bool is_bgeo(const Probe& probe) { return probe.head.starts_with("BgeoV"); }

std::unique_ptr<Source> open_bgeo(const Probe& probe, const ReadOptions& options) {
    return snapshot(interpret(BgeoReader(probe.path).read(), probe.path.string(), options));
}

}  // namespace

Format bgeo_format() { return {"bgeo", is_bgeo, open_bgeo}; }

}  // namespace mote
