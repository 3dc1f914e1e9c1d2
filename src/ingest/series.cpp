#include "ingest/series.hpp"

#include <algorithm>
#include <map>
#include <regex>
#include <utility>

#include "core/text.hpp"

namespace mote {
namespace {

namespace fs = std::filesystem;

/// A name as the texts between its numbers, and those.
struct Name {
    Name(const fs::path& file, bool decimals) {
        static const std::regex whole(R"(\d+)"), decimal(R"(\d+(\.\d+)?([eE][-+]\d+)?)");
        const std::string text = lower_case(file.filename().string());
        const std::regex& number = decimals ? decimal : whole;
        mask = std::regex_replace(text, number, "/");
        for (std::sregex_iterator it(text.begin(), text.end(), number), end; it != end; ++it) {
            numbers.push_back(parse_number(it->str()).value_or(0));
        }
    }

    std::string mask;
    std::vector<double> numbers;
};

std::vector<size_t> varying_places(const std::vector<Name>& names) {
    std::vector<size_t> places;
    for (size_t place = 0; place < names[0].numbers.size(); ++place) {
        const auto differs = [&](const Name& name) { return name.numbers.at(place) != names[0].numbers[place]; };
        if (std::ranges::any_of(names, differs)) places.push_back(place);
    }
    return places;
}

std::map<std::vector<double>, Series> split_at(const Series& group, const std::vector<Name>& names,
                                               std::optional<size_t> frame, bool alone) {
    std::multimap<std::pair<double, std::vector<double>>, fs::path> ordered;
    for (size_t i = 0; i < names.size(); ++i) {
        std::vector<double> others = names[i].numbers;
        const double number = frame ? std::exchange(others[*frame], 0) : 0;
        ordered.emplace(std::pair(number, alone ? std::vector<double>() : others), group.files[i]);
    }
    std::map<std::vector<double>, Series> parts;
    for (const auto& [key, file] : ordered) {
        parts[key.second].files.push_back(file);
        if (frame) parts[key.second].numbers.push_back(key.first);
    }
    return parts;
}

}  // namespace

std::string stem_of(const fs::path& file) {
    const std::string ending = lower_case(file.extension().string());
    if (ending == ".gz" || ending == ".zst") return stem_of(file.stem());
    const bool numbered = ending.size() > 1 && ending.find_first_not_of(".0123456789") == std::string::npos;
    return (numbered ? file.filename() : file.stem()).string();
}

std::string Series::stem() const {
    std::string first = stem_of(files.front());
    if (files.size() == 1) return first;
    const std::string last = stem_of(files.back());
    first.erase(std::ranges::mismatch(first, last).in1, first.end());
    while (!first.empty() && std::isdigit(static_cast<unsigned char>(first.back())) != 0) first.pop_back();
    return first.erase(first.find_last_not_of("_-. ") + 1);
}

std::vector<Series> group_by_name(std::vector<fs::path> files) {
    std::ranges::sort(files, [](const auto& a, const auto& b) { return natural_less(a.native(), b.native()); });
    std::map<std::string, size_t> places;
    std::vector<Series> groups;
    for (fs::path& file : files) {
        const auto [place, added] = places.try_emplace(Name(file, true).mask, groups.size());
        if (added) groups.emplace_back();
        groups[place->second].files.push_back(std::move(file));
    }
    return groups;
}

std::vector<Series> split_by_number(const Series& group, bool parts_last) {
    // In "dump.100.3" the point parts a step from a rank; in "out_0.05" it is a decimal point.
    const auto like_first = [&](const fs::path& file) {
        return Name(file, false).mask == Name(group.files[0], false).mask;
    };
    const bool decimals = !parts_last || !std::ranges::all_of(group.files, like_first);
    std::vector<Name> names;
    names.reserve(group.files.size());
    for (const fs::path& file : group.files) names.emplace_back(file, decimals);
    std::vector<size_t> places = varying_places(names);
    if (parts_last && !places.empty()) places.pop_back();

    auto parts = split_at(group, names, places.empty() ? std::nullopt : std::optional(places.back()), false);
    // Numbers that vary together, such as a frame and its count of particles, make one series.
    if (!parts_last && places.size() > 1 && 2 * parts.size() > names.size())
        parts = split_at(group, names, places.front(), true);
    std::vector<Series> all;
    all.reserve(parts.size());
    for (auto& [key, series] : parts) all.push_back(std::move(series));
    return all;
}

}  // namespace mote
