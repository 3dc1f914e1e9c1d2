#pragma once

#include <hdf5.h>

#include <optional>
#include <string>

// The ways in which an HDF5 file refers to other files. No hash covers those, HDF5 reads a missing one as zeros, and
// they can be any file on the machine. These functions describe such a reference without opening its target.
// The caller holds `lock_hdf5`.
namespace mote {

/// The external link on the way to `name`, if there is one.
std::optional<std::string> external_link(hid_t file, const std::string& name);

/// Where the values of an existing array are, unless they are all in this file.
std::optional<std::string> external_values(hid_t file, const std::string& array);

}  // namespace mote
