#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/box.hpp"
#include "core/origin.hpp"
#include "core/topology.hpp"

namespace mote {

struct Molecule;

/// One named value for each particle or boundary sample.
struct Attribute {
    std::string name;
    std::string unit;
    std::vector<float> values;
};

/// Per-frame values beside position and velocity: [N] or [N,3].
struct Field {
    std::string name;
    size_t components = 1;
    std::vector<float> values;
};

const Attribute* find_attribute(const std::vector<Attribute>& attributes, std::string_view name);

/// Whether an attribute's values in these two units may be mixed. A missing unit fits any.
bool same_unit(std::string_view a, std::string_view b);

/// Walls and obstacles as M oriented samples.
struct Boundary {
    std::vector<Vec3> position;
    std::vector<Vec3> normal;    ///< unit length, into the free space
    std::vector<Vec3> velocity;  ///< empty when the boundary stands still
    std::vector<float> area;     ///< a length in 2D
    std::vector<Attribute> attributes;
    std::vector<Vec3> turning{};  ///< the normal's rate of change; empty when it has none

    size_t size() const { return position.size(); }
    bool empty() const { return position.empty(); }
    Vec3 velocity_of(size_t sample) const { return velocity.empty() ? Vec3{} : velocity[sample]; }
    Vec3 turning_of(size_t sample) const { return turning.empty() ? Vec3{} : turning[sample]; }
};

/// Scales normals from a file to unit length, and throws for a zero one. `place` names the array in messages.
void normalize_normals(std::vector<Vec3>& normals, const std::string& place);

/// What stays the same over a trajectory.
struct Scene {
    std::string units = "si";
    int dimension = 3;
    double dt = 0;      ///< time from one frame to the next
    float spacing = 0;  ///< mean distance between particles
    Vec3 gravity;
    WorldPoint origin{};  ///< where the positions of particles and walls are measured from
    std::vector<float> mass;
    std::vector<uint8_t> prescribed;  ///< empty when every particle is free
    std::vector<Attribute> attributes;
    Boundary boundary;  ///< at frame 0, if it moves
    bool boundary_moves = false;
    Box box;
    Topology topology;
    std::shared_ptr<const Molecule> molecule;  ///< null unless the particles are atoms

    size_t size() const { return mass.size(); }
    bool periodic() const { return box.repeats(); }
    bool is_prescribed(size_t particle) const { return !prescribed.empty() && prescribed[particle] != 0; }
};

/// One frame.
struct State {
    std::vector<Vec3> position;
    std::vector<Vec3> velocity;

    /// What a learned step carries on to the next, such as the stress in a solid. It is empty as a rollout starts.
    std::vector<float> memory{};

    size_t size() const { return position.size(); }
    void append(const State& other) {
        position.insert(position.end(), other.position.begin(), other.position.end());
        velocity.insert(velocity.end(), other.velocity.begin(), other.velocity.end());
    }
};

/// What acts from outside during one step. Parts that the scene does not use are empty.
struct Forcing {
    std::vector<Vec3> force;  ///< besides gravity
    State prescribed;         ///< the end of the step; only the rows of prescribed particles mean anything
    Boundary boundary;        ///< a moving boundary at the end of the step, with its mean rates over the step
};

/// What walls gave to the particles. The load on them is the opposite impulse.
struct WallLoad {
    Vec3 impulse;
    double work = 0;

    WallLoad& operator+=(const WallLoad& other) {
        impulse += other.impulse;
        work += other.work;
        return *this;
    }
};

inline Vec3 external_acceleration(const Scene& scene, const Forcing& forcing, size_t particle) {
    return forcing.force.empty() ? scene.gravity : scene.gravity + forcing.force[particle] / scene.mass[particle];
}

/// The predictor: v~ = v + dt F/m and x~ = x + dt (v + v~)/2, with prescribed particles put where they belong.
void predict(const Scene& scene, const Forcing& forcing, float dt, State& state);

/// Over one frame.
inline void predict(const Scene& scene, const Forcing& forcing, State& state) {
    predict(scene, forcing, static_cast<float>(scene.dt), state);
}

}  // namespace mote
