#pragma once

#include "io/formats/format.hpp"
#include "io/import/clock.hpp"

namespace mote {

/// What the first and last frames of a series show.
struct SeriesPreview {
    const Format* format = nullptr;
    size_t frames = 0;          ///< in the first file, up to 2
    size_t rows = 0;            ///< in the first frame that has any
    Fingerprint fingerprint{};  ///< of that frame
    bool molecule = false, whole = false;
    bool velocities = false, ids = false, times = false;

    bool surface = false, lines = false;  ///< whether it has faces, or only edges
    bool segments = false;                ///< whether those edges are too few to join its points

    // These are known only of meshes, and of points where `preview_of` is asked to follow them.
    bool still = false;
    bool rigid = false;     ///< whether every triangle keeps its shape
    bool remeshed = false;  ///< whether the number of cells changes

    int richness() const { return (velocities ? 4 : 0) + (ids ? 2 : 0) + (times ? 1 : 0); }
};

/// `probe` is of the first file, and only that must be readable.
SeriesPreview preview_of(const Series& series, const Probe& probe, const ReadOptions& options, bool follow_points);

/// Visits frames for as long as `visit` returns true and they can be read. It gives no note or warning.
void visit_quietly(const Series& series, const ReadOptions& options, const std::function<bool(SourcedFrame&)>& visit);

/// Whether the series, read side by side, are at the same steps and share out one pool of ids.
bool share_out_ids(Ranks ranks, const ReadOptions& options);

}  // namespace mote
