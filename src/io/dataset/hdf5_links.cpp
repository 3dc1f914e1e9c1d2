#include "io/dataset/hdf5_links.hpp"

#include <fmt/format.h>

#include <array>
#include <climits>

namespace mote {
namespace {

/// Closes an identifier of any kind. One that is not valid makes each call fail.
struct Hdf5Handle {
    explicit Hdf5Handle(hid_t opened) : id(opened) {}
    ~Hdf5Handle() {
        if (id >= 0) H5Idec_ref(id);
    }
    Hdf5Handle(const Hdf5Handle&) = delete;
    Hdf5Handle& operator=(const Hdf5Handle&) = delete;

    hid_t id;
};

using NameBuffer = std::array<char, PATH_MAX>;

std::optional<std::string> stored_outside(hid_t file, const std::string& array, bool is_source);

std::optional<std::string> mapped_outside(hid_t file, hid_t properties) {
    size_t count = 0;
    H5Pget_virtual_count(properties, &count);
    for (size_t k = 0; k < count; ++k) {
        NameBuffer source_file{}, source{};
        H5Pget_virtual_filename(properties, k, source_file.data(), source_file.size() - 1);
        H5Pget_virtual_dsetname(properties, k, source.data(), source.size() - 1);
        const std::string_view other = source_file.data(), name = source.data();
        if (other != ".") return fmt::format("a virtual dataset that reads {:?}", other);
        // With %, the name is a pattern for other names.
        if (name.find('%') != name.npos) return fmt::format("a virtual dataset that reads the pattern {:?}", name);
        if (auto outside = external_link(file, source.data())) return outside;
        if (auto outside = stored_outside(file, source.data(), true)) return outside;
    }
    return std::nullopt;
}

/// `is_source`: a virtual dataset reads this array.
std::optional<std::string> stored_outside(hid_t file, const std::string& array, bool is_source) {
    const Hdf5Handle data(H5Dopen2(file, array.c_str(), H5P_DEFAULT));
    if (data.id < 0 && is_source) return fmt::format("a virtual dataset whose source {:?} is missing", array);
    const Hdf5Handle properties(H5Dget_create_plist(data.id));
    if (H5Pget_external_count(properties.id) > 0) {
        NameBuffer name{};
        H5Pget_external(properties.id, 0, name.size() - 1, name.data(), nullptr, nullptr);
        return fmt::format("external storage in {:?}", std::string_view(name.data()));
    }
    if (H5Pget_layout(properties.id) != H5D_VIRTUAL) return std::nullopt;
    if (is_source) return fmt::format("a virtual dataset whose source {:?} is virtual too", array);
    return mapped_outside(file, properties.id);
}

}  // namespace

std::optional<std::string> external_link(hid_t file, const std::string& name) {
    const auto stop = [](const char*, const char*, const char* target, const char*, unsigned*, hid_t, void* found) {
        *static_cast<std::optional<std::string>*>(found) =
            fmt::format("an external link to {:?}", std::string_view(target));
        return herr_t{-1};
    };
    std::optional<std::string> found;
    const Hdf5Handle access(H5Pcreate(H5P_LINK_ACCESS));
    H5Pset_elink_cb(access.id, stop, &found);
    H5Oexists_by_name(file, name.c_str(), access.id);
    return found;
}

std::optional<std::string> external_values(hid_t file, const std::string& array) {
    return stored_outside(file, array, false);
}

}  // namespace mote
