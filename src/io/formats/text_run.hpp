#pragma once

#include <fmt/format.h>

#include "io/formats/format.hpp"
#include "io/formats/input_stream.hpp"

namespace mote {

/// A text file of frames that follow one another.
class TextRun : public SingleRun {
public:
    TextRun(const Probe& probe, const ReadOptions& options)
        : label(probe.path.string()), options(options), stream(probe.path) {
        stream.decode_text();
    }

    double progress() const override { return stream.progress(); }

protected:
    /// A reader starts with this, so that a file without a whole frame fails to open.
    void start_with(std::optional<Frame> first) {
        if (!first) stream.fail("the file is truncated: it ends within its first frame", "copy or write it again");
        first_frame = std::move(first);
    }

    /// Warns that the frame after so many whole ones is cut short.
    void warn_of_cut(size_t frames, size_t atoms) const {
        options.warn(fmt::format("{}: the file is cut short; kept {} whole frames and dropped {} atoms of the next",
                                 label, frames, atoms));
    }

    const std::string label;
    const ReadOptions& options;
    InputStream stream;
};

}  // namespace mote
