#include "core/config/toml_tree.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "core/error.hpp"
#include "core/nesting.hpp"

namespace mote {

toml::table parse_toml(std::string text, const std::string& source) {
    if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
    require_shallow_toml(text, source);
    try {
        return toml::parse(text, source);
    } catch (const toml::parse_error& error) {
        const auto at = error.source().begin;
        throw Error(Fault::input, fmt::format("{}:{}:{}: {}", source, at.line, at.column, error.description()),
                    "the file must be TOML in UTF-8: key = value, with straight quotes and a point in decimals");
    }
}

std::vector<const toml::node*> entries_of(const toml::node* node) {
    if (node == nullptr) return {};
    if (!node->is_array()) return {node};
    std::vector<const toml::node*> entries;
    for (const toml::node& entry : *node->as_array()) entries.push_back(&entry);
    return entries;
}

std::string inline_toml(const toml::node& node) {
    if (node.is_floating_point()) return fmt::to_string(node.as_floating_point()->get());
    std::vector<std::string> parts;
    if (const toml::table* table = node.as_table()) {
        for (const auto& [key, value] : *table) parts.push_back(toml_key(key) + " = " + inline_toml(value));
        return fmt::format("{{ {} }}", fmt::join(parts, ", "));
    }
    if (node.is_array()) {
        for (const toml::node* entry : entries_of(&node)) parts.push_back(inline_toml(*entry));
        return fmt::format("[{}]", fmt::join(parts, ", "));
    }
    std::ostringstream text;
    text << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
    return text.str();
}

std::string toml_key(std::string_view key) {
    const bool bare = !key.empty() && key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == key.npos;
    return bare ? std::string(key) : inline_toml(toml::value<std::string>(key));
}

}  // namespace mote
