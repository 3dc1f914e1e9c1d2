#include "coarse_solver.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <map>

#include "geometry/cell_list.hpp"

namespace mote {
namespace {

/// The fine particles' volume in one coarse cell, in cells, and their sums by that weight.
struct Lump {
    float volume = 0;
    Vec3 position, velocity;
};

/// The fullest first. A fine particle is a cube, which up to eight cells share.
std::vector<Lump> gather_lumps(const State& state, float spacing, float factor) {
    const Vec3 low = bounds_of(state.position).low;
    std::map<std::array<int, 3>, Lump> cells;
    for (size_t i = 0; i < state.size(); ++i) {
        for (size_t corner = 0; corner < 8; ++corner) {
            std::array<int, 3> cell{};
            Vec3 middle;
            float volume = 1;
            for (size_t axis = 0; axis < 3; ++axis) {
                const float begin = (state.position[i][axis] - low[axis]) / spacing;
                cell[axis] = static_cast<int>(begin / factor) + static_cast<int>(corner >> axis & 1U);
                const float from = std::max(begin, factor * static_cast<float>(cell[axis])),
                            to = std::min(begin + 1, factor * static_cast<float>(cell[axis] + 1));
                volume *= std::max(to - from, 0.0F) / factor;
                middle[axis] = low[axis] + spacing * (from + to - 1) / 2;
            }
            Lump& lump = cells[cell];
            lump.volume += volume;
            lump.position += volume * middle;
            lump.velocity += volume * state.velocity[i];
        }
    }
    std::vector<Lump> lumps;
    lumps.reserve(cells.size());
    for (const auto& [cell, lump] : cells) lumps.push_back(lump);
    std::ranges::stable_sort(lumps, std::greater(), &Lump::volume);
    return lumps;
}

class CoarseSolver final : public Stepper {
public:
    CoarseSolver(ScriptedStart coarse, const StepperFactory& solver, const State& fine)
        : coarse_(std::move(coarse)),
          state_(coarse_.state()),
          fine_start_(fine.position),
          start_(state_.position),
          solver_(solver(coarse_.scene())) {
        link();
    }

    void advance(const Forcing& /*forcing*/, State& state) override {
        coarse_.read_forcing(steps_++, forcing_);
        solver_->advance(forcing_, state_);
        state.position = fine_start_;
        state.velocity.assign(state.size(), {});
        for (const auto& [fine, coarse, weight] : shares_) {
            state.position[fine] += weight * (state_.position[coarse] - start_[coarse]);
            state.velocity[fine] += weight * state_.velocity[coarse];
        }
    }

private:
    struct Share {
        uint32_t fine, coarse;
        float weight;
    };

    /// Weights that carry an affine motion over exactly, but for a slight damping of its slope.
    void link() {
        const float reach = 2 * coarse_.scene().spacing;
        CellList search;
        search.build(start_, reach);
        std::vector<uint32_t> buffer;
        for (uint32_t i = 0; i < fine_start_.size(); ++i) {
            const auto basis = [&](uint32_t j) {
                const Vec3 offset = (start_[j] - fine_start_[i]) / reach;
                return Eigen::Vector4d(1, offset.x, offset.y, offset.z);
            };
            const auto window = [&](uint32_t j) { return std::exp(-12 * basis(j).tail<3>().squaredNorm()); };
            const auto near = search.find(fine_start_[i], buffer);
            Eigen::Matrix4d moments = Eigen::Matrix4d::Zero();
            for (const uint32_t j : near) moments += window(j) * basis(j) * basis(j).transpose();
            moments.diagonal().tail<3>().array() += 1e-3 * moments(0, 0);
            const Eigen::Vector4d fit = moments.ldlt().solve(Eigen::Vector4d::UnitX());
            for (const uint32_t j : near) shares_.push_back({i, j, static_cast<float>(window(j) * fit.dot(basis(j)))});
        }
    }

    ScriptedStart coarse_;
    Forcing forcing_;
    size_t steps_ = 0;
    State state_;
    std::vector<Vec3> fine_start_, start_;
    std::vector<Share> shares_;
    std::unique_ptr<Stepper> solver_;
};

}  // namespace

ScriptedStart lumped(const Scene& scene, const State& start, float factor, bool whole) {
    const float ratio = factor * factor * factor, cells = static_cast<float>(scene.size()) / ratio;
    Scene coarse = scene;
    coarse.spacing *= factor;
    coarse.mass.clear();
    State state;
    for (const Lump& lump : gather_lumps(start, scene.spacing, factor)) {
        if (whole ? static_cast<float>(coarse.size()) + 0.5F > cells : lump.volume < 0.15F) break;
        coarse.mass.push_back(scene.mass[0] * ratio * (whole ? 1 : lump.volume));
        state.position.push_back(lump.position / lump.volume);
        state.velocity.push_back(lump.velocity / lump.volume);
    }
    for (Attribute& attribute : coarse.attributes) attribute.values.resize(coarse.size());
    return {"lumps", std::move(coarse), std::move(state), {}};
}

std::unique_ptr<Stepper> make_coarse_solver(ScriptedStart coarse, const StepperFactory& solver, const State& fine) {
    return std::make_unique<CoarseSolver>(std::move(coarse), solver, fine);
}

}  // namespace mote
