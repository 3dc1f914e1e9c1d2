#pragma once

#include <string>
#include <string_view>

namespace mote {

/// Orders names with their digits read as numbers: run2 comes before run10.
bool natural_less(std::string_view a, std::string_view b);

/// Makes text safe as the content or a quoted attribute of an HTML or XML element.
std::string escape_markup(std::string_view text);

}  // namespace mote
