#pragma once

#include <memory>

#include "physics/solvers/vbd.hpp"
#include "physics/solvers/vbd_block.hpp"

namespace mote::vbd {

/// The elastic and viscous forces inside a body. They join only vertices that share a cell.
class Energy {
public:
    virtual ~Energy() = default;

    /// How fast one vertex responds while the others are fixed, on average. Per unit mass: 1/s^2 and 1/s.
    struct Rates {
        double stiffness = 0, viscosity = 0;
        double longest_substep = HUGE_VAL;  ///< at which the terms that are explicit stay stable
    };
    virtual Rates rates() const = 0;

    /// Adds the terms that stay the same through a substep.
    virtual void begin_substep(Points start, Points velocity, double dt, std::span<Block> blocks) = 0;

    /// Adds the other terms of one vertex. Called from many threads.
    virtual void add_terms(size_t vertex, Points start, Points position, Block& block) const = 0;

    /// Throws if the body is past recovery.
    virtual void check(Points /*position*/) const {}
};

std::unique_ptr<Energy> make_solid_energy(const Scene& scene, const Elastic& elastic);
std::unique_ptr<Energy> make_cloth_energy(const Scene& scene, const Fabric& fabric);

}  // namespace mote::vbd
