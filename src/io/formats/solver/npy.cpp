#include <regex>

#include "io/formats/frames.hpp"
#include "io/formats/npz_arrays.hpp"
#include "io/formats/solver/readers.hpp"

// An .npy file is one array without a name: the positions of a frame or of a run.
namespace mote {
namespace {

namespace fs = std::filesystem;

/// The file whose name has one of these words in place of its first, as v_0012.npy beside x_0012.npy.
std::optional<fs::path> npy_sibling(const fs::path& file, const std::vector<std::string>& words) {
    static const std::regex first_word("^[A-Za-z]+");
    for (const std::string& word : words) {
        const fs::path sibling = file.parent_path() / std::regex_replace(file.filename().string(), first_word, word);
        if (std::error_code absent; fs::is_regular_file(sibling, absent)) return sibling;
    }
    return std::nullopt;
}

const std::vector<std::string> position_words{"x", "pos", "position", "positions"},
    velocity_words{"v", "vel", "velocity", "velocities"};

class NpyRun final : public SingleRun {
public:
    NpyRun(const Probe& probe, const ReadOptions& options) : position_(NpyStream(probe.path)) {
        const std::vector<size_t>& shape = position_.shape();
        frames_ = shape.size() == 3 ? shape[0] : 1;
        rows_ = shape[shape.size() - 2];
        const auto beside = npy_sibling(probe.path, velocity_words);
        const auto chosen = options.columns.find("velocity");
        if (!beside || *beside == probe.path || npy_sibling(probe.path, position_words) != probe.path ||
            (chosen != options.columns.end() && chosen->second == "none"))
            return;
        require_shape(velocity_.emplace(NpyStream(*beside)), shape);
        options.note("took the velocity from the .npy files beside those of the position");
    }

    bool next_frame(Frame& frame) override {
        if (next_ == frames_) return false;
        set_positions(frame, read_world_points(position_, rows_));
        if (velocity_) frame.velocity = read_rows(*velocity_, rows_);
        ++next_;
        return true;
    }

    double progress() const override { return static_cast<double>(next_) / static_cast<double>(frames_); }

private:
    RunFacts facts() override {
        RunFacts facts;
        if (position_.shape().back() == 2) facts.dimension = 2;
        return facts;
    }

    NpyArray position_;
    std::optional<NpyArray> velocity_;
    size_t frames_ = 0, rows_ = 0, next_ = 0;
};

}  // namespace

bool is_npy(const Probe& probe) {
    if (probe.compressed || !probe.head.starts_with("\x93NUMPY")) return false;
    const std::vector<size_t> shape = NpyStream(probe.path).shape();
    if (shape.size() < 2 || shape.size() > 3 || shape.back() < 2 || shape.back() > 3) return false;
    const size_t rows = shape[shape.size() - 2];
    if (rows > most_rows || (shape.size() == 3 && (rows == 0 || shape[0] == 0))) return false;
    return npy_sibling(probe.path, position_words).value_or(probe.path) == probe.path;
}

std::unique_ptr<Source> open_npy(const Probe& probe, const ReadOptions& options) {
    return std::make_unique<NpyRun>(probe, options);
}

}  // namespace mote
