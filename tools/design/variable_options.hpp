#pragma once

#include "../verb.hpp"
#include "tasks/inverse/variables.hpp"

namespace mote {

/// The options that say what a design may change.
class VariableOptions {
public:
    void declare(Command& command);

    /// Gives the space its variables, with their bounds and starts.
    void fill(DesignSpace& space, Console& console) const;

private:
    std::vector<std::string> names_, starts_, bounds_;
    std::optional<size_t> knots_;
    std::string region_;
};

/// With four digits, and more for a value that is large against `scale`, as a position far from zero is.
std::string number_text(double value, double scale);
std::string value_text(const Variable& variable, double value);
std::string range_text(const Variable& variable, Interval range);

/// Splits NAME=VALUE. `example` is for the error.
std::pair<std::string, std::string> name_and_value(const std::string& option, const std::string& text,
                                                   const std::string& example);

/// For a value that does not have the `count` numbers of `name`.
[[noreturn]] void refuse_components(const std::string& option, size_t count, const std::string& name,
                                    const std::string& found);

}  // namespace mote
