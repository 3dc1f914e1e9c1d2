#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mote {

/// Orders names with their digits read as numbers: run2 comes before run10.
bool natural_less(std::string_view a, std::string_view b);

/// A finite decimal number or a ratio such as 1/148, in any locale. Spaces around it are allowed.
std::optional<double> parse_number(std::string_view text);

/// A number and one of fs, ps, ns, us and ms, in picoseconds.
std::optional<double> parse_duration(std::string_view text);

/// In ASCII only, whatever the locale.
std::string lower_case(std::string_view text);

/// Without the spaces, tabs and line ends around it.
std::string_view trimmed(std::string_view text);

/// Whether a name can be that of an HDF5 group or array.
inline bool is_plain_name(std::string_view name) { return !name.empty() && name != "." && name.find('/') == name.npos; }

/// With what cannot be printed, or is no UTF-8, spelled out as in %x1b. XML has no way to hold such bytes.
std::string printable(std::string_view text);

/// Makes text safe as the content or a quoted attribute of an HTML or XML element.
std::string escape_markup(std::string_view text);

}  // namespace mote
