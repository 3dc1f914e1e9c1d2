#include "training/calibration/law_fit.hpp"

#include <numeric>

#include "core/images.hpp"
#include "core/interrupt.hpp"
#include "simulator/step/mesh_step.hpp"
#include "training/calibration/sampled_steps.hpp"
#include "training/calibration/token_calibration.hpp"
#include "training/calibration/window_fit.hpp"

namespace mote {
namespace {

/// Some frames of a true trajectory, of which a few particles are compared in a few.
class LawWindow {
public:
    LawWindow(const StoredTrajectory& truth, size_t first, size_t steps, const Model& model)
        : scene_(truth.scene()), forcings_(steps) {
        constexpr size_t most_frames = 8, most_particles = 48;
        read_centred(truth, first, start_);
        frame_stride_ = (steps + most_frames - 1) / most_frames;
        particle_stride_ = scene_.size() / most_particles | 1U;
        State state;
        for (size_t step = 0; step < steps; ++step) {
            truth.read_forcing(first + step, forcings_[step]);
            if (!compares(step)) continue;
            truth.read(first + step + 1, state);
            for (size_t i = 0; i < state.size(); i += particle_stride_) truths_.push_back(state.position[i]);
        }
        setting_ = std::make_shared<MeshScene>(model, scene_, false);
    }

    /// The errors of the positions, in spacings.
    Eigen::VectorXf residuals(const Model& model) {
        setting_->set_law(model.scales.springs);
        MeshStep stepper(setting_, predictor_only);
        try {
            return errors([&](const Forcing& forcing, State& state) { stepper.advance(forcing, state); });
        } catch (const Error& error) {
            if (error.fault() != Fault::diverged) throw;
            return 2 * in_free_flight();
        }
    }

    Eigen::VectorXf in_free_flight() {
        return errors([&](const Forcing& forcing, State& state) { predict(scene_, forcing, state); });
    }

    /// Empty unless all particles have the same.
    std::vector<float> attributes() const {
        const ConstMatrix all = setting_->attributes();
        const bool uniform = std::equal(all[1], all[all.rows], all[0]);
        return {all[0], all[uniform ? 1 : 0]};
    }

private:
    bool compares(size_t step) const { return (forcings_.size() - 1 - step) % frame_stride_ == 0; }

    template <class Advance>
    Eigen::VectorXf errors(const Advance& advance) {
        Eigen::VectorXf errors(3 * truths_.size());
        const float unit = scene_.spacing * std::sqrt(static_cast<float>(truths_.size()));
        State state = start_;
        size_t next = 0;
        for (size_t step = 0; step < forcings_.size(); ++step) {
            move_near(scene_.box, state.position, forcings_[step].prescribed.position);
            advance(forcings_[step], state);
            for (size_t i = 0; compares(step) && i < state.size(); i += particle_stride_, ++next) {
                const Vec3 error = scene_.box.minimum_image(state.position[i] - truths_[next]) / unit;
                errors.segment<3>(3 * static_cast<Eigen::Index>(next)) << error.x, error.y, error.z;
            }
        }
        // A body that topples the other way says little of its law, so a large miss counts by its root.
        constexpr float large = 0.1F;
        return errors / std::sqrt(1 + errors.norm() / large);
    }

    Scene scene_;
    State start_;
    std::vector<Forcing> forcings_;
    std::vector<Vec3> truths_;
    size_t frame_stride_, particle_stride_;
    std::shared_ptr<MeshScene> setting_;
};

/// Of a few starts, the one after which the body is furthest both from flying and from resting.
size_t eventful_start(const StoredTrajectory& truth, size_t steps, size_t candidates, Random& random) {
    std::pair<double, size_t> best{-1, 0};
    State start, end;
    while (candidates-- > 0) {
        const size_t first = truth.start() + random.below(truth.frames() - steps - truth.start());
        truth.read(first, start);
        truth.read(first + steps, end);
        const auto time = static_cast<float>(static_cast<double>(steps) * truth.scene().dt);
        double from_flight = 0, from_rest = 0;
        for (size_t i = 0; i < start.size(); ++i) {
            const Vec3 moved = truth.scene().box.minimum_image(end.position[i] - start.position[i]);
            from_rest += squared_norm(moved);
            from_flight += squared_norm(moved - time * (start.velocity[i] + (time / 2) * truth.scene().gravity));
        }
        best = std::max(best, {std::min(from_flight, from_rest), first});
    }
    return best.second;
}

struct LawWindows {
    std::vector<FittingWindow> list;
    std::vector<std::vector<float>> attributes;
    double in_free_flight = 0;
};

/// Windows of `length` times the usual, until they hold `work` particle-steps. A small body can afford long ones, in
/// which a viscous law gains nothing by remembering the true shape that it began with.
LawWindows law_windows(const TrainingData& data, const Model& model, double length, double work) {
    constexpr size_t fewest = 8, most = 160, small = 64;
    LawWindows windows;
    Random random{0x5f, static_cast<uint64_t>(work)};
    std::vector<size_t> order;
    while (windows.list.size() < most && (work > 0 || windows.list.size() < fewest)) {
        throw_if_interrupted();
        if (order.empty()) {
            order.resize(data.train().size());
            std::iota(order.begin(), order.end(), 0);
        }
        std::swap(order[random.below(order.size())], order.back());
        const StoredTrajectory truth = data.train()[order.back()].open();
        order.pop_back();
        const size_t particles = truth.scene().size();
        const size_t usual = particles <= small ? 8000 / (particles + 4) : 14;
        const size_t steps = std::min(static_cast<size_t>(std::max(length * static_cast<double>(usual), 5.0)),
                                      truth.frames() - 1 - truth.start());
        // The stress in the branches is known only as a trajectory starts, so every third window does there.
        const size_t first =
            windows.list.size() % 3 == 2 ? truth.start() : eventful_start(truth, steps, steps < 20 ? 3 : 1, random);
        const auto window = std::make_shared<LawWindow>(truth, first, steps, model);
        windows.list.emplace_back([window](const Model& tried) { return window->residuals(tried); });
        windows.attributes.push_back(window->attributes());
        windows.in_free_flight += window->in_free_flight().norm();
        work -= static_cast<double>(particles * (steps + 1));
    }
    return windows;
}

class LawSearch {
public:
    LawSearch(Model& model, const Scene& example) : model_(model), stride_(model.domain.attributes.size() + 1) {
        for (const AttributeRange& attribute : model.domain.attributes)
            dimensions_.push_back(dimension_of(attribute.unit, example));
    }

    /// Makes each parameter proportional to an attribute of its dimension or name, unless that is far worse.
    void guess_slopes(WindowFit& fit) const {
        const auto named = [&](size_t k, const char* part) {
            return model_.domain.attributes[k].name.find(part) != std::string::npos;
        };
        Eigen::VectorXd change = fit.no_change();
        for (size_t k = 0; k < dimensions_.size(); ++k) {
            const auto [density, length, time] = dimensions_[k];
            const auto propose = [&](LawParameter parameter) {
                change[index(parameter, k + 1)] = proportional(parameter, k);
            };
            if (named(k, "bend") || (density == 1 && time == -2 && length >= 5)) {
                propose(law_bending);
            } else if (named(k, "modulus") || named(k, "stiffness")) {
                propose(law_stiffness);
            } else if (dimensions_[k] == Dimension{0, 0, 1}) {
                propose(law_damping);
                propose(law_bending_damping);
            } else if (named(k, "poisson")) {
                propose(law_poisson);
            } else if (named(k, "friction")) {
                propose(named(k, "self") ? law_contact_friction : law_friction);
            }
        }
        const auto& walls = model_.domain.boundary_attributes;
        for (size_t k = 0; k < walls.size(); ++k) {
            const auto [low, high] = walls[k].range;
            if (walls[k].name == "friction")
                change[index(law_parameters, k)] =
                    walls[k].logarithmic ? std::log(high / low) / 2 : (high - low) / (high + low);
        }
        if (!change.isZero()) fit.attempt(change, -0.5);
    }

    void find_magnitudes(WindowFit& fit) const {
        for (const LawParameter parameter : {law_stiffness, law_bending, law_friction})
            fit.line_search(static_cast<size_t>(index(parameter)));
    }

    /// The coefficients that a fit may move.
    std::vector<size_t> free(bool slopes, size_t optional_below = 0) const {
        std::vector<size_t> all;
        for (size_t k = 0; k < model_.scales.springs.size(); ++k) {
            const LawRow::Use use =
                k / stride_ < law_parameters ? law_table[k / stride_].use : LawRow::Use::by_attributes;
            const bool in_use =
                use != LawRow::Use::optional || k / stride_ < optional_below || model_.scales.springs[k] != 0;
            if (k % stride_ == 0 && k / stride_ < law_parameters ? in_use : slopes && use == LawRow::Use::by_attributes)
                all.push_back(k);
        }
        return all;
    }

    /// Lets the optional parameters in if together they clearly help, and then takes out each that does not.
    void try_optional(WindowFit& fit, bool medium) const {
        constexpr double worth_trying = 0.06, worth_keeping = 0.015;
        const std::vector<float> before = model_.scales.springs;
        const double without = fit.least();
        fit.line_search(static_cast<size_t>(index(law_ballast)), 0.5);
        if (!medium && fit.least() == without) return;
        fit.move_only(free(false, medium ? law_parameters : law_drag));
        fit.levenberg_marquardt(2);
        if (fit.least() > (1 - worth_trying) * without) return fit.restore(before);
        fit.levenberg_marquardt(8);
        for (size_t parameter = law_ballast; parameter < law_parameters; ++parameter) {
            Eigen::VectorXd change = fit.no_change();
            change[index(parameter)] = -value(index(parameter));
            if (!change.isZero()) fit.attempt(change, -worth_keeping);
        }
    }

    /// Data of a body that hardly strains is fitted by any high stiffness, and the lowest takes the fewest substeps.
    void soften(WindowFit& fit) const {
        constexpr double allowed_loss = 0.015;
        const double most = (1 + allowed_loss) * fit.least();
        Eigen::VectorXd change = fit.no_change();
        change[index(law_stiffness)] = -0.7;
        for (size_t tries = 0; tries < 6 && fit.attempt(change, 1 - most / fit.least()); ++tries) {
        }
    }

    /// Fits the slopes too. Laws are mostly powers of 1 or 0, which then hold beyond the training range, so each
    /// parameter keeps other slopes only if they gain more than so many windows would give them by chance.
    void fit_slopes(WindowFit& fit, size_t windows) const {
        const std::vector<float> before = model_.scales.springs;
        fit.move_only(free(true));
        fit.levenberg_marquardt(before.size() > law_parameters ? 3 : 0);
        const double chance = 0.005 + 0.3 * static_cast<double>(stride_) / static_cast<double>(windows);
        for (size_t parameter = 0; parameter <= law_parameters; ++parameter) {
            Eigen::VectorXd back = fit.no_change(), to_whole = back;
            const size_t first = parameter * stride_ + (parameter < law_parameters ? 1 : 0);
            for (size_t k = first; k < (parameter < law_parameters ? (parameter + 1) * stride_ : before.size()); ++k) {
                const auto at = static_cast<Eigen::Index>(k);
                const double unit = parameter < law_parameters ? proportional(parameter, k - first) : 0;
                back[at] = before[k] - value(at);
                to_whole[at] = unit > 0 ? unit * std::clamp(std::round(value(at) / unit), -1.0, 1.0) - value(at) : 0;
            }
            if (!back.isZero() && !fit.attempt(back, -chance)) fit.attempt(to_whole, -chance);
        }
        fit.move_only(free(false));
    }

private:
    Eigen::Index index(size_t parameter, size_t column = 0) const {
        return static_cast<Eigen::Index>(parameter * stride_ + column);
    }
    double value(Eigen::Index at) const { return model_.scales.springs[static_cast<size_t>(at)]; }

    /// The slope at which a parameter is proportional to an attribute; 0 if none is.
    double proportional(size_t parameter, size_t attribute) const {
        const AttributeRange& own = model_.domain.attributes[attribute];
        const float unit = law_table[parameter].unit;
        if (unit > 0) return own.logarithmic ? 0 : (own.range.high - own.range.low) / (2 * unit);
        return own.logarithmic ? std::log(own.range.high / own.range.low) / 2 : 0;
    }

    Model& model_;
    size_t stride_;
    std::vector<Dimension> dimensions_;
};

/// Whether the whole scene is often seen to follow the stated forces exactly. Then there is no medium, and its terms
/// would only make up for other errors.
bool shows_parabolas(const TrainingData& data) {
    constexpr float exact = 5e-3F;
    size_t flights = 0, count = 0;
    State state, next;
    Forcing forcing;
    sample_steps(data, 1, [&](const Trajectory& trajectory, const std::vector<size_t>& frames) {
        const Scene& scene = trajectory.scene();
        for (const size_t frame : frames) {
            trajectory.read(frame, state);
            trajectory.read(frame + 1, next);
            trajectory.read_forcing(frame, forcing);
            Vec3 missed, given, momentum;
            for (size_t i = 0; i < state.size(); ++i) {
                const Vec3 kick = static_cast<float>(scene.dt) * external_acceleration(scene, forcing, i);
                missed += scene.mass[i] * (next.velocity[i] - state.velocity[i] - kick);
                given += scene.mass[i] * kick;
                momentum += scene.mass[i] * state.velocity[i];
            }
            flights += norm(missed) < exact * std::max(norm(given), exact * norm(momentum)) ? 1 : 0;
            ++count;
        }
    });
    return 50 * flights > count;
}

void guess_law(const TrainingData& data, Model& model) {
    const size_t stride = model.domain.attributes.size() + 1;
    model.scales.springs.assign(law_size(stride - 1, model.domain.boundary_attributes.size()), 0);
    for (size_t k = 0; k < law_parameters; ++k)
        model.scales.springs[k * stride] = law_coefficient(static_cast<LawParameter>(k), law_table[k].first_guess);
    measure_standoff(data, model);
    model.scales.springs[law_standoff * stride] =
        law_coefficient(law_standoff, model.scales.clearance / static_cast<float>(model.domain.reference.spacing));
}

/// The particle-steps of one evaluation. A fit takes about 200.
double affordable_work(const Recipe& recipe) {
    constexpr double for_a_minute = 2.5e4, for_an_update = 200, most = 6e5;
    const double work = recipe.steps > 0 ? for_an_update * static_cast<double>(recipe.steps)
                                         : for_a_minute * (recipe.minutes + recipe.cpu_minutes);
    return std::min(work, most);
}

}  // namespace

bool fit_law(const TrainingData& data, const Recipe& recipe, Model& model) {
    constexpr double least_gain = 0.002, clearly_better = 0.7;
    const bool fresh = !std::exchange(model.stages.springs, true);
    if (fresh) guess_law(data, model);
    const LawSearch search(model, data.train().front().open().scene());
    double plain = HUGE_VAL, least = 0;
    if (data.observed()) {
        WindowFit fit(model, cloud_windows(data, model, 6000), least_gain / 10);
        fit.move_only(search.free(false));
        search.find_magnitudes(fit);
        for (const size_t steps : {3, 2}) {  // the windows' starts depend on the law
            fit.replace(cloud_windows(data, model, 6000));
            fit.levenberg_marquardt_in_noise(steps);
        }
    } else {
        const double work = affordable_work(recipe);
        LawWindows windows = law_windows(data, model, 0.1, work / 3);
        WindowFit fit(model, windows.list, least_gain, windows.attributes);
        if (fresh) search.guess_slopes(fit);
        search.find_magnitudes(fit);
        fit.move_only(search.free(false));
        fit.levenberg_marquardt(5);
        search.fit_slopes(fit, windows.list.size());
        windows = law_windows(data, model, 1, work);
        fit.replace(windows.list, windows.attributes);
        fit.levenberg_marquardt(3);
        search.fit_slopes(fit, windows.list.size());
        search.try_optional(fit, !shows_parabolas(data));
        search.soften(fit);
        std::tie(plain, least) = std::pair(windows.in_free_flight, fit.least());
    }
    // The sweep must not fight the predictor's own contact, even around an edge.
    const float standoff =
        evaluate_law(model.scales.springs, std::vector<float>(model.domain.attributes.size()))[law_standoff];
    model.scales.standoff = standoff * static_cast<float>(model.domain.reference.spacing);
    model.scales.clearance =
        (std::min(standoff, 0.3F * standoff) - 0.025F) * static_cast<float>(model.domain.reference.spacing);
    return least < clearly_better * plain;
}

}  // namespace mote
