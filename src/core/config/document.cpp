#include "core/config/document.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/config/toml_tree.hpp"
#include "core/files.hpp"

namespace mote {

Document::Document(Settings settings, std::shared_ptr<const Tree> tree)
    : Settings(std::move(settings)), tree_(std::move(tree)) {}

Document Document::read(const std::filesystem::path& path) {
    const std::string text = read_file(path);
    const auto root = std::make_shared<const toml::table>(parse_toml(text, path.string()));
    return {parse(text, path.string()), std::make_shared<Tree>(Tree{root, root.get(), path.parent_path()})};
}

Document Document::section(std::string_view key) const {
    static const toml::table nothing;
    const toml::table* inner = tree_->table->get_as<toml::table>(key);
    return {table(key), std::make_shared<Tree>(Tree{tree_->root, inner != nullptr ? inner : &nothing, tree_->folder})};
}

std::vector<Document> Document::sections(std::string_view key) const {
    const std::vector<const toml::node*> entries = entries_of(tree_->table->get(key));
    std::vector<Document> all;
    for (const Settings& settings : tables(key)) {
        const toml::table* inner = entries[all.size()]->as_table();
        all.push_back({settings, std::make_shared<Tree>(Tree{tree_->root, inner, tree_->folder})});
    }
    return all;
}

std::string Document::text(std::string_view key, const std::optional<std::string>& fallback) const {
    if (!has(key) && fallback) return *fallback;
    if (!has(key)) fail(key, "expected text, found no such key", "add it");
    if (tree_->table->get(key)->is_array()) fail(key, "expected text, found a list", "give one");
    return texts(key).front();
}

std::vector<Literal> Document::literals(std::string_view key) const {
    std::vector<Literal> all;
    for (const toml::node* entry : entries_of(tree_->table->get(key))) {
        Literal literal{entry->is_string() ? entry->as_string()->get() : inline_toml(*entry), {}};
        if (entry->is_number()) {
            const double number = entry->value_or<double>(NAN);
            if (!std::isfinite(number)) fail(key, "expected a finite number, found " + literal.text, "correct it");
            literal = {fmt::to_string(number), number};
        }
        if (literal.text.empty() || std::ranges::any_of(literal.text, [](unsigned char c) { return c < ' '; })) {
            fail(key, "expected one line of text, found " + inline_toml(*entry), "correct it");
        }
        all.push_back(std::move(literal));
    }
    if (has(key) && all.empty()) fail(key, "expected at least one value, found none", "add one, or remove the key");
    return all;
}

std::vector<std::string> Document::texts(std::string_view key) const {
    for (const toml::node* entry : entries_of(tree_->table->get(key))) {
        if (!entry->is_string()) fail(key, "expected text, found " + inline_toml(*entry), "write it in quotes");
    }
    std::vector<std::string> all;
    std::ranges::transform(literals(key), std::back_inserter(all), &Literal::text);
    return all;
}

}  // namespace mote
