#include "tasks/control/window/mouse.hpp"

#include <vtkCamera.h>
#include <vtkRenderWindowInteractor.h>
#include <vtkRenderer.h>

#include "core/text.hpp"
#include "tasks/control/body.hpp"

namespace mote {

Mouse::Mouse(const Scene& scene, LiveSession& live, const Picture& picture, const LiveState& shown,
             std::function<void(const std::string&)> on_key)
    : scene_(scene), live_(live), picture_(picture), shown_(shown), on_key_(std::move(on_key)) {
    InitializeObjectBase();
}

Vec3 Mouse::under_pointer(double depth) {
    const int* pointer = Interactor->GetEventPosition();
    std::array<double, 4> point{};
    ComputeDisplayToWorld(GetDefaultRenderer(), pointer[0], pointer[1], depth, point.data());
    return {static_cast<float>(point[0]), static_cast<float>(point[1]), static_cast<float>(point[2])};
}

Vec3 Mouse::under_pointer(Vec3 point) {
    std::array<double, 3> screen{};
    ComputeWorldToDisplay(GetDefaultRenderer(), point.x, point.y, point.z, screen.data());
    return under_pointer(screen[2]);
}

void Mouse::OnLeftButtonDown() {
    constexpr float slack = 8;  // pixels
    const Vec3 origin = under_pointer(0.0);
    const float radius = std::max(scene_.spacing, slack * picture_.pixel_at(bounds_of(shown_.position).center()));
    const auto particle = pick(scene_, shown_.position, origin, normalized(under_pointer(1.0) - origin), radius);
    if (!particle) return vtkInteractorStyleTerrain::OnLeftButtonDown();

    const Vec3 place = shown_.position[*particle];
    hold_ = Hold{*particle, place, place - under_pointer(place)};
    live_.post([held = *particle](LiveSession::Controls& controls) { controls.session.grab(held); });
}

void Mouse::OnLeftButtonUp() {
    hold_.reset();
    live_.post([](LiveSession::Controls& controls) { controls.session.release_all(); });
    vtkInteractorStyleTerrain::OnLeftButtonUp();
}

void Mouse::OnMouseMove() {
    changed_ = changed_ || State != VTKIS_NONE;
    if (!hold_) return vtkInteractorStyleTerrain::OnMouseMove();
    const Hold hold = *hold_;
    Vec3 target = under_pointer(hold.place) + hold.offset;
    if (scene_.dimension == 2) target.z = 0;
    live_.post([held = hold.particle, target](LiveSession::Controls& controls) {
        if (controls.session.grips().contains(held)) controls.session.drag(held, target);  // a reset lets go
    });
}

void Mouse::zoom(double factor) {
    GetDefaultRenderer()->GetActiveCamera()->Dolly(factor);
    changed_ = true;
}

void Mouse::OnKeyPress() {
    if (const char* key = Interactor->GetKeySym()) on_key_(lower_case(key));
    changed_ = true;
}

}  // namespace mote
