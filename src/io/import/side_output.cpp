#include "io/import/side_output.hpp"

#include <array>
#include <regex>

namespace mote {
namespace {

struct Sign {
    const char *pattern, *meaning;
};

constexpr const char *contact_output = "contacts, not particles", *grid_output = "a grid, not particles";

/// In the name, in lower case.
constexpr std::array signs_in_names{
    Sign{R"(boundingbox_?[\d_]*\.p?vt.(\.gz)?$)", "the solver's box, not a wall"},  // LIGGGHTS and LAMMPS
    Sign{R"((^|[-_.])(intrs|cps)[-.]\d+\.vt.$)", contact_output},                   // YADE
    Sign{R"(^state_.*\.(bgeo|bin)$)", "a state to restart from"},                   // SPlisHSPlasH
};

/// In the start of the file.
constexpr std::array signs_in_text{
    Sign{"\nITEM: NUMBER OF ENTRIES", "a local dump of contacts or bonds, not particles"},
    Sign{"\nITEM: GRID CELLS", grid_output},
    Sign{"\nDATASET RECTILINEAR_GRID", grid_output},
    Sign{"\nDATASET STRUCTURED_", grid_output},
    Sign{"RectilinearGrid WholeExtent=", grid_output},
    Sign{"StructuredGrid WholeExtent=", grid_output},
    Sign{"ImageData WholeExtent=", grid_output},
    Sign{R"(Name="absForceT")", contact_output},  // YADE, whose blocks in a .vtm file have no names
};

/// MercuryDPM puts the kind of a file between the run's name and the frame's number. Its boundaries are regions that
/// insert or delete particles.
const char* mercury_side_output(const std::filesystem::path& file) {
    static const std::regex kinds(R"((Interaction|WallDetails\w*|Boundary)(_\d+\.vtu)$)");
    const std::string name = file.filename().string();
    std::smatch match;
    if (!std::regex_search(name, match, kinds)) return nullptr;
    const auto has_sibling = [&](const char* kind) {
        std::error_code absent;
        return std::filesystem::exists(file.parent_path() / (match.prefix().str() + kind + match.str(2)), absent);
    };
    if (!has_sibling("Particle") || (match.str(1) == "Boundary" && !has_sibling("Wall"))) return nullptr;
    return match.str(1) == "Interaction" ? contact_output : "neither particles nor walls";
}

}  // namespace

const char* side_output_in(const Probe& probe) {
    for (const Sign& sign : signs_in_names) {
        if (Series{{probe.path}}.named_like(sign.pattern)) return sign.meaning;
    }
    for (const Sign& sign : signs_in_text) {
        if (probe.text.find(sign.pattern) != std::string::npos) return sign.meaning;
    }
    return mercury_side_output(probe.path);
}

bool is_bookkeeping(const Series& series, const Format* format) {
    if (format != nullptr && !format->often_incidental) return false;
    if (series.named_like(R"(\.(fstat|ene|restart|xballs|stat)[.\d]*$|^rb_data_\d+\.bin$)")) return true;
    return format == nullptr &&
           series.named_like(R"(\.(json|ya?ml|toml|py|sh|md|log|png|jpg)$|^log\.|^(train|validation)\.txt$)");
}

}  // namespace mote
