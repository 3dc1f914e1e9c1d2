#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "io/formats/source.hpp"

namespace mote {

class Hdf5Reader;
class NpzFile;

/// A first look at a file, which all formats share.
struct Probe {
    explicit Probe(const std::filesystem::path& file);

    std::filesystem::path path;
    std::string head;  ///< up to 64 kB from the start, unpacked
    std::string text;  ///< the same as UTF-8 without a byte order mark, and with LF for every line end
    bool compressed = false;

    /// Null unless the file is of that kind.
    std::shared_ptr<const Hdf5Reader> hdf5;
    std::shared_ptr<const NpzFile> npz;
};

struct Format {
    std::string name;  ///< as `mote info` gives it

    /// By content.
    bool (*matches)(const Probe&);

    /// For a format that mote knows and cannot read, this throws and says what to do.
    std::unique_ptr<Source> (*open)(const Probe&, const ReadOptions&);

    /// Whether such a file in a folder may be something else than frames, as a table of results or a structure is.
    /// It is then read only if the folder has nothing surer.
    bool often_incidental = false;
};

template <class Reader>
std::unique_ptr<Source> open_as(const Probe& probe, const ReadOptions& options) {
    return std::make_unique<Reader>(probe, options);
}

/// The first format in the table that matches, or null.
const Format* find_format(const Probe& probe);

/// Throws in place of null.
const Format& require_format(const Probe& probe);

}  // namespace mote
