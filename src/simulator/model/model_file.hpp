#pragma once

#include <filesystem>
#include <string>

#include "simulator/model/model.hpp"
#include "simulator/model/safetensors.hpp"

namespace mote {

inline constexpr const char* model_format = "mote-model";

/// Version 2 adds the stride. Only a model that has one is written so, since a reader of version 1 would ignore it.
inline int version_of(const Model& model) { return model.spec.stride > 1 ? 2 : 1; }

Model load_model(const std::filesystem::path& path);
void save_model(const std::filesystem::path& path, const Model& model);

/// A hash that tells whether a resumed run has the model that it began with.
std::string model_identity(const std::filesystem::path& path);

/// A checkpoint is a model with more tensors and metadata, under another format name.
TensorFile pack_model(const Model& model, const std::string& format);
Model unpack_model(const TensorFile& file, const std::string& format, const std::filesystem::path& path);

/// A tensor of finite values with the shape of `parameter`, stored under `prefix` and its name.
const std::vector<float>& stored_parameter(const TensorFile& file, const std::string& prefix,
                                           const Parameter& parameter, const std::filesystem::path& path);

}  // namespace mote
