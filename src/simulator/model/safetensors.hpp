#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace mote {

/// The part of the safetensors format that mote uses: named float32 tensors, and text metadata.
struct TensorFile {
    struct Tensor {
        std::vector<size_t> shape;
        std::vector<float> values;
    };

    std::map<std::string, std::string> metadata;
    std::map<std::string, Tensor> tensors;
};

bool looks_like_safetensors(const std::filesystem::path& path);
TensorFile read_safetensors(const std::filesystem::path& path);

/// The same from memory. `path` names the bytes in messages.
TensorFile parse_safetensors(std::string_view bytes, const std::filesystem::path& path);

/// The hash of the bytes that would be written but for the checksum. How a file is laid out does not change it.
std::string checksum_of(const TensorFile& file);

/// Adds the metadata "checksum", which reading verifies and takes away.
void write_safetensors(const std::filesystem::path& path, const TensorFile& file);

}  // namespace mote
