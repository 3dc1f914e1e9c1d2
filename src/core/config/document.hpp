#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/config/settings.hpp"

namespace mote {

/// A value of any type, as people would write it. Text has no quotes.
struct Literal {
    std::string text;
    std::optional<double> number;
};

/// Settings that also hold free text, lists, and changes to other files.
class Document : public Settings {
public:
    static Document read(const std::filesystem::path& path);

    /// Like `table` and `tables`.
    Document section(std::string_view key) const;
    std::vector<Document> sections(std::string_view key) const;

    /// One line, not empty.
    std::string text(std::string_view key, const std::optional<std::string>& fallback = {}) const;

    /// A list that is not empty, or a lone value. Nothing if the key is absent.
    std::vector<Literal> literals(std::string_view key) const;
    std::vector<std::string> texts(std::string_view key) const;

private:
    friend class Draft;
    struct Tree;
    Document(Settings settings, std::shared_ptr<const Tree> tree);

    std::shared_ptr<const Tree> tree_;
};

/// A TOML file with changes. A key is a path with dots. In a list, a number picks one entry and a name goes to all.
class Draft {
public:
    /// An empty path gives an empty file. The values of `file_keys` name files, and are made absolute, so that the text
    /// means the same in any folder.
    Draft(const std::filesystem::path& path, std::vector<std::string> file_keys);
    ~Draft();

    /// Follows the list `unset` and then the tables `set` and `scale`.
    void change(const Document& changes);

    /// Sets the key that `sweep` names to one of the `values`.
    void sweep(const Document& changes, size_t index);

    bool changed() const;
    std::string text() const;
    std::vector<std::filesystem::path> files() const;

private:
    struct Tree;
    std::unique_ptr<Tree> tree_;
};

}  // namespace mote
