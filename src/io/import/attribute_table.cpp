#include "io/import/attribute_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "core/error.hpp"
#include "core/text.hpp"
#include "io/dataset/dataset.hpp"
#include "io/formats/solver/delimited.hpp"

namespace mote {
namespace {

/// A spreadsheet turns 007 into 7, and people type names in another case or with a slash after them.
std::string key_of(const std::string& name) {
    static const std::regex decoration(R"(^\./|[/\\]+$|^0+(?=\d+$))"), slash(R"([/\\])");
    return std::regex_replace(std::regex_replace(lower_case(name.substr(0, 1000)), decoration, ""), slash, "_");
}

/// "Friction angle [deg]" is friction_angle, in deg.
Attribute attribute_headed(const std::string& header) {
    const size_t bracket = std::min(header.find_first_of("[("), header.size());
    Attribute attribute{lower_case(trimmed(header.substr(0, bracket))), "", {}};
    std::ranges::replace_if(attribute.name, [](char letter) { return letter == ' ' || letter == '/'; }, '_');
    if (bracket < header.size()) attribute.unit = header.substr(bracket + 1, header.find_last_of("])") - bracket - 1);
    return attribute;
}

size_t column_of_names(const std::vector<std::string>& header) {
    for (const char* name : {"run", "trajectory", "case", "name", "folder", "file"}) {
        const auto found = std::ranges::find(header, name, lower_case);
        if (found != header.end()) return static_cast<size_t>(found - header.begin());
    }
    return 0;
}

}  // namespace

AttributeTable::AttributeTable(const fs::path& path, const ReadOptions& notes) : path_(path) {
    constexpr const char* layout = "write a header such as run,friction_angle and a row for each run";
    TextTable table = read_text_table(path);
    std::vector<std::vector<std::string>>& rows = table.rows;
    if (rows.size() < 2 || rows[0].size() < 2)
        refuse_input(path_, "expected a header and rows of two columns or more, found fewer", layout);
    for (std::vector<std::string>& row : rows) {
        if (row.size() > rows[0].size()) {
            refuse_input(path_,
                         fmt::format("run '{}': expected {} cells, found {}", row[0], rows[0].size(), row.size()),
                         "with commas between cells, write decimals with a point, and no thousands separators");
        }
        row.resize(rows[0].size());
    }
    const auto body = std::span(rows).subspan(1);
    const size_t key = column_of_names(rows[0]);
    std::vector<size_t> columns{key};
    std::set<std::string> names;
    for (size_t column = 0; column < rows[0].size(); ++column) {
        const std::string &header = rows[0][column], name = attribute_headed(header).name;
        const auto has_digit = [&](const auto& row) {
            return row[column].find_first_of("0123456789") != std::string::npos;
        };
        if (column == key) continue;
        if (name != "split" && std::ranges::none_of(body, has_digit)) {
            if (!header.empty())
                notes.warn(fmt::format("{}: the column '{}' holds no numbers, and is left out", path.string(), header));
        } else if (!is_plain_name(name) || cell_number(header) || !names.insert(name).second) {
            refuse_input(path_, fmt::format("expected a name of its own for each column, found '{}'", header), layout);
        } else {
            columns.push_back(column);
        }
    }
    table.respell_numbers(std::span(columns).subspan(1));
    for (const size_t column : columns) header_.push_back(rows[0][column]);
    for (const std::vector<std::string>& row : body) {
        const auto [kept, fresh] = rows_.try_emplace(key_of(row[key]));
        if (!fresh)
            refuse_input(path_, fmt::format("expected one row for the run '{}', found two", row[key]), "remove one");
        for (const size_t column : columns) kept->second.push_back(row[column]);
    }
}

void AttributeTable::apply(const std::vector<std::string>& names, RunFacts& facts) {
    const auto name = std::ranges::find_if(
        names, [&](const std::string& one) { return !one.empty() && rows_.contains(key_of(one)); });
    if (name == names.end()) {
        const auto known = transformed(rows_, [](const auto& row) { return row.second[0]; });
        refuse_input(
            path_, fmt::format("expected a row for the run '{}' in the column '{}', found none", names[0], header_[0]),
            suggest(names[0], known));
    }
    const std::vector<std::string>& row = rows_.at(*used_.insert(key_of(*name)).first);
    for (size_t column = 1; column < header_.size(); ++column) {
        Attribute attribute = attribute_headed(header_[column]);
        const std::string place = fmt::format("run '{}', column '{}'", row[0], header_[column]);
        if (attribute.name == "split") {
            facts.split = lower_case(row[column]);
            if (std::ranges::count(split_names, facts.split) == 0)
                refuse_input(path_, fmt::format("{}: expected a split, found '{}'", place, row[column]),
                             suggest(facts.split, split_names));
            continue;
        }
        attribute.values = {static_cast<float>(cell_number(row[column]).value_or(NAN))};
        if (!std::isfinite(attribute.values[0]))
            refuse_input(path_, fmt::format("{}: expected a number, found '{}'", place, row[column]),
                         "put units in the header, and remove columns of text");
        std::erase_if(facts.attributes, [&](const Attribute& own) { return own.name == attribute.name; });
        facts.attributes.push_back(std::move(attribute));
    }
}

std::vector<std::string> AttributeTable::unused() const {
    std::vector<std::string> names;
    for (const auto& [key, row] : rows_) {
        if (!used_.contains(key)) names.push_back(row[0]);
    }
    return names;
}

}  // namespace mote
