#include "takes.hpp"

#include "io/dataset/dataset.hpp"
#include "physics/solvers/scene_file.hpp"

namespace mote {

Takes::Takes(const std::filesystem::path& path, TrajectoryHeader header) : writer_(path), header_(std::move(header)) {}

void Takes::begin_take(const Scene& scene) {
    header_.name = SceneFile::trajectory_name(count_++);
    writer_.begin(header_, scene);
}

void Takes::write(const State& state, const Forcing& forcing) {
    writer_.write(state, forcing);
    ++frames_;
}

void Takes::commit() {
    if (count_ == 0) return;
    for (size_t take = 0; take < count_; ++take)
        writer_.set_split(SceneFile::trajectory_name(take), default_split(take, count_));
    writer_.commit();
}

}  // namespace mote
