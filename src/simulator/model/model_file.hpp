#pragma once

#include <filesystem>
#include <string>

#include "simulator/model/model.hpp"
#include "simulator/model/safetensors.hpp"

namespace mote {

inline constexpr const char* model_format = "mote-model";

Model load_model(const std::filesystem::path& path);
void save_model(const std::filesystem::path& path, const Model& model);

/// A hash that tells whether a resumed run has the model that it began with.
std::string model_identity(const std::filesystem::path& path);

/// A checkpoint is a model with more tensors and metadata, under another format name.
TensorFile pack_model(const Model& model, const std::string& format);

/// Migrates the metadata of an earlier version on the way.
Model unpack_model(TensorFile& file, const std::string& format, const std::filesystem::path& path);

/// A tensor of finite values with the shape of `parameter`, stored under `prefix` and its name.
const std::vector<float>& stored_parameter(const TensorFile& file, const std::string& prefix,
                                           const Parameter& parameter, const std::filesystem::path& path);

}  // namespace mote
