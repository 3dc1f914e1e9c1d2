#include "core/nesting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "core/error.hpp"

namespace mote {
namespace {

/// Of the string that starts `text`, with its quotes. Backslashes escape only within double quotes.
size_t quoted_length(std::string_view text, std::string_view quotes) {
    size_t at = quotes.size();
    while (at < text.size() && !text.substr(at).starts_with(quotes)) at += text[at] == '\\' && quotes[0] == '"' ? 2 : 1;
    return at + quotes.size();
}

/// Of the string or comment that starts `text`, or else 1.
size_t json_token_length(std::string_view text) {
    if (text.starts_with('"')) return quoted_length(text, "\"");
    if (text.starts_with("//")) return text.find_first_of("\r\n");
    if (text.starts_with("/*")) return std::min(text.find("*/", 2), text.size()) + 2;
    return 1;
}

size_t toml_token_length(std::string_view text) {
    if (text.starts_with(R"(""")") || text.starts_with("'''")) {
        // Its content may end with one or two more quotes.
        const size_t length = quoted_length(text, text.substr(0, 3));
        return std::min(text.find_first_not_of(text[0], length), length + 2);
    }
    if (text.starts_with('"') || text.starts_with('\'')) return quoted_length(text, text.substr(0, 1));
    return text.starts_with('#') ? text.find('\n') : 1;
}

}  // namespace

void fail_nesting(const std::string& label) {
    throw Error(
        Fault::input,
        fmt::format("{}: expected at most {} levels of nesting, found text nested deeper", label, deepest_nesting),
        "flatten it; if a program wrote it, it is damaged");
}

void require_shallow_json(std::string_view text, const std::string& label) {
    for (size_t depth = 0; !text.empty(); text.remove_prefix(std::min(json_token_length(text), text.size()))) {
        if (text[0] == '[' || text[0] == '{') ++depth;
        if ((text[0] == ']' || text[0] == '}') && depth > 0) --depth;
        if (depth > deepest_nesting) fail_nesting(label);
    }
}

void require_shallow_toml(std::string_view text, const std::string& label) {
    std::vector<size_t> open{0};  // the depth just inside each open bracket
    size_t depth = 0, line = 1;
    while (!text.empty()) {
        const std::string_view token = text.substr(0, toml_token_length(text));
        if (token == ".") ++depth;
        if (token == "[" || token == "{") open.push_back(++depth);
        if ((token == "]" || token == "}") && open.size() > 1) open.pop_back();
        if (token == "," || token == "\n") depth = open.back();
        if (depth > deepest_nesting) fail_nesting(fmt::format("{}:{}", label, line));
        line += static_cast<size_t>(std::ranges::count(token, '\n'));
        text.remove_prefix(token.size());
    }
}

}  // namespace mote
