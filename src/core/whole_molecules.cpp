#include "core/whole_molecules.hpp"

#include <algorithm>

namespace mote {
namespace {

constexpr float narrowest_box = 0.5F;  // nm: about two of the longest bonds
constexpr float contact = 0.4F;        // nm
constexpr size_t water_atoms = 3;

// These bound the work on a membrane or a melt: so many molecules attract the others, each by so many of its atoms.
constexpr size_t most_anchors = 64, anchor_atoms = 32;

/// The whole edges that take a bond to its nearest image.
Vec3 shift_of_bond(Vec3 bond, const Box& box) {
    if (norm(bond) < narrowest_box / 2 || !is_finite(bond)) return {};
    const Vec3 f = box.to_fractions(bond);
    return box.from_fractions({-std::rint(f.x), -std::rint(f.y), -std::rint(f.z)});
}

/// The same for an offset of any length. In a skewed box its nearest image may lie one edge further.
Vec3 shift_to_nearest(Vec3 offset, const Box& box) {
    const Vec3 rounded = shift_of_bond(offset, box);
    if (!box.skewed()) return rounded;
    Vec3 best = rounded;
    for (const Vec3 step : neighbour_images(box)) {
        if (squared_norm(offset + rounded + step) < squared_norm(offset + best)) best = rounded + step;
    }
    return best;
}

/// A whole molecule, and the best image of it that is known so far.
struct PlacedMolecule {
    PlacedMolecule(std::span<const uint32_t> own, std::span<const Vec3> position) : atoms(own) {
        for (const uint32_t atom : atoms) {
            bounds.include(position[atom]);
            centre += position[atom] / static_cast<float>(atoms.size());
        }
    }

    bool touches(const PlacedMolecule& other, std::span<const Vec3> position) const {
        return std::ranges::any_of(atoms, [&](uint32_t atom) {
            const Vec3 at = position[atom], below = other.bounds.low - at, above = at - other.bounds.high;
            return std::max({below.x, below.y, below.z, above.x, above.y, above.z}) < contact &&
                   std::ranges::any_of(other.atoms, [&](uint32_t k) { return norm(position[k] - at) < contact; });
        });
    }

    void approach(const PlacedMolecule& anchor, std::span<const Vec3> position, const Box& box) {
        if (distance > 0 && touches(anchor, position)) {
            distance = 0;
            shift = anchor.shift;
        }
        for (size_t k = 0; distance > 0 && k < anchor.atoms.size(); k += 1 + anchor.atoms.size() / anchor_atoms) {
            const Vec3 offset = centre - position[anchor.atoms[k]], step = shift_to_nearest(offset, box);
            if (norm(offset + step) >= distance) continue;
            distance = norm(offset + step);
            shift = anchor.shift + step;
        }
    }

    std::span<const uint32_t> atoms;
    Bounds bounds;
    Vec3 centre, shift;
    float distance = INFINITY;  ///< from the shifted centre to the nearest anchor; 0 if it touches one
};

}  // namespace

bool can_cut_molecules(const Box& box) {
    const Vec3 x = box.to_fractions({1, 0, 0}), y = box.to_fractions({0, 1, 0}), z = box.to_fractions({0, 0, 1});
    const auto wide = [&](size_t axis) { return norm(Vec3{x[axis], y[axis], z[axis]}) <= 1 / narrowest_box; };
    return box.repeats() && wide(0) && wide(1) && wide(2);
}

std::vector<Vec3> neighbour_images(const Box& box) {
    std::vector<Vec3> shifts{{}};
    for (size_t axis = 0; axis < 3; ++axis) {
        for (size_t k = 0, count = box.periodic[axis] ? shifts.size() : 0; k < count; ++k)
            shifts.insert(shifts.end(), {shifts[k] - box.edges[axis], shifts[k] + box.edges[axis]});
    }
    return shifts;
}

WholeMolecules::WholeMolecules(size_t atoms, std::span<const Edge> bonds) {
    std::vector<std::vector<uint32_t>> bonded(atoms);
    for (const auto [a, b] : bonds) {
        bonded[a].push_back(b);
        bonded[b].push_back(a);
    }
    std::vector<bool> reached(atoms), done(atoms);
    for (uint32_t root = 0; root < atoms; ++root) {
        if (reached[root] || bonded[root].empty()) continue;
        Tree& tree = trees_.emplace_back(Tree{{root}, {}, {}});
        reached[root] = true;
        for (size_t k = 0; k < tree.atoms.size(); ++k) {
            const uint32_t from = tree.atoms[k];
            done[from] = true;
            for (const uint32_t to : bonded[from]) {
                if (done[to]) continue;
                (reached[to] ? tree.rings : tree.branches).push_back({from, to});
                if (!reached[to]) tree.atoms.push_back(to);
                reached[to] = true;
            }
        }
    }
    std::ranges::stable_sort(trees_, std::greater(), [](const Tree& tree) { return tree.atoms.size(); });
}

bool WholeMolecules::join(std::span<Vec3> position, const Box& box) const {
    if (trees_.empty() || !can_cut_molecules(box)) return false;
    std::vector<Vec3> whole(position.begin(), position.end());
    const auto shift = [&](Edge bond) { return shift_of_bond(whole[bond[1]] - whole[bond[0]], box); };
    bool moved = false;
    for (const Tree& tree : trees_) {
        for (const Edge bond : tree.branches) whole[bond[1]] += shift(bond);
        if (std::ranges::any_of(tree.rings, [&](Edge bond) { return shift(bond) != Vec3{}; })) continue;
        for (const uint32_t atom : tree.atoms) {
            moved = moved || position[atom] != whole[atom];
            position[atom] = whole[atom];
        }
    }
    return moved;
}

// Prim's algorithm: the molecule that is nearest to those already placed is placed next.
void WholeMolecules::gather(std::span<Vec3> position, const Box& box) const {
    if (!can_cut_molecules(box)) return;
    std::vector<PlacedMolecule> all;
    for (const Tree& tree : trees_) {
        if (tree.atoms.size() > water_atoms) all.emplace_back(tree.atoms, position);
    }
    for (size_t placed = 1; placed < std::min(all.size(), most_anchors); ++placed) {
        const auto rest = std::span(all).subspan(placed);
        for (PlacedMolecule& molecule : rest) molecule.approach(all[placed - 1], position, box);
        std::swap(rest.front(), *std::ranges::min_element(rest, {}, &PlacedMolecule::distance));
    }
    for (const PlacedMolecule& molecule : all) {
        for (const uint32_t atom : molecule.atoms) position[atom] += molecule.shift;
    }
}

}  // namespace mote
