#pragma once

#include "geometry/wall_resampling.hpp"
#include "physics/contact/wall_planes.hpp"
#include "physics/deformable/mesh_material.hpp"
#include "simulator/mesh/patches.hpp"
#include "simulator/model/similarity.hpp"

namespace mote {

/// What a model of meshes needs of a scene at every step, computed once. The model and the scene must outlive it.
class MeshScene {
public:
    /// Without `pools` there are no patches, and so no network can run.
    MeshScene(const Model& model, const Scene& scene, bool pools = true);

    /// For a fit, which tries other coefficients than the model had.
    void set_law(std::span<const float> coefficients);

    const Model& model() const { return model_; }
    const ModelOutline& local() const { return local_; }
    const Scene& scene() const { return scene_; }
    const ElementMesh& mesh() const { return mesh_; }
    const MeshMaterial& material() const { return material_; }
    const Patches& patches() const { return patches_; }

    /// sqrt(spacing / gravity)
    float unit_time() const { return unit_time_; }

    /// The steps that a frame takes.
    size_t steps_in(const Forcing& frame) const;

    /// As particles meet them; and resampled, as the predictor sees them.
    const SweptWalls& swept_walls() const { return swept_walls_; }
    const Walls& walls() const { return walls_; }
    const WallResampling& resampling() const { return resampling_; }
    void index(const Boundary& resampled, Walls& walls) const;

    /// The given sample that one of `walls` stands for.
    size_t parent_of(size_t sample) const { return parents_.empty() ? sample : static_cast<size_t>(parents_[sample]); }

    /// A factor for each sample of `walls`, with this added to one normalised attribute. Empty if all are 1.
    std::vector<float> wall_friction_with(std::span<const float> coefficients, size_t attribute, float change) const;
    std::span<const float> wall_friction() const { return wall_friction_; }

    /// The model's attributes, normalised, with a row for each particle or given sample.
    ConstMatrix attributes() const { return {attributes_.data(), scene_.size(), local_.domain.attributes.size()}; }
    ConstMatrix wall_attributes() const {
        return {wall_attributes_.data(), scene_.boundary.size(), local_.domain.boundary_attributes.size()};
    }

private:
    const Model& model_;
    const Scene& scene_;
    Similarity similarity_;
    ModelOutline local_;
    float unit_time_;
    std::vector<float> attributes_, wall_attributes_, wall_friction_;
    SweptWalls swept_walls_;
    WallResampling resampling_;
    std::vector<int64_t> parents_;
    std::unique_ptr<Boundary> resampled_;  ///< null if that changes nothing
    Walls walls_;
    ElementMesh mesh_;
    MeshMaterial material_;
    Patches patches_;
};

}  // namespace mote
