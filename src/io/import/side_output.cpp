#include "io/import/side_output.hpp"

#include <array>
#include <regex>

namespace mote {
namespace {

struct Signature {
    const char *pattern, *meaning;
};

constexpr const char *contact_output = "contacts, not particles", *grid_output = "a grid, not particles";

/// In the name, in lower case.
constexpr std::array name_signatures{
    Signature{R"(boundingbox_?[\d_]*\.p?vt.(\.gz)?$)", "the solver's box, not a wall"},  // LIGGGHTS and LAMMPS
    Signature{R"((^|[-_.])(intrs|cps)[-.]\d+\.vt.$)", contact_output},                   // YADE
    Signature{R"(^state_.*\.(bgeo|bin)$)", "a state to restart from"},                   // SPlisHSPlasH
};

/// In the start of the file.
constexpr std::array text_signatures{
    Signature{"\nITEM: NUMBER OF ENTRIES", "a local dump of contacts or bonds, not particles"},
    Signature{"\nITEM: GRID CELLS", grid_output},
    Signature{"\nDATASET RECTILINEAR_GRID", grid_output},
    Signature{"\nDATASET STRUCTURED_", grid_output},
    Signature{"RectilinearGrid WholeExtent=", grid_output},
    Signature{"StructuredGrid WholeExtent=", grid_output},
    Signature{"ImageData WholeExtent=", grid_output},
    Signature{R"(Name="absForceT")", contact_output},  // YADE, whose blocks in a .vtm file have no names
};

/// MercuryDPM puts the kind of a file between the run's name and the frame's number. Its boundaries are regions that
/// insert or delete particles.
const char* mercury_side_output(const fs::path& file) {
    static const std::regex kinds(R"((Interaction|WallDetails\w*|Boundary)(_\d+\.vtu)$)");
    const std::string name = file.filename().string();
    std::smatch match;
    if (!std::regex_search(name, match, kinds)) return nullptr;
    const auto has_sibling = [&](const char* kind) {
        return is_file(file.parent_path() / (match.prefix().str() + kind + match.str(2)));
    };
    if (!has_sibling("Particle") || (match.str(1) == "Boundary" && !has_sibling("Wall"))) return nullptr;
    return match.str(1) == "Interaction" ? contact_output : "neither particles nor walls";
}

}  // namespace

const char* side_output_in(const Probe& probe) {
    for (const Signature& signature : name_signatures) {
        if (Series{{probe.path}}.named_like(signature.pattern)) return signature.meaning;
    }
    for (const Signature& signature : text_signatures) {
        if (probe.text.find(signature.pattern) != std::string::npos) return signature.meaning;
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
