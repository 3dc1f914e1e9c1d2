#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "core/rollout.hpp"

// The test protocol of LagrangeBench (Toshev et al., 2023). docs/training.md says where this differs.
namespace mote {

/// One of the equal, disjoint parts that a trajectory is cut into, from its last two input frames on. Velocities are
/// backward differences, since the protocol gives a model only positions.
class BenchWindow final : public Trajectory {
public:
    static constexpr size_t inputs = 6, steps = 20, length = inputs + steps;

    /// Throws if the source is too short to have this window.
    BenchWindow(const Trajectory& source, size_t index);

    std::string label() const override { return source_.label(); }
    const Scene& scene() const override { return source_.scene(); }
    size_t frames() const override { return steps + 2; }
    size_t start() const override { return 1; }
    void read(size_t frame, State& state) const override;
    void read_forcing(size_t step, Forcing& forcing) const override { source_.read_forcing(first_ + step, forcing); }

private:
    const Trajectory& source_;
    size_t first_;
};

/// A stepper's errors in one window.
struct BenchScore {
    std::array<double, BenchWindow::steps> position_mse{};  ///< by step
    std::vector<std::pair<size_t, double>> sinkhorn;        ///< the steps at which it was taken, with its values
    double kinetic_energy_mse = 0;
    bool diverged = false;
};

/// Scores a model and the no-interaction baseline, a window at a time.
class LagrangeBench {
public:
    /// `windows` is how many will be added in all.
    explicit LagrangeBench(size_t windows) : windows_(windows) {}

    void add(const BenchWindow& window, const StepperFactory& model);
    size_t size() const { return model_.size(); }

    nlohmann::ordered_json summary() const;

    /// For people: each row is a name, the model's value and the baseline's. Row 0 is the heading.
    std::vector<std::array<std::string, 3>> table() const;

private:
    std::vector<size_t> sinkhorn_steps(const Scene& scene);

    size_t windows_, sinkhorn_stride_ = 0;
    std::vector<BenchScore> model_, baseline_;
};

}  // namespace mote
