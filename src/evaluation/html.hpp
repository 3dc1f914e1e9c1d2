#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// The parts that reports are put together from. Text that goes in stays text.
namespace mote {

std::string list_items(const std::vector<std::string>& items);

/// Row 0 and column 0 are headings.
std::string table_rows(const std::vector<std::vector<std::string>>& rows);

/// Replaces each {{name}} in one pass, so that no value is searched for names in turn. The values are HTML.
std::string filled(std::string_view page, const std::map<std::string_view, std::string>& values);

/// One page that needs no other file and no network. `facts`, which are list items, and `body` are HTML.
std::string render_page(const std::string& title, const std::string& facts, const std::vector<std::string>& warnings,
                        const std::string& body, bool runs_scripts);

}  // namespace mote
