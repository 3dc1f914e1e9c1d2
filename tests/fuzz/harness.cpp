#include "fuzz/harness.hpp"

#include <crc32c/crc32c.h>
#include <unistd.h>
#include <zlib.h>

#include <bit>
#include <fstream>
#include <ranges>

#include "core/error.hpp"
#include "core/molecule.hpp"
#include "core/text.hpp"
#include "io/dataset/hdf5.hpp"
#include "io/formats/format.hpp"

namespace mote {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_parts = 16;

struct Part {
    std::string file, member;
    std::string_view bytes;
};

/// Names keep to the scratch folder, whatever the bytes say.
std::string tame(std::string_view name) {
    std::string safe(name.substr(0, 40));
    std::ranges::replace_if(safe, [](char c) { return c == '/' || c <= ' ' || c > 'z'; }, '_');
    return safe.empty() || safe[0] == '.' ? "_" + safe : safe;
}

std::vector<Part> split_parts(std::string_view bytes) {
    constexpr std::string_view mark = "\n--file ";
    if (!bytes.starts_with(mark.substr(1))) return {{"input", "", bytes}};
    std::vector<Part> parts;
    for (size_t begin = mark.size() - 1; begin <= bytes.size() && parts.size() < most_parts;) {
        const std::string_view part = bytes.substr(begin, bytes.find(mark, begin) - begin);
        const std::string_view name = part.substr(0, part.find('\n'));
        const size_t slash = name.find('/');
        parts.push_back({tame(name.substr(0, slash)), slash == name.npos ? "" : std::string(name.substr(slash + 1, 40)),
                         part.substr(std::min(name.size() + 1, part.size()))});
        begin += part.size() + mark.size();
    }
    return parts;
}

std::string little(uint64_t value, size_t width) {
    std::string bytes;
    for (size_t k = 0; k < width; ++k) bytes += static_cast<char>(value >> 8 * k);
    return bytes;
}

std::string as_record(std::string_view bytes) {
    const auto checked = [](const std::string& text) {
        return text + little(std::rotr(crc32c::Crc32c(text), 15) + 0xa282ead8U, 4);
    };
    return checked(little(bytes.size(), 8)) + checked(std::string(bytes));
}

std::string as_zip(const std::vector<Part>& members) {
    std::string stored, directory;
    for (const auto& [file, name, bytes] : members) {
        const uLong sum = crc32_z(0, reinterpret_cast<const Bytef*>(std::to_address(bytes.begin())), bytes.size());
        const std::string entry = little(20, 2) + little(0, 8) + little(sum, 4) + little(bytes.size(), 4) +
                                  little(bytes.size(), 4) + little(name.size(), 2) + little(0, 2);
        directory.append("PK\1\2").append(little(20, 2)).append(entry).append(10, '\0');
        directory.append(little(stored.size(), 4)).append(name);
        stored.append("PK\3\4").append(entry).append(name).append(bytes);
    }
    return stored + directory + "PK\5\6" + little(0, 4) + little(members.size(), 2) + little(members.size(), 2) +
           little(directory.size(), 4) + little(stored.size(), 4) + little(0, 2);
}

void write_lagrangebench(const fs::path& path) {
    const auto lock = lock_hdf5();
    HighFive::File file(path.string(), HighFive::File::Truncate);
    file.createDataSet("00000/position", std::vector(2, std::vector(3, std::vector{0.25F, 0.5F})));
    file.createDataSet("00000/particle_type", std::vector{0, 0, 3});
}

void write_parts(const fs::path& path, const std::vector<Part>& parts) {
    if (path.extension() == ".h5") return write_lagrangebench(path);
    std::ofstream file(path, std::ios::binary);
    if (path.extension() == ".npz" && !parts[0].member.empty()) {
        file << as_zip(parts);
        return;
    }
    for (const Part& part : parts) file << (part.member.empty() ? std::string(part.bytes) : as_record(part.bytes));
}

void read_options(std::string_view text, ReadOptions& options) {
    for (const auto range : std::views::split(text, '\n')) {
        const std::string line(range.begin(), range.end()), key = line.substr(0, line.find('='));
        const std::string value = line.substr(line.find('=') + 1);
        if (key == "units") {
            parse_units(value);
        } else if (key == "dt") {
            if (const auto dt = parse_number(value); dt > 0) options.dt = dt;
        } else if (!key.empty()) {
            options.columns[key] = value;
        }
    }
}

void require(bool holds, const char* promise) {
    if (!holds) throw std::logic_error(std::string("a reader broke its promise of ") + promise);
}

/// What the code behind the readers relies on.
void check(const Frame& frame) {
    for (const size_t rows : {frame.velocity.size(), frame.force.size(), frame.normal.size(), frame.id.size(),
                              frame.type.size(), frame.mass.size(), frame.cells.rest.size()})
        require(rows == 0 || rows == frame.size(), "an entry for each row");
    for (const Field& field : frame.fields) {
        require(
            (field.components == 1 || field.components == 3) && field.values.size() == field.components * frame.size(),
            "whole fields");
    }
    const auto inside = [&](const auto& cells) {
        return std::ranges::all_of(cells | std::views::join, [&](uint32_t row) { return row < frame.size(); });
    };
    require(inside(frame.cells.edges) && inside(frame.cells.faces) && inside(frame.cells.tets),
            "cells within the rows");
}

void check(const RunFacts& facts, const Frame& first) {
    const size_t rows = first.size();
    require(facts.prescribed.empty() || facts.prescribed.size() == rows, "a flag for each row");
    for (const Attribute& attribute : facts.attributes)
        require(attribute.values.size() == 1 || attribute.values.size() == rows, "whole attributes");
    require(!facts.molecule || facts.molecule->size() == rows, "an atom for each row");
}

void read_everything(const fs::path& path, const ReadOptions& options) {
    const Probe probe(path);
    const std::unique_ptr<Source> source = require_format(probe).open(probe, options);
    while (const auto facts = source->next_run()) {
        bool first = true;
        for (Frame frame; source->next_frame(frame); frame = {}) {
            if (std::exchange(first, false)) check(*facts, frame);
            check(frame);
            require(source->progress() >= 0, "a share as its progress");
        }
    }
}

/// Two levels down, since some readers look for side files above their folder.
struct Scratch {
    Scratch() { fs::create_directories(folder); }
    ~Scratch() {
        std::error_code ignored;
        fs::remove_all(root, ignored);
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;

    fs::path root = fs::temp_directory_path() / ("mote-fuzz-" + std::to_string(getpid())), folder = root / "a/b";
};

}  // namespace
}  // namespace mote

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace mote;
    static const Scratch scratch;
    const std::vector<Part> parts = split_parts({reinterpret_cast<const char*>(data), size});
    std::map<std::string, std::vector<Part>> files;
    for (const Part& part : parts) files[part.file].push_back(part);
    for (const auto& [name, its_parts] : files) write_parts(scratch.folder / name, its_parts);
    ReadOptions options;
    if (files.contains("options")) read_options(files["options"][0].bytes, options);
    try {
        read_everything(scratch.folder / parts[0].file, options);
    } catch (const Error& error) {
        require(*error.what() != '\0', "a message");
    }
    for (const auto& [name, its_parts] : files) std::filesystem::remove(scratch.folder / name);
    return 0;
}
