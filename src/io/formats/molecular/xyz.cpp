#include <fmt/format.h>

#include "io/formats/molecular/atoms.hpp"
#include "io/formats/molecular/model_run.hpp"
#include "io/formats/molecular/xyz_comment.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/text_run.hpp"

// Each frame is a count, a comment, and a row for each atom.
namespace mote {
namespace {

const Units customary_units{"md", 0.1, 1e-3};  // Angstrom and fs
constexpr float ase_time = 10.1805057F;        // in fs: the unit that goes with eV, Angstrom and Da

/// The columns of a frame that have a meaning, and the other numeric ones.
struct Roles {
    const XyzProperty *species, *position, *velocity, *momentum, *id, *type, *mass;
    std::vector<const XyzProperty*> fields;
};

class XyzRun final : public TextRun {
public:
    using TextRun::TextRun;

private:
    std::optional<Frame> read_frame() override {
        Frame frame;
        return read(frame) ? std::optional(std::move(frame)) : std::nullopt;
    }

    RunFacts facts() override {
        Frame& frame = first_frame.emplace();
        if (!read(frame)) stream.fail("expected a frame, found none", "check that the file is whole");
        RunFacts facts;
        facts.units = customary_units;
        facts.units_by_custom = true;
        if (!all_elements() || !frame.id.empty()) return facts;
        facts.molecule = molecule_of_atoms(atoms_, frame, customary_units.length, options);
        return facts;
    }

    bool all_elements() const {
        return !atoms_.empty() && std::ranges::find(atoms_, unknown_element, &Atom::element) == atoms_.end();
    }

    const XyzProperty* find(const XyzComment& comment, const std::string& role, std::vector<std::string> names,
                            size_t count) const {
        const bool chosen = options.columns.contains(role);
        if (chosen && options.columns.at(role) == "none" && role != "position") return nullptr;
        if (chosen) names = {lower_case(options.columns.at(role))};
        for (const XyzProperty& property : comment.properties) {
            if (property.count == count && std::ranges::count(names, lower_case(property.name)) > 0) return &property;
        }
        if (!chosen && role != "position") return nullptr;
        stream.fail(fmt::format("expected a property '{}' of {} columns, found none", names[0], count),
                    fmt::format("name one of the frame's Properties with --column {}=NAME", role));
    }

    Roles roles_of(const XyzComment& comment) const {
        Roles roles{find(comment, "species", {"species", "element"}, 1),
                    find(comment, "position", {"pos", "position", "positions"}, 3),
                    find(comment, "velocity", {"vel", "velo", "velocity", "velocities"}, 3),
                    find(comment, "momentum", {"momenta"}, 3),
                    find(comment, "id", {"id"}, 1),
                    find(comment, "type", {"type"}, 1),
                    find(comment, "mass", {"mass", "masses"}, 1),
                    {}};
        const std::array taken{roles.species, roles.position, roles.velocity, roles.momentum,
                               roles.id,      roles.type,     roles.mass};
        for (const XyzProperty& property : comment.properties) {
            if (std::ranges::count(taken, &property) > 0) continue;
            if (property.numeric && (property.count == 1 || property.count == 3)) {
                roles.fields.push_back(&property);
            } else {
                options.note(fmt::format("the property {:?} is left out: it is no number or vector", property.name));
            }
        }
        return roles;
    }

    template <class Number>
    Number number(size_t column) const {
        if (const auto value = word_as<Number>(words_[column])) return *value;
        stream.fail(fmt::format("column {}: expected a number, found {:?}", column + 1, words_[column].substr(0, 40)),
                    "write numbers with a decimal point, and check the count that begins the frame");
    }

    float real(size_t column) const { return static_cast<float>(number<double>(column)); }
    Vec3 vector(const XyzProperty& at) const { return {real(at.first), real(at.first + 1), real(at.first + 2)}; }

    /// A number is its own type, an element has its atomic number, and other names count on from 1000.
    int type_of(std::string_view species, const std::string& element) {
        if (const auto code = word_as<int>(species)) return *code;
        if (element != unknown_element) return atomic_number(element);
        const auto [entry, added] = other_types_.emplace(species, 1000 + static_cast<int>(other_types_.size()));
        if (added && other_types_.size() <= 20) options.note(fmt::format("{:?} is type {}", species, entry->second));
        return entry->second;
    }

    void add_row(const Roles& roles, Frame& frame) {
        frame.position.push_back(vector(*roles.position));
        if (const XyzProperty* at = roles.velocity != nullptr ? roles.velocity : roles.momentum)
            frame.velocity.push_back(vector(*at));
        if (roles.id != nullptr) frame.id.push_back(number<int64_t>(roles.id->first));
        if (roles.mass != nullptr) frame.mass.push_back(real(roles.mass->first));
        if (roles.type != nullptr) frame.type.push_back(number<int>(roles.type->first));
        if (roles.species != nullptr) {
            const std::string species(words_[roles.species->first]);
            const auto residue = static_cast<int>(frame.size());
            const Atom& atom = atoms_.emplace_back(Atom{species, element_of_symbol(species), "UNK", "", residue, ""});
            if (roles.type == nullptr) frame.type.push_back(type_of(species, atom.element));
        }
        for (size_t k = 0; k < roles.fields.size(); ++k) {
            for (size_t part = 0; part < roles.fields[k]->count; ++part)
                frame.fields[k].values.push_back(real(roles.fields[k]->first + part));
        }
    }

    void complete(const Roles& roles, Frame& frame) const {
        if (frame.mass.empty() && all_elements()) {
            options.note("masses are those of the elements");
            frame.mass = element_masses(atoms_);
        }
        if (roles.velocity != nullptr || roles.momentum == nullptr) return;
        if (frame.mass.empty()) return frame.velocity.clear();
        options.note("velocities are the momenta over the masses, in the units of ASE");
        for (size_t i = 0; i < frame.size(); ++i) frame.velocity[i] = frame.velocity[i] / (frame.mass[i] * ase_time);
    }

    bool read(Frame& frame) {
        auto line = stream.line();
        while (line && trimmed(*line).empty()) line = stream.line();
        if (!line) return stream.cut_short() && drop(0);
        const auto count = word_as<size_t>(trimmed(*line));
        if (!count || *count > most_rows) {
            stream.fail(fmt::format("expected a count of up to {} atoms, found {:?}", most_rows, line->substr(0, 40)),
                        "check the count that begins the frame before");
        }
        line = stream.line();
        if (!line || !stream.line_ended()) return drop(0);
        const XyzComment comment = parse_xyz_comment(*line, stream, options);
        if (!read_rows(*count, comment, frame)) return drop(frame.size());
        frame.box = comment.box;
        frame.time = comment.time;
        frame.step = comment.step;
        if (comment.time && frames_ == 0) options.note("XYZ states no units; its times are in fs by custom");
        ++frames_;
        return true;
    }

    bool read_rows(size_t count, const XyzComment& comment, Frame& frame) {
        const Roles roles = roles_of(comment);
        for (const XyzProperty* field : roles.fields) frame.fields.push_back({field->name, field->count, {}});
        atoms_.clear();
        while (frame.size() < count) {
            const auto line = stream.line();
            if (!line) return false;
            words_ = split_words(*line, std::move(words_));
            if (!stream.line_ended() && (frame.size() + 1 < count || row_is_cut(comment.columns()))) return false;
            if (words_.size() < comment.columns()) {
                stream.fail(fmt::format("expected {} columns, found {}", comment.columns(), words_.size()),
                            "check the count that begins the frame, and its Properties");
            }
            if (words_.size() > comment.columns() && frame.size() == 0)
                options.note("columns that no Properties name are left out");
            add_row(roles, frame);
            decimals_ = decimals_of(words_.back());
        }
        complete(roles, frame);
        return true;
    }

    /// For a last row without a line end. Programs end their lines, so after whole frames fewer digits mean a cut.
    bool row_is_cut(size_t columns) const {
        return words_.size() < columns || stream.cut_short() || (frames_ > 0 && decimals_of(words_.back()) < decimals_);
    }

    bool drop(size_t rows) const {
        if (frames_ == 0) {
            stream.fail(fmt::format("expected a whole frame, found the file cut short after {} atoms", rows),
                        "check the count on its first line, or copy it again");
        }
        warn_of_cut(frames_, rows);
        return false;
    }

    std::vector<Atom> atoms_;              ///< of the last frame
    std::vector<std::string_view> words_;  ///< of the last row
    std::map<std::string, int, std::less<>> other_types_;
    size_t frames_ = 0, decimals_ = 0;
};

bool is_xyz(const Probe& probe) {
    if (!word_as<size_t>(trimmed(nth_line(probe.text, 0)))) return false;
    if (lower_case(nth_line(probe.text, 1)).find("properties=") != std::string::npos) return true;
    const auto is_row = [&](size_t line) {
        const auto words = split_words(nth_line(probe.text, line));
        const auto numeric = [](std::string_view word) {
            return word_as<double>(word.substr(0, word.find(','))).has_value();
        };
        return words.size() >= 4 && std::all_of(&words[1], &words[3] + 1, numeric) &&
               (line == 2 || numeric(words[0])) && (word_as<int>(words[0]) || !numeric(words[0]));
    };
    return is_row(2) && !is_row(1);  // a table after a count has no comment
}

}  // namespace

Format xyz_format() { return {"XYZ", is_xyz, open_as<XyzRun>}; }

}  // namespace mote
