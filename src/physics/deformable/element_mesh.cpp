#include "physics/deformable/element_mesh.hpp"

#include <bit>
#include <numeric>

namespace mote {
namespace {

using Role = ElementSet::Role;

/// A cell is softened as far as its shape makes it stiffer than this many times the best, so that a sliver does not set
/// the substep of all.
constexpr float worst_shape = 5;

struct Drafted {
    ElementSet::Element element;
    std::array<float, 7> shape;
};

class MeshBuilder {
public:
    MeshBuilder(const Scene& scene, ElementMesh& mesh)
        : scene_(scene), mesh_(mesh), rest_(mesh.surface.rest), cell_(scene.size()), bars_at_(scene.size()) {
        add_solids();
        add_sheets();
        add_bars();
        add_joints();
        add_ballasts();
        for (const Vec3& position : rest_) mesh.rest.push_back(quad_of(position));
        size_t count = 0;
        for (const auto& own : drafts_) count += own.size();
        mesh.parts.resize(std::bit_floor(std::clamp<size_t>(count / 6000, 1, 8)));
        pack<Bar>(bar_elements);
        pack<Triangle>(triangle_elements);
        pack<Tetrahedron>(tet_elements);
        pack<Hinge>(hinge_elements);
        pack<Joint>(joint_elements);
    }

private:
    enum Cell : uint8_t { in_none, in_sheet, in_solid };

    Vec3 offset(uint32_t from, uint32_t to) const { return rest_[to] - rest_[from]; }

    /// Each body's mass in cells of this kind, over their volume or area.
    std::vector<float> densities(Cell kind, std::vector<float> sizes) const {
        std::vector<float> masses(sizes.size());
        for (size_t i = 0; i < cell_.size(); ++i) masses[mesh_.surface.body[i]] += cell_[i] == kind ? mesh_.mass[i] : 0;
        for (size_t b = 0; b < sizes.size(); ++b) sizes[b] = masses[b] / sizes[b];
        return sizes;
    }

    /// Each tetrahedron damps along its edges.
    void add_solids() {
        std::vector<float> volumes(mesh_.bodies.size());
        for (std::array<uint32_t, 4> tet : scene_.topology.tets) {
            if (signed_volume(rest_, tet) < 0) std::swap(tet[2], tet[3]);
            const Vec3 u = offset(tet[0], tet[1]), v = offset(tet[0], tet[2]), w = offset(tet[0], tet[3]);
            const float size = dot(u, cross(v, w));
            const float squares =
                (dot(u, u) + dot(v, v) + dot(w, w) + squared_norm(u - v) + squared_norm(v - w) + squared_norm(w - u)) /
                6;
            if (!(size > 1e-4F * squares * std::sqrt(squares))) continue;  // flat
            const Vec3 a = cross(v, w) / size, b = cross(w, u) / size, c = cross(u, v) / size;
            const float shape = (dot(a, a) + dot(b, b) + dot(c, c) + squared_norm(a + b + c)) * squares / 6;
            drafts_[tet_elements].push_back(
                {{tet, size / 6 * std::min(worst_shape / shape, 1.0F)},
                 {dot(a, a), dot(b, b), dot(c, c), dot(a, b), dot(a, c), dot(b, c), 1 / size}});
            volumes[mesh_.surface.body[tet[0]]] += size / 6;
            for (const uint32_t i : tet) cell_[i] = in_solid;
        }
        const std::vector<float> density = densities(in_solid, volumes);
        std::vector<std::pair<Edge, float>> shares;
        for (auto& [tet, shape] : drafts_[tet_elements]) {
            tet.measure *= density[mesh_.surface.body[tet.corners[0]]];
            for (size_t a = 0; a < 4; ++a) {
                for (size_t b = 0; b < a; ++b)
                    shares.emplace_back(ordered(tet.corners[a], tet.corners[b]), tet.measure);
            }
        }
        std::ranges::sort(shares);
        for (const auto& [edge, share] : shares) {
            if (cell_edges_.empty() || cell_edges_.back() != edge)
                add_bar(cell_edges_.emplace_back(edge), 0, Role::in_solid);
            drafts_[bar_elements].back().element.measure += share;
        }
        for (size_t b = 0; b < volumes.size(); ++b) mesh_.bodies[b].size = std::cbrt(volumes[b]);
    }

    void add_sheets() {
        std::vector<float> areas(mesh_.bodies.size());
        std::vector<std::pair<Edge, uint32_t>> tips;
        for (const auto& face : scene_.topology.faces) {
            if (std::ranges::all_of(face, [&](uint32_t i) { return cell_[i] == in_solid; })) continue;
            const Vec3 u = offset(face[0], face[1]), v = offset(face[0], face[2]);
            const float size = norm(cross(u, v)), squares = (dot(u, u) + dot(v, v) + squared_norm(u - v)) / 3;
            if (!(size > 1e-4F * squares)) continue;
            const float length = norm(u), height = size / length, shape = 0.75F * squares * squares / (size * size);
            drafts_[triangle_elements].push_back(
                {{{face[0], face[1], face[2]}, size / 2 * std::min(worst_shape / shape, 1.0F)},
                 {1 / length, -dot(u, v) / (dot(u, u) * height), 1 / height}});
            areas[mesh_.surface.body[face[0]]] += size / 2;
            for (size_t k = 0; k < 3; ++k) {
                cell_[face[k]] = std::max(cell_[face[k]], in_sheet);
                tips.emplace_back(ordered(face[(k + 1) % 3], face[(k + 2) % 3]), face[k]);
            }
        }
        const std::vector<float> density = densities(in_sheet, areas);
        for (auto& [face, shape] : drafts_[triangle_elements])
            face.measure *= density[mesh_.surface.body[face.corners[0]]];
        std::ranges::sort(tips);
        for (size_t k = 0; k < tips.size(); ++k) {
            const auto [edge, tip] = tips[k];
            cell_edges_.push_back(edge);
            if (k > 0 && tips[k - 1].first == edge && tips[k - 1].second != tip && scene_.dimension == 3)
                add_hinge({edge[0], edge[1], tips[k - 1].second, tip}, density[mesh_.surface.body[tip]]);
        }
        std::ranges::sort(cell_edges_);
        for (size_t b = 0; scene_.dimension == 2 && b < areas.size(); ++b) mesh_.bodies[b].size = std::sqrt(areas[b]);
    }

    /// With the factor 4/3, squares that are cut by diagonals have the given stiffness along their grid.
    void add_hinge(const std::array<uint32_t, 4>& corners, float density) {
        const Vec3 edge = offset(corners[0], corners[1]), tip = offset(corners[0], corners[3]),
                   left = cross(edge, offset(corners[0], corners[2])), right = cross(tip, edge);
        const float a = norm(left), b = norm(right), least = std::min(a, b), thin = dot(edge, edge) / (2 * least);
        drafts_[hinge_elements].push_back(
            {{corners, density * 4 / 3 * std::min(worst_shape / (thin * thin), 1.0F), 1.5F * dot(edge, edge) / (a + b)},
             {dot(left, right) / (a * b), norm(edge) * dot(left, tip) / (a * b), least * least / 4}});
    }

    static Edge ordered(uint32_t a, uint32_t b) { return {std::min(a, b), std::max(a, b)}; }

    void add_bar(Edge edge, float measure, Role role) {
        drafts_[bar_elements].push_back({{{edge[0], edge[1]}, measure, 1, role}, {1 / norm(offset(edge[0], edge[1]))}});
    }

    /// An edge of no cell takes an equal share of the masses at its ends.
    void add_bars() {
        std::vector<Edge> edges;
        edges.reserve(scene_.topology.edges.size());
        std::vector<float> degree(scene_.size());
        for (const auto& [a, b] : scene_.topology.edges) edges.push_back(ordered(a, b));
        keep_each_once(edges);
        for (const auto& [a, b] : edges) ++degree[a], ++degree[b];
        for (const Edge& edge : edges) {
            if (std::ranges::binary_search(cell_edges_, edge)) continue;
            add_bar(edge, mesh_.mass[edge[0]] / degree[edge[0]] + mesh_.mass[edge[1]] / degree[edge[1]], Role::own);
            bars_at_[edge[0]].push_back(edge[1]);
            bars_at_[edge[1]].push_back(edge[0]);
        }
    }

    void add_joints() {
        for (uint32_t i = 0; i < scene_.size(); ++i) {
            if (cell_[i] != in_none || bars_at_[i].size() != 2) continue;
            const Vec3 back = offset(i, bars_at_[i][0]), ahead = offset(i, bars_at_[i][1]);
            const float length = (norm(back) + norm(ahead)) / 2, bend = norm(normalized(back) + normalized(ahead));
            drafts_[joint_elements].push_back({{{i, bars_at_[i][0], bars_at_[i][1]}, mesh_.mass[i] / (length * length)},
                                               {std::hypot(bend, Joint::softening) - Joint::softening,
                                                mesh_.bodies[mesh_.surface.body[i]].held ? 1.0F : 0.0F}});
        }
    }

    void add_ballasts() {
        std::vector<std::vector<uint32_t>> members(mesh_.bodies.size());
        for (uint32_t i = 0; i < scene_.size(); ++i) members[mesh_.surface.body[i]].push_back(i);
        for (uint32_t b = 0; b < members.size(); ++b) {
            const auto is_braced = [&](uint32_t i) {
                return cell_[i] == in_none && std::cmp_greater_equal(bars_at_[i].size(), scene_.dimension);
            };
            if (!std::ranges::all_of(members[b], is_braced)) continue;
            Vec3 center;
            for (const uint32_t i : members[b]) center += (mesh_.mass[i] / mesh_.bodies[b].mass) * rest_[i];
            Basis moments{{}};
            for (const uint32_t i : members[b]) {
                for (size_t axis = 0; axis < 3; ++axis)
                    moments.axis[axis] +=
                        (mesh_.mass[i] / mesh_.bodies[b].mass * (rest_[i] - center)[axis]) * (rest_[i] - center);
            }
            const auto& [x, y, z] = moments.axis;
            const float spread = (x.x + y.y + z.z) / static_cast<float>(scene_.dimension);
            const float bulk = scene_.dimension == 3 ? std::cbrt(dot(x, cross(y, z))) : std::sqrt(cross(x, y).z);
            if (!(bulk > 0.1F * spread)) continue;  // flat
            mesh_.bodies[b].size = 2 * std::sqrt(bulk);
            if (mesh_.bodies[b].held) continue;
            const auto node = static_cast<uint32_t>(rest_.size());
            rest_.push_back(center);
            for (const uint32_t i : members[b]) {
                if (squared_norm(offset(i, node)) > 0.1F * spread)
                    add_bar({i, node}, mesh_.mass[i] / 2, Role::to_ballast);
            }
            mesh_.ballasts.push_back({b, std::move(members[b])});
        }
    }

    /// The lanes of a batch are far apart in their part, so that they seldom wait for each other's sums.
    template <class Element>
    void pack(ElementKind kind) {
        std::vector<Drafted>& drafts = drafts_[kind];
        std::ranges::stable_sort(drafts, {}, [](const Drafted& own) { return own.element.corners[0]; });
        while (drafts.size() % 8 != 0) drafts.emplace_back(Drafted(drafts.back())).element.measure = 0;
        ElementSet& set = mesh_.sets[kind];
        set.elements.resize(drafts.size());
        set.corners = Element::corners;
        set.nodes.resize(set.batches() * Element::corners);
        set.shapes.resize(set.batches() * Element::shapes);
        set.first_batch = std::exchange(mesh_.batches, mesh_.batches + set.batches());
        set.first_channel = std::exchange(mesh_.channels, mesh_.channels + set.batches() * Element::channels);
        for (size_t part = 0; part < mesh_.parts.size(); ++part) {
            const Range batches = set.part(part, mesh_.parts.size());
            Range& nodes = mesh_.parts[part];
            for (size_t k = 0; k < 8 * batches.count; ++k) {
                const size_t batch = batches.begin + k % batches.count, lane = k / batches.count;
                const auto& [element, shape] = drafts[8 * batches.begin + k];
                set.elements[8 * batch + lane] = element;
                for (size_t n = 0; n < Element::shapes; ++n)
                    set.shapes[batch * Element::shapes + n].lanes[lane] = shape[n];
                for (size_t n = 0; n < Element::corners; ++n) {
                    const size_t node = set.nodes[batch * Element::corners + n][lane] = element.corners[n];
                    const size_t first = nodes.count == 0 ? node : std::min(nodes.begin, node);
                    nodes = {first, std::max(nodes.end(), node + 1) - first};
                }
            }
        }
    }

    const Scene& scene_;
    ElementMesh& mesh_;
    std::vector<Vec3> rest_;
    std::vector<Cell> cell_;
    std::vector<Edge> cell_edges_;
    std::vector<std::vector<uint32_t>> bars_at_;
    std::array<std::vector<Drafted>, element_kinds> drafts_;
};

}  // namespace

ElementMesh::ElementMesh(const Scene& scene)
    : surface(scene),
      mean_mass(static_cast<float>(std::reduce(scene.mass.begin(), scene.mass.end(), 0.0) /
                                   static_cast<double>(scene.size()))),
      bodies(surface.bodies) {
    std::vector<uint8_t> inside(scene.size());
    for (const auto& tet : scene.topology.tets) {
        for (const uint32_t i : tet) inside[i] = surface.stars.neighbours[i].empty() ? 1 : 0;
    }
    for (uint32_t i = 0; i < scene.size(); ++i) {
        Body& body = bodies[surface.body[i]];
        body.mass += mass.emplace_back(scene.mass[i] / mean_mass);
        body.held = body.held || scene.is_prescribed(i);
        if (inside[i] == 0 && !scene.is_prescribed(i)) exposed.push_back(i);
    }
    MeshBuilder(scene, *this);
}

}  // namespace mote
