#pragma once

#include "io/formats/format.hpp"
#include "io/formats/input_stream.hpp"

namespace mote {

/// A text file of frames that follow one another.
class TextRun : public SingleRun {
public:
    bool next_frame(Frame& frame) final {
        std::optional<Frame> next = first_ ? std::exchange(first_, std::nullopt) : read_frame();
        if (next) frame = std::move(*next);
        return next.has_value();
    }

    double progress() const final { return stream_.progress(); }

protected:
    explicit TextRun(const Probe& probe) : stream_(probe.path) { stream_.decode_text(); }

    /// Nothing at the end, and for half a frame there.
    virtual std::optional<Frame> read_frame() = 0;

    /// A reader starts with this, so that a file without a whole frame fails to open.
    void start_with(std::optional<Frame> first) {
        if (!first) stream_.fail("the file is truncated: it ends within its first frame", "copy or write it again");
        first_ = std::move(first);
    }

    InputStream& stream() { return stream_; }
    const InputStream& stream() const { return stream_; }

private:
    InputStream stream_;
    std::optional<Frame> first_;
};

}  // namespace mote
