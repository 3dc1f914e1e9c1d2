#pragma once

#include <filesystem>
#include <string>

#include "model/model.hpp"
#include "model/safetensors.hpp"

namespace mote {

inline constexpr const char* model_format = "mote-model";
inline constexpr int model_version = 1;

Model load_model(const std::filesystem::path& path);
void save_model(const std::filesystem::path& path, const Model& model);

/// A checkpoint is a model with more tensors and metadata, under another format name.
TensorFile pack_model(const Model& model, const std::string& format);
Model unpack_model(const TensorFile& file, const std::string& format, const std::filesystem::path& path);

/// A tensor of finite values with the shape of `parameter`, stored under `prefix` and its name.
const std::vector<float>& stored_parameter(const TensorFile& file, const std::string& prefix,
                                           const Parameter& parameter, const std::filesystem::path& path);

}  // namespace mote
