#include <fmt/format.h>

#include "io/formats/input_stream.hpp"
#include "io/formats/molecular/cell.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"

// Amber's inpcrd and rst7: a title, the number of atoms and perhaps a time, and then numbers of 12 columns each. Those
// are the positions, perhaps the velocities, and perhaps the lengths and angles of a cell.
namespace mote {
namespace {

constexpr size_t width = 12;
constexpr float velocity_unit = 20.455F;  // Angstrom/ps

bool is_restart(const Probe& probe) {
    const std::string_view first = nth_line(probe.text, 2);
    if (first.size() < 3 * width || first[4] != '.' || first[4 + width] != '.' || first[4 + 2 * width] != '.')
        return false;
    const auto words = split_words(nth_line(probe.text, 1));
    return !words.empty() && words.size() <= 3 && word_as<size_t>(words[0]) > 0U &&
           trimmed(first.substr(3 * width)).empty() == (words[0] == "1");
}

std::vector<Vec3> read_triples(InputStream& stream, size_t most) {
    std::vector<Vec3> triples;
    while (const auto line = stream.line()) {
        for (size_t at = 0; !columns_of(*line, at, 3 * width).empty(); at += 3 * width) {
            if (triples.size() == most)
                stream.fail("expected the end of the frame, found more", "check its atom count");
            Vec3& triple = triples.emplace_back();
            for (size_t axis = 0, begin = at; axis < 3; ++axis, begin += width) {
                const std::string_view text = columns_of(*line, begin, width);
                const auto value = line->size() >= begin + width ? word_as<float>(text) : std::nullopt;
                if (!value) {
                    stream.fail(fmt::format("expected a number of {} columns, found {:?}", width, text),
                                "the file is cut short, or a number overran its columns; write it as NetCDF");
                }
                triple[axis] = *value;
            }
        }
    }
    return triples;
}

std::unique_ptr<Source> open_restart(const Probe& probe, const ReadOptions&) {
    const auto words = split_words(nth_line(probe.text, 1));
    const size_t atoms = std::min(word_as<size_t>(words[0]).value_or(0), most_rows);
    InputStream stream(probe.path);
    stream.decode_text();
    stream.line();
    stream.line();
    const std::vector<Vec3> triples = read_triples(stream, 2 * atoms + 2);
    const size_t sets = triples.size() >= 2 * atoms && (atoms > 2 || words.size() > 1) ? 2 : 1;
    if (triples.size() < atoms || triples.size() > sets * atoms + 2) {
        stream.fail(fmt::format("expected {} positions, then perhaps velocities and a cell, found {} numbers", words[0],
                                3 * triples.size()),
                    "the file is cut short; copy or write it again");
    }
    Frame frame;
    frame.position.assign(triples.begin(), triples.begin() + static_cast<ptrdiff_t>(atoms));
    for (size_t i = atoms; i < sets * atoms; ++i) frame.velocity.push_back(velocity_unit * triples[i]);
    const auto cell = std::span(triples).subspan(sets * atoms);
    if (!cell.empty()) frame.box = box_of_cell(cell[0], cell.size() > 1 ? cell[1] : Vec3{});
    if (words.size() > 1) frame.time = word_as<double>(words[1]);
    return snapshot({std::move(frame), facts_of_atoms(angstrom_units)});
}

}  // namespace

Format amber_restart_format() { return {"Amber restart", is_restart, open_restart, true}; }

}  // namespace mote
