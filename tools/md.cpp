#include <fmt/format.h>
#include <mote/LearnedIntegrator.h>

#include <numeric>

#include "common.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/hash.hpp"
#include "core/inputs.hpp"
#include "core/interrupt.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "core/shipped.hpp"
#include "io/formats/molecular/structure_file.hpp"
#include "md_output.hpp"
#include "physics/molecular/thermometer.hpp"
#include "physics/openmm/simulation.hpp"
#include "physics/openmm/system_check.hpp"
#include "simulator/model/compatibility.hpp"
#include "simulator/model/model_file.hpp"
#include "verb.hpp"

namespace mote {
namespace {

constexpr double checkpoint_seconds = 10;
constexpr size_t most_steps_at_once = 200;  // between looks at the clock and at signals

class Md final : public Verb {
public:
    void declare(Command& command) override {
        command.model(
            "MODEL", model_,
            "A molecular model, a shipped one such as alanine, or the word openmm for a classical reference run");
        command.option("DIR", folder_,
                       "A folder with system.xml and structure.pdb, as from 'mote prepare'; or alanine");
        command.output(output_, force_, "A .dcd, .xtc or .trr file; its log and checkpoint go beside it");
        command.duration("--time", time_, "How long the whole run is, such as 1ns; required");
        command.duration("--interval", interval_, "Between frames; default: 1ps");
        command.amount("--temperature", temperature_, "In K; default: 300");
        command.amount("--friction", friction_, "In 1/ps; default: 2", true);
        command.amount("--energy-threshold", threshold_, "In kJ/mol: a step that errs by more is redone classically",
                       true);
        command.flag("--no-rescale", no_rescale_, "Leave the energy error of accepted steps to the thermostat");
        command.duration("--step", step_, "For a classical run; default: 2fs");
        command.option("--platform", platform_, "OpenMM's; default: Reference for a small molecule, otherwise CPU");
        command.flag("--resume", resume_, "Append to a stopped or finished run, up to --time");
        command.seed(seed_);
    }

    int run(Context& context) override {
        Console& console = context.console;
        const MdFiles files(output_);
        const std::filesystem::path scene = find_scene(folder_);
        const PreparedFiles prepared(scene == folder_ || std::filesystem::exists(folder_) ? folder_
                                                                                          : scene.parent_path());
        claim_files(files, prepared, console);
        const Molecule molecule = read_molecule(prepared.structure, prepared.system);
        MdCheckpoint from = resume_ ? MdCheckpoint::load(files.checkpoint) : MdCheckpoint{};
        const auto integrator = make_integrator(molecule, prepared.system.string(), from.steps, console);
        if (resume_ && !interval_ && from.settings.contains("steps_per_frame")) {
            interval_ = from.settings["steps_per_frame"].get<double>() * integrator->getStepSize();
        }
        plan(integrator->getStepSize(), console);
        settle_settings(prepared, files, from);

        Simulation simulation(molecule, prepared.system.string(), integrator, platform_, thread_count());
        resume_ ? simulation.restore(from.state, files.checkpoint.string())
                : simulation.start(temperature_.value_or(300), stream(0));
        const Thermometer thermometer(molecule, simulation.mechanics());
        std::vector<std::string> columns{"step", "time", "potential_energy", "fallbacks", "rescales"};
        columns.insert(columns.end(), thermometer.names().begin(), thermometer.names().end());
        if (!resume_) from.state = simulation.save();
        const ReadingOwnOutput own;
        MdOutput output(files, {extension_of(output_), molecule.size(), dt_ * static_cast<double>(stride_), 1}, columns,
                        from);

        const Stopwatch watch;
        done_ = from.steps;
        simulate(simulation, thermometer, output, console);
        return report(files, output.frames(), simulation.platform(), ns_per_day(done_ - from.steps, watch), console);
    }

private:
    bool classical() const { return model_ == "openmm"; }
    double ns_per_day(size_t steps, const Stopwatch& watch) const {
        return static_cast<double>(steps) * dt_ * 86.4 / watch.seconds();
    }
    double fallback_rate() const {
        return learned_
                   ? static_cast<double>(learned_->getNumFallbacks()) / static_cast<double>(std::max<size_t>(done_, 1))
                   : 0;
    }

    /// OpenMM takes a seed of 0 to mean any seed.
    int stream(uint64_t key) const { return static_cast<int>(1 + Random{seed_.value_or(0), key}.below(INT32_MAX - 1)); }

    void claim_files(const MdFiles& files, const PreparedFiles& prepared, Console& console) {
        if (!time_)
            throw Error(Fault::usage, "expected --time, found none", "give the length of the run, such as --time 1ns");
        if (classical() && (threshold_ || no_rescale_)) {
            throw Error(Fault::usage, "--energy-threshold and --no-rescale apply to a model, found a classical run",
                        "leave them out");
        }
        require_extension(output_, md_extensions);
        const bool stopped = std::filesystem::exists(files.checkpoint);
        if (stopped && !resume_ && !force_) {
            throw Error(Fault::usage, output_.string() + ": the output already exists",
                        "pass --resume to append to it, or --force to start again");
        }
        if (resume_ && !stopped) console.note("there is no checkpoint to resume, so the run starts from the beginning");
        resume_ = resume_ && stopped;
        for (const auto& path : {files.trajectory, files.log})
            claim_output(path, force_ || resume_, {model_, prepared.structure, prepared.system});
        require_not_input(files.checkpoint);
        remove_partials(files.checkpoint);
    }

    std::shared_ptr<OpenMM::Integrator> make_integrator(const Molecule& molecule, const std::string& label,
                                                        size_t first_step, Console& console) {
        const double temperature = temperature_.value_or(300), friction = friction_.value_or(2);
        // A saved State has no random numbers of OpenMM's own, so a resumed classical run must not draw the first ones
        // again.
        if (classical())
            return make_reference_integrator(temperature, friction, step_.value_or(0.002), stream(1 + first_step));
        const Model model = load_model(model_);
        require_molecular(model, model_.string());
        if (step_ && std::abs(*step_ - model.domain.dt) > 1e-6 * model.domain.dt) {
            throw Error(Fault::usage,
                        fmt::format("--step: expected {:g} fs, as in {}, found {:g}", 1e3 * model.domain.dt,
                                    model_.string(), 1e3 * *step_),
                        "a model takes steps of one length; leave --step out");
        }
        const SystemMatch match =
            SystemCheck(*model.domain.molecule, model_.string()).match(*system_of(molecule, label), label);
        for (const std::string& name : match.restraints)
            console.note(fmt::format("the added {} acts as a restraint", name));
        learned_ = std::make_shared<LearnedIntegrator>(model_.string(), temperature, friction);
        learned_->setRandomNumberSeed(stream(1));
        learned_->setEnergyThreshold(threshold_.value_or(learned_->getEnergyThreshold()));
        learned_->setRescaling(!no_rescale_);
        return learned_;
    }

    void plan(double dt, Console& console) {
        dt_ = dt;
        const auto steps_in = [&](double time) {
            return static_cast<size_t>(std::clamp(std::floor(time / dt + 1e-6), 1.0, 1e18));
        };
        const double time = time_.value_or(0), interval = interval_.value_or(std::min(1.0, time));
        steps_ = static_cast<size_t>(std::clamp(std::ceil(time / dt - 1e-6), 1.0, 1e18));
        stride_ = steps_in(interval);
        if (stride_ > steps_) {
            throw Error(Fault::usage,
                        fmt::format("expected an --interval within --time, {:g} ps, found {:g}", time, interval),
                        "shorten it");
        }
        if (const double taken = dt * static_cast<double>(stride_); std::abs(taken - interval) > 1e-6 * interval) {
            console.note(fmt::format("frames are {:g} ps apart, a whole number of steps", taken));
        }
    }

    void settle_settings(const PreparedFiles& prepared, const MdFiles& files, MdCheckpoint& from) const {
        const Json settings{{"model", classical() ? "openmm" : model_identity(model_)},
                            {"system", hash_files({&prepared.system, 1})},
                            {"step", dt_},
                            {"steps_per_frame", stride_},
                            {"temperature", temperature_.value_or(300)},
                            {"friction", friction_.value_or(2)},
                            {"energy_threshold", learned_ ? learned_->getEnergyThreshold() : 0},
                            {"rescale", !no_rescale_},
                            {"seed", seed_.value_or(0)}};
        for (const auto& [key, value] : settings.items()) {
            const Json before = from.settings.contains(key) ? from.settings[key] : Json();
            if (!resume_ || before == value) continue;
            throw Error(Fault::usage,
                        fmt::format("{}: expected {} = {}, found {}", files.checkpoint.string(), key, before.dump(),
                                    value.dump()),
                        "repeat the first command with --resume; only --time, --platform and --threads may change");
        }
        from.settings = settings;
    }

    void simulate(Simulation& simulation, const Thermometer& thermometer, MdOutput& output, Console& console) {
        const size_t first = done_;
        const Stopwatch watch;
        Stopwatch since_saved;
        output.save(done_, simulation.save());
        while (done_ < steps_ && interrupt_signal() == 0) {
            const size_t count = std::min({most_steps_at_once, stride_ - done_ % stride_, steps_ - done_});
            try {
                simulation.step(count);
                done_ += count;
                if (done_ % stride_ == 0) record(simulation, thermometer, output);
            } catch (const Error& error) {
                if (error.fault() != Fault::diverged) throw;
                output.flush();
                throw Error(Fault::diverged,
                            fmt::format("after {:g} ps, {}; the frames before are kept",
                                        dt_ * static_cast<double>(done_), error.what()),
                            error.hint());
            }
            if (since_saved.seconds() > checkpoint_seconds) {
                output.save(done_, simulation.save());
                since_saved = {};
            }
            console.progress(
                "md", done_, steps_,
                fmt::format("{:.3f} ns  {:.0f} ns/day  {:.2f}% fallbacks", 1e-3 * dt_ * static_cast<double>(done_),
                            ns_per_day(done_ - first, watch), 100 * fallback_rate()));
        }
        output.save(done_, simulation.save());
    }

    void record(const Simulation& simulation, const Thermometer& thermometer, MdOutput& output) const {
        Phase phase;
        State frame;
        simulation.read(phase);
        to_vectors(phase.position, frame.position);
        to_vectors(phase.velocity, frame.velocity);
        const auto step = static_cast<double>(done_);
        std::vector<double> row{step, step * dt_, phase.potential,
                                learned_ ? static_cast<double>(learned_->getNumFallbacks()) : 0,
                                learned_ ? static_cast<double>(learned_->getNumRescales()) : 0};
        std::ranges::copy(thermometer.read(phase.velocity), std::back_inserter(row));
        output.write(frame, row);
    }

    int report(const MdFiles& files, size_t frames, const std::string& platform, double speed, Console& console) const {
        const DeferInterrupts reading_log;
        const bool finished = done_ >= steps_;
        const double time = dt_ * static_cast<double>(done_);
        Json result{{"finished", finished},
                    {"output", output_.string()},
                    {"log", files.log.string()},
                    {"checkpoint", files.checkpoint.string()},
                    {"platform", platform},
                    {"step", dt_},
                    {"steps", done_},
                    {"time", time},
                    {"frames", frames},
                    {"ns_per_day", speed}};
        std::string text = fmt::format("wrote {}: {} frames, {:g} ns in steps of {:g} fs", output_.string(), frames,
                                       1e-3 * time, 1e3 * dt_);
        if (speed > 0) text += fmt::format(", {:.0f} ns/day on {}", speed, platform);
        for (const auto& [name, values] : read_md_log(files.log)) {
            if (name != "potential_energy" && !name.starts_with("temperature")) continue;
            const double mean = std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
            result[name] = mean;
            if (name == "temperature") text += fmt::format("\nmean temperature {:.1f} K", mean);
        }
        if (learned_) {
            result.update({{"fallbacks", learned_->getNumFallbacks()},
                           {"fallback_rate", fallback_rate()},
                           {"rescales", learned_->getNumRescales()}});
            text += fmt::format("; {:.3f}% of steps fell back", 100 * fallback_rate());
        }
        if (fallback_rate() > 0.02 && threshold_ != 0.0) {
            console.warn(
                "over 2% of steps fell back to classical ones; soften restraints, or train on more data, at this "
                "temperature, or at a "
                "shorter step");
        }
        console.result(result, finished ? text : text + "\nstopped; repeat the command with --resume");
        return finished ? exit_code::done : exit_code::resumable;
    }

    std::filesystem::path model_, folder_, output_;
    std::optional<double> time_, interval_, step_, temperature_, friction_, threshold_;
    std::optional<uint64_t> seed_;
    std::string platform_;
    bool force_ = false, resume_ = false, no_rescale_ = false;

    std::shared_ptr<LearnedIntegrator> learned_;
    double dt_ = 0;
    size_t steps_ = 0, stride_ = 1, done_ = 0;
};

}  // namespace

std::unique_ptr<Verb> md_verb() { return std::make_unique<Md>(); }

}  // namespace mote
