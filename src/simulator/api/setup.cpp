#include "simulator/api/setup.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/array_checks.hpp"
#include "core/error.hpp"
#include "geometry/sampling.hpp"

namespace mote {
namespace {

[[noreturn]] void refuse(const std::string& name, const std::string& problem) {
    throw Error(Fault::input, name + ": " + problem);
}

std::vector<float> checked_values(std::vector<float> values, size_t count, const std::string& name, bool positive) {
    if (values.size() == 1) values.assign(count, float{values[0]});
    if (values.size() != count) refuse(name, fmt::format("expected 1 or {} values, found {}", count, values.size()));
    require_finite_values(values, positive, name);
    return values;
}

std::vector<Attribute> checked_attributes(const Simulator::Attributes& given, size_t count) {
    std::vector<Attribute> attributes;
    for (const auto& [name, values] : given)
        attributes.push_back({name, "", checked_values(values, count, name, false)});
    return attributes;
}

template <size_t Corners>
auto checked_cells(const std::vector<std::array<uint32_t, Corners>>& cells, size_t particles, const char* name) {
    std::vector<double> indices;
    for (const auto& cell : cells) indices.insert(indices.end(), cell.begin(), cell.end());
    return cells_from<Corners>(indices, particles, name);
}

Boundary boundary_of(const Simulator::Walls& walls, const Scene& scene) {
    const size_t count = walls.positions.size();
    Boundary boundary;
    boundary.position = checked_vectors(walls.positions, count, scene.dimension, "walls.positions");
    change_origin(boundary.position, {}, scene.origin);
    boundary.normal = checked_vectors(walls.normals, count, scene.dimension, "walls.normals");
    normalize_normals(boundary.normal, "walls.normals");
    boundary.attributes = checked_attributes(walls.attributes, count);
    boundary.area = walls.areas.empty() ? estimate_areas(boundary, scene.dimension, scene.spacing)
                                        : checked_values(walls.areas, count, "walls.areas", true);
    return boundary;
}

Topology topology_of(const Simulator::Setup& setup, int dimension) {
    const size_t count = setup.positions.size();
    Topology topology;
    topology.faces = checked_cells(setup.faces, count, "faces");
    topology.tets = checked_cells(setup.tets, count, "tets");
    topology.edges = setup.edges.empty() ? edges_of_cells(topology) : checked_cells(setup.edges, count, "edges");
    if (topology.empty()) return topology;
    topology.rest = checked_vectors(setup.rest.empty() ? setup.positions : setup.rest, count, dimension, "rest");
    change_origin(topology.rest, {}, scene_origin(to_world(topology.rest, {})));
    require_rest_lengths(topology, "edges");
    return topology;
}

std::vector<uint8_t> prescribed_of(const std::vector<uint32_t>& handles, size_t particles) {
    std::vector<uint8_t> flags(handles.empty() ? 0 : particles);
    for (const uint32_t handle : handles) {
        if (handle >= particles)
            refuse("handles", fmt::format("expected an index below {}, found {}", particles, handle));
        flags[handle] = 1;
    }
    return flags;
}

}  // namespace

std::vector<Vec3> checked_vectors(const std::vector<Simulator::Vector>& given, size_t count, int dimension,
                                  const char* name) {
    if (given.size() != count) refuse(name, fmt::format("expected {} vectors, found {}", count, given.size()));
    std::vector<Vec3> vectors(count);
    for (size_t i = 0; i < count; ++i) vectors[i] = {given[i][0], given[i][1], given[i][2]};
    require_finite_vectors(vectors, dimension, name);
    return vectors;
}

Recording first_frame(const Simulator::Setup& setup, const Domain& domain) {
    const size_t count = setup.positions.size();
    if (count == 0) refuse("positions", "expected at least one particle, found none");
    if (!std::isfinite(setup.origin[0] + setup.origin[1] + setup.origin[2]))
        refuse("origin", fmt::format("expected finite numbers, found {}", setup.origin));
    State state{checked_vectors(setup.positions, count, domain.dimension, "positions"), std::vector<Vec3>(count)};
    if (!setup.velocities.empty())
        state.velocity = checked_vectors(setup.velocities, count, domain.dimension, "velocities");

    Scene scene;
    scene.origin = scene_origin(to_world(state.position, {}));  // from that of the setup
    change_origin(state.position, {}, scene.origin);
    scene.units = domain.units;
    scene.dimension = domain.dimension;
    if (!(setup.frame_dt >= 0 && std::isfinite(setup.frame_dt)))
        refuse("frame_dt", fmt::format("expected a time above 0, found {}", setup.frame_dt));
    scene.dt = setup.frame_dt > 0 ? setup.frame_dt : domain.dt;
    scene.spacing = setup.spacing != 0 ? checked_values({setup.spacing}, 1, "spacing", true)[0]
                                       : estimate_spacing(state.position, scene.dimension);
    if (scene.spacing == 0) scene.spacing = static_cast<float>(domain.spacing.low);  // one particle has none
    scene.gravity = checked_vectors({setup.gravity}, 1, scene.dimension, "gravity")[0];
    scene.mass = checked_values(setup.masses.empty() ? std::vector{1.0F} : setup.masses, count, "masses", true);
    scene.prescribed = prescribed_of(setup.handles, count);
    scene.attributes = checked_attributes(setup.attributes, count);
    scene.boundary = boundary_of(setup.walls, scene);
    scene.topology = topology_of(setup, scene.dimension);

    Recording recording("the setup", std::move(scene));
    recording.write(state, {});
    return recording;
}

}  // namespace mote
