#include "io/formats/learning/metadata.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/nesting.hpp"
#include "core/text.hpp"
#include "io/formats/input_stream.hpp"

namespace mote {
namespace {

using Json = nlohmann::json;

constexpr size_t longest_metadata = 16U << 20U;

size_t end_of_string(std::string_view text, size_t quote) {
    size_t at = quote + 1;
    while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
    return at + 1;
}

/// The length of the comment that the text starts with, or 0.
size_t comment_length(std::string_view text) {
    if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size() - 2) + 2;
    return text.starts_with("//") || text.starts_with('#') ? std::min(text.find('\n'), text.size()) : 0;
}

/// Lines keep their numbers.
std::string as_strict_json(std::string_view text) {
    std::string strict;
    size_t last_token = 0;
    while (!text.empty()) {
        size_t length = comment_length(text);
        if (length > 0) {
            strict.append(static_cast<size_t>(std::ranges::count(text.substr(0, length), '\n')), '\n');
        } else if (text.starts_with("NaN") || text.starts_with("Infinity") || text.starts_with("-Infinity")) {
            length = text[0] == 'N' ? 3 : text.find('y') + 1;
            last_token = strict.size();
            strict += "null";
        } else {
            length = text[0] == '"' ? std::min(end_of_string(text, 0), text.size()) : 1;
            if ((text[0] == '}' || text[0] == ']') && strict[last_token] == ',') strict[last_token] = ' ';
            if (!trimmed(text.substr(0, 1)).empty()) last_token = strict.size();
            strict += text.substr(0, length);
        }
        text.remove_prefix(length);
    }
    return strict;
}

Json read_json(const fs::path& path) {
    InputStream stream(path);
    stream.decode_text();
    const std::string_view text = stream.read(longest_metadata + 1);
    if (text.size() > longest_metadata) stream.fail("expected at most 16 MB of metadata, found more", "shorten it");
    try {
        return parse_json<Json>(as_strict_json(text), path.string());
    } catch (const Json::exception& error) {
        const std::string_view cause = error.what();
        stream.fail(fmt::format("expected JSON: {}", cause.substr(cause.find("] ") + 2, 200)), "correct or remove it");
    }
}

/// "train", "valid" or "test" if the file's name says so; otherwise empty.
std::string split_of(const fs::path& file) {
    static const std::map<std::string, std::string> splits{{"train", "train"},      {"training", "train"},
                                                           {"val", "valid"},        {"valid", "valid"},
                                                           {"validation", "valid"}, {"test", "test"}};
    std::string word;
    for (const char letter : lower_case(file.filename().string()) + ".") {
        if (letter >= 'a' && letter <= 'z') {
            word += letter;
        } else if (const auto found = splits.find(std::exchange(word, {})); found != splits.end()) {
            return found->second;
        }
    }
    return {};
}

}  // namespace

Metadata::Metadata(const fs::path& data, const std::string& name)
    : path_(data.parent_path() / name), split_(split_of(data)) {
    std::error_code absent;
    if (fs::exists(path_, absent)) json_ = std::make_shared<const Json>(read_json(path_));
}

const Json* Metadata::find(const std::string& key) const {
    const auto lookup = [&](std::string_view path) {
        const Json* node = json_.get();
        while (node != nullptr && !path.empty()) {
            const std::string part(path.substr(0, path.find('/')));
            path.remove_prefix(std::min(part.size() + 1, path.size()));
            node = node->contains(part) && !node->at(part).is_null() ? &node->at(part) : nullptr;
        }
        return node;
    };
    const bool held_out = split_ == "valid" || split_ == "test";
    for (const char* section : {held_out ? "rollout/" : "train/", "", held_out ? "train/" : "rollout/"}) {
        if (const Json* node = lookup(section + key)) return node;
    }
    return nullptr;
}

void Metadata::fail(const std::string& key, const std::string& expected) const {
    const Json* node = find(key);
    const std::string found = node != nullptr ? node->dump(-1, ' ', true).substr(0, 80) : "nothing";
    refuse_input(path_, fmt::format("{}: expected {}, found {}", key, expected, found),
                 "correct the value; docs/formats/learning.md gives the layout");
}

std::vector<double> Metadata::numbers(const std::string& key) const {
    std::vector<double> values;
    const Json* node = find(key);
    if (node == nullptr) return values;
    for (const Json& row : *node) {  // a lone value is a range of itself
        for (const Json& value : row) {
            if (!value.is_number() && !value.is_boolean()) fail(key, "numbers");
            values.push_back(value.is_number() ? value.get<double>() : static_cast<double>(value.get<bool>()));
        }
    }
    return values;
}

std::optional<double> Metadata::amount(const std::string& key) const {
    const std::vector<double> values = numbers(key);
    if (values.size() > 1) fail(key, "one number");
    return !values.empty() && values[0] > 0 ? std::optional(values[0]) : std::nullopt;
}

std::string Metadata::text(const std::string& key) const {
    const Json* node = find(key);
    if (node != nullptr && !node->is_string()) fail(key, "text");
    return node != nullptr ? node->get<std::string>() : "";
}

std::vector<std::string> Metadata::keys(const std::string& key) const {
    std::vector<std::string> names;
    if (const Json* node = find(key); node != nullptr && node->is_object()) {
        for (const auto& item : node->items()) names.push_back(item.key());
    }
    return names;
}

std::optional<Vec3> Metadata::vector(const std::string& key) const {
    const std::vector<double> values = numbers(key);
    if (values.empty()) return std::nullopt;
    Vec3 result;
    for (size_t axis = 0; axis < values.size() && axis < 3; ++axis) result[axis] = static_cast<float>(values[axis]);
    if (values.size() < 2 || values.size() > 3 || !is_finite(result)) fail(key, "2 or 3 numbers");
    return result;
}

std::optional<std::array<WorldPoint, 2>> Metadata::bounds(size_t dimension) const {
    const std::vector<double> values = numbers("bounds");
    if (values.empty()) return std::nullopt;
    const std::string expected = fmt::format("a lower and a higher number for each of the {} axes", dimension);
    if (values.size() != 2 * dimension && values.size() != 6) fail("bounds", expected);
    WorldPoint low{}, high{};
    for (size_t axis = 0; axis < dimension; ++axis) {
        low[axis] = values[2 * axis];
        high[axis] = values[2 * axis + 1];
        const Vec3 size = to_local(high, low);
        if (!(size[axis] > 0) || !is_finite(size) || !is_finite(to_local(low, {}))) fail("bounds", expected);
    }
    return std::array{low, high};
}

WorldPoint Metadata::origin() const {
    WorldPoint point{};
    if (vector("mote/origin")) std::ranges::copy(numbers("mote/origin"), point.begin());
    return point;
}

RunFacts Metadata::facts() const {
    RunFacts facts;
    facts.split = split_;
    const std::string units = has("mote/units") ? text("mote/units") : "reduced";
    if (units != "si" && units != "md" && units != "reduced") fail("mote/units", "si, md or reduced");
    facts.units = Units{units};
    facts.units_by_custom = units == "reduced";
    facts.spacing = amount("mote/spacing");
    facts.gravity = vector("mote/gravity");
    return facts;
}

}  // namespace mote
