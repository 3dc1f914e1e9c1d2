#include "tasks/control/window/picture.hpp"

#include <vtkCamera.h>
#include <vtkCellArray.h>
#include <vtkFloatArray.h>
#include <vtkLight.h>
#include <vtkPointData.h>
#include <vtkPolyDataMapper.h>
#include <vtkProperty.h>
#include <vtkTextProperty.h>

#include <numbers>

namespace mote {
namespace {

vtkSmartPointer<vtkFloatArray> array_of(std::span<const Vec3> vectors) {
    auto array = vtkSmartPointer<vtkFloatArray>::New();
    array->SetNumberOfComponents(3);
    array->SetNumberOfTuples(std::ssize(vectors));
    for (vtkIdType i = 0; i < std::ssize(vectors); ++i) array->SetTypedTuple(i, &vectors[static_cast<size_t>(i)].x);
    return array;
}

void set_points(vtkPolyData& data, std::span<const Vec3> points) {
    const vtkNew<vtkPoints> holder;
    holder->SetData(array_of(points));
    data.SetPoints(holder);
}

template <size_t Corners>
vtkSmartPointer<vtkCellArray> cells_of(const std::vector<std::array<uint32_t, Corners>>& cells) {
    auto array = vtkSmartPointer<vtkCellArray>::New();
    for (const auto& cell : cells) {
        array->InsertNextCell(Corners);
        for (const uint32_t corner : cell) array->InsertCellPoint(corner);
    }
    return array;
}

/// Cells that take the points in order.
template <size_t Corners>
vtkSmartPointer<vtkCellArray> runs_of(size_t count) {
    std::vector<std::array<uint32_t, Corners>> cells(count);
    for (uint32_t point = 0; point < Corners * count; ++point) cells[point / Corners][point % Corners] = point;
    return cells_of(cells);
}

std::vector<Vec3> vertex_normals(const Topology& topology, std::span<const Vec3> x) {
    std::vector<Vec3> normals(x.size());
    for (const auto& face : topology.faces) {
        for (const uint32_t corner : face) normals[corner] += cross(x[face[1]] - x[face[0]], x[face[2]] - x[face[0]]);
    }
    std::ranges::transform(normals, normals.begin(), normalized);
    return normals;
}

void paint(vtkProperty& property, Vec3 colour) {
    property.SetColor(colour.x, colour.y, colour.z);
    property.SetAmbient(0.3);
    property.SetDiffuse(0.7);
}

/// The renderer owns it.
vtkActor* add_actor(vtkRenderer& renderer, vtkPolyData* data, Vec3 colour) {
    const vtkNew<vtkPolyDataMapper> mapper;
    mapper->SetInputData(data);
    const vtkNew<vtkActor> actor;
    actor->SetMapper(mapper);
    paint(*actor->GetProperty(), colour);
    renderer.AddActor(actor);
    return actor;
}

/// Shifts the depth of points and lines towards the camera, by enough to pass all else in view.
void draw_in_front(vtkMapper& mapper) {
    constexpr double shift = 65000;
    vtkMapper::SetResolveCoincidentTopologyToPolygonOffset();
    mapper.SetRelativeCoincidentTopologyPointOffsetParameter(-shift);
    mapper.SetRelativeCoincidentTopologyLineOffsetParameters(0, -shift);
}

}  // namespace

Picture::Picture(const Scene& scene, const std::vector<Vec3>& start, vtkRenderer& renderer)
    : scene_(scene), renderer_(renderer), tiles_(scene) {
    add_body();
    add_walls();
    add_overlays();
    renderer.SetBackground(0.95, 0.96, 0.97);
    const vtkNew<vtkLight> light;
    light->SetLightTypeToCameraLight();
    light->SetPosition(-0.5, 0.7, 1);
    renderer.AddLight(light);

    const Vec3 up = scene.gravity == Vec3{} ? Vec3{0, 1, 0} : -normalized(scene.gravity), right = perpendicular(up);
    const Vec3 eye = scene.dimension == 2 ? Vec3{0, 0, 1} : cross(right, up) + 0.5F * up + 0.45F * right;
    vtkCamera& camera = *renderer.GetActiveCamera();
    camera.SetPosition(eye.x, eye.y, eye.z);
    camera.SetViewUp(up.x, up.y, up.z);
    frame(start);
}

void Picture::add_body() {
    const Topology& topology = scene_.topology;
    body_actor_ = add_actor(renderer_, body_, {0.85F, 0.27F, 0.2F});
    if (topology.faces.empty()) {
        body_->SetVerts(runs_of<1>(scene_.size()));
        body_->SetLines(cells_of(topology.edges));
        body_actor_->GetProperty()->RenderPointsAsSpheresOn();
        return;
    }
    body_->SetPolys(cells_of(topology.faces));
    const vtkNew<vtkProperty> lining;
    paint(*lining, {0.95F, 0.62F, 0.25F});
    body_actor_->SetBackfaceProperty(lining);
}

/// Walls that face away are left out, so that a tank is open to view.
void Picture::add_walls() {
    const Boundary& boundary = scene_.boundary;
    if (boundary.empty()) return;
    set_points(*walls_, tiles_.corners(boundary));
    walls_->SetPolys(runs_of<4>(boundary.size()));
    add_actor(renderer_, walls_, {0.68F, 0.72F, 0.77F})->GetProperty()->BackfaceCullingOn();
}

void Picture::add_overlays() {
    vtkActor& actor = *add_actor(renderer_, bands_, {0.05F, 0.25F, 0.8F});
    draw_in_front(*actor.GetMapper());  // a body that swings past its target would hide it
    vtkProperty& band = *actor.GetProperty();
    band.LightingOff();
    band.SetAmbient(0.3);
    band.SetPointSize(9);
    for (vtkTextActor* text : {status_.Get(), help_.Get()}) {
        text->GetTextProperty()->SetFontSize(15);
        text->GetTextProperty()->SetColor(0.1, 0.1, 0.1);
        renderer_.AddViewProp(text);
    }
    help_->SetPosition(12, 10);
    status_->GetTextProperty()->SetVerticalJustificationToTop();
}

void Picture::frame(const std::vector<Vec3>& points) {
    const Bounds bounds = bounds_of(points);
    const Vec3 center = bounds.center();
    const float half = 0.5F * norm(bounds.size()) + 2 * scene_.spacing;
    const Vec3 reach = 0.62F * Vec3{half, half, half}, low = center - reach, high = center + reach;
    renderer_.ResetCamera(low.x, high.x, low.y, high.y, low.z, high.z);
}

float Picture::pixel_at(Vec3 point) const {
    vtkCamera& camera = *renderer_.GetActiveCamera();
    const double* eye = camera.GetPosition();
    const double distance = std::hypot(point.x - eye[0], point.y - eye[1], point.z - eye[2]);
    return static_cast<float>(2 * distance * std::tan(camera.GetViewAngle() * std::numbers::pi / 360) /
                              std::max(renderer_.GetSize()[1], 1));
}

void Picture::show(const LiveState& snapshot) {
    const Topology& topology = scene_.topology;
    set_points(*body_, snapshot.position);
    if (topology.faces.empty()) {
        const float pixels = scene_.spacing / pixel_at(bounds_of(snapshot.position).center());
        body_actor_->GetProperty()->SetPointSize(std::clamp(pixels, 2.0F, 64.0F));
    } else if (topology.tets.empty()) {  // a solid is shaded flat, which keeps its edges sharp
        body_->GetPointData()->SetNormals(array_of(vertex_normals(topology, snapshot.position)));
    }
    if (!snapshot.boundary.empty()) set_points(*walls_, tiles_.corners(snapshot.boundary));

    std::vector<Vec3> ends;
    for (const auto& [particle, target] : snapshot.bands)
        ends.insert(ends.end(), {snapshot.position[particle], target});
    set_points(*bands_, ends);
    bands_->SetVerts(runs_of<1>(ends.size()));
    bands_->SetLines(runs_of<2>(snapshot.bands.size()));
    renderer_.ResetCameraClippingRange();
}

void Picture::write(const std::string& status, bool alarm, const std::string& help) {
    status_->SetInput(status.c_str());
    status_->SetPosition(12, renderer_.GetSize()[1] - 10);
    status_->GetTextProperty()->SetColor(alarm ? 0.75 : 0.1, 0.1, 0.1);
    help_->SetInput(help.c_str());
}

}  // namespace mote
