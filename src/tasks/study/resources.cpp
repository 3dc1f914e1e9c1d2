#include "tasks/study/resources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/config/document.hpp"
#include "core/text.hpp"

namespace mote::study {
namespace {

Resources read_one(const Document& table, std::vector<std::string> keys) {
    keys.insert(keys.end(), {"partition", "account", "time", "memory", "cpus", "gpus", "options"});
    table.allow_only(keys);
    const auto count = [&](const char* key, double low) {
        return table.has(key) ? std::optional(table.count(key, {low, 1024})) : std::nullopt;
    };
    Resources resources{table.text("partition", ""), table.text("account", ""), table.text("time", ""),
                        table.text("memory", ""),    count("cpus", 1),          count("gpus", 0),
                        table.texts("options")};
    if (const auto [key, why] = resources.problem(); !key.empty()) table.fail(key, why, "correct it");
    return resources;
}

bool is_memory(std::string_view text) {
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    return digits > 0 && text.size() <= digits + 1 && text.find_first_not_of("KMGTkmgt", digits) == text.npos;
}

/// Of a size that `is_memory`.
double megabytes(const std::string& size) {
    const size_t unit = std::string_view("kmgt").find(lower_case(size).back());
    if (unit == std::string_view::npos) return parse_number(size).value_or(0);
    return parse_number(size.substr(0, size.size() - 1)).value_or(0) * std::pow(1024, static_cast<double>(unit) - 1);
}

}  // namespace

Resources Resources::with(const Resources& other) const {
    Resources both = *this;
    for (const auto member : {&Resources::partition, &Resources::account, &Resources::time, &Resources::memory}) {
        if (!(other.*member).empty()) both.*member = other.*member;
    }
    if (other.cpus) both.cpus = other.cpus;
    if (other.gpus) both.gpus = other.gpus;
    both.options.insert(both.options.end(), other.options.begin(), other.options.end());
    return both;
}

std::pair<std::string, std::string> Resources::problem() const {
    for (const auto& [key, text] : {std::pair{"partition", partition}, {"account", account}}) {
        if (std::ranges::any_of(text, [](unsigned char c) { return c < ' '; })) {
            return {key, "expected one line, found a line break or another control character"};
        }
    }
    if (!time.empty() && !seconds()) {
        return {"time", "expected minutes, H:MM:SS or D-HH:MM:SS, above 0, found '" + time + "'"};
    }
    if (!memory.empty() && !is_memory(memory)) {
        return {"memory", "expected a size such as 4G or 500M, found '" + memory + "'"};
    }
    for (const std::string& option : options) {
        if (!option.starts_with("--")) return {"options", "expected the form --qos=long, found '" + option + "'"};
        const std::string name = option.substr(0, option.find('='));
        if (name == "--job-name" || name == "--array" || name == "--wrap") {
            return {"options", "expected no " + name + ", which mote needs to run and find its tasks"};
        }
    }
    return {};
}

std::optional<size_t> Resources::seconds() const {
    // Slurm's forms, by their separators, with the seconds in each field.
    static const std::map<std::string, std::array<size_t, 4>> forms{{"", {60}},
                                                                    {":", {60, 1}},
                                                                    {"::", {3600, 60, 1}},
                                                                    {"-", {86400, 3600}},
                                                                    {"-:", {86400, 3600, 60}},
                                                                    {"-::", {86400, 3600, 60, 1}}};
    std::string separators;
    std::vector<uint32_t> fields;
    for (const char *next = time.data(), *end = next + time.size();;) {
        const auto [after, error] = std::from_chars(next, end, fields.emplace_back());
        if (error != std::errc()) return {};
        if (after == end) break;
        separators += *after;
        next = after + 1;
    }
    if (!forms.contains(separators)) return {};
    size_t total = 0;
    for (size_t k = 0; k < fields.size(); ++k) total += fields[k] * forms.at(separators)[k];
    return total > 0 ? std::optional(total) : std::nullopt;
}

std::string Resources::clusters() const {
    std::string names;
    for (const std::string& option : options) {
        if (option.starts_with("--clusters=") || option.starts_with("--cluster="))
            names = option.substr(option.find('=') + 1);
    }
    return names;
}

std::vector<std::string> Resources::sbatch_options(size_t ranks) const {
    std::vector<std::string> all{fmt::format("--ntasks={}", ranks),
                                 fmt::format("--cpus-per-task={}", cpus.value_or(1))};
    for (const auto& [name, value] :
         {std::pair{"--partition=", partition}, {"--account=", account}, {"--time=", time}}) {
        if (!value.empty()) all.push_back(name + value);
    }
    // --mem and --gres count for each node, and Slurm may spread ranks over several. A size of 0 means a whole node's.
    if (!memory.empty()) {
        const double share = std::ceil(megabytes(memory) / static_cast<double>(ranks * cpus.value_or(1)));
        all.push_back(ranks == 1 || share == 0 ? "--mem=" + memory : fmt::format("--mem-per-cpu={:.0f}M", share));
    }
    if (const size_t count = gpus.value_or(0); count > 0)
        all.push_back(fmt::format("{}{}", ranks == 1 ? "--gres=gpu:" : "--gpus=", count));
    all.insert(all.end(), options.begin(), options.end());
    return all;
}

std::map<std::string, Resources> read_resources(const Document& table) {
    const std::vector<std::string> verbs{"generate", "import", "train", "evaluate", "collect"};
    const Resources common = read_one(table, verbs);
    std::map<std::string, Resources> all;
    for (const std::string& verb : verbs) {
        all[verb] = common.with(read_one(table.section(verb), {}));
        if (all[verb].clusters() == all[verbs.front()].clusters()) continue;
        table.fail(verb, "expected the same --clusters for every kind of job, found different ones",
                   "a job cannot wait for one on another cluster; give the option once, under [slurm]");
    }
    return all;
}

}  // namespace mote::study
