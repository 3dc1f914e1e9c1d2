#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "core/process.hpp"
#include "verb.hpp"

namespace mote {
namespace {

using Outline = std::vector<VerbOutline>;
using Argument = VerbOutline::Argument;

std::string spaced(const std::vector<std::string>& words) { return fmt::to_string(fmt::join(words, " ")); }

std::string offer_line(const std::string& pattern, const std::vector<std::string>& words, bool files) {
    return fmt::format("        {}) offered={} files={} ;;\n", pattern, shell_word(spaced(words)), files ? 1 : 0);
}

/// A function for bash and zsh. From the words typed so far, it sets `offered`, and `files` if a file may stand here.
/// It names the place as VERB:OPTION after an option that takes a value, as VERB:- within an option's name, and else as
/// VERB:N with the number of positional arguments before it.
std::string offer_function(const Outline& outline) {
    std::vector<std::string> names{"--help", "--version"}, flags{"*:--help", "*:-h"};
    std::string cases;
    for (const VerbOutline& verb : outline) {
        names.push_back(verb.name);
        std::vector<std::string> options{"--help"};
        size_t position = 0;
        for (const Argument& argument : verb.arguments) {
            std::ranges::copy(argument.names, std::back_inserter(options));
            for (const std::string& name :
                 argument.names.empty() ? std::vector{std::to_string(position++)} : argument.names) {
                const std::string place = verb.name + ":" + name;
                if (!argument.takes_value) flags.push_back(place);
                if (!argument.words.empty()) cases += offer_line(place, argument.words, argument.takes_file);
            }
        }
        cases += offer_line(verb.name + ":-", options, false);
    }
    return fmt::format(R"(_mote_offer() {{
    local current=$1 verb=${{2:-}} position=0 place= word
    shift
    [ $# = 0 ] || shift
    for word in "$@"; do
        if [ -n "$place" ]; then place= && continue; fi
        case $verb:$word in
            {} | *:--*=*) ;;
            *:-*) place=$word ;;
            *) position=$((position + 1)) ;;
        esac
    done
    case $place:$current in :-*) place=- ;; :*) place=$position ;; esac
    case $verb:$place in
{}{}        *) offered= files=1 ;;
    esac
}}
)",
                       fmt::join(flags, " | "), offer_line(":*", names, false), cases);
}

std::string bash_script(const Outline& outline) {
    return offer_function(outline) + R"(
_mote() {
    local current=${COMP_WORDS[COMP_CWORD]} offered files
    _mote_offer "$current" "${COMP_WORDS[@]:1:COMP_CWORD-1}"
    mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$current"; [ "$files" = 0 ] || compgen -f -- "$current")
}
complete -o filenames -F _mote mote)";
}

std::string zsh_script(const Outline& outline) {
    return "#compdef mote\n" + offer_function(outline) + R"(
_mote() {
    local offered files
    _mote_offer "${words[CURRENT]}" "${(@)words[2,CURRENT-1]}"
    compadd -- ${=offered}
    [ "$files" = 0 ] || _files
}
if [ "${funcstack[1]}" = _mote ]; then _mote "$@"; else compdef _mote mote; fi)";
}

std::string fish_script(const Outline& outline) {
    const auto quote = shell_word;
    std::string script = "complete -c mote -l help\ncomplete -c mote -n __fish_use_subcommand -l version";
    for (const VerbOutline& verb : outline) {
        script +=
            fmt::format("\ncomplete -c mote -n __fish_use_subcommand -f -a {} -d {}", verb.name, quote(verb.summary));
        for (const Argument& argument : verb.arguments) {
            if (argument.names.empty() && argument.words.empty()) continue;
            script += fmt::format("\ncomplete -c mote -n '__fish_seen_subcommand_from {}'", verb.name);
            for (const std::string& name : argument.names) {
                script += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
            }
            if (!argument.names.empty()) script += " -d " + quote(argument.help) + (argument.takes_value ? " -r" : "");
            if (argument.words.empty()) continue;
            script += " -a " + quote(spaced(argument.words));
            if (!argument.takes_file && !argument.names.empty()) script += " -f";
        }
    }
    return script;
}

class Completion final : public Verb {
public:
    void declare(Command& command) override { command.choice("SHELL", shell_, {"bash", "zsh", "fish"}, "The shell"); }

    int run(Context& context) override {
        const auto write = shell_ == "bash" ? bash_script : shell_ == "zsh" ? zsh_script : fish_script;
        const std::string script = write(context.outline);
        context.console.result({{"shell", shell_}, {"script", script}}, script);
        return exit_code::done;
    }

private:
    std::string shell_;
};

}  // namespace

std::unique_ptr<Verb> completion_verb() { return std::make_unique<Completion>(); }

}  // namespace mote
