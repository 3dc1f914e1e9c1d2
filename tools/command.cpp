#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "core/shipped.hpp"
#include "core/text.hpp"
#include "verb.hpp"

namespace mote {
namespace {

/// Strict, where CLI11 would wrap -1 around and read 010 as octal.
std::optional<uint64_t> parse_whole(const std::string& text) {
    uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

template <class T>
void add_number(CLI::App& app, const std::string& names, std::optional<T>& value, T low, T high,
                const std::string& expected, const std::string& help) {
    const auto parse = [=, &value](const std::string& text) {
        if constexpr (std::is_integral_v<T>) {
            value = parse_whole(text);
        } else {
            value = parse_number(text);
        }
        if (!value || *value < low || *value > high) {
            throw CLI::ValidationError(names, fmt::format("expected {}, found '{}'", expected, text));
        }
    };
    app.add_option_function<std::string>(names, parse, help)->type_name(std::is_integral_v<T> ? "N" : "X");
}

}  // namespace

void Command::record(bool takes_file) {
    const CLI::Option& option = *app_.get_options().back();
    std::vector<std::string> names;
    for (const std::string& name : option.get_snames()) names.push_back("-" + name);
    for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
    outline_.arguments.push_back({names, option.get_description(), option.get_expected_max() > 0, {}, takes_file});
}

void Command::offer(std::vector<std::string> words) { outline_.arguments.back().words = std::move(words); }

template <class T>
void Command::option(const std::string& names, T& value, const std::string& help) {
    constexpr bool is_path =
        std::is_same_v<T, std::filesystem::path> || std::is_same_v<T, std::vector<std::filesystem::path>>;
    CLI::Option* option = app_.add_option(names, value, help);
    if (names.starts_with('-')) {
        option->allow_extra_args(false)->type_name(is_path ? "FILE" : "TEXT");
    } else {
        option->required()->type_name("");
    }
    record(is_path);
}
template void Command::option(const std::string&, std::string&, const std::string&);
template void Command::option(const std::string&, std::vector<std::string>&, const std::string&);
template void Command::option(const std::string&, std::filesystem::path&, const std::string&);
template void Command::option(const std::string&, std::vector<std::filesystem::path>&, const std::string&);

void Command::model(const std::string& names, std::filesystem::path& value, const std::string& help) {
    option(names, value, help);
    app_.get_options().back()->transform([](const std::string& name) { return find_model(name).string(); });
    offer(shipped_models());
}

void Command::scene(const std::string& names, std::filesystem::path& value, const std::string& help) {
    option(names, value, help);
    app_.get_options().back()->transform([](const std::string& name) { return find_scene(name).string(); });
    offer(shipped_scenes());
}

void Command::list(const std::string& names, std::vector<std::string>& values, const std::string& help) {
    app_.add_option(names, values, help);
    record();
}

void Command::choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
                     const std::string& help) {
    app_.add_option(names, value, help)->check(CLI::IsMember(choices))->type_name("")->required(names[0] != '-');
    record();
    offer(choices);
}

void Command::flag(const std::string& names, bool& value, const std::string& help) {
    app_.add_flag(names, value, help);
    record();
}

void Command::count(const std::string& names, std::optional<size_t>& value, const std::string& help, bool or_zero) {
    const size_t low = or_zero ? 0 : 1;
    add_number<size_t>(app_, names, value, low, 1'000'000'000, fmt::format("a whole number from {} to 1000000000", low),
                       help);
    record();
}

void Command::count_to(size_t most, const std::string& names, std::optional<size_t>& value, const std::string& help) {
    add_number<size_t>(app_, names, value, 1, most, fmt::format("a whole number from 1 to {}", most), help);
    record();
}

void Command::amount(const std::string& names, std::optional<double>& value, const std::string& help, bool or_zero) {
    add_number<double>(app_, names, value, or_zero ? 0 : 1e-30, 1e30,
                       or_zero ? "a number of at least 0" : "a number above 0", help);
    record();
}

void Command::duration(const std::string& names, std::optional<double>& value, const std::string& help) {
    const auto parse = [names, &value](const std::string& text) {
        value = parse_duration(text);
        if (value && *value >= 1e-6) return;
        throw CLI::ValidationError(
            names, fmt::format("expected a time above 0 in fs, ps, ns or us, such as 500ps, found '{}'", text));
    };
    app_.add_option_function<std::string>(names, parse, help)->type_name("TIME");
    record();
}

void Command::seed(std::optional<uint64_t>& value) {
    add_number<uint64_t>(app_, "--seed", value, 0, UINT64_MAX, "a whole number of at least 0", "Default: 0");
    record();
}

void Command::output(std::filesystem::path& path, bool& force, const std::string& help) {
    option("-o,--output", path, help);
    app_.get_options().back()->required();
    flag("--force", force, "Replace an existing output");
}

}  // namespace mote
