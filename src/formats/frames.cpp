#include "formats/frames.hpp"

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

}  // namespace

void sort_edges(std::vector<Edge>& edges) {
    for (Edge& edge : edges) std::ranges::sort(edge);
    std::ranges::sort(edges);
    edges.erase(std::ranges::unique(edges).begin(), edges.end());
}

void append_rows(Frame& frame, const Frame& more) {
    const size_t before = frame.size(), added = more.size();
    for (const auto column : {&Frame::position, &Frame::velocity, &Frame::force, &Frame::normal}) {
        append_column(frame.*column, before, more.*column, added);
    }
    append_column(frame.id, before, more.id, added);
    append_column(frame.type, before, more.type, added);
    append_column(frame.mass, before, more.mass, added);
    append_column(frame.cells.rest, before, more.cells.rest, added);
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
