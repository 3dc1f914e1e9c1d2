#include <fmt/format.h>

#include <deque>

#include "io/formats/learning/conventions.hpp"
#include "io/formats/learning/pickle.hpp"
#include "io/formats/readers.hpp"

namespace mote {
namespace {

using Kind = Pickled::Kind;

constexpr size_t most_runs = 100'000;  // in one pickle

/// Its parts by name: those of a dict, or the two or three of a tuple.
struct PickledRun {
    std::string name;
    std::map<std::string, Pickled> parts;
};

std::string usual_name(const std::string& key) {
    if (key == "position") return "positions";
    if (key == "particle_types") return "particle_type";
    return key == "material_properties" ? "material_property" : key;
}

/// Finds the trajectories in one member: a single one, a list or table of them, or a dict of them.
class RunFinder {
public:
    RunFinder(const Pickle& pickle, std::string place) : pickle_(pickle), place_(std::move(place)) {}

    std::deque<PickledRun> find(const std::string& member) const {
        const Pickled root = unboxed(pickle_.root());
        const std::string prefix = member == "gns_data" ? "" : member + "_";
        const std::span<const Pickled> items = pickle_.items(root);
        const std::vector<size_t>& shape = pickle_.shape(root);
        std::deque<PickledRun> runs;
        const auto next_name = [&](const std::string& key = "") {
            if (runs.size() == most_runs) fail_size();
            return prefix + (key.empty() ? std::to_string(runs.size()) : key);
        };
        if (shape.size() == 2 && shape[1] > 0 && items.size() % shape[1] == 0) {
            for (size_t at = 0; at < items.size(); at += shape[1]) {
                runs.push_back(from_tuple(next_name(), items.subspan(at, shape[1])));
            }
        } else if (is_one_run(root)) {
            runs.push_back(from_object(member, root));
        } else {
            for (const auto& [key, value] : pickle_.entries(root)) runs.push_back(from_object(next_name(key), value));
            for (const Pickled item : items) runs.push_back(from_object(next_name(), item));
        }
        if (runs.empty()) fail(member, 0);
        return runs;
    }

private:
    /// NumPy saves a dict as an array without axes.
    Pickled unboxed(Pickled value) const {
        const bool boxed =
            value.kind == Kind::array && pickle_.shape(value).empty() && pickle_.items(value).size() == 1;
        return boxed ? pickle_.items(value)[0] : value;
    }

    bool is_one_run(Pickled value) const {
        const auto numeric = [&](const auto& entry) { return pickle_.holds_numbers(entry.second); };
        if (value.kind == Kind::dict) return std::ranges::any_of(pickle_.entries(value), numeric);
        return !pickle_.items(value).empty() && pickle_.holds_numbers(pickle_.items(value)[0]);
    }

    PickledRun from_tuple(const std::string& name, std::span<const Pickled> items) const {
        if (items.size() < 2 || items.size() > 3) fail(name, items.size());
        PickledRun run{name, {{"positions", items[0]}, {"particle_type", items[1]}}};
        if (items.size() == 3) run.parts["material_property"] = items[2];
        return run;
    }

    PickledRun from_object(const std::string& name, Pickled value) const {
        value = unboxed(value);
        if (value.kind != Kind::dict) return from_tuple(name, pickle_.items(value));
        PickledRun run{name, {}};
        for (const auto& [key, part] : pickle_.entries(value)) {
            if (++parts_ > most_pickled_objects) fail_size();  // a dict may be referred to many times
            run.parts[usual_name(key)] = part;
        }
        return run;
    }

    [[noreturn]] void fail(const std::string& name, size_t count) const {
        refuse_input(
            place_,
            fmt::format("{}: expected positions, particle types and perhaps a material, found {} items", name, count),
            "docs/formats/learning.md gives the layouts of GNS");
    }

    [[noreturn]] void fail_size() const {
        refuse_input(
            place_,
            fmt::format("expected at most {} trajectories of a few arrays in one pickle, found more", most_runs),
            "save each trajectory as a member of its own");
    }

    const Pickle& pickle_;
    std::string place_;
    mutable size_t parts_ = 0;
};

class GnsNpz final : public ArraySource {
public:
    GnsNpz(const Probe& probe, const ReadOptions& options)
        : file_(probe.npz), metadata_(probe.path), options_(options) {
        for (const std::string& name : file_->names()) {
            if (file_->has("gns_data") ? name == "gns_data" : file_->stream(name).pickled()) {
                members_.push_back(name);
            } else {
                options.note(fmt::format("the array '{}' is not used", name));
            }
        }
    }

    double progress() const override {
        const auto runs = static_cast<double>(runs_opened() + waiting_.size());
        const double per_member = std::max(runs, 1.0) / static_cast<double>(std::max<size_t>(next_member_, 1));
        return runs_read() / (per_member * static_cast<double>(members_.size()));
    }

private:
    std::optional<ArrayRun> open_run() override {
        if (waiting_.empty()) {
            if (next_member_ == members_.size()) return std::nullopt;
            const std::string& member = members_[next_member_++];
            pickle_ = std::make_unique<Pickle>(*file_, member);
            waiting_ = RunFinder(*pickle_, file_->path().string()).find(member);
        }
        const PickledRun found = std::move(waiting_.front());
        waiting_.pop_front();
        const std::string place = fmt::format("{}: {}", file_->path().string(), found.name);
        ArrayRun run = found.parts.contains("positions") ? particles(found, place) : mesh(found, place);
        run.facts.name = found.name;
        std::ranges::replace(run.facts.name, '/', '_');
        return run;
    }

    ArrayRun particles(const PickledRun& found, const std::string& place) {
        const auto array = [&](const std::string& key) {
            if (found.parts.contains(key)) return pickle_->array(found.parts.at(key), place + ": " + key);
            refuse_input(place, fmt::format("expected '{}', found none", key), "add it to the dict");
        };
        ArrayRun run = gns_run(array("positions"), array("particle_type"), metadata_, options_);
        const auto material = found.parts.find("material_property");
        if (material != found.parts.end() && material->second.kind != Kind::none) {
            run.facts.attributes = attributes_from(array(material->first), "material", run.position.shape[1]);
        }
        return run;
    }

    ArrayRun mesh(const PickledRun& found, const std::string& place) {
        if (!found.parts.contains("pos") && !found.parts.contains("world_pos") && !found.parts.contains("mesh_pos")) {
            refuse_input(place, "expected a dict with 'positions' or 'pos', found neither",
                         "docs/formats/learning.md gives the layouts of GNS");
        }
        std::map<std::string, Array> arrays;
        for (const auto& [key, value] : found.parts) {
            if (pickle_->holds_numbers(value)) {
                arrays[key] = pickle_->array(value, fmt::format("{}: {}", place, key));
            } else if (key.ends_with("pos") || key == "cells" || key == "node_type") {
                refuse_remeshed(fmt::format("{}: {}", place, key));  // a list of frames that differ in size
            }
        }
        return mesh_run(std::move(arrays), place, metadata_, options_);
    }

    std::shared_ptr<const NpzFile> file_;
    Metadata metadata_;
    const ReadOptions& options_;
    std::vector<std::string> members_;
    size_t next_member_ = 0;
    std::unique_ptr<Pickle> pickle_;
    std::deque<PickledRun> waiting_;
};

bool is_gns_npz(const Probe& probe) {
    if (!probe.npz || probe.npz->names().empty()) return false;
    const auto is_position = [](const std::string& name) { return ("/" + name).ends_with("/position"); };
    if (std::ranges::any_of(probe.npz->names(), is_position) || probe.npz->has("positions")) return false;
    const auto pickled = [&](const std::string& name) { return probe.npz->stream(name).pickled(); };
    if (probe.npz->has("gns_data")) return pickled("gns_data");
    return pickled(probe.npz->names().front()) || pickled(probe.npz->names().back());
}

}  // namespace

Format gns_npz_format() { return {"gns-npz", is_gns_npz, open_as<GnsNpz>}; }

}  // namespace mote
