#include "tasks/study/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "evaluation/html.hpp"
#include "evaluation/playback.hpp"
#include "io/dataset/dataset.hpp"
#include "report_assets.hpp"
#include "simulator/model/model_file.hpp"
#include "study_assets.hpp"
#include "tasks/study/tables.hpp"

namespace mote::study {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr size_t most_playbacks = 5;  // each takes up to 6 MB

struct Chart {
    std::string title, axis;
    std::vector<const Result*> results;
};

/// The dataset's axis if it has one, or else the model's, or else the dataset's name.
Point place_of(const Result& result) {
    const Point &model = result.model->point, &data = result.data->point;
    if (!data.axis.empty()) return data;
    if (model.axis.empty()) return {"", "dataset", {data.name, {}}, data.reference};
    return {model.name + " on " + data.name, model.axis, model.value, model.reference};
}

std::vector<Chart> charts_of(const std::vector<Result>& pooled) {
    std::vector<Chart> charts;
    for (const Result& result : pooled) {
        if (result.seeds == 0) continue;
        const Point place = place_of(result);
        auto chart =
            std::ranges::find_if(charts, [&](const Chart& c) { return c.title == place.name && c.axis == place.axis; });
        if (chart == charts.end()) chart = charts.insert(chart, {place.name, place.axis, {}});
        chart->results.push_back(&result);
    }
    const auto only_references = [](const Chart& chart) {
        return chart.title.empty() &&
               std::ranges::all_of(chart.results, [](const Result* r) { return r->data->point.reference; });
    };
    if (charts.size() > 1) std::erase_if(charts, only_references);  // the other charts show them as lines
    return charts;
}

/// As the study file gives it or, for a swept attribute or spacing, what all the chart's models were trained on.
Json training_range(const Chart& chart, const fs::path& folder) {
    const StudyData& data = *chart.results.front()->data;
    if (!data.trained.empty()) return data.trained;
    if (data.sweep.empty()) return {};
    Interval shared{-HUGE_VAL, HUGE_VAL};
    for (const Result* result : chart.results) {
        const Domain domain = load_model(folder / result->evaluation->model_file).domain;
        Interval range = data.sweep == "spacing" ? domain.spacing : Interval{};
        for (const auto* attributes : {&domain.attributes, &domain.constants}) {
            for (const AttributeRange& attribute : *attributes) {
                if (data.sweep == "material." + attribute.name) range = attribute.range;
            }
        }
        shared = {std::max(shared.low, range.low), std::min(shared.high, range.high)};
    }
    return shared.low <= shared.high ? Json{shared.low, shared.high} : Json();
}

Json describe(const Chart& chart, const fs::path& folder) {
    Json points = Json::array();
    for (const Result* result : chart.results) {
        const Point place = place_of(*result), &model = result->model->point;
        Json point = rows_of({*result}, true).front();
        point["series"] = model.axis == place.axis ? model.name : model.label();
        point["label"] = place.value.text;
        point["x"] = place.value.number ? Json(*place.value.number) : Json();
        point["is_reference"] = place.reference;
        points.push_back(std::move(point));
    }
    return {
        {"title", chart.title}, {"axis", chart.axis}, {"trained", training_range(chart, folder)}, {"points", points}};
}

Json play_worst(const Result& result, const fs::path& folder, NativeEngine engine) {
    const Evaluation& evaluation = *result.evaluation;
    const Model model = load_model(folder / evaluation.model_file);
    const Dataset dataset(folder / evaluation.data_file);
    StoredTrajectory truth = dataset.open(dataset.entry(result.worst_trajectory));
    truth.shorten(evaluation.frames.value_or(SIZE_MAX));
    const std::string title =
        fmt::format("error {:.3f}: {}{} on {}, {}", result.worst_error, result.model->point.label(),
                    evaluation.seed ? fmt::format(", seed {},", *evaluation.seed) : "", result.data->point.label(),
                    result.worst_trajectory);
    Json playback = record_playback(title, *engine(model, truth.scene()), truth);
    playback.update({{"dt", truth.scene().dt}, {"units", dataset.units()}});
    return playback;
}

/// The worst of each chart, worst first.
Json playbacks_of(const std::vector<Chart>& charts, const fs::path& folder, NativeEngine engine) {
    std::vector<const Result*> worst;
    worst.reserve(charts.size());
    for (const Chart& chart : charts) worst.push_back(std::ranges::max(chart.results, {}, &Result::worst_error));
    std::ranges::stable_sort(worst, std::greater(), &Result::worst_error);
    worst.resize(std::min(worst.size(), most_playbacks));
    Json playbacks = Json::array();
    for (const Result* result : worst) playbacks.push_back(play_worst(*result, folder, engine));
    return playbacks;
}

}  // namespace

std::string render_study(const Study& study, const std::vector<Result>& pooled, const fs::path& folder,
                         const std::vector<std::string>& problems, NativeEngine engine) {
    const std::vector<Chart> charts = charts_of(pooled);
    Json data{{"charts", Json::array()}, {"playbacks", playbacks_of(charts, folder, engine)}};
    for (const Chart& chart : charts) data["charts"].push_back(describe(chart, folder));
    std::vector<std::string> notes;
    for (const Result& result : pooled) {
        for (const std::string& warning : result.warnings) {
            notes.push_back(
                fmt::format("{} on {}: {}", result.model->point.label(), result.data->point.label(), warning));
        }
    }
    // The data is the value of an attribute, where escaping leaves no way out.
    return filled(study_page, {{"title", escape_markup(study.title)},
                               {"style", std::string(report_style)},
                               {"problems", list_items(problems)},
                               {"summary", table_rows(summary_of(pooled))},
                               {"notes", list_items(notes)},
                               {"data", escape_markup(data.dump(-1, ' ', false, Json::error_handler_t::replace))},
                               {"charts", std::string(study_charts)},
                               {"player", std::string(report_player)}});
}

}  // namespace mote::study
