#include "simulator/features/atom_features.hpp"

#include "kernels/matmul.hpp"
#include "simulator/features/geometry.hpp"

namespace mote {
namespace {

/// The atoms that follow `atom` in a breadth-first search along the bonds. Within a shell, branching atoms come first.
std::vector<uint32_t> nearest_along_bonds(const std::vector<std::vector<uint32_t>>& bonded, uint32_t atom,
                                          size_t count) {
    std::vector<uint32_t> found{atom};
    for (size_t shell = 0; shell < found.size() && found.size() <= count;) {
        const size_t end = found.size();
        for (; shell < end; ++shell) {
            for (const uint32_t next : bonded[found[shell]]) {
                if (std::ranges::find(found, next) == found.end()) found.push_back(next);
            }
        }
        std::ranges::stable_sort(std::span(found).subspan(end), std::greater(),
                                 [&](uint32_t other) { return bonded[other].size(); });
    }
    found.resize(count + 1, atom);
    found.erase(found.begin());
    return found;
}

std::array<uint32_t, 2> choose_anchor_atoms(const Molecule& molecule, uint32_t atom, std::span<const uint32_t> near) {
    constexpr float min_sine = 0.3F;
    const auto towards = [&](uint32_t other) {
        return normalized(molecule.structure[other] - molecule.structure[atom]);
    };
    for (const uint32_t second : near) {
        if (norm(cross(towards(near[0]), towards(second))) > min_sine) return {near[0], second};
    }
    return {atom, atom};
}

}  // namespace

AtomFeatures::AtomFeatures(const Model& model) : model_(model), layer_(model.table.atoms) {
    const Molecule& molecule = *model.domain.molecule;
    const auto bonded = molecule.neighbours();
    for (uint32_t atom = 0; atom < molecule.size(); ++atom) {
        const std::vector<uint32_t> near = nearest_along_bonds(bonded, atom, model.spec.slots);
        slots_.insert(slots_.end(), near.begin(), near.end());
        anchors_.push_back(choose_anchor_atoms(molecule, atom, near));
    }
}

void AtomFeatures::fill(std::span<const PredictedAtom> prediction, Matrix features, std::span<Basis> frames) const {
    // Units that make each kind of order one at room temperature, whatever the step.
    const auto dt = static_cast<float>(model_.domain.dt);
    const float per_length = 10, per_displacement = 1 / dt, per_force_change = 0.01F / dt;
    const ConstMatrix mean = model_.matrix(layer_.mean), scale = model_.matrix(layer_.scale);
    for (size_t i = 0; i < prediction.size(); ++i) {
        const PredictedAtom& own = prediction[i];
        const auto [first, second] = anchors_[i];
        const Basis frame = frames[i] = first == i ? Basis{}
                                                   : basis_from(prediction[first].position - own.position,
                                                                prediction[second].position - own.position);
        float* out = features[i];
        const auto put = [&](float unit, Vec3 value) {
            for (const Vec3& axis : frame.axis) *out++ = unit * dot(axis, value);
        };
        for (const uint32_t j : std::span(slots_).subspan(i * model_.spec.slots, model_.spec.slots)) {
            put(per_length, prediction[j].position - own.position);
            put(per_displacement, prediction[j].displacement - own.displacement);
            put(1, prediction[j].velocity_change - own.velocity_change);
            put(per_force_change, prediction[j].slow_force_change);
        }
        put(per_force_change, own.slow_force_change);
        for (size_t k = 0; k + 1 < features.cols; ++k) features[i][k] = (features[i][k] - mean[i][k]) * scale[i][k];
        *out = 1;
    }
}

std::array<float, atom_outputs> AtomFeatures::linear_part(size_t atom, const float* features) const {
    const ConstMatrix weights = model_.matrix(layer_.linear).row_range(atom * atom_outputs, atom_outputs);
    std::array<float, atom_outputs> part{};
    matmul(weights, {features, weights.cols, 1}, {part.data(), atom_outputs, 1});
    return part;
}

float AtomFeatures::velocity_unit(double mass) const {
    return model_.scales.residual / std::sqrt(static_cast<float>(mass));
}

float AtomFeatures::position_unit(double mass) const {
    return velocity_unit(mass) * model_.scales.drift * static_cast<float>(model_.domain.dt);
}

std::vector<Vec3> atom_token_positions(const Model& model) {
    std::vector<Vec3> positions = model.domain.molecule->structure;
    const Vec3 centre = bounds_of(positions).center();
    for (Vec3& position : positions) position = (position - centre) / model.scales.radius;
    return positions;
}

}  // namespace mote
