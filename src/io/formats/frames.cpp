#include "io/formats/frames.hpp"

#include <algorithm>

namespace mote {
namespace {

template <class Cell>
void extend_cells(std::vector<Cell>& cells, const std::vector<Cell>& more, size_t before) {
    for (Cell cell : more) {
        for (uint32_t& corner : cell) corner += static_cast<uint32_t>(before);
        cells.push_back(cell);
    }
}

class Snapshot final : public SingleRun {
public:
    explicit Snapshot(Contents contents) {
        first_frame = std::move(contents.frame);
        run_facts = std::move(contents.facts);
    }
    double progress() const override { return first_frame ? 0 : 1; }
};

}  // namespace

std::unique_ptr<Source> snapshot(Contents contents) { return std::make_unique<Snapshot>(std::move(contents)); }

Contents read_first_frame(Source& source) {
    Contents contents{{}, source.next_run().value_or(RunFacts{})};
    source.next_frame(contents.frame);
    return contents;
}

void set_positions(Frame& frame, std::span<const WorldPoint> points) {
    frame.origin = origin_near(points);
    frame.position = to_local(points, frame.origin);
}

std::vector<Vec3> local_rest_shape(std::vector<WorldPoint> rest, const WorldPoint& origin) {
    for (WorldPoint& point : rest) {
        for (size_t axis = 0; axis < 3; ++axis) point[axis] -= origin[axis];
    }
    return to_local(rest, origin_near(rest));
}

void sort_edges(std::vector<Edge>& edges) {
    for (Edge& edge : edges) std::ranges::sort(edge);
    keep_each_once(edges);
}

void append_rows(Frame& frame, const Frame& more) {
    const size_t before = frame.size(), added = more.size();
    if (before == 0 && frame.walls.empty()) frame.origin = more.origin;
    for (const auto column : {&Frame::position, &Frame::velocity, &Frame::force, &Frame::normal}) {
        append_column(frame.*column, before, more.*column, added);
    }
    append_column(frame.id, before, more.id, added);
    append_column(frame.type, before, more.type, added);
    append_column(frame.mass, before, more.mass, added);
    append_column(frame.cells.rest, before, more.cells.rest, added);
    for (std::vector<Vec3>* points : {&frame.position, &frame.cells.rest}) {
        if (!points->empty()) change_origin(std::span(*points).subspan(before), more.origin, frame.origin);
    }
    extend_cells(frame.cells.edges, more.cells.edges, before);
    extend_cells(frame.cells.faces, more.cells.faces, before);
    extend_cells(frame.cells.tets, more.cells.tets, before);
    if (before == 0) frame.fields = more.fields;
    for (Field& field : frame.fields) {
        const auto same = std::ranges::find(more.fields, field.name, &Field::name);
        if (before > 0 && same != more.fields.end()) append_column(field.values, before, same->values, added);
    }
    std::erase_if(frame.fields,
                  [&](const Field& field) { return field.values.size() != field.components * frame.size(); });
}

}  // namespace mote
