#include <regex>

#include "io/formats/frames.hpp"
#include "io/formats/npz_arrays.hpp"
#include "io/formats/readers.hpp"

// An .npy file is one array without a name: the positions of a frame or of a run.
namespace mote {
namespace {

/// The file whose name has one of these words in place of its first, as v_0012.npy beside x_0012.npy.
std::optional<fs::path> npy_sibling(const fs::path& file, const std::vector<std::string>& words) {
    static const std::regex first_word("^[A-Za-z]+");
    for (const std::string& word : words) {
        fs::path sibling = file.parent_path() / std::regex_replace(file.filename().string(), first_word, word);
        if (is_file(sibling)) return sibling;
    }
    return std::nullopt;
}

const std::vector<std::string> position_words{"x", "pos", "position", "positions"},
    velocity_words{"v", "vel", "velocity", "velocities"};

class NpyRun final : public CountedSource {
public:
    NpyRun(const Probe& probe, const ReadOptions& options) : position_(NpyStream(probe.path)) {
        const std::vector<size_t>& shape = position_.shape;
        frames = shape.size() == 3 ? shape[0] : 1;
        if (shape.back() == 2) run_facts.dimension = 2;
        rows_ = shape[shape.size() - 2];
        const auto beside = npy_sibling(probe.path, velocity_words);
        const auto chosen = options.columns.find("velocity");
        if (!beside || *beside == probe.path || npy_sibling(probe.path, position_words) != probe.path ||
            (chosen != options.columns.end() && chosen->second == "none"))
            return;
        require_shape(velocity_.emplace(NpyStream(*beside)), shape);
        options.note("took the velocity from the .npy files beside those of the position");
    }

private:
    void read_frame(size_t /*index*/, Frame& frame) override {
        set_positions(frame, next_points(position_, rows_));
        if (velocity_) frame.velocity = next_vectors(*velocity_, rows_);
    }

    NpyArray position_;
    std::optional<NpyArray> velocity_;
    size_t rows_ = 0;
};

bool is_npy(const Probe& probe) {
    if (probe.compressed || !probe.head.starts_with("\x93NUMPY")) return false;
    const std::vector<size_t> shape = NpyStream(probe.path).shape();
    if (shape.size() < 2 || shape.size() > 3 || shape.back() < 2 || shape.back() > 3) return false;
    const size_t rows = shape[shape.size() - 2];
    if (rows > most_rows || (shape.size() == 3 && (rows == 0 || shape[0] == 0))) return false;
    return npy_sibling(probe.path, position_words).value_or(probe.path) == probe.path;
}

}  // namespace

Format npy_format() { return {"npy", is_npy, open_as<NpyRun>, true}; }

}  // namespace mote
