#include <algorithm>

#include "io/dataset/dataset.hpp"
#include "io/dataset/hdf5.hpp"
#include "io/formats/own_formats.hpp"

namespace mote {
namespace {

/// A mote dataset, to be merged, thinned or split anew.
class DatasetSource final : public Source {
public:
    DatasetSource(const Probe& probe, const ReadOptions& options)
        : file_(probe.hdf5), dataset_(probe.path), options_(options) {}

    std::optional<RunFacts> next_run() override {
        if (run_ == dataset_.entries().size()) return std::nullopt;
        const TrajectoryEntry& entry = dataset_.entries()[run_++];
        trajectory_ = std::make_unique<StoredTrajectory>(dataset_.open_unfilled(entry));
        group_ = "/trajectories/" + entry.name;
        frame_ = 0;
        for (const std::string& note : trajectory_->notes()) options_.note(note);
        if (const auto cause = file_->text(group_, "diverged"))
            options_.warn(trajectory_->label() + " diverged: " + *cause);
        const Scene& scene = trajectory_->scene();
        RunFacts facts;
        facts.name = entry.name;
        if (file_->has_attribute(group_, "split")) facts.split = entry.split;
        facts.provenance = file_->text(group_, "provenance").value_or("");
        facts.units = Units{scene.units};
        facts.dimension = scene.dimension;
        facts.dt = scene.dt;
        if (scene.spacing > 0) facts.spacing = scene.spacing;
        facts.gravity = scene.gravity;
        facts.prescribed =
            entry.observed ? std::vector<uint8_t>(trajectory_->read_handles(0).size(), 1) : scene.prescribed;
        facts.attributes = scene.attributes;
        facts.boundary = scene.boundary;
        facts.molecule = scene.molecule;
        facts.rows_keep_identity = true;
        return facts;
    }

    bool next_frame(Frame& frame) override {
        if (frame_ == trajectory_->frames()) return false;
        const Scene& scene = trajectory_->scene();
        trajectory_->entry().observed ? read_points(frame) : read_particles(frame);
        frame.box = scene.box;
        frame.origin = scene.origin;
        if (frame_ == 0) {
            frame.mass = scene.mass;
            frame.cells = scene.topology;
            forcing_.boundary = scene.boundary_moves ? scene.boundary : Boundary{};
        }
        frame.walls = forcing_.boundary;
        if (++frame_ < trajectory_->frames()) {
            forcing_ = {};
            trajectory_->read_forcing(frame_ - 1, forcing_);
            frame.force = std::move(forcing_.force);
        }
        return true;
    }

    double progress() const override {
        const double part = trajectory_ ? static_cast<double>(frame_) / static_cast<double>(trajectory_->frames()) : 1;
        return (static_cast<double>(run_) - 1 + part) / static_cast<double>(dataset_.entries().size());
    }

private:
    void read_particles(Frame& frame) const {
        State state;
        trajectory_->read(frame_, state);
        frame.position = std::move(state.position);
        if (file_->has(group_ + "/velocity")) frame.velocity = std::move(state.velocity);
        frame.fields = trajectory_->read_fields(frame_);
    }

    /// The handles, then the cloud.
    void read_points(Frame& frame) const {
        frame.position = trajectory_->read_handles(frame_);
        std::ranges::copy(trajectory_->read_cloud(frame_), std::back_inserter(frame.position));
    }

    std::shared_ptr<const Hdf5Reader> file_;
    Dataset dataset_;
    const ReadOptions& options_;
    std::unique_ptr<StoredTrajectory> trajectory_;
    std::string group_;
    Forcing forcing_;
    size_t run_ = 0, frame_ = 0;
};

}  // namespace

Format dataset_source_format() {
    return {dataset_format,
            [](const Probe& probe) {
                return probe.hdf5 && (probe.hdf5->has("/trajectories") || (probe.hdf5->has_attribute("/", "format") &&
                                                                           probe.hdf5->has_attribute("/", "version")));
            },
            [](const Probe& probe, const ReadOptions& options) -> std::unique_ptr<Source> {
                return std::make_unique<DatasetSource>(probe, options);
            }};
}

}  // namespace mote
