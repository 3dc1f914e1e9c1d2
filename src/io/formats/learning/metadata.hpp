#pragma once

#include <nlohmann/json_fwd.hpp>

#include "io/formats/source.hpp"

namespace mote {

/// The JSON file beside a data file. Comments, trailing commas and NaN are tolerated. Keys are paths such as "a/b";
/// those in the section `train` or `rollout`, whichever fits the data file, stand before those at the top.
class Metadata {
public:
    explicit Metadata(const std::filesystem::path& data, const std::string& name = "metadata.json");

    bool found() const { return json_ != nullptr; }
    bool has(const std::string& key) const { return find(key) != nullptr; }

    /// Nothing unless it is above 0.
    std::optional<double> amount(const std::string& key) const;

    /// Of a number, a list or a list of lists, with true as 1. Like the next two, empty if the key is absent.
    std::vector<double> numbers(const std::string& key) const;
    std::string text(const std::string& key) const;
    std::vector<std::string> keys(const std::string& key) const;

    std::optional<Vec3> vector(const std::string& key) const;

    /// The low and the high corner.
    std::optional<std::array<WorldPoint, 2>> bounds(size_t dimension) const;

    /// What an export of mote's has subtracted from the positions.
    WorldPoint origin() const;

    /// Reduced units, unless this is an export of mote's, which also gives its spacing and gravity.
    RunFacts facts() const;

    [[noreturn]] void fail(const std::string& key, const std::string& expected) const;

private:
    const nlohmann::json* find(const std::string& key) const;

    std::filesystem::path path_;
    std::string split_;
    std::shared_ptr<const nlohmann::json> json_;
};

}  // namespace mote
