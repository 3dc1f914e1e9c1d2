#pragma once

// Trajectories as VTK data. Private to this folder.

#include <vtkPolyData.h>
#include <vtkSmartPointer.h>

#include <functional>

#include "io/dataset/dataset.hpp"

namespace mote {

/// Frames in time, made on demand.
struct VtkSeries {
    size_t frames;
    double dt;
    std::function<vtkSmartPointer<vtkPolyData>(size_t)> frame;

    double time(size_t index) const { return static_cast<double>(index) * dt; }
};

/// Points with velocity, mass, attributes and fields; faces, or else edges, if there is a topology.
/// Past the end of the truth, errors are NaN.
VtkSeries particle_series(const StoredTrajectory& trajectory, const Trajectory* truth);

/// Points with normal, area and attributes. One frame if the boundary stands still.
VtkSeries boundary_series(const Trajectory& trajectory);

}  // namespace mote
