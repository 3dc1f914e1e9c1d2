#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

// The fitted law of deformable bodies. Lengths are in spacings, and times in sqrt(spacing / gravity), so its parameters
// are pure numbers. The coefficients have a row for each: an intercept, and then a slope for each normalised attribute.
// After those comes a slope of the friction for each attribute of the walls.
namespace mote {

enum LawParameter : uint8_t {
    law_stiffness,  ///< Young's modulus, or that of a membrane or a rope, over the density
    law_bending,    ///< over the density
    law_damping,    ///< viscosity over stiffness, which is a time
    law_friction,   ///< on walls
    law_bending_damping,
    law_contact_friction,
    law_poisson,
    law_standoff,     ///< how far from a wall particles rest
    law_thickness,    ///< and surfaces from each other
    law_hinge_shape,  ///< the power of a hinge's aspect: 0 makes all equal, and 1 gives discrete shells
    law_ballast,      ///< the share of a lattice's mass that lies at its centre
    law_drag,
    law_quadratic_drag,
    law_force_share,  ///< what is added to external forces, as a share of them
    law_drive,        ///< an acceleration along x, y and z
    law_parameters = law_drive + 3
};

struct LawRow {
    enum class Use : uint8_t {
        by_attributes,
        constant,
        optional  ///< constant, and 0 unless the data clearly needs it
    };

    std::string_view name;
    float unit;  ///< what a coefficient of 1 stands for; 0 if the coefficient is the logarithm
    float first_guess, low, high;
    Use use = Use::by_attributes;
};

/// Beyond its highest stiffness a body is as good as rigid, and more would only shorten the substeps.
inline constexpr auto law_table = std::to_array<LawRow>({
    {"stiffness", 0, 1000, 1e-3F, 1e6F},
    {"bending", 0, 1, 0, 1e4F},
    {"damping", 0, 0.05F, 0, 3},
    {"friction", 0, 0.4F, 0, 3},
    {"bending_damping", 0, 0.05F, 0, 3},
    {"contact_friction", 0, 0.4F, 0, 3},
    {"poisson_ratio", 0.2F, 0.3F, -0.5F, 0.49F},
    {"standoff", 0.05F, 0, -0.6F, 0.6F, LawRow::Use::constant},
    {"thickness", 0, 0.25F, 0.1F, 0.5F, LawRow::Use::constant},
    {"hinge_shape", 1, 0, -0.2F, 1.2F, LawRow::Use::constant},
    {"ballast", 0.3F, 0, 0, 0.9F, LawRow::Use::optional},
    {"drag", 0.02F, 0, 0, 100, LawRow::Use::optional},
    {"quadratic_drag", 0.02F, 0, 0, 100, LawRow::Use::optional},
    {"force_share", 0.05F, 0, -2, 2, LawRow::Use::optional},
    {"drive_x", 0.02F, 0, -10, 10, LawRow::Use::optional},
    {"drive_y", 0.02F, 0, -10, 10, LawRow::Use::optional},
    {"drive_z", 0.02F, 0, -10, 10, LawRow::Use::optional},
});
static_assert(law_table.size() == law_parameters);

inline size_t law_size(size_t attributes, size_t wall_attributes) {
    return law_parameters * (attributes + 1) + wall_attributes;
}

using LawValues = std::array<float, law_parameters>;

LawValues evaluate_law(std::span<const float> coefficients, std::span<const float> attributes);

/// The intercept that gives this value.
float law_coefficient(LawParameter parameter, float value);

}  // namespace mote
