#pragma once

#include <vtkInteractorStyleTerrain.h>

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "tasks/control/live_session.hpp"
#include "tasks/control/window/picture.hpp"

namespace mote {

/// The left button takes hold of the body, and drags it in the plane that faces the camera. Elsewhere, and with the
/// other buttons, the mouse moves the camera, which stays upright.
class Mouse final : public vtkInteractorStyleTerrain {
public:
    /// `shown` is what is on the screen. All must outlive this.
    Mouse(const Scene& scene, LiveSession& live, const Picture& picture, const LiveState& shown,
          std::function<void(const std::string&)> on_key);

    void OnLeftButtonDown() override;
    void OnLeftButtonUp() override;
    void OnMouseMove() override;
    void OnMouseWheelForward() override { zoom(1.15); }
    void OnMouseWheelBackward() override { zoom(1 / 1.15); }
    void OnKeyPress() override;
    void OnChar() override {}  // VTK's own keys

    /// Whether the picture is out of date for anything but a step. Asking clears it.
    bool take_change() { return std::exchange(changed_, false); }

private:
    struct Hold {
        uint32_t particle;
        Vec3 place;   ///< where it was taken
        Vec3 offset;  ///< of the particle from the pointer
    };

    /// At a depth from 0 to 1, or at that of a point.
    Vec3 under_pointer(double depth);
    Vec3 under_pointer(Vec3 point);
    void zoom(double factor);

    const Scene& scene_;
    LiveSession& live_;
    const Picture& picture_;
    const LiveState& shown_;
    std::function<void(const std::string&)> on_key_;
    std::optional<Hold> hold_;
    bool changed_ = true;
};

}  // namespace mote
