#include "tasks/study/results.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/nesting.hpp"
#include "simulator/model/model_file.hpp"

namespace mote::study {
namespace {

using nlohmann::json;

/// What one job gave.
struct Measured {
    const Evaluation* evaluation;
    JobState state;
    std::optional<json> summary;
    std::optional<double> updates;
};

/// JSON has no infinity, and holds null in its place.
double error_of(const json& trial) {
    return trial["relative_error"].is_number() ? trial["relative_error"].get<double>() : 1e30;
}

std::optional<double> updates_of(const std::filesystem::path& model) {
    const json training = json::parse(load_model(model).training, nullptr, false);
    if (!training.contains("updates") || !training["updates"].is_number()) return std::nullopt;
    return training["updates"].get<double>();
}

Result pool(const Study& study, std::vector<Measured> parts) {
    const Evaluation* first = parts.front().evaluation;
    Result result{&study.models[first->model], &study.datasets[first->dataset], first,
                  std::ranges::max(parts, {}, &Measured::state).state};
    std::erase_if(parts, [](const Measured& part) { return !part.summary; });
    result.seeds = parts.size();
    const auto seeds = static_cast<double>(parts.size());
    std::vector<std::vector<double>> errors;
    for (const Measured& part : parts) {
        const json summary = part.summary.value_or(json());
        result.trajectories = summary.at("trajectories");
        result.diverged += summary.at("diverged").get<size_t>();
        result.baseline = summary.at("baseline").at("relative_error");
        result.steps_per_second += summary.at("steps_per_second").get<double>() / seeds;
        if (const json bare = summary.value("error_without_network", json()); bare.is_number()) {
            result.without_network = result.without_network.value_or(0) + bare.get<double>() / seeds;
        }
        if (part.updates) result.updates = result.updates.value_or(0) + *part.updates / seeds;
        for (const json& warning : summary.at("warnings")) result.warnings.insert(warning.get<std::string>());
        errors.emplace_back();
        for (const json& trial : summary.at("per_trajectory")) {
            result.particles += trial.at("particles").get<double>() / seeds / static_cast<double>(result.trajectories);
            if (errors.back().emplace_back(error_of(trial)) <= result.worst_error) continue;
            result.worst_error = error_of(trial);
            result.worst_trajectory = trial.at("name");
            result.evaluation = part.evaluation;
        }
    }
    if (!errors.empty()) result.error = confidence_of(errors);
    return result;
}

/// How well `other` serves as the reference of `result`; 0 if not at all. First comes the model's reference point on
/// the same data, then the dataset's own reference point, then a dataset that is a reference as a whole.
int rank_as_reference(const Result& result, const Result& other) {
    const Point &model = other.model->point, &data = other.data->point;
    if (model.reference && model.name == result.model->point.name && other.data == result.data && !model.axis.empty())
        return 4;
    if (model.reference && model.axis.empty() && other.data == result.data) return 3;
    const bool paired = !data.axis.empty() && data.axis == model.axis && model.name == result.model->point.name;
    if (!data.reference || (other.model != result.model && !paired)) return 0;
    if (data.name == result.data->point.name) return 2;
    return data.axis.empty() ? 1 : 0;
}

void set_references(std::vector<Result>& results, const std::vector<Result>& pooled) {
    for (Result& result : results) {
        const auto rank = [&](const Result& other) { return rank_as_reference(result, other); };
        const Result& best = *std::ranges::max_element(pooled, {}, rank);
        if (rank(best) > 0 && best.seeds > 0) result.reference = best.error.mean;
    }
}

}  // namespace

Results gather(const Study& study, const Plan& plan, const std::filesystem::path& folder,
               const std::vector<Standing>& standings) {
    Results results;
    std::map<std::pair<size_t, size_t>, std::vector<Measured>> pairs;
    std::map<std::string, std::optional<double>> updates;  // by model file
    for (const Evaluation& evaluation : plan.evaluations) {
        Measured part{&evaluation, standings[evaluation.job].state, {}, {}};
        if (standings[evaluation.job].usable) {
            const std::filesystem::path file = folder / plan.jobs[evaluation.job].output;
            part.summary = parse_json<json>(read_file(file), file.string());
            const auto [known, is_new] = updates.try_emplace(evaluation.model_file);
            if (is_new) known->second = updates_of(folder / evaluation.model_file);
            part.updates = known->second;
        }
        results.by_seed.push_back(pool(study, {part}));
        pairs[{evaluation.model, evaluation.dataset}].push_back(std::move(part));
    }
    for (auto& [pair, parts] : pairs) results.pooled.push_back(pool(study, std::move(parts)));
    set_references(results.by_seed, results.pooled);
    set_references(results.pooled, results.pooled);
    return results;
}

}  // namespace mote::study
