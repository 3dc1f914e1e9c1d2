#pragma once

#include <deque>

#include "geometry/walls.hpp"
#include "io/import/jumps.hpp"
#include "io/import/options.hpp"
#include "io/import/shuffles.hpp"
#include "io/import/unwrapper.hpp"

namespace mote {

/// Looks at the frames of a trajectory for motion that no model could learn, or should.
class MotionCheck {
public:
    /// The scene's step may be a placeholder, and the velocities mere differences of positions.
    MotionCheck(const Scene& scene, bool true_step, bool true_velocities);

    /// Each frame in turn. `walls` is empty unless they move.
    void add(State state, const Boundary& walls);

    /// At most one of each kind, without the trajectory's name or the place in its message.
    std::vector<Finding> findings() const;

    bool moved() const { return moved_; }

private:
    /// Of one frame.
    struct Measure {
        size_t frame = 0;
        size_t worst = 0;  ///< the particle that adds most
        double value = 0, scale = 0;
    };

    void check_overlap(const State& state);
    void check_walls(const State& state, const Boundary& walls);
    void check_strays(const State& state);
    void measure_step();
    void measure_velocity(size_t at);
    void measure_evenness();
    std::optional<Finding> judge_velocity() const;
    std::optional<Finding> judge_evenness() const;
    std::optional<Finding> judge_reach() const;
    void found(Finding finding);

    const Scene& scene_;
    bool true_step_, comparable_, moved_ = false;
    size_t frames_ = 0;
    std::deque<State> last_;  ///< up to four, unwrapped
    Unwrapper unwrapper_;
    ShuffleDetector shuffles_;
    JumpDetector jumps_;
    Walls walls_;
    std::vector<bool> behind_;
    std::vector<Measure> travel_, shear_, velocity_, evenness_;
    double along_ = 0, speed_ = 0;  ///< sums of move . velocity and of velocity . velocity
    std::vector<Finding> findings_;
};

}  // namespace mote
