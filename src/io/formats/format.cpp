#include "io/formats/format.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/error.hpp"
#include "io/dataset/hdf5.hpp"
#include "io/formats/input_stream.hpp"
#include "io/formats/npz.hpp"
#include "io/formats/own_formats.hpp"

namespace mote {
namespace {

constexpr size_t head_bytes = 1U << 16U;

/// MATLAB and others put a block of their own before it.
bool has_hdf5_signature(std::string_view head) {
    for (size_t at = 0; at < head.size(); at = std::max<size_t>(512, 2 * at)) {
        if (head.substr(at).starts_with("\x89HDF\r\n\x1a\n")) return true;
    }
    return false;
}

std::string describe(const Probe& probe) {
    const auto some = [](const std::vector<std::string>& names) {
        return fmt::format("{}{}", fmt::join(std::span(names).first(std::min<size_t>(names.size(), 8)), ", "),
                           names.size() > 8 ? ", ..." : "");
    };
    if (probe.hdf5) return "HDF5 in another layout, with " + some(probe.hdf5->members("/"));
    if (probe.head.starts_with("\x93NUMPY")) {
        if (probe.compressed) return "a NumPy array that must be unpacked first";
        return fmt::format(
            "a NumPy array of shape {}, which is not positions of [particles, 2 or 3] or lies beside those",
            NpyStream(probe.path).shape());
    }
    if (probe.head.empty()) return "an empty file";
    if (probe.text.find('\0') != std::string::npos) return "other binary content";
    return fmt::format("text that starts with {:?}", probe.text.substr(0, std::min<size_t>(probe.text.find('\n'), 60)));
}

}  // namespace

Probe::Probe(const std::filesystem::path& file) : path(file) {
    InputStream stream(file);
    head = stream.peek(head_bytes);
    compressed = stream.compressed();
    stream.decode_text();
    char before = 0;
    for (const char letter : stream.peek(head_bytes)) {
        if (letter != '\n' || before != '\r') text += letter == '\r' ? '\n' : letter;
        before = letter;
    }
    if (compressed) return;
    if (has_hdf5_signature(head)) hdf5 = std::make_shared<Hdf5Reader>(file);
    if (looks_like_npz(file)) npz = std::make_shared<NpzFile>(file);
}

const Format* find_format(const Probe& probe) {
    static const std::array families{std::vector{dataset_source_format()}, molecular_formats(), learning_formats(),
                                     std::vector{npz_frame_format(), plain_npz_format()}, solver_formats()};
    for (const std::vector<Format>& family : families) {
        const auto found = std::ranges::find_if(family, [&](const Format& format) { return format.matches(probe); });
        if (found != family.end()) return &*found;
    }
    return nullptr;
}

const Format& require_format(const Probe& probe) {
    if (const Format* format = find_format(probe)) return *format;
    throw Error(
        Fault::input,
        fmt::format("{}: expected particle data in a known format, found {}", probe.path.string(), describe(probe)),
        "docs/data.md lists the formats; any array can be saved with numpy.savez(path, position=array)");
}

}  // namespace mote
