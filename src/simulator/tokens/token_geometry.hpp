#pragma once

#include "geometry/wall_contacts.hpp"
#include "simulator/features/motion.hpp"
#include "simulator/tokens/grid.hpp"
#include "simulator/tokens/token_scene.hpp"

namespace mote {

/// Particles are pooled where they would be after this share of the step, which makes it a midpoint rule.
inline constexpr float pooling_time = 0.5F;

/// A wall acts on a particle whose path comes within this many spacings of where particles rest on it.
inline constexpr float contact_reach = 1;

/// The discrete choices of one step on pooled tokens: cells, contacts and bodies. Allocates only when it grows.
class TokenGeometry : public StepMotion {
public:
    explicit TokenGeometry(const TokenScene& setting)
        : StepMotion(setting.local(), setting.scene(), setting.walls(), setting.attributes()), setting_(&setting) {}

    /// Takes its next steps in another scene of the same model, and keeps its memory.
    void move_to(const TokenScene& setting) {
        setting_ = &setting;
        set_scene(setting.local(), setting.scene(), setting.walls(), setting.attributes());
    }

    void predict(const State& state, const Forcing& forcing, Stride stride) {
        const double frames = static_cast<double>(stride.frames) / static_cast<double>(stride.steps);
        fly(state, forcing, static_cast<float>(frames * scene().dt), stride.frames);
    }

    /// The grid has the axes of `view`, and moves with the particles' centre. In a periodic box it keeps to the box's
    /// axes, and its cells are stretched to fit.
    void find_tokens(const Basis& view, float token_size);

    const TokenScene& setting() const { return *setting_; }
    const StepUnits& units() const { return units_; }
    const TokenGrid& grid() const { return grid_; }

    /// From lengths in the step's units to cells, and the share of a full cell that a particle of mean mass is.
    Vec3 stretch() const { return stretch_; }
    float particle_share() const { return particle_share_; }

    /// Those of a free body are left out.
    std::span<const WallContact> contacts(size_t particle) const {
        return bodies().wall(particle) ? contacts_[particle].all() : std::span<const WallContact>();
    }

private:
    std::array<int32_t, 3> fit_box();
    void place_particles();
    void find_bodies();

    const TokenScene* setting_;
    StepUnits units_;
    TokenGrid grid_;
    Vec3 stretch_;
    float particle_share_ = 1;
    std::vector<Vec3> places_;
    std::vector<WallContacts> contacts_;
    std::vector<uint32_t> labels_;
    std::vector<std::optional<SweptWalls::Gap>> gaps_;
};

}  // namespace mote
