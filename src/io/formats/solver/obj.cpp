#include <fmt/format.h>

#include <regex>

#include "core/text.hpp"
#include "io/formats/frames.hpp"
#include "io/formats/input_stream.hpp"
#include "io/formats/readers.hpp"
#include "io/formats/scanning.hpp"
#include "io/formats/solver/cells.hpp"
#include "io/formats/solver/side_files.hpp"

// tinyobjloader is not used: it takes a coordinate that is no number for 0, and passes over ARCSim's lines.
namespace mote {
namespace {

bool is_arcsim_keyword(std::string_view word) {
    static constexpr std::array<std::string_view, 14> own{"nv", "ny", "nl", "vl", "ms", "ea", "ed",
                                                          "el", "ep", "tl", "tm", "ts", "tp", "td"};
    return word.size() == 2 && std::ranges::count(own, word) > 0;
}

bool is_keyword(std::string_view word) {
    static constexpr std::array<std::string_view, 13> usual{"v", "vt", "vn", "vp", "f",      "l",     "p",
                                                            "o", "g",  "s",  "e",  "mtllib", "usemtl"};
    return std::ranges::count(usual, word) > 0 || is_arcsim_keyword(word);
}

/// ARCSim leaves out velocities of zero, so a frame at rest is known only by the files beside it.
bool lies_in_arcsim_run(const fs::path& path) {
    static const std::regex frame(R"((\d{4,9})(_\d\d\.obj))");
    const std::string name = path.filename().string();
    std::smatch match;
    if (!std::regex_match(name, match, frame)) return false;
    if (arcsim_frame_time(path)) return true;
    const fs::path next =
        path.parent_path() / fmt::format("{:0{}}{}", std::stoi(match[1]) + 1, match[1].length(), match.str(2));
    return is_file(next) && InputStream(next).peek(1U << 22U).find("\nnv ") != std::string_view::npos;
}

class ObjReader {
public:
    ObjReader(const fs::path& path, const ReadOptions& options) : path_(path), options_(options), stream_(path) {}

    Contents read() {
        stream_.decode_text();
        while (const auto line = next_line()) parse_line(line->substr(0, line->find('#')));
        if (stream_.cut_short()) stream_.fail("the compressed file is truncated", "copy or write it again");
        set_positions(frame_, points_);
        CellBuilder cells(frame_, path_.string());
        for (const Cell& cell : cells_) {
            const auto corners = std::span(corners_).subspan(cell.begin, cell.size);
            cell.line ? cells.add_line(corners) : cells.add_polygon(corners);
        }
        cells.finish(options_);
        RunFacts facts;
        if (arcsim_ || lies_in_arcsim_run(path_)) {
            frame_.velocity.resize(frame_.size());
            frame_.cells.rest = local_rest_shape(rest_shape(), frame_.origin);
            facts.dt = arcsim_frame_time(path_);
            options_.note("took the files as ARCSim's: 'nv' lines are velocities");
        }
        return {std::move(frame_), std::move(facts)};
    }

private:
    struct Cell {
        size_t begin, size;
        bool line;
    };

    [[noreturn]] void fail(const std::string& expected, std::string_view found) const {
        stream_.fail(fmt::format("expected an OBJ mesh with {}, found {}", expected, excerpt(trimmed(found))),
                     "the file is truncated or damaged, or has decimal commas; export it again");
    }

    /// A backslash at its end continues a line.
    std::optional<std::string_view> next_line() {
        auto line = stream_.line();
        const auto continues = [&] {
            return line && line->ends_with('\\') && line->find('#') == std::string_view::npos;
        };
        if (!continues()) return line;
        for (joined_.clear(); line && continues(); line = stream_.line()) {
            joined_.append(line->substr(0, line->size() - 1)).append(" ");
            if (joined_.size() > InputStream::longest_line) fail("lines of at most 16 MB", joined_);
        }
        return joined_.append(line.value_or(""));
    }

    void parse_line(std::string_view words) {
        const std::string_view keyword = take_word(words);
        arcsim_ = arcsim_ || is_arcsim_keyword(keyword);
        if (keyword == "v") {
            if (points_.size() == most_rows) fail(fmt::format("at most {} vertices", most_rows), words);
            points_.push_back(vector(words, 3));
        } else if (keyword == "vt" || keyword == "ms") {
            flat_.push_back(vector(words, 1));
        } else if (keyword == "nv") {
            if (points_.empty()) fail("a vertex before its velocity", words);
            frame_.velocity.resize(points_.size());
            frame_.velocity.back() = to_local(vector(words, 3), {});
        } else if (keyword == "f" || keyword == "l") {
            parse_cell(words, keyword == "l");
        }
    }

    WorldPoint vector(std::string_view words, size_t needed) const {
        WorldPoint result{};
        std::string_view rest = words;
        for (size_t k = 0; k < 3; ++k) {
            const std::string_view word = take_word(rest);
            const auto value = word.empty() && k >= needed ? 0 : parse_real(word);
            if (!value) fail("3 numbers in this line", words);
            result[k] = *value;
        }
        return result;
    }

    /// Counted from 1, or back from the last so far. -1 for none.
    static int64_t index(std::string_view text, size_t count) {
        const int64_t number = parse_exactly<int64_t>(text).value_or(0);
        return number < 0 ? static_cast<int64_t>(count) + number : number - 1;
    }

    void parse_cell(std::string_view words, bool line) {
        const size_t begin = corners_.size();
        std::string_view rest = words;
        for (std::string_view word; !(word = take_word(rest)).empty();) {
            const size_t slash = std::min(word.find('/'), word.size());
            const std::string_view after = word.substr(std::min(slash + 1, word.size()));
            corners_.push_back(index(word.substr(0, slash), points_.size()));
            flat_corners_.push_back(index(after.substr(0, after.find('/')), flat_.size()));
            if (corners_.back() < 0) fail("the numbers of vertices in this line", words);
        }
        cells_.push_back({begin, corners_.size() - begin, line});
        if (cells_.back().size < (line ? 2U : 3U)) fail("more corners in this line", words);
    }

    /// Empty unless each vertex has one place in the flat pattern.
    std::vector<WorldPoint> rest_shape() const {
        std::vector<std::optional<WorldPoint>> places(frame_.size());
        for (size_t k = 0; k < corners_.size(); ++k) {
            if (flat_corners_[k] < 0 || std::cmp_greater_equal(flat_corners_[k], flat_.size())) return {};
            const WorldPoint flat = flat_[static_cast<size_t>(flat_corners_[k])];
            std::optional<WorldPoint>& place = places[static_cast<size_t>(corners_[k])];
            if (place.value_or(flat) != flat) {
                options_.note("the cloth has seams, so its rest coordinates are left out");
                return {};
            }
            place = flat;
        }
        std::vector<WorldPoint> rest;
        for (const std::optional<WorldPoint>& place : places) {
            if (!place) return {};
            rest.push_back(*place);
        }
        return rest;
    }

    const fs::path& path_;
    const ReadOptions& options_;
    InputStream stream_;
    std::string joined_;
    Frame frame_;
    std::vector<WorldPoint> points_;
    std::vector<WorldPoint> flat_;  ///< texture coordinates, unless the file is ARCSim's
    std::vector<int64_t> corners_, flat_corners_;
    std::vector<Cell> cells_;
    bool arcsim_ = false;
};

bool is_obj(const Probe& probe) {
    for (std::string_view text = probe.text; !text.empty();) {
        std::string_view words = take_line(text);
        const std::string_view keyword = take_word(words);
        if (keyword.empty() || keyword[0] == '#') continue;
        if (!is_keyword(keyword)) return false;
        const std::string_view next = take_word(words);
        const bool position = keyword == "v" || keyword == "vt" || keyword == "ms";
        if (position) return parse_real(next.substr(0, next.find(','))).has_value();
    }
    return false;
}

std::unique_ptr<Source> open_obj(const Probe& probe, const ReadOptions& options) {
    return snapshot(ObjReader(probe.path, options).read());
}

}  // namespace

Format obj_format() { return {"OBJ", is_obj, open_obj}; }

}  // namespace mote
