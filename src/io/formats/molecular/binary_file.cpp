#include "io/formats/molecular/binary_file.hpp"

#include <fmt/format.h>

namespace mote {

std::vector<Vec3> vectors_of(std::string_view bytes, size_t width) {
    const auto real = [&](size_t k) {
        return width == 4 ? number_at<float>(bytes, 4 * k) : static_cast<float>(number_at<double>(bytes, 8 * k));
    };
    std::vector<Vec3> vectors(bytes.size() / (3 * width));
    for (size_t i = 0; i < vectors.size(); ++i) vectors[i] = {real(3 * i), real(3 * i + 1), real(3 * i + 2)};
    return vectors;
}

BinaryFile::BinaryFile(const Probe& probe)
    : label_(probe.path.string()), file_(probe.path, std::ios::binary), size_(fs::file_size(probe.path)) {
    if (probe.compressed) fail("expected a trajectory that can be read at any place, found it compressed", "unpack it");
}

std::string_view BinaryFile::read(size_t offset, size_t count) {
    if (!holds(offset, count)) {
        fail(fmt::format("expected {} bytes from byte {} on, found that the file ends at {}", count, offset, size_),
             "the file is cut short or damaged; copy or write it again");
    }
    bytes_.resize(count);
    file_.seekg(static_cast<std::streamoff>(offset));
    if (!file_.read(bytes_.data(), static_cast<std::streamsize>(count)))
        fail(fmt::format("cannot be read from byte {} on", offset));
    return bytes_;
}

void BinaryFile::report_rest(size_t frames, size_t end, const ReadOptions& options, size_t promised) const {
    const size_t rest = size_ - std::min(end, size_);
    if (frames == 0) {
        fail(fmt::format("expected at least one whole frame, found only {} bytes of one", rest),
             "the file is cut short or its header is damaged; wait for its run to write a frame, or copy it again");
    }
    if (rest == 0 && promised <= frames) return;
    options.warn(fmt::format("{}: the file is cut short; kept {} whole frames{}{}", label_, frames,
                             promised > frames ? fmt::format(" of the {} that its header promises", promised) : "",
                             rest > 0 ? fmt::format(" and dropped the {} bytes after them", rest) : ""));
}

void BinaryFile::require_atoms(size_t atoms) const {
    if (atoms == 0 || atoms > most_rows) fail(fmt::format("expected 1 to {} atoms, found {}", most_rows, atoms));
}

void BinaryFile::fail(const std::string& problem, const std::string& hint) const {
    refuse_input(label_, problem, hint);
}

}  // namespace mote
