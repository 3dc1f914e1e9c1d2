#pragma once

#include "io/formats/format.hpp"

namespace mote {

/// mote's own dataset, and an npz file of the same arrays.
Format dataset_source_format();
Format plain_npz_format();

/// An npz file of one frame, whose arrays have a row for each particle.
Format npz_frame_format();

/// Whether the format's runs are whole, so that the next file never continues one.
inline bool holds_whole_runs(const std::string& format) {
    return format == dataset_source_format().name || format == plain_npz_format().name;
}

}  // namespace mote
