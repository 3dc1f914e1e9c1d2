#include "tasks/study/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <utility>

#include "evaluation/chart.hpp"
#include "evaluation/html.hpp"
#include "evaluation/playback.hpp"
#include "io/dataset/dataset.hpp"
#include "simulator/model/model_file.hpp"
#include "study_assets.hpp"
#include "tasks/study/tables.hpp"

namespace mote::study {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr size_t most_playbacks = 5;  // each takes up to 6 MB
constexpr std::array series_colours{"#1f6fd0", "#1a9463", "#8c4fc9", "#0e9bb0", "#c2408c", "#7a6a15", "#1d2330"};

/// The results along one axis, which make one chart.
struct Panel {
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

/// As the study file gives it or, for a swept attribute or spacing, what all the panel's models were trained on.
std::vector<double> training_range(const Panel& panel, const fs::path& folder) {
    const StudyData& data = *panel.results.front()->data;
    if (!data.trained.empty()) return data.trained;
    if (data.sweep.empty()) return {};
    Interval shared{-HUGE_VAL, HUGE_VAL};
    for (const Result* result : panel.results) {
        const Domain domain = load_model(folder / result->evaluation->model_file).domain;
        Interval range = data.sweep == "spacing" ? domain.spacing : Interval{};
        for (const auto* attributes : {&domain.attributes, &domain.constants}) {
            for (const AttributeRange& attribute : *attributes) {
                if (data.sweep == "material." + attribute.name) range = attribute.range;
            }
        }
        shared = {std::max(shared.low, range.low), std::min(shared.high, range.high)};
    }
    return shared.low <= shared.high ? std::vector{shared.low, shared.high} : std::vector<double>();
}

/// The position of a name in the list, which gets it if it is new.
size_t index_in(std::vector<std::string>& names, const std::string& name) {
    const auto index = static_cast<size_t>(std::ranges::find(names, name) - names.begin());
    if (index == names.size()) names.push_back(name);
    return index;
}

/// Where results lie across a chart, from 0 to 1. Labels lie in their order; numbers on a linear scale, or a
/// logarithmic one if that spreads them more evenly.
struct Layout {
    explicit Layout(const Panel& panel) {
        std::set<double> numbers;
        bool all_numbers = true;
        for (const Result* result : panel.results) {
            const Literal value = place_of(*result).value;
            index_in(labels, value.text);
            numbers.insert(value.number.value_or(0));
            all_numbers = all_numbers && value.number;
        }
        gap = 1 / static_cast<double>(labels.size());
        numeric = all_numbers && numbers.size() > 1;
        if (!numeric) return;
        const auto smallest_gap = [&](bool logarithmic) {
            scale = {*numbers.begin(), *numbers.rbegin(), "", {}, logarithmic};
            double least = 1, previous = -1;
            for (const double number : numbers)
                least = std::min(least, at(number) - std::exchange(previous, at(number)));
            return least;
        };
        gap = smallest_gap(*numbers.begin() > 0 && smallest_gap(true) > smallest_gap(false));
    }

    double at(double number) const { return 0.06 + 0.88 * scale.fraction(number); }

    double at(const Result* result) const {
        const Literal value = place_of(*result).value;
        if (numeric) return at(value.number.value_or(0));
        return gap * (static_cast<double>(std::ranges::find(labels, value.text) - labels.begin()) + 0.5);
    }

    std::vector<std::string> labels;
    bool numeric = false;
    ChartAxis scale{0, 1};
    double gap = 1;  ///< between the closest two
};

ChartAxis error_axis(const Panel& panel) {
    std::vector<double> values;
    for (const Result* r : panel.results) {
        values.insert(values.end(), {r->error.mean, r->error.high.value_or(0), r->baseline, r->reference.value_or(0)});
        // Without its network a model can be so far off that it would flatten the rest. Then only the table has it.
        if (r->without_network < 3) values.push_back(r->without_network.value_or(0));
    }
    std::erase_if(values, [](double value) { return !(value > 0 && std::isfinite(value)); });
    if (values.empty()) return ChartAxis::log(0.1, 1);
    return ChartAxis::log(0.45 * std::ranges::min(values), 1.25 * std::ranges::max(values));
}

/// The range that was trained on or, failing that, the reference points.
void shade_training(Chart& chart, const Panel& panel, const Layout& x, const std::vector<double>& trained) {
    const auto shade = [&, half = x.numeric ? 4 / Chart::width : x.gap / 2](double from, double to, const char* name) {
        chart.area({from - half, 0}, {to + half, HUGE_VAL}, {"#e3f1e4", name});
    };
    if (x.numeric && !trained.empty()) return shade(x.at(trained[0]), x.at(trained[1]), "training range");
    for (const Result* result : panel.results) {
        if (place_of(*result).reference) shade(x.at(result), x.at(result), "reference");
    }
}

/// One model's results, in their order across. `shift` keeps its dots clear of other models'.
void draw_series(Chart& chart, const std::vector<const Result*>& results, const ChartStyle& style, const Layout& x,
                 double shift, double highest) {
    // Over labels, a value is a short level line, since nothing lies between them.
    const auto trace = [&](const auto& value_of, const ChartStyle& pen) {
        ChartCurve curve;
        for (const Result* result : results) {
            const double value = std::optional<double>(std::invoke(value_of, result)).value_or(0);
            if (value > 0 && value <= highest) curve.push_back({x.at(result), value});
        }
        if (x.numeric && curve.size() > 1) return chart.line(curve, pen);
        for (const auto [at, value] : curve) chart.line({{at - 0.35 * x.gap, value}, {at + 0.35 * x.gap, value}}, pen);
    };
    chart.line({}, style);  // for the legend
    if (x.numeric) trace([](const Result* result) { return result->error.mean; }, style);
    trace(&Result::baseline, {"#d9730d", "no interaction"});
    trace(&Result::without_network, {"#9aa1b1", "no network"});
    trace(&Result::reference, {style.colour, "error at the reference", true});
    for (const Result* result : results) {
        const Confidence& error = result->error;
        const double at = x.at(result) + shift;
        if (error.low && error.high) chart.error_bar(at, *error.low, *error.high, style.colour);
        chart.dot({at, error.mean}, result->diverged > 0 ? ChartStyle{"#cd262c", "some diverged"} : style,
                  fmt::format("{}, {}: {:.3g}; {} diverged", style.name, place_of(*result).value.text, error.mean,
                              result->diverged));
    }
}

std::vector<Panel> panels_of(const std::vector<Result>& pooled) {
    std::vector<Panel> panels;
    for (const Result& result : pooled) {
        if (result.seeds == 0) continue;
        const Point place = place_of(result);
        auto panel =
            std::ranges::find_if(panels, [&](const Panel& c) { return c.title == place.name && c.axis == place.axis; });
        if (panel == panels.end()) panel = panels.insert(panel, {place.name, place.axis, {}});
        panel->results.push_back(&result);
    }
    const auto only_references = [](const Panel& panel) {
        return panel.title.empty() &&
               std::ranges::all_of(panel.results, [](const Result* r) { return r->data->point.reference; });
    };
    if (panels.size() > 1) std::erase_if(panels, only_references);  // the other panels show them as lines
    return panels;
}

/// Relative errors on a logarithmic scale, as HTML.
std::string render_panel(const Panel& panel, const fs::path& folder) {
    const Layout x(panel);
    ChartAxis across{0, 1, panel.axis};
    std::vector<std::string> names;
    std::map<size_t, std::vector<const Result*>> series;
    for (const Result* result : panel.results) {
        const Point& model = result->model->point;
        across.ticks[x.at(result)] = place_of(*result).value.text;
        series[index_in(names, model.axis == panel.axis ? model.name : model.label())].push_back(result);
    }
    const ChartAxis errors = error_axis(panel);
    Chart chart(panel.title.empty() ? "datasets" : panel.title, across, errors);
    shade_training(chart, panel, x, training_range(panel, folder));
    const auto count = static_cast<double>(series.size());
    for (auto& [index, results] : series) {
        std::ranges::stable_sort(results, {}, [&](const Result* result) { return x.at(result); });
        const double shift =
            (static_cast<double>(index) - (count - 1) / 2) * std::min(7 / Chart::width, 0.6 * x.gap / count);
        draw_series(chart, results, {series_colours[index % series_colours.size()], names[index]}, x, shift,
                    errors.high);
    }
    return chart.html();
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
    return record_playback(title, *engine(model, truth.scene()), truth);
}

/// The worst of each chart, worst first.
Json playbacks_of(const std::vector<Panel>& panels, const fs::path& folder, NativeEngine engine) {
    std::vector<const Result*> worst;
    worst.reserve(panels.size());
    for (const Panel& panel : panels) worst.push_back(std::ranges::max(panel.results, {}, &Result::worst_error));
    std::ranges::stable_sort(worst, std::greater(), &Result::worst_error);
    worst.resize(std::min(worst.size(), most_playbacks));
    Json playbacks = Json::array();
    for (const Result* result : worst) playbacks.push_back(play_worst(*result, folder, engine));
    return playbacks;
}

}  // namespace

std::string render_study(const Study& study, const std::vector<Result>& pooled, const fs::path& folder,
                         const std::vector<std::string>& problems, NativeEngine engine) {
    const std::vector<Panel> panels = panels_of(pooled);
    std::string figures;
    for (const Panel& panel : panels) figures += render_panel(panel, folder);
    std::vector<std::string> notes;
    for (const Result& result : pooled) {
        for (const std::string& warning : result.warnings) {
            notes.push_back(
                fmt::format("{} on {}: {}", result.model->point.label(), result.data->point.label(), warning));
        }
    }
    const std::string playback = render_playbacks("The worst rollouts", playbacks_of(panels, folder, engine));
    const std::string body = filled(study_page, {{"charts", figures},
                                                 {"playback", playback},
                                                 {"summary", table_rows(summary_of(pooled))},
                                                 {"notes", list_items(notes)}});
    return render_page(study.title, "", problems, body, true);
}

}  // namespace mote::study
