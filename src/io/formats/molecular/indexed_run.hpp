#pragma once

#include "io/formats/molecular/frame_times.hpp"

namespace mote {

/// A trajectory of atoms whose frames are counted and timed when it is opened, and then read by their index.
class IndexedRun : public CountedSource {
protected:
    IndexedRun(const Units& units, const ReadOptions& options);

    virtual void read(size_t index, Frame& frame) = 0;

    const ReadOptions& options;
    FrameTimes times;

private:
    void read_frame(size_t index, Frame& frame) final;
    bool has_placeholder_cell(size_t index, const Frame& frame);

    bool outside_unit_cube_ = false;
};

inline constexpr const char* force_field_name = "forces";  ///< of a force field's forces, which are not external

Field field_of(std::string name, std::span<const Vec3> vectors);

}  // namespace mote
