#include "io/formats/solver/mesh_file.hpp"

#include <fmt/format.h>

#include "io/formats/readers.hpp"

namespace mote {

PlacedMesh read_mesh_file(const fs::path& path) {
    const auto refuse = [&](const char* found) {
        refuse_input(path, fmt::format("expected an OBJ, PLY or STL mesh with faces, found {}", found),
                     "export the mesh again");
    };
    const Probe probe(path);
    const ReadOptions quiet;
    const bool text = probe.text.find('\0') == std::string::npos;
    const bool obj = text && !stl_format().matches(probe);
    const Format format = ply_format().matches(probe) ? ply_format() : (obj ? obj_format() : stl_format());
    Frame frame = read_first_frame(*format.open(probe, quiet)).frame;
    if (frame.cells.faces.empty()) refuse("no face");
    if (!std::ranges::all_of(frame.position, is_finite)) refuse("a vertex that is not a finite number");
    return {{std::move(frame.position), {}, std::move(frame.cells.faces), {}}, frame.origin};
}

}  // namespace mote
