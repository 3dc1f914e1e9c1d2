#pragma once

#include "simulator/model/safetensors.hpp"

namespace mote {

/// Of models and training checkpoints. It is the only version that mote writes.
inline constexpr int model_version = 5;

/// Brings the metadata of an earlier version up to that one. All that mote knows of earlier versions is here.
/// Throws what the JSON library does if it is damaged, with `key` naming the entry.
void migrate(std::map<std::string, std::string>& metadata, std::string& key);

}  // namespace mote
