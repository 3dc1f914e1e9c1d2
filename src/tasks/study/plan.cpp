#include "tasks/study/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/text.hpp"
#include "tasks/study/study.hpp"

namespace mote::study {
namespace {

/// Safe as a file's name and as a word of a script.
std::string slug(const std::string& label) {
    constexpr size_t longest = 60;
    std::string name;
    for (const char letter : lower_case(label)) {
        const bool plain = std::string_view("abcdefghijklmnopqrstuvwxyz0123456789_.").find(letter) != name.npos;
        if (plain && (letter != '.' || !name.empty())) name += letter;
        if (!plain && !name.empty() && (letter == '-' || name.back() != '-')) name += '-';
    }
    while (name.ends_with('-')) name.pop_back();
    return name.empty() ? "x" : name.substr(0, longest);
}

void add_option(Job& job, const char* name, std::optional<size_t> value) {
    if (value) job.arguments.insert(job.arguments.end(), {name, std::to_string(*value)});
}

/// Tells the verb where its settings and its output are. `evaluate` takes no settings, and prints its result.
void add_file_arguments(Job& job, const std::string& settings_file) {
    std::vector<std::string>& arguments = job.arguments;
    if (job.verb() == "generate") {
        job.settings_file = settings_file;
        arguments.insert(arguments.begin() + 1, settings_file);
    } else if (job.verb() == "train") {
        job.settings_file = settings_file;
        arguments.insert(arguments.end(), {"--config", settings_file, "--resume"});
    }
    if (job.verb() != "evaluate") arguments.insert(arguments.end(), {"-o", job.output, "--force"});
}

bool same_scenes(const StudyData& a, const StudyData& b) {
    const auto key = [](const StudyData& d) {
        return std::tuple(d.scene.text, d.count, d.scene_seed(), d.skip, d.trained_on, d.frames.has_value());
    };
    return a.file.empty() && b.file.empty() && key(a) == key(b);
}

/// A file that exists, or that a job will write.
struct Source {
    std::string path, stem;
    std::optional<size_t> job;
};

class Planner {
public:
    explicit Planner(const Study& study) : study_(study) {}

    Plan run() {
        for (size_t index = 0; index < study_.models.size(); ++index) {
            const StudyModel& model = study_.models[index];
            for (const std::optional<size_t> seed : model.seeds) {
                const Source weights = trained(model, seed);
                for (const size_t dataset : model.evaluate) evaluate(index, seed, weights, dataset);
            }
        }
        return std::move(plan_);
    }

private:
    static Job start(const char* verb, const std::vector<Source>& sources) {
        Job job;
        job.arguments = {verb};
        for (const Source& source : sources) {
            job.arguments.push_back(source.path);
            job.inputs.push_back(source.path);
            if (source.job) job.needs.push_back(*source.job);
        }
        return job;
    }

    /// Names the job and its files, unless an earlier job does the same.
    Source add(Job job, const std::string& folder, const std::string& wanted, const char* ending) {
        const auto key = std::tuple(job.arguments, job.settings, job.ranks);
        if (const auto earlier = made_.find(key); earlier != made_.end()) return earlier->second;
        std::string stem = wanted;
        for (size_t copy = 2; !taken_.insert(folder + stem).second; ++copy) stem = fmt::format("{}~{}", wanted, copy);
        job.name = job.verb() + "-" + stem;
        job.output = folder + stem + ending;
        add_file_arguments(job, folder + stem + ".toml");
        plan_.jobs.push_back(std::move(job));
        return made_[key] = {plan_.jobs.back().output, stem, plan_.jobs.size() - 1};
    }

    std::optional<size_t> frames_to_simulate(const StudyData& data) const {
        std::optional<size_t> most;
        for (const StudyData& other : study_.datasets) {
            if (same_scenes(data, other)) most = std::max(most, other.frames);
        }
        return most;
    }

    Source stored(const StudyData& data) {
        if (!data.file.empty()) return {data.file.string(), "", {}};
        Job job = start("generate", {});
        job.settings = data.scene.text;
        job.inputs.assign(data.scene.files.begin(), data.scene.files.end());
        add_option(job, "--seed", data.scene_seed());
        add_option(job, "--count", data.count);
        add_option(job, "--frames", frames_to_simulate(data));
        add_option(job, "--skip", data.skip);
        if (!data.trained_on) job.arguments.insert(job.arguments.end(), {"--split", "test"});
        return add(std::move(job), "data/", slug(data.point.label()), ".h5");
    }

    /// `evaluate` can stop early, but `train` takes every frame, so for training a longer file is cut.
    Source thinned(const StudyData& data, bool for_training) {
        Source source = stored(data);
        const bool cut = for_training && data.frames != frames_to_simulate(data);
        if (data.stride == 1 && !cut) return source;
        Job job = start("import", {source});
        add_option(job, "--stride", data.stride);
        if (cut && data.frames) add_option(job, "--frames", data.after_stride(*data.frames));
        return add(std::move(job), "data/", slug(data.point.label()) + ".thinned", ".h5");
    }

    Source trained(const StudyModel& model, std::optional<size_t> seed) {
        const std::string stem = slug(model.point.label()) + (seed ? fmt::format("-seed{}", *seed) : "");
        if (!model.file.empty()) return {model.file.string(), stem, {}};
        std::vector<Source> sources;
        sources.reserve(model.train.size());
        for (const size_t index : model.train) sources.push_back(thinned(study_.datasets[index], true));
        Job job = start("train", sources);
        job.settings = model.config.text;
        job.ranks = model.ranks;
        add_option(job, "--seed", seed);
        return add(std::move(job), "models/", stem, ".safetensors");
    }

    void evaluate(size_t model, std::optional<size_t> seed, const Source& weights, size_t dataset) {
        const StudyData& data = study_.datasets[dataset];
        const Source truth = thinned(data, false);
        const auto frames = data.frames ? std::optional(data.after_stride(*data.frames)) : std::nullopt;
        Job job = start("evaluate", {weights, truth});
        add_option(job, "--frames", frames);
        if (!data.split.empty()) job.arguments.insert(job.arguments.end(), {"--split", data.split});
        job.arguments.emplace_back("--json");
        const Source result =
            add(std::move(job), "evaluations/", weights.stem + "-on-" + slug(data.point.label()), ".json");
        plan_.evaluations.push_back({model, dataset, result.job.value_or(0), seed, frames, weights.path, truth.path});
    }

    const Study& study_;
    Plan plan_;
    std::map<std::tuple<std::vector<std::string>, std::string, size_t>, Source> made_;
    std::set<std::string> taken_;
};

}  // namespace

Plan make_plan(const Study& study) { return Planner(study).run(); }

}  // namespace mote::study
