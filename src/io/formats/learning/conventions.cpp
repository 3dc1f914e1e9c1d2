#include "io/formats/learning/conventions.hpp"

#include <fmt/format.h>

namespace mote {
namespace {

[[noreturn]] void refuse_eulerian(const std::string& place) {
    refuse_input(place, "expected nodes that move, found fields on a fixed (Eulerian) mesh",
                 "mote learns the motion of particles; use a Lagrangian set, such as flag_simple or deforming_plate");
}

/// Takes away the axis of time. Nothing if the values change along it.
std::optional<Array> unchanging(const Array& array) {
    if (array.shape.size() < 2 || array.shape[0] == 0 || array.slice() == 0) array.fail_shape("[frames, rows, ...]");
    std::vector<double> first = array.read(array.slice());
    for (size_t frame = 1; frame < array.shape[0]; ++frame) {
        if (array.read(first.size()) != first) return std::nullopt;
    }
    return memory_array(array.place, {array.shape.begin() + 1, array.shape.end()}, std::move(first));
}

Array unchanging_mesh(const Array& array) {
    std::optional<Array> first = unchanging(array);
    if (!first) refuse_remeshed(array.place);
    return std::move(*first);
}

void add_cells(const Array& cells, size_t nodes, Topology& topology) {
    const size_t corners = cells.shape.size() == 2 ? cells.shape[1] : 0;
    if (corners < 2 || corners > 4) cells.fail_shape("[cells, 2 to 4]");
    if (corners == 2) topology.edges = cells_from<2>(cells.read_all(), nodes, cells.place);
    if (corners == 3) topology.faces = cells_from<3>(cells.read_all(), nodes, cells.place);
    if (corners == 4) topology.tets = cells_from<4>(cells.read_all(), nodes, cells.place);
}

std::vector<WorldPoint> rest_shape(const Array& rest, size_t nodes) {
    if (rest.shape != std::vector<size_t>{nodes, 2} && rest.shape != std::vector<size_t>{nodes, 3}) {
        rest.fail_shape(fmt::format("[{}, 2 or 3]", nodes));
    }
    return next_points(rest, nodes);
}

void add_node_types(const Array& array, ArrayRun& run) {
    const std::optional<Array> types = unchanging(array);
    if (!types) array.fail("expected each node to keep its type, found types that change", "cut the trajectory there");
    run.constant.type = type_codes(*types, run.position.shape[1]);
    for (const int code : run.constant.type) {
        if (code != 0) run.facts.roles[code] = Role::prescribed;
    }
}

}  // namespace

void refuse_remeshed(const std::string& place) {
    refuse_input(place, "expected one mesh for all frames, found a set that is remeshed",
                 "a remeshed node has no identity from frame to frame; use a set such as flag_simple or sphere_simple");
}

std::optional<std::array<WorldPoint, 2>> container_of(const ArrayRun& run, const Metadata& metadata,
                                                      const ReadOptions& options) {
    const size_t dimension = run.position.shape[2];
    const auto box = metadata.bounds(dimension);
    if (!box || metadata.numbers("mote/bounds_are_walls") == std::vector{0.0}) return std::nullopt;

    // MPM particles sink into a wall by up to a cell, so only a start well outside tells against the bounds.
    const auto& [low, high] = *box;
    const std::vector<WorldPoint> start = next_points(Array(run.position), run.position.shape[1]);
    for (size_t i = 0; i < start.size(); ++i) {
        if (run.facts.roles.contains(run.constant.type[i])) continue;
        for (size_t axis = 0; axis < dimension; ++axis) {
            if (!(std::abs(start[i][axis] - 0.5 * (low[axis] + high[axis])) > 0.55 * (high[axis] - low[axis])))
                continue;
            options.warn(
                "particles start outside the `bounds` of metadata.json, so those are not taken as walls; "
                "give walls with --plane or --boundary");
            return std::nullopt;
        }
    }
    options.note(
        "the `bounds` of metadata.json are taken as a closed box of walls; the solver's own may lie up to a "
        "cell away");
    return box;
}

ArrayRun gns_run(Array position, const Array& type, const Metadata& metadata, const ReadOptions& options) {
    ArrayRun run;
    run.constant.type = type_codes(type, require_frames(position));
    run.position = std::move(position);
    run.facts = metadata.facts();
    run.facts.roles[gns_boundary_type] = Role::boundary;
    run.facts.dt = metadata.amount("dt");
    run.offset = metadata.origin();
    run.container = container_of(run, metadata, options);
    if (!metadata.found()) options.note("no metadata.json beside the data: the time step and the walls are unknown");
    if (run.facts.dt && !options.dt && !metadata.has("mote")) {
        options.note("the time step is the `dt` of metadata.json, which GNS never reads; --dt corrects it");
    }
    return run;
}

ArrayRun mesh_run(std::map<std::string, Array> arrays, const std::string& place, const Metadata& metadata,
                  const ReadOptions& options) {
    auto position = arrays.extract(arrays.contains("world_pos") ? "world_pos" : "pos");
    if (!position) refuse_eulerian(place);
    const size_t nodes = require_frames(position.mapped());
    if (position.key() == "pos" && arrays.contains("velocity") && unchanging(Array(position.mapped())))
        refuse_eulerian(place);

    ArrayRun run;
    run.position = std::move(position.mapped());
    run.facts = metadata.facts();
    run.facts.dt = metadata.amount("dt");
    for (auto& [name, array] : arrays) {
        const std::vector<size_t>& shape = array.shape;
        const bool by_node = shape.size() >= 2 && shape[1] == nodes && shape.size() <= 3 && array.slice() <= 3 * nodes;
        if (name == "cells") {
            add_cells(unchanging_mesh(array), nodes, run.constant.cells);
        } else if (name == "mesh_pos") {
            run.rest = rest_shape(unchanging_mesh(array), nodes);
        } else if (name == "node_type") {
            add_node_types(array, run);
        } else if (name == "velocity" && shape == run.position.shape) {
            run.velocity = std::move(array);
        } else if (by_node && shape[0] == run.position.shape[0]) {
            run.fields[name] = std::move(array);
        } else if (by_node && shape[0] == 1) {
            std::ranges::move(attributes_from(unchanging_mesh(array), name, nodes),
                              std::back_inserter(run.facts.attributes));
        } else {
            options.note(fmt::format("the array '{}' is not used", name));
        }
    }
    return run;
}

}  // namespace mote
