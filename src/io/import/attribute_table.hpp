#pragma once

#include <set>

#include "io/formats/source.hpp"

namespace mote {

/// Attributes by run: a table whose column `run`, or else its first, names the runs. A column `split` gives their
/// splits.
class AttributeTable {
public:
    AttributeTable(const std::filesystem::path& path, const ReadOptions& notes);

    /// Adds those of the run that goes by one of these names, the first of which is its own.
    void apply(const std::vector<std::string>& names, RunFacts& facts);

    std::vector<std::string> unused() const;

private:
    std::filesystem::path path_;
    std::vector<std::string> header_;
    std::map<std::string, std::vector<std::string>> rows_;
    std::set<std::string> used_;
};

}  // namespace mote
