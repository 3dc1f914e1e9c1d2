#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <numbers>
#include <regex>

#include "core/text.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/columns.hpp"
#include "io/formats/solver/delimited.hpp"
#include "io/formats/solver/lammps_geometry.hpp"
#include "io/formats/text_run.hpp"

// The files of LAMMPS' and LIGGGHTS' read_data and write_data: a title, counts and a box, and then named sections.
namespace mote {
namespace {

/// The columns of the section Atoms. Three image flags may follow.
const std::map<std::string, std::string_view> atom_styles{{"angle", "id mol type x y z"},
                                                          {"atomic", "id type x y z"},
                                                          {"body", "id type bodyflag mass x y z"},
                                                          {"bond", "id mol type x y z"},
                                                          {"bpm/sphere", "id mol type diameter density x y z"},
                                                          {"charge", "id type q x y z"},
                                                          {"dipole", "id type q x y z mux muy muz"},
                                                          {"dpd", "id type theta x y z"},
                                                          {"ellipsoid", "id type ellipsoidflag density x y z"},
                                                          {"full", "id mol type q x y z"},
                                                          {"granular", "id type diameter density x y z"},
                                                          {"hybrid", "id type x y z"},
                                                          {"line", "id mol type lineflag density x y z"},
                                                          {"mdpd", "id type rho x y z"},
                                                          {"meso", "id type rho esph cv x y z"},
                                                          {"molecular", "id mol type x y z"},
                                                          {"peri", "id type volume density x y z"},
                                                          {"sph", "id type rho esph cv x y z"},
                                                          {"sphere", "id type diameter density x y z"},
                                                          {"tri", "id mol type triangleflag density x y z"}};

using DataColumns = std::vector<std::vector<double>>;

class LammpsData final : public TextRun {
public:
    LammpsData(const Probe& probe, const ReadOptions& options) : TextRun(probe, options) {
        const std::string title(stream.line().value_or("").substr(0, 300));
        while (next_line() && parse_real(words_[0])) read_header_line();
        while (!words_.empty()) read_section();
        if (stream.cut_short() || atoms_.empty()) fail("a section Atoms", "");
        name_columns();
        add_masses();
        add_velocities();
        Contents contents = interpret(columns(), label, options);
        std::smatch match;
        if (std::regex_search(title, match, std::regex(R"(timestep = (\d+))")))
            contents.frame.step = parse_exactly<int64_t>(match.str(1));
        if (std::regex_search(title, match, std::regex(R"(units = (\w+))")))
            contents.facts.units = parse_units(match.str(1));
        if (!contents.facts.units)
            options.note("the data file does not state its units; --source-units gives the style, such as real");
        first_frame = std::move(contents.frame);
        run_facts = std::move(contents.facts);
    }

private:
    [[noreturn]] void fail(const std::string& expected, std::string_view found) const {
        stream.fail(fmt::format("expected a LAMMPS data file with {}, found {}", expected, excerpt(trimmed(found))),
                    "the file is truncated or damaged; write it again, or with LAMMPS' write_dump");
    }

    /// Moves to the next line that has words before its comment.
    bool next_line() {
        for (words_.clear(); words_.empty();) {
            const auto line = stream.line();
            line_ = line.value_or("");
            if (!line) return false;
            split_cells(line_.substr(0, line_.find('#')), ' ', words_);
        }
        return true;
    }

    /// A type may be given by its label.
    double number(size_t word) const {
        const std::string_view text = word < words_.size() ? words_[word] : "";
        if (const auto value = parse_real(text)) return *value;
        const auto labelled = type_labels_.find(text);
        if (labelled == type_labels_.end()) fail(fmt::format("a number in column {}", word + 1), line_);
        return labelled->second;
    }

    void read_header_line() {
        const std::string last = lower_case(words_.back());
        if (last == "atoms") {
            count_ = parse_exactly<size_t>(words_[0]).value_or(0);
            if (count_ == 0 || count_ > most_rows) fail(fmt::format("1 to {} atoms", most_rows), line_);
        } else if (last == "types" && words_[1] == "atom") {
            types_ = number(0);
        } else if (last == "xhi" || last == "yhi" || last == "zhi") {
            const auto axis = static_cast<size_t>(last[0] - 'x');
            cell_.edges[axis][axis] = number(1) - number(0);
        } else if (last == "yz") {
            cell_.edges[1][0] = number(0);
            cell_.edges[2][0] = number(1);
            cell_.edges[2][1] = number(2);
        } else if (last == "avec" || last == "bvec" || last == "cvec") {
            cell_.edges[static_cast<size_t>(last[0] - 'a')] = {number(0), number(1), number(2)};
        }
    }

    /// From its title to that of the next.
    void read_section() {
        const std::string name = lower_case(fmt::format("{}", fmt::join(words_, " ")));
        if (name == "atoms") {
            std::string_view comment = line_.substr(std::min(line_.find('#'), line_.size() - 1) + 1);
            style_ = std::regex_replace(lower_case(take_word(comment).substr(0, 40)), std::regex("/(kk|omp).*"), "");
            atoms_ = read_rows();
        } else if (name == "velocities") {
            velocities_ = read_rows();
        } else if (name != "masses" && name != "atom type labels" && !name.ends_with("coeffs")) {
            options.note(fmt::format("the section {} of the data file is left out", excerpt(name)));
        }
        while (next_line() && (parse_real(words_[0]) || type_labels_.contains(words_[0]))) {
            if (name == "atoms" || name == "velocities") fail(fmt::format("{} {}", count_, name), "more");
            if (name == "masses") masses_[whole_number(0)] = number(1);
            if (name == "atom type labels") type_labels_[std::string(words_.back())] = number(0);
        }
    }

    double whole_number(size_t word) const {
        if (number(word) != std::floor(number(word))) fail(fmt::format("a whole number in column {}", word + 1), line_);
        return number(word);
    }

    /// One for each atom.
    DataColumns read_rows() {
        DataColumns values;
        RowEnds ends;
        for (size_t row = 0; row < count_; ++row) {
            if (next_line() && row == 0) values.resize(std::clamp<size_t>(words_.size(), 4, most_columns));
            const bool open = !stream.line_ended() && !words_.empty() && line_.ends_with(words_.back());
            if (words_.empty() || words_.size() != values.size() ||
                (open && ends.is_cut(words_.back(), label, options)))
                fail(fmt::format("a whole row for atom {} of {}", row + 1, count_), line_);
            for (size_t c = 0; c < values.size(); ++c) values[c].push_back(c == 0 ? whole_number(c) : number(c));
            ends.add(words_.back());
        }
        return values;
    }

    bool holds_whole_numbers(size_t column, double least, double most) const {
        const auto fits = [&](double value) { return value == std::floor(value) && value >= least && value <= most; };
        return std::ranges::all_of(atoms_[column], fits);
    }

    /// The commonest style that has this many columns, and a type where that style has it.
    std::string likely_style() const {
        const size_t width = atoms_.size() >= 8 ? atoms_.size() - 3 : atoms_.size();
        for (size_t c = width; c < atoms_.size(); ++c) {
            if (!holds_whole_numbers(c, -1e9, 1e9)) return {};
        }
        const bool third_is_type = holds_whole_numbers(2, 1, types_);
        if (width == 6) return third_is_type ? "molecular" : "charge";
        if (width == 7)
            return third_is_type && (!masses_.empty() || !holds_whole_numbers(1, 1, types_)) ? "full" : "sphere";
        return width == 5 ? "atomic" : "";
    }

    void name_columns() {
        if (style_.empty()) {
            style_ = likely_style();
            if (!style_.empty()) options.note(fmt::format("the data file names no atom style: taken as {}", style_));
        }
        const auto style = atom_styles.find(style_);
        for (const auto word : split_words(style == atom_styles.end() ? "" : style->second)) names_.emplace_back(word);
        if (style_ == "hybrid" && atoms_.size() > names_.size()) {
            options.note("of a hybrid atom style, only id, type and position are read");
            atoms_.resize(names_.size());
        }
        if (names_.size() + 3 == atoms_.size()) names_.insert(names_.end(), {"ix", "iy", "iz"});
        if (names_.size() == atoms_.size()) return;
        refuse_input(label,
                     fmt::format("expected a LAMMPS data file in a known atom style, found {} columns in {}",
                                 atoms_.size(), style_.empty() ? "none" : excerpt(style_)),
                     "name the style, as in 'Atoms # sphere', or convert the file with LAMMPS' write_dump");
    }

    size_t column(std::string_view name) const {
        return static_cast<size_t>(std::ranges::find(names_, name) - names_.begin());
    }

    void add(std::string name, std::vector<double> values) {
        names_.push_back(std::move(name));
        atoms_.push_back(std::move(values));
    }

    /// The density of a sphere without a size is its mass.
    void add_masses() {
        std::vector<double> masses, radii;
        const size_t diameter = column("diameter"), density = column("density"), type = column("type");
        for (size_t row = 0; row < count_; ++row) {
            if (diameter < names_.size()) {
                const double radius = radii.emplace_back(atoms_[diameter][row] / 2);
                masses.push_back(atoms_[density][row] *
                                 (radius > 0 ? 4 * std::numbers::pi / 3 * std::pow(radius, 3) : 1));
            } else if (const auto found = masses_.find(atoms_[type][row]); found != masses_.end()) {
                masses.push_back(found->second);
            }
        }
        if (!radii.empty()) add("radius", std::move(radii));
        if (masses.size() == count_ && column("mass") == names_.size()) add("mass", std::move(masses));
    }

    /// Their rows have an order of their own.
    void add_velocities() {
        if (velocities_.empty()) return;
        std::map<double, size_t> rows;
        for (size_t row = 0; row < count_; ++row) rows[velocities_[0][row]] = row;
        const std::array names{"vx", "vy", "vz", "omegax", "omegay", "omegaz"};
        const bool spins = velocities_.size() == 7 && column("diameter") < names_.size();
        for (size_t k = 0; k < (spins ? 6U : 3U); ++k) {
            std::vector<double> values;
            for (const double id : atoms_[0]) {
                const auto found = rows.find(id);
                if (found == rows.end()) fail(fmt::format("a velocity for atom {}", id), "");
                values.push_back(velocities_[k + 1][found->second]);
            }
            add(names[k], std::move(values));
        }
    }

    std::vector<Column> columns() const {
        std::vector<Column> all{Column::owning("position", 3, lammps::PositionStyle(names_).positions(atoms_, cell_))};
        for (size_t c = 0; c < names_.size(); ++c) {
            if (!lammps::PositionStyle::includes(names_[c])) all.push_back({names_[c], 1, std::span(atoms_[c])});
        }
        return all;
    }

    std::string_view line_;
    std::vector<std::string_view> words_;

    size_t count_ = 0;
    double types_ = 1;
    lammps::Cell cell_;
    std::string style_;
    std::map<std::string, double, std::less<>> type_labels_;
    std::map<double, double> masses_;  ///< by type
    std::vector<std::string> names_;   ///< of the columns of `atoms_`
    DataColumns atoms_, velocities_;
};

bool is_lammps_data(const Probe& probe) {
    std::string_view text = probe.text;
    take_line(text);
    bool counted = false, boxed = false;
    std::vector<std::string_view> words;
    for (size_t number = 0; number < 100 && !text.empty(); ++number) {
        const std::string_view line = take_line(text);
        split_cells(line.substr(0, line.find('#')), ' ', words);
        if (words.empty()) continue;
        if (!parse_real(words[0])) break;
        counted = counted || (words.size() == 2 && lower_case(words[1]) == "atoms");
        boxed = boxed || words.back() == "xhi" || words.back() == "avec" || words.back() == "types";
    }
    return counted && boxed;
}

}  // namespace

Format lammps_data_format() { return {"LAMMPS data", is_lammps_data, open_as<LammpsData>, true}; }

}  // namespace mote
