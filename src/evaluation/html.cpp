#include "evaluation/html.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "report_assets.hpp"

namespace mote {

std::string list_items(const std::vector<std::string>& items) {
    std::string html;
    for (const std::string& item : items) html += "<li>" + escape_markup(item) + "</li>";
    return html;
}

std::string table_rows(const std::vector<std::vector<std::string>>& rows) {
    std::string html;
    for (const auto& row : rows) {
        std::string cells;
        for (const std::string& cell : row) {
            cells += fmt::format("<{0}>{1}</{0}>", html.empty() || cells.empty() ? "th" : "td", escape_markup(cell));
        }
        html += "<tr>" + cells + "</tr>\n";
    }
    return html;
}

std::string filled(std::string_view page, const std::map<std::string_view, std::string>& values) {
    std::string result;
    for (size_t open = page.find("{{"); open != std::string_view::npos; open = page.find("{{")) {
        const size_t close = page.find("}}", open);
        result += page.substr(0, open);
        result += values.at(page.substr(open + 2, close - open - 2));
        page.remove_prefix(close + 2);
    }
    return result += page;
}

std::string render_page(const std::string& title, const std::string& facts, const std::vector<std::string>& warnings,
                        const std::string& body, bool runs_scripts) {
    return filled(report_page, {{"scripts", runs_scripts ? "'unsafe-inline'" : "'none'"},
                                {"title", escape_markup(title)},
                                {"style", std::string(report_style)},
                                {"facts", facts},
                                {"warnings", list_items(warnings)},
                                {"body", body}});
}

}  // namespace mote
