#include "io/import/series.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <regex>
#include <set>
#include <utility>

#include "core/text.hpp"
#include "io/formats/gather.hpp"

namespace mote {
namespace {

namespace fs = std::filesystem;

/// A name as the texts between its numbers, and those.
struct Name {
    Name(const std::string& name, bool decimals) {
        static const std::regex whole(R"(\d+)"), decimal(R"(\d+([.,p]\d+)?(e[-+]\d+)?)");
        const std::string text = lower_case(name);
        const std::regex& number = decimals ? decimal : whole;
        mask = std::regex_replace(text, number, "/");
        for (std::sregex_iterator it(text.begin(), text.end(), number), end; it != end; ++it) {
            std::string digits = it->str();
            std::ranges::replace_if(digits, [](char letter) { return letter == 'p' || letter == ','; }, '.');
            numbers.push_back(parse_number(digits).value_or(0));
        }
    }

    std::string mask;
    std::vector<double> numbers;
};

std::vector<Name> names_in(const Series& group, bool decimals) {
    return transformed(group.files, [&](const fs::path& file) { return Name(file.filename().string(), decimals); });
}

bool share_a_mask(const std::vector<Name>& names) {
    return std::ranges::count(names, names[0].mask, &Name::mask) == std::ssize(names);
}

/// Fractions are written to a fixed width, or without zeros at their end. So "dump.0.500" and "dump.0.1000" hold none.
bool has_false_fractions(const Series& group) {
    static const std::regex fraction(R"(\d[.,p](\d+))");
    std::set<ptrdiff_t> widths;
    bool padded = false;
    for (const fs::path& file : group.files) {
        const std::string name = file.filename().string();
        std::smatch match;
        if (!std::regex_search(name, match, fraction)) return false;
        widths.insert(match.length(1));
        padded = padded || (match.length(1) > 1 && match.str(1).ends_with('0'));
    }
    return padded && widths.size() > 1;
}

std::vector<size_t> varying_places(const std::vector<Name>& names) {
    std::vector<size_t> places;
    for (size_t place = 0; place < names[0].numbers.size(); ++place) {
        const auto differs = [&](const Name& name) { return name.numbers.at(place) != names[0].numbers[place]; };
        if (std::ranges::any_of(names, differs)) places.push_back(place);
    }
    return places;
}

std::optional<size_t> last_place(const std::vector<size_t>& places) {
    return places.empty() ? std::nullopt : std::optional(places.back());
}

/// By the numbers other than the frame's.
std::map<std::vector<double>, Series> split_at(const Series& group, const std::vector<Name>& names,
                                               std::optional<size_t> frame, bool alone) {
    std::multimap<std::pair<double, std::vector<double>>, fs::path> ordered;
    for (size_t i = 0; i < names.size(); ++i) {
        std::vector<double> others = names[i].numbers;
        const double number = frame ? std::exchange(others.at(*frame), 0) : 0;
        ordered.emplace(std::pair(number, alone ? std::vector<double>() : others), group.files[i]);
    }
    std::map<std::vector<double>, Series> parts;
    for (const auto& [key, file] : ordered) {
        parts[key.second].files.push_back(file);
        if (frame) parts[key.second].numbers.push_back(key.first);
    }
    return parts;
}

template <class Value>
std::vector<Value> in_key_order(std::map<std::vector<double>, Value> parts) {
    return transformed(parts, [](auto& part) { return std::move(part.second); });
}

}  // namespace

std::vector<double> numbers_in(const std::string& name) { return Name(name, true).numbers; }

std::string without_numbers(const std::string& name) { return Name(name, true).mask; }

std::string stem_of(const fs::path& file) {
    const std::string ending = lower_case(file.extension().string());
    if (ending == ".gz" || ending == ".zst") return stem_of(file.stem());
    const bool numbered = ending.size() > 1 && ending.find_first_not_of(".0123456789") == std::string::npos;
    return (numbered ? file.filename() : file.stem()).string();
}

std::string Series::stem() const {
    std::string first = stem_of(files.front());
    const std::string last = stem_of(files.back());
    if (first == last) return first;
    first.erase(std::ranges::mismatch(first, last).in1, first.end());
    const bool fractions = std::ranges::any_of(numbers, [](double number) { return number != std::floor(number); });
    first = std::regex_replace(first, std::regex(fractions ? R"((\d+[.,p])?\d*$)" : R"(\d+$)"), "");
    return first.erase(first.find_last_not_of("_-. ") + 1);
}

bool Series::named_like(const char* pattern) const {
    return std::regex_search(lower_case(name()), std::regex(pattern));
}

bool Series::counts() const {
    return !numbers.empty() && !timed &&
           std::ranges::adjacent_find(numbers, [](double a, double b) { return b != a + 1; }) == numbers.end();
}

std::vector<Series> group_by_name(std::vector<fs::path> files) {
    std::ranges::sort(files, [](const auto& a, const auto& b) { return natural_less(a.native(), b.native()); });
    std::map<std::string, size_t> places;
    std::vector<Series> groups;
    for (fs::path& file : files) {
        const auto [place, added] = places.try_emplace(without_numbers(file.filename().string()), groups.size());
        if (added) groups.emplace_back();
        groups[place->second].files.push_back(std::move(file));
    }
    return groups;
}

std::vector<Series> split_by_number(const Series& group, std::optional<size_t> frame_place) {
    const bool decimals = !has_false_fractions(group) || !share_a_mask(names_in(group, false));
    const std::vector<Name> names = names_in(group, decimals);
    if (frame_place) return in_key_order(split_at(group, names, frame_place, false));
    const std::vector<size_t> places = varying_places(names);
    auto parts = split_at(group, names, last_place(places), false);
    // Numbers that vary together, such as a frame and its count of particles, make one series.
    if (places.size() > 1 && 2 * parts.size() > names.size()) parts = split_at(group, names, places.front(), true);
    return in_key_order(std::move(parts));
}

bool lack_files(const Ranks& ranks) {
    return std::ranges::none_of(ranks, [](const Series& rank) { return rank.numbers.empty(); }) &&
           std::ranges::any_of(ranks, [&](const Series& rank) { return rank.numbers != ranks[0].numbers; });
}

std::vector<std::vector<Ranks>> splits_by_rank(const Series& group) {
    // In "dump.100.3" the point parts a step from a rank; in "out_0.05_3" it is a decimal point.
    std::vector<std::vector<Ranks>> splits;
    for (const bool decimals : {true, false}) {
        const std::vector<Name> names = names_in(group, decimals);
        if (!share_a_mask(names)) continue;
        if (!decimals && names[0].mask == without_numbers(group.name())) continue;
        const std::vector<size_t> places = varying_places(names);
        for (const size_t rank : places) {
            const auto is_whole = [&](const Name& name) {
                return name.numbers[rank] == std::floor(name.numbers[rank]);
            };
            if (!std::ranges::all_of(names, is_whole)) continue;
            std::vector<size_t> others = places;
            std::erase(others, rank);
            std::map<std::vector<double>, Ranks> runs;
            for (auto& [numbers, series] : split_at(group, names, last_place(others), false)) {
                std::vector<double> run = numbers;
                run[rank] = 0;
                runs[run].push_back(std::move(series));
            }
            splits.push_back(in_key_order(std::move(runs)));
        }
    }
    return splits;
}

std::vector<Series> series_across(const std::vector<std::vector<fs::path>>& frames,
                                  const std::vector<double>& numbers) {
    std::map<std::pair<std::string, size_t>, size_t> places;
    std::vector<Series> all;
    for (size_t frame = 0; frame < frames.size(); ++frame) {
        std::map<std::string, size_t> alike;
        for (const fs::path& file : frames[frame]) {
            const std::string mask = without_numbers(file.filename().string());
            const auto [place, added] = places.try_emplace({mask, alike[mask]++}, all.size());
            if (added) all.emplace_back();
            all[place->second].files.push_back(file);
            if (!numbers.empty()) all[place->second].numbers.push_back(numbers[frame]);
        }
    }
    return all;
}

}  // namespace mote
