#include "simulator/model/safetensors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/checksum.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/hash.hpp"
#include "core/nesting.hpp"

namespace mote {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");
constexpr size_t prefix = sizeof(uint64_t);  // the length of the header
constexpr const char* copy_again = "the file is truncated or damaged; copy it again";

TensorFile::Tensor read_tensor(const nlohmann::json& entry, std::string_view data, const std::string& place) {
    if (entry.at("dtype") != "F32") {
        throw Error(Fault::input, fmt::format("{}: expected type F32, found {}", place, entry.at("dtype").dump()),
                    "convert the tensor to float32");
    }
    TensorFile::Tensor tensor{entry.at("shape").get<std::vector<size_t>>(), {}};
    const auto [begin, end] = entry.at("data_offsets").get<std::pair<size_t, size_t>>();
    double bytes = sizeof(float);
    for (const size_t length : tensor.shape) bytes *= static_cast<double>(length);
    if (begin > end || end > data.size() || bytes != static_cast<double>(end - begin)) {
        throw Error(Fault::input,
                    fmt::format("{}: expected {} bytes at offset {}, found data that ends at {}", place, bytes, begin,
                                std::min(end, data.size())),
                    copy_again);
    }
    tensor.values.resize((end - begin) / sizeof(float));
    if (end > begin) std::memcpy(tensor.values.data(), &data[begin], end - begin);
    return tensor;
}

bool has_signature(std::string_view bytes) {
    return bytes.size() > prefix && bytes[prefix] == '{' && bytes[prefix - 1] == 0;
}

/// With its length before it.
std::string header_of(const TensorFile& file, const std::map<std::string, std::string>& metadata) {
    nlohmann::json header{{"__metadata__", metadata}};
    size_t offset = 0;
    for (const auto& [name, tensor] : file.tensors) {
        const size_t bytes = tensor.values.size() * sizeof(float);
        header[name] = {{"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {offset, offset + bytes}}};
        offset += bytes;
    }
    std::string text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    text.resize((text.size() + 7) / 8 * 8, ' ');
    const uint64_t length = text.size();
    return std::string(reinterpret_cast<const char*>(&length), prefix) + text;
}

std::vector<std::string_view> parts_of(std::string_view header, const TensorFile& file) {
    std::vector<std::string_view> parts{header};
    for (const auto& [name, tensor] : file.tensors) {
        parts.emplace_back(reinterpret_cast<const char*>(tensor.values.data()), tensor.values.size() * sizeof(float));
    }
    return parts;
}

}  // namespace

bool looks_like_safetensors(const std::filesystem::path& path) { return has_signature(read_file(path, prefix + 1)); }

TensorFile read_safetensors(const std::filesystem::path& path) {
    return parse_safetensors(looks_like_safetensors(path) ? read_file(path) : "", path);  // another file may be huge
}

TensorFile parse_safetensors(std::string_view bytes, const std::filesystem::path& path) {
    if (!has_signature(bytes)) {
        throw Error(Fault::input, path.string() + ": expected a safetensors file, found other content",
                    "check the order of the arguments; 'mote train' writes models");
    }
    uint64_t length = 0;
    std::memcpy(&length, bytes.data(), prefix);
    if (length > bytes.size() - prefix) {
        throw Error(
            Fault::input,
            fmt::format("{}: expected a header of {} bytes, found {}", path.string(), length, bytes.size() - prefix),
            copy_again);
    }
    const std::string_view rest = bytes.substr(prefix);
    TensorFile file;
    try {
        std::string text(rest.substr(0, length));
        std::ranges::replace(text, '\0', '\1');  // the parser would take a zero for the end, and pass over the rest
        const auto header = parse_json<nlohmann::json>(text, path.string() + ": the header");
        for (const auto& [name, entry] : header.items()) {
            if (name == "__metadata__") {
                entry.get_to(file.metadata);
            } else {
                file.tensors[name] =
                    read_tensor(entry, rest.substr(length), fmt::format("{}: tensor {}", path.string(), name));
            }
        }
    } catch (const nlohmann::json::exception& error) {
        throw Error(Fault::input, fmt::format("{}: the header cannot be read: {}", path.string(), error.what()),
                    copy_again);
    }
    const auto entries = file.metadata;
    file.metadata.erase(checksum_key);
    verify_checksum(path, entries, checksum_of(file), "remove 'checksum' from its metadata");
    // Models and checkpoints keep JSON there, which many readers parse.
    for (const auto& [key, text] : file.metadata)
        require_shallow_json(text, fmt::format("{}: metadata '{}'", path.string(), key));
    return file;
}

std::string checksum_of(const TensorFile& file) { return hash_bytes(parts_of(header_of(file, file.metadata), file)); }

void write_safetensors(const std::filesystem::path& path, const TensorFile& file) {
    auto metadata = file.metadata;
    metadata[checksum_key] = checksum_prefix + checksum_of(file);
    AtomicOutput output(path);
    output.write(parts_of(header_of(file, metadata), file));
    output.commit();
}

}  // namespace mote
