#include <fmt/format.h>
#include <fmt/ranges.h>

#include <numeric>

#include "core/error.hpp"
#include "io/formats/learning/array_source.hpp"
#include "io/formats/molecular/model_run.hpp"
#include "io/formats/molecular/structure_file.hpp"
#include "io/formats/npz.hpp"
#include "io/formats/readers.hpp"

namespace mote {
namespace {

using Chain = std::vector<size_t>;  ///< frames

constexpr size_t most_lags_listed = 8;

/// Frames that are `lag` steps apart. Chains do not overlap in time: the others would be near copies of them, and
/// leak from one split into another.
std::vector<Chain> chains_with_lag(const std::vector<double>& step, double lag) {
    std::vector<Chain> chains;
    for (size_t first = 0; first < step.size(); ++first) {
        Chain chain{first};
        while (true) {
            const auto next = std::ranges::lower_bound(step, step[chain.back()] + lag);
            if (next == step.end() || *next != step[chain.back()] + lag) break;
            chain.push_back(static_cast<size_t>(next - step.begin()));
        }
        first = chain.back();
        if (chain.size() > 1) chains.push_back(std::move(chain));
    }
    return chains;
}

/// From an anchor, which the shortest gap follows, to each frame up to the next anchor.
std::vector<double> stored_lags(const std::vector<double>& step) {
    const auto gap = [&](size_t frame) { return frame + 1 < step.size() ? step[frame + 1] - step[frame] : INFINITY; };
    size_t anchor = 0;
    for (size_t frame = 0; frame < step.size(); ++frame) anchor = gap(frame) < gap(anchor) ? frame : anchor;
    std::vector<double> lags;
    for (size_t frame = anchor + 1; frame < step.size() && lags.size() < most_lags_listed; ++frame) {
        lags.push_back(step[frame] - step[anchor]);
        if (gap(frame) == gap(anchor)) break;
    }
    return lags;
}

/// An array whose frames are taken in rising order.
struct Frames {
    Array array;
    size_t next = 0;

    std::vector<double> read(size_t frame) {
        for (; next < frame; ++next) array.read(array.slice());
        ++next;
        return array.read(array.slice());
    }
};

class Timewarp final : public ArraySource {
public:
    Timewarp(const Probe& probe, const ReadOptions& options) : path_(probe.path) {
        for (const char* name : {"positions", "velocities", "forces"}) {
            if (probe.npz->has(name)) arrays_[name] = {npz_array(*probe.npz, name)};
        }
        const Array& positions = arrays_.at("positions").array;
        require_frames(positions);
        for (const auto& [name, frames] : arrays_) {
            if (frames.array.shape != positions.shape) frames.array.fail_shape(fmt::format("{}", positions.shape));
        }
        step_ = read_clock(npz_array(*probe.npz, "step"), positions.shape[0]);
        time_ = read_clock(npz_array(*probe.npz, "time"), positions.shape[0]);
        choose_chains(options);
        read_molecule_beside(positions.shape[1], options);
        if (arrays_.contains("velocities")) {
            options.note("Timewarp's velocities are thermostatted, and half a solver step behind the positions");
        }
        if (arrays_.contains("forces")) {
            options.note("`forces` are the force field's, and are kept as a field, not as an external force");
        }
    }

    double progress() const override { return runs_read() / static_cast<double>(chains_.size()); }

private:
    static std::vector<double> read_clock(const Array& array, size_t frames) {
        if (array.shape != std::vector{frames}) array.fail_shape(fmt::format("[{}]", frames));
        std::vector<double> values = array.read_all();
        for (size_t t = 0; t < frames; ++t) {
            if (std::abs(values[t]) < 1e15 && (t == 0 || values[t] > values[t - 1])) continue;
            array.fail(fmt::format("frame {}: expected values that rise, found {}", t, values[t]),
                       "keep each run in a file of its own");
        }
        return values;
    }

    void choose_chains(const ReadOptions& options) {
        const double tick = (time_.back() - time_[0]) / std::max(step_.back() - step_[0], 1.0);
        std::vector<double> lags = stored_lags(step_);
        for (double& lag : lags) lag *= tick;
        const std::string choices =
            fmt::format("--dt chooses the frames that are {:.6g} ps apart", fmt::join(lags, " or "));
        if (!options.dt || lags.empty()) {
            Chain& all = chains_.emplace_back(step_.size());
            std::iota(all.begin(), all.end(), 0);
            if (lags.size() > 1) options.note("Timewarp's frames are not evenly spaced; " + choices);
            return;
        }
        const double dt = *options.dt < 1e-7 ? *options.dt * 1e12 : *options.dt;  // so small a one is in seconds
        const double lag = std::round(dt / tick);
        if (lag >= 1 && std::abs(lag * tick - dt) <= 1e-3 * tick + 1e-6 * dt) chains_ = chains_with_lag(step_, lag);
        if (chains_.empty()) {
            throw Error(Fault::usage,
                        fmt::format("{}: expected frames that are {} ps apart, found none", path_.string(), dt),
                        choices);
        }
        facts_.dt = dt;
        options.note(
            fmt::format("each chain of frames that are {} solver steps apart is a trajectory; frames between "
                        "them are left out",
                        lag));
    }

    void read_molecule_beside(size_t atoms, const ReadOptions& options) {
        facts_.units = Units{"md"};
        std::string name = path_.stem().string();
        name = name.substr(0, name.rfind("-arrays")) + "-state0.pdb";
        if (!is_file(path_.parent_path() / name)) {
            options.note(fmt::format("no {} beside the arrays; --topology names the molecule", name));
            return;
        }
        facts_.molecule = std::make_shared<const Molecule>(read_structure(path_.parent_path() / name));
        mass_ = assume_masses(*facts_.molecule, options);
        if (facts_.molecule->size() == atoms) return;
        refuse_input(path_, fmt::format("expected {} atoms, as in {}, found {}", facts_.molecule->size(), name, atoms),
                     "put the structure of this molecule beside the arrays");
    }

    Array along(const Chain& chain, const std::string& name) {
        Frames& frames = arrays_.at(name);
        Array part{frames.array.place, frames.array.shape,
                   [&frames, &chain, next = size_t{0}](size_t) mutable { return frames.read(chain[next++]); }};
        part.shape[0] = chain.size();
        return part;
    }

    std::optional<ArrayRun> open_run() override {
        if (runs_opened() == chains_.size()) return std::nullopt;
        const Chain& chain = chains_[runs_opened()];
        ArrayRun run;
        run.facts = facts_;
        run.constant.mass = mass_;
        if (chains_.size() > 1) run.facts.name = fmt::format("step{:.0f}", step_[chain[0]]);
        run.position = along(chain, "positions");
        if (arrays_.contains("velocities")) run.velocity = along(chain, "velocities");
        if (arrays_.contains("forces")) run.fields["forces"] = along(chain, "forces");
        run.finish = [this, &chain](Frame& frame, size_t index) {
            frame.time = time_[chain[index]];
            frame.step = static_cast<int64_t>(step_[chain[index]]);
        };
        return run;
    }

    fs::path path_;
    std::map<std::string, Frames> arrays_;
    std::vector<double> step_, time_;
    std::vector<Chain> chains_;
    std::vector<float> mass_;
    RunFacts facts_;
};

bool is_timewarp(const Probe& probe) {
    return probe.npz && probe.npz->has("positions") && probe.npz->has("step") && probe.npz->has("time");
}

}  // namespace

Format timewarp_format() { return {"timewarp", is_timewarp, open_as<Timewarp>}; }

}  // namespace mote
