#include "tasks/study/study.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/error.hpp"
#include "core/shipped.hpp"

namespace mote::study {
namespace {

namespace fs = std::filesystem;
using Keys = std::vector<std::string>;

constexpr Limits counts{.low = 1, .high = 1e9}, seeds{.low = 0, .high = 1e15};

Keys operator+(Keys a, const Keys& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

/// One point of a `[[dataset]]` or `[[model]]`. Its own keys go before those of the whole.
struct Entry {
    Document whole;
    std::optional<Document> own;
    std::optional<size_t> swept;  ///< its place in `values`
    Point point;

    const Document& at(std::string_view key) const { return own && own->has(key) ? *own : whole; }
    const Document& origin() const { return own ? *own : whole; }
    bool has(std::string_view key) const { return at(key).has(key); }
    fs::path path(std::string_view key, Settings::Finder otherwise = nullptr) const {
        return has(key) ? fs::canonical(at(key).path(key, otherwise)) : fs::path();
    }

    std::optional<size_t> count(const std::string& key, Limits limits) const {
        return has(key) ? std::optional(at(key).count(key, limits)) : std::nullopt;
    }

    void require_one_of(const char* first, const char* second) const {
        if (has(first) != has(second)) return;
        origin().fail(first, fmt::format("expected {} or {}, found {}", first, second, has(first) ? "both" : "neither"),
                      "give one of them");
    }

    void refuse(const Keys& keys, const char* reason) const {
        for (const std::string& key : keys) {
            if (has(key)) at(key).fail(key, fmt::format("has no effect, since {}", reason), "remove it");
        }
    }

    Derived derive(const char* key, bool with_sweep, Settings::Finder otherwise = nullptr) const {
        const fs::path source = has(key) ? at(key).path(key, otherwise) : fs::path();
        Draft draft(source, {"file", "system", "structure"});
        draft.change(whole);
        if (own) draft.change(*own);
        if (with_sweep && swept && whole.has("sweep")) draft.sweep(whole, *swept);
        return {source, draft.changed(), draft.text(), draft.files()};
    }
};

std::vector<size_t> whole_numbers(const Document& table, const char* key, Limits limits) {
    std::vector<size_t> all;
    for (const Literal& value : table.literals(key)) {
        const double number = value.number.value_or(-1);
        if (number < limits.low || number > limits.high || number != std::floor(number)) {
            table.fail(key, fmt::format("expected whole numbers of at least {}, found {}", limits.low, value.text),
                       "write a list such as [1, 2, 3]");
        }
        if (std::ranges::count(all, static_cast<size_t>(number)) > 0) {
            table.fail(key, fmt::format("expected each value once, found {} twice", value.text), "remove one");
        }
        all.push_back(static_cast<size_t>(number));
    }
    return all;
}

void mark_reference(const Document& whole, std::vector<Entry>& entries) {
    Keys values;
    values.reserve(entries.size());
    for (const Entry& entry : entries) values.push_back(entry.point.value.text);
    const std::vector<Literal> given = whole.literals("reference");
    if (given.empty()) return;
    const auto found = std::ranges::find(values, given[0].text);
    if (found == values.end() || given.size() > 1) {
        whole.fail("reference", "expected one of the values on the axis, found " + given.back().text,
                   suggest(given[0].text, values));
    }
    entries[static_cast<size_t>(found - values.begin())].point.reference = true;
}

std::vector<Entry> points_of(const Document& whole, const Keys& keys) {
    if (whole.has("values") && whole.has("point"))
        whole.fail("values", "expected values or points, found both", "give one");
    if (whole.has("sweep") && !whole.has("values"))
        whole.fail("values", "expected the values to sweep, found none", "add a list");
    const std::string name = whole.text("name"), axis = whole.text("axis", whole.text("sweep", ""));
    std::vector<Entry> entries;
    for (const Literal& value : whole.literals("values"))
        entries.push_back({whole, {}, entries.size(), {name, axis, value}});
    for (const Document& own : whole.sections("point")) {
        own.allow_only(keys + Keys{"value"});
        const std::vector<Literal> value = own.literals("value");
        if (value.size() != 1)
            own.fail("value", "expected one number or label", "say where on the axis this point lies");
        entries.push_back({whole, own, {}, {name, axis, value[0]}});
    }
    if (entries.empty() && axis.empty()) return {{whole, {}, {}, {name, "", {}, whole.flag("reference", false)}}};
    if (entries.empty()) whole.fail("axis", "expected values or points along it, found none", "add them");
    if (axis.empty()) whole.fail("axis", "expected the name of what varies, found none", "add it");
    mark_reference(whole, entries);
    return entries;
}

std::vector<Entry> entries_of(const Document& file, const char* kind, Keys keys, const Keys& of_whole) {
    if (!file.has(kind)) file.fail(kind, "expected at least one, found none", fmt::format("add a [[{}]]", kind));
    keys = keys + Keys{"file", "set", "unset", "scale"};
    std::vector<Entry> all;
    std::set<std::string> names;
    for (const Document& whole : file.sections(kind)) {
        whole.allow_only(keys + of_whole + Keys{"name", "axis", "sweep", "values", "point", "reference"});
        if (!names.insert(whole.text("name")).second) {
            whole.fail("name", fmt::format("expected a new name, found '{}' again", whole.text("name")), "rename one");
        }
        std::set<std::string> values;
        for (Entry& entry : points_of(whole, keys)) {
            if (!values.insert(entry.point.value.text).second) {
                entry.origin().fail(entry.own ? "value" : "values",
                                    fmt::format("expected each value once, found {} twice", entry.point.value.text),
                                    "remove one");
            }
            all.push_back(std::move(entry));
        }
    }
    return all;
}

std::vector<double> read_training_range(const Document& whole) {
    std::vector<double> ends;
    for (const Literal& end : whole.literals("trained")) ends.push_back(end.number.value_or(NAN));
    if (!ends.empty() && (ends.size() != 2 || !(ends[0] <= ends[1]))) {
        whole.fail("trained", "expected the two ends of the training range", "write [low, high]");
    }
    return ends;
}

StudyData read_data(const Entry& entry) {
    entry.require_one_of("file", "scene");
    StudyData data{.point = entry.point,
                   .origin = entry.origin(),
                   .file = entry.path("file"),
                   .scene = {},
                   .count = entry.count("count", counts),
                   .seed = entry.count("seed", seeds),
                   .skip = entry.count("skip", counts),
                   .frames = entry.count("frames", {.low = 2, .high = counts.high}),
                   .stride = entry.count("stride", counts).value_or(1),
                   .split = entry.at("split").word("split", {"train", "valid", "test", "all"}, ""),
                   .sweep = entry.whole.text("sweep", ""),
                   .trained = read_training_range(entry.whole)};
    const bool sweeps_scene = data.sweep != "frames" && data.sweep != "stride";
    if (entry.swept && data.sweep.empty())
        entry.whole.fail("sweep", "expected the key that takes the values, found none", "add it");
    if (entry.swept && !sweeps_scene) {
        const size_t value = whole_numbers(entry.whole, "values", counts)[*entry.swept];
        if (data.sweep == "frames") data.frames = value;
        if (data.sweep == "stride") data.stride = value;
    }
    if (data.file.empty()) {
        entry.refuse({"split"}, "a scene's test trajectories are the ones evaluated");
        data.scene = entry.derive("scene", sweeps_scene, find_scene);
    } else {
        entry.refuse(Keys{"count", "seed", "skip", "set", "unset", "scale"} + (sweeps_scene ? Keys{"sweep"} : Keys{}),
                     "the dataset is a file");
    }
    return data;
}

/// The points of the datasets that `key` names, or of all. On the model's own axis, only the point with its value.
std::vector<size_t> datasets_for(const Entry& model, const char* key, const std::vector<StudyData>& datasets) {
    Keys known;
    for (const StudyData& data : datasets) {
        if (known.empty() || known.back() != data.point.name) known.push_back(data.point.name);
    }
    const Document& table = model.at(key);
    std::vector<size_t> chosen;
    for (const std::string& name : table.has(key) ? table.texts(key) : known) {
        if (std::ranges::count(known, name) == 0) {
            table.fail(key, fmt::format("expected the name of a dataset, found '{}'", name), suggest(name, known));
        }
        const size_t before = chosen.size();
        for (size_t index = 0; index < datasets.size(); ++index) {
            const Point& point = datasets[index].point;
            if (point.name != name || (point.axis == model.point.axis && point.value.text != model.point.value.text))
                continue;
            if (std::ranges::count(chosen, index) > 0)
                table.fail(key, fmt::format("expected each dataset once, found '{}' twice", name), "remove one");
            chosen.push_back(index);
        }
        if (chosen.size() == before) {
            table.fail(key, fmt::format("expected '{}' to have the value {}, found none", name, model.point.value.text),
                       "a model and a dataset on the same axis are paired value by value");
        }
    }
    return chosen;
}

StudyModel read_model(const Entry& entry, const std::vector<StudyData>& datasets) {
    entry.require_one_of("file", "train");
    StudyModel model{entry.point,
                     entry.origin(),
                     entry.path("file", find_model),
                     {},
                     {},
                     entry.count("ranks", {1, 1e5}).value_or(1),
                     {},
                     datasets_for(entry, "evaluate", datasets)};
    if (model.file.empty()) {
        model.config = entry.derive("config", true);
        model.train = datasets_for(entry, "train", datasets);
        std::ranges::copy(whole_numbers(entry.at("seeds"), "seeds", seeds), std::back_inserter(model.seeds));
    } else {
        entry.refuse({"config", "seeds", "ranks", "set", "unset", "scale", "sweep"}, "the model is a file");
    }
    if (model.seeds.empty()) model.seeds.emplace_back();
    const auto on_its_axis = [&](size_t index) { return datasets[index].point.axis == entry.point.axis; };
    if (entry.swept && !entry.whole.has("sweep") && std::ranges::none_of(model.train, on_its_axis)) {
        entry.whole.fail("values", "expected them to change something, found the same model for each",
                         "name a key with sweep, or train on a dataset with the same axis");
    }
    return model;
}

}  // namespace

Study read_study(const fs::path& path) {
    const Document file = Document::read(path);
    file.allow_only({"title", "dataset", "model", "slurm"});
    Study study{
        fs::canonical(path), file.text("title", path.stem().string()), {}, {}, read_resources(file.section("slurm"))};
    for (const Entry& entry :
         entries_of(file, "dataset", {"scene", "count", "seed", "skip", "frames", "stride", "split"}, {"trained"})) {
        study.datasets.push_back(read_data(entry));
    }
    std::set<size_t> used;
    for (const Entry& entry : entries_of(file, "model", {"train", "config", "seeds", "ranks", "evaluate"}, {})) {
        const StudyModel& model = study.models.emplace_back(read_model(entry, study.datasets));
        for (const size_t index : model.train) study.datasets[index].trained_on = true;
        used.insert(model.evaluate.begin(), model.evaluate.end());
    }
    for (size_t index = 0; index < study.datasets.size(); ++index) {
        const StudyData& data = study.datasets[index];
        if (data.trained_on || used.contains(index)) continue;
        data.origin.fail("name", fmt::format("expected a model that uses '{}', found none", data.point.label()),
                         "list it under a model's evaluate or train, or remove it");
    }
    return study;
}

}  // namespace mote::study
