#include "io/import/splits.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "io/dataset/dataset.hpp"

namespace mote {

std::string split_named_by(const std::filesystem::path& place) {
    for (const std::filesystem::path& folder : place) {
        std::string name = lower_case(folder.string());
        if (name == "val" || name == "validation") return "valid";
        if (name == "training") return "train";
        if (std::ranges::count(split_names, name) > 0) return name;
    }
    return "";
}

std::vector<std::string> splits_in_names(const std::vector<std::string>& names) {
    std::vector<std::string> splits;
    for (const std::string& name : names) {
        const std::string word = lower_case(name.substr(0, name.find_first_of("_-0123456789")));
        if (splits.emplace_back(word == "eval" ? "test" : split_named_by(word)).empty()) return {};
    }
    const auto trained = std::ranges::count(splits, "train");
    return trained > 0 && trained < std::ssize(splits) ? splits : std::vector<std::string>();
}

std::vector<std::string> deal_splits(std::vector<std::string> own, const std::optional<std::array<double, 3>>& shares) {
    const auto open = static_cast<size_t>(std::ranges::count(own, ""));
    std::array<double, 3> owed{};
    for (size_t dealt = 0; std::string& split : own) {
        if (!shares) {
            if (split.empty()) split = default_split(dealt++, open);
            continue;
        }
        for (size_t k = 0; k < 3; ++k) owed[k] += (*shares)[k] / std::reduce(shares->begin(), shares->end());
        const auto most = static_cast<size_t>(std::ranges::max_element(owed) - owed.begin());
        owed[most] -= 1;
        split = split_names[most];
    }
    return own;
}

}  // namespace mote
