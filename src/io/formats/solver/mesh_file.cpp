#include "io/formats/solver/mesh_file.hpp"

#include <fmt/format.h>

#include "core/error.hpp"
#include "io/formats/solver/readers.hpp"

namespace mote {

PlacedMesh read_mesh_file(const std::filesystem::path& path) {
    const auto refuse = [&](const char* found) {
        throw Error(Fault::input,
                    fmt::format("{}: expected an OBJ, PLY or STL mesh with faces, found {}", path.string(), found),
                    "export the mesh again");
    };
    const Probe probe(path);
    const ReadOptions quiet;
    const bool text = probe.text.find('\0') == std::string::npos;
    const auto open = is_ply(probe) ? open_ply : (text && !is_stl(probe) ? open_obj : open_stl);
    const std::unique_ptr<Source> source = open(probe, quiet);
    Frame frame;
    if (!source->next_run() || !source->next_frame(frame) || frame.cells.faces.empty()) refuse("no face");
    if (!std::ranges::all_of(frame.position, is_finite)) refuse("a vertex that is not a finite number");
    return {{std::move(frame.position), {}, std::move(frame.cells.faces), {}}, frame.origin};
}

}  // namespace mote
