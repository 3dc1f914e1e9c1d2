#pragma once

#include "io/formats/molecular/frame_times.hpp"

namespace mote {

/// A trajectory of atoms whose frames are counted and timed when it is opened, and then read by their index.
class IndexedRun : public SingleRun {
public:
    bool next_frame(Frame& frame) final;
    double progress() const final;

protected:
    IndexedRun(const Units& units, const ReadOptions& options);

    virtual void read(size_t index, Frame& frame) = 0;

    const ReadOptions& options;
    RunFacts run_facts;
    FrameTimes times;
    size_t frames = 0;

private:
    RunFacts facts() final { return run_facts; }
    bool has_placeholder_cell(const Frame& frame);

    size_t next_ = 0;
    bool outside_unit_cube_ = false;
};

inline constexpr const char* force_field_name = "forces";  ///< of a force field's forces, which are not external

Field field_of(std::string name, std::span<const Vec3> vectors);

}  // namespace mote
