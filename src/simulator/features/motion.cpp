#include "simulator/features/motion.hpp"

#include "core/images.hpp"

namespace mote {

void StepMotion::fly(const State& state, const Forcing& forcing, float duration, size_t frames) {
    forcing_ = &forcing;
    duration_ = duration;
    frames_ = frames;
    if (walls_moved()) {
        if (moved_swept_walls_.empty()) moved_swept_walls_ = *still_walls_;
        moved_swept_walls_.move(forcing.boundary, duration);
    }
    start_ = state;
    predicted_ = state;
    predict(*scene_, forcing, duration, predicted_);
    for (size_t i = 0; scene_->periodic() && i < size(); ++i) {
        if (scene_->is_prescribed(i))
            predicted_.position[i] = nearest_image(scene_->box, predicted_.position[i], state.position[i]);
    }
}

}  // namespace mote
