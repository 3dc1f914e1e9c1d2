#include "physics/solvers/meshing.hpp"

#include <map>
#include <numeric>

namespace mote {
namespace {

using Face = std::array<uint32_t, 3>;
using Tet = std::array<uint32_t, 4>;

constexpr float good_quality = 0.5F, min_quality = 0.25F;

uint32_t cells_across(float length, float pitch) {
    return static_cast<uint32_t>(std::max(1.0F, std::round(length / pitch)));
}

/// From -1/2 to 1/2.
float centred(uint32_t node, uint32_t cells) { return static_cast<float>(node) / static_cast<float>(cells) - 0.5F; }

/// Volume over that of a regular tetrahedron with the same root mean square edge.
float quality_of(const Tet& tet, const std::vector<Vec3>& x) {
    float squared = 0;
    for (size_t a = 0; a < 4; ++a) {
        for (size_t b = 0; b < a; ++b) squared += squared_norm(x[tet[a]] - x[tet[b]]) / 6;
    }
    return std::sqrt(72 / squared) * signed_volume(x, tet) / squared;
}

std::array<Face, 4> outward_faces(const Tet& tet) {
    const auto [a, b, c, d] = tet;
    return {{{a, c, b}, {a, b, d}, {a, d, c}, {b, c, d}}};
}

/// Corners of a cell are numbered by their x, y and z bits. Odd cells are mirrored, so that faces match.
void split_cell(const std::array<uint32_t, 8>& corner, bool odd, Topology& mesh) {
    constexpr std::array<Tet, 5> split{{{0, 3, 5, 6}, {1, 0, 3, 5}, {2, 0, 3, 6}, {4, 0, 5, 6}, {7, 3, 5, 6}}};
    for (Tet tet : split) {
        for (uint32_t& vertex : tet) vertex = corner[odd ? vertex ^ 1U : vertex];
        if (signed_volume(mesh.rest, tet) < 0) std::swap(tet[0], tet[1]);
        mesh.tets.push_back(tet);
    }
}

/// Over the solid's box, measured from its centre.
Topology make_lattice(const Solid& solid, float pitch) {
    const Vec3 size = 2 * solid.half;
    const uint32_t nx = cells_across(size.x, pitch), ny = cells_across(size.y, pitch), nz = cells_across(size.z, pitch);
    const auto node = [&](uint32_t x, uint32_t y, uint32_t z) { return (x * (ny + 1) + y) * (nz + 1) + z; };
    Topology mesh;
    for (uint32_t i = 0; i <= node(nx, ny, nz); ++i) {
        const uint32_t x = i / node(1, 0, 0), y = i / (nz + 1) % (ny + 1), z = i % (nz + 1);
        mesh.rest.push_back(
            solid.basis.to_world({size.x * centred(x, nx), size.y * centred(y, ny), size.z * centred(z, nz)}));
    }
    for (uint32_t i = 0; i < nx * ny * nz; ++i) {
        const uint32_t x = i / (ny * nz), y = i / nz % ny, z = i % nz;
        std::array<uint32_t, 8> corner{};
        for (uint32_t k = 0; k < 8; ++k) corner[k] = node(x + k % 2, y + k / 2 % 2, z + k / 4);
        split_cell(corner, (x + y + z) % 2 == 1, mesh);
    }
    return mesh;
}

Face sorted(Face face) {
    std::ranges::sort(face);
    return face;
}

std::map<Face, int> count_faces(const std::vector<Tet>& tets) {
    std::map<Face, int> uses;
    for (const Tet& tet : tets) {
        for (const Face& face : outward_faces(tet)) ++uses[sorted(face)];
    }
    return uses;
}

/// A tetrahedron that shares no face would dangle.
void drop_loose_tets(Topology& mesh) {
    const std::map<Face, int> uses = count_faces(mesh.tets);
    std::erase_if(mesh.tets, [&](const Tet& tet) {
        return std::ranges::all_of(outward_faces(tet), [&](const Face& face) { return uses.at(sorted(face)) == 1; });
    });
}

void drop_unused_vertices(Topology& mesh) {
    std::vector<uint32_t> used;
    for (const Tet& tet : mesh.tets) used.insert(used.end(), tet.begin(), tet.end());
    std::ranges::sort(used);
    used.erase(std::ranges::unique(used).begin(), used.end());
    for (Tet& tet : mesh.tets) {
        for (uint32_t& vertex : tet) {
            vertex = static_cast<uint32_t>(std::ranges::lower_bound(used, vertex) - used.begin());
        }
    }
    for (size_t i = 0; i < used.size(); ++i) mesh.rest[i] = mesh.rest[used[i]];
    mesh.rest.resize(used.size());
}

std::vector<Face> surface_of(const std::vector<Tet>& tets) {
    const std::map<Face, int> uses = count_faces(tets);
    std::vector<Face> surface;
    for (const Tet& tet : tets) {
        for (const Face& face : outward_faces(tet)) {
            if (uses.at(sorted(face)) == 1) surface.push_back(face);
        }
    }
    return surface;
}

/// Zero for well shaped tetrahedra, and without bound as one nears the least quality.
float shape_cost(const std::vector<Tet>& tets, const std::vector<Vec3>& x) {
    float cost = 0;
    for (const Tet& tet : tets) {
        const float quality = quality_of(tet, x), lack = std::max(good_quality - quality, 0.0F);
        cost += lack * lack / std::max(quality - min_quality, 1e-9F);
    }
    return 0.01F * cost;
}

/// Makes each of the moves that lowers the cost.
template <class Cost>
void try_moves(Vec3& point, std::initializer_list<Vec3> moves, const Cost& cost) {
    float best = cost();
    for (const Vec3 move : moves) {
        if (best < 1e-8F) return;
        const Vec3 before = point;
        point += move;
        if (const float tried = cost(); tried < best) {
            best = tried;
        } else {
            point = before;
        }
    }
}

/// A compass search, a vertex at a time, that trades the outer vertices' squared distances from the surface against
/// shape. Inner vertices move only to make room.
void fit_surface(const Solid& solid, const NearestSurface& nearest, float pitch, Topology& mesh) {
    std::vector<std::vector<Tet>> around(mesh.rest.size());
    std::vector<bool> outer(mesh.rest.size());
    for (const Tet& tet : mesh.tets) {
        for (const uint32_t vertex : tet) around[vertex].push_back(tet);
    }
    for (const Face& face : mesh.faces) outer[face[0]] = outer[face[1]] = outer[face[2]] = true;
    for (int round = 0; round < 24; ++round) {
        const float step = pitch * (round < 16 ? 0.06F : 0.02F);
        const Vec3 x = step * solid.basis.axis[0], y = step * solid.basis.axis[1], z = step * solid.basis.axis[2];
        for (size_t i = 0; i < mesh.rest.size(); ++i) {
            const Vec3 from = mesh.rest[i];
            const Solid::Surface surface = outer[i] ? nearest(from) : Solid::Surface{};
            const Vec3 onto = -std::clamp(surface.distance, -step, step) * surface.normal;
            try_moves(mesh.rest[i], {onto, x, -x, y, -y, z, -z}, [&] {
                const float off = (surface.distance + dot(surface.normal, mesh.rest[i] - from)) / pitch;
                return off * off + shape_cost(around[i], mesh.rest);
            });
        }
    }
}

float corner_angle(const Face& face, const std::vector<Vec3>& x) {
    const Vec3 a = x[face[1]] - x[face[0]], b = x[face[2]] - x[face[0]];
    return std::atan2(norm(cross(a, b)), dot(a, b));
}

/// Half the solid angle (Van Oosterom and Strackee, 1983).
float corner_angle(const Tet& tet, const std::vector<Vec3>& x) {
    const auto ray = [&](size_t k) { return normalized(x[tet[k]] - x[tet[0]]); };
    const Vec3 a = ray(1), b = ray(2), c = ray(3);
    return std::atan2(std::abs(dot(a, cross(b, c))), 1 + dot(a, b) + dot(b, c) + dot(c, a));
}

template <size_t Corners>
void share_mass(std::array<uint32_t, Corners> cell, float mass, const std::vector<Vec3>& x,
                std::vector<float>& masses) {
    std::array<float, Corners> angles{};
    for (float& angle : angles) {
        angle = corner_angle(cell, x);
        std::ranges::rotate(cell, cell.begin() + 1);
    }
    const float total = std::accumulate(angles.begin(), angles.end(), 0.0F);
    for (size_t k = 0; k < Corners; ++k) masses[cell[k]] += mass * angles[k] / total;
}

}  // namespace

Topology tetrahedralize(const Solid& solid, float pitch) {
    Solid centred_solid = solid;  // so that the mesh is the same wherever the solid stands
    centred_solid.center = {};
    return tetrahedralize(solid, [&](Vec3 point) { return centred_solid.nearest(point); }, pitch);
}

Topology tetrahedralize(const Solid& bounds, const NearestSurface& nearest, float pitch) {
    if (!(std::min({bounds.half.x, bounds.half.y, bounds.half.z}) >= pitch / 4)) return {};
    Topology mesh = make_lattice(bounds, pitch);
    std::erase_if(mesh.tets, [&](const Tet& tet) {
        Vec3 centroid;
        for (const uint32_t vertex : tet) centroid += mesh.rest[vertex] / 4;
        return nearest(centroid).distance > 0;
    });
    drop_loose_tets(mesh);
    drop_unused_vertices(mesh);
    mesh.faces = surface_of(mesh.tets);
    fit_surface(bounds, nearest, pitch, mesh);
    for (Vec3& point : mesh.rest) point += bounds.center;
    mesh.edges = edges_of_cells(mesh);
    return mesh;
}

Topology make_sheet(Vec3 center, const Basis& basis, float width, float depth, float pitch) {
    const uint32_t nx = cells_across(width, pitch), nz = cells_across(depth, pitch);
    Topology sheet;
    for (uint32_t x = 0; x <= nx; ++x) {
        for (uint32_t z = 0; z <= nz; ++z) {
            sheet.rest.push_back(center + basis.to_world({width * centred(x, nx), 0, depth * centred(z, nz)}));
            if (x == nx || z == nz) continue;
            const uint32_t first = x * (nz + 1) + z;
            std::array quad{first, first + 1, first + nz + 2, first + nz + 1};
            if (basis.mirrors()) std::swap(quad[1], quad[3]);
            if ((x + z) % 2 == 1) std::ranges::rotate(quad, quad.begin() + 1);
            sheet.faces.push_back({quad[0], quad[1], quad[2]});
            sheet.faces.push_back({quad[0], quad[2], quad[3]});
        }
    }
    sheet.edges = edges_of_cells(sheet);
    return sheet;
}

std::vector<float> lumped_masses(const Topology& topology, float density) {
    const std::vector<Vec3>& x = topology.rest;
    std::vector<float> masses(x.size());
    for (const Tet& tet : topology.tets) share_mass(tet, density * std::abs(signed_volume(x, tet)), x, masses);
    if (!topology.tets.empty()) return masses;
    for (const Face& face : topology.faces) {
        share_mass(face, density * norm(cross(x[face[1]] - x[face[0]], x[face[2]] - x[face[0]])) / 2, x, masses);
    }
    return masses;
}

}  // namespace mote
