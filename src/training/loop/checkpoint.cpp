#include "training/loop/checkpoint.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/error.hpp"
#include "simulator/model/model_file.hpp"

namespace mote {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Progress, updates, skipped, fraction, seconds, cpu_seconds, best_update,
                                   validation_seconds, last_error, best_error, best_diverged, loss_sum, loss_count, log)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Episode, trajectory, frame, remaining)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Parent, file, hash, valid_error, cpu_seconds)

namespace {

using nlohmann::json;

/// Calls visit(prefix, parameter, values) for each array that has the shape of a parameter.
template <class Run, class Visit>
void each_array(Run& run, const Visit& visit) {
    for (size_t i = 0; i < run.model.weights.size(); ++i) {
        const Parameter& parameter = run.model.table.parameters[i];
        if (!run.optimizer.momentum[i].empty()) visit("momentum/", parameter, run.optimizer.momentum[i]);
        if (!run.optimizer.variance[i].empty()) visit("variance/", parameter, run.optimizer.variance[i]);
        if (!run.best_weights.empty()) visit("best/", parameter, run.best_weights[i]);
    }
}

std::string episode_name(size_t index) { return fmt::format("episode/{}", index); }

}  // namespace

std::string describe(const Parent& parent) { return json(parent).dump(-1, ' ', false, json::error_handler_t::replace); }

void save_checkpoint(const std::filesystem::path& path, const Checkpoint& checkpoint) {
    TensorFile file = pack_model(checkpoint.model, checkpoint_format);
    file.metadata["run"] = json{
        {"progress", checkpoint.progress},
        {"rate", checkpoint.rate},
        {"validation_due", checkpoint.validation_due},
        {"optimizer_steps", checkpoint.optimizer.steps},
        {"episodes", checkpoint.episodes},
        {"parent", json::parse(describe(checkpoint.parent))},
        {"recipe", json::parse(describe(checkpoint.recipe))},
        {"data_hash",
         checkpoint.data_hash}}.dump();
    each_array(checkpoint, [&](const char* prefix, const Parameter& parameter, const std::vector<float>& values) {
        file.tensors[prefix + parameter.name] = {{parameter.rows, parameter.cols}, values};
    });
    for (size_t e = 0; e < checkpoint.episodes.size(); ++e) {
        const State& state = checkpoint.episodes[e].state;
        TensorFile::Tensor& tensor = file.tensors[episode_name(e)] = {{state.size(), 6}, {}};
        for (size_t i = 0; i < state.size(); ++i) {
            const Vec3 x = state.position[i], v = state.velocity[i];
            tensor.values.insert(tensor.values.end(), {x.x, x.y, x.z, v.x, v.y, v.z});
        }
        if (!state.memory.empty()) file.tensors[episode_name(e) + "/memory"] = {{state.memory.size()}, state.memory};
    }
    write_safetensors(path, file);
}

Checkpoint load_checkpoint(const std::filesystem::path& path) {
    TensorFile file = read_safetensors(path);
    Checkpoint checkpoint(unpack_model(file, checkpoint_format, path));
    try {
        const json run = json::parse(file.metadata.at("run"));
        run.at("progress").get_to(checkpoint.progress);
        run.at("rate").get_to(checkpoint.rate);
        run.at("validation_due").get_to(checkpoint.validation_due);
        run.at("optimizer_steps").get_to(checkpoint.optimizer.steps);
        run.at("episodes").get_to(checkpoint.episodes);
        run.at("data_hash").get_to(checkpoint.data_hash);
        run.at("parent").get_to(checkpoint.parent);
        checkpoint.recipe = recipe_from_json(run.at("recipe").dump());
        checkpoint.recipe.spec = checkpoint.model.spec;
        for (size_t e = 0; e < checkpoint.episodes.size(); ++e) {
            const std::vector<float>& values = file.tensors.at(episode_name(e)).values;
            for (size_t k = 0; k + 6 <= values.size(); k += 6) {
                checkpoint.episodes[e].state.position.push_back({values[k], values[k + 1], values[k + 2]});
                checkpoint.episodes[e].state.velocity.push_back({values[k + 3], values[k + 4], values[k + 5]});
            }
            if (const auto memory = file.tensors.find(episode_name(e) + "/memory"); memory != file.tensors.end())
                checkpoint.episodes[e].state.memory = memory->second.values;
        }
    } catch (const std::exception& error) {
        throw Error(Fault::input,
                    fmt::format("{}: the state of the run cannot be read: {}", path.string(), error.what()),
                    "the checkpoint is damaged; start again with --force and without --resume");
    }
    if (checkpoint.progress.best_error >= 0) checkpoint.best_weights.resize(checkpoint.model.weights.size());
    each_array(checkpoint, [&](const char* prefix, const Parameter& parameter, std::vector<float>& values) {
        values = stored_parameter(file, prefix, parameter, path);
    });
    return checkpoint;
}

}  // namespace mote
