#pragma once

#include <vtkActor.h>
#include <vtkNew.h>
#include <vtkPolyData.h>
#include <vtkRenderer.h>
#include <vtkTextActor.h>

#include <string>

#include "tasks/control/live_session.hpp"
#include "tasks/control/window/wall_tiles.hpp"

namespace mote {

/// What the window shows: the body, the walls, a band from each held particle to its target, and two texts.
class Picture {
public:
    /// Aims the camera at `start`, with gravity pointing down.
    Picture(const Scene& scene, const std::vector<Vec3>& start, vtkRenderer& renderer);
    Picture(const Picture&) = delete;
    Picture& operator=(const Picture&) = delete;

    void show(const LiveState& snapshot);
    void write(const std::string& status, bool alarm, const std::string& help);

    /// Turns the camera to these points, and moves it until they fit with room to spare.
    void frame(const std::vector<Vec3>& points);

    /// How long a pixel is at this point of the scene.
    float pixel_at(Vec3 point) const;

private:
    void add_body();
    void add_walls();
    void add_overlays();

    const Scene& scene_;
    vtkRenderer& renderer_;
    WallTiles tiles_;
    vtkNew<vtkPolyData> body_, walls_, bands_;
    vtkActor* body_actor_ = nullptr;
    vtkNew<vtkTextActor> status_, help_;
};

}  // namespace mote
