#include "io/formats/versions.hpp"

#include <H5public.h>
#include <chemfiles/config.h>
#include <fmt/format.h>
#include <vtkVersion.h>
#include <zip.h>

#include <gemmi/version.hpp>

namespace mote {

std::vector<std::pair<std::string, std::string>> format_library_versions() {
    unsigned major = 0, minor = 0, release = 0;
    H5get_libversion(&major, &minor, &release);
    return {{"HDF5", fmt::format("{}.{}.{}", major, minor, release)},
            {"VTK", vtkVersion::GetVTKVersion()},
            {"Gemmi", GEMMI_VERSION},
            {"chemfiles", CHEMFILES_VERSION},
            {"libzip", zip_libzip_version()}};
}

}  // namespace mote
