#pragma once

#include <fstream>

#include "io/formats/bytes.hpp"
#include "io/formats/format.hpp"

namespace mote {

/// Big-endian floats or doubles, by their `width` in bytes, as rows of three.
std::vector<Vec3> vectors_of(std::string_view bytes, size_t width);

/// A file that is read at any offset. Nothing is allocated for bytes that it does not have.
class BinaryFile {
public:
    /// Refuses a compressed file.
    explicit BinaryFile(const Probe& probe);

    size_t size() const { return size_; }
    bool holds(size_t offset, size_t count) const { return offset <= size_ && count <= size_ - offset; }

    /// Throws unless it holds them. The view lasts until the next call.
    std::string_view read(size_t offset, size_t count);

    /// For a file whose whole frames end at `end`: warns of what follows, or throws if there are none.
    void report_rest(size_t frames, size_t end, const ReadOptions& options, size_t promised = 0) const;

    /// Throws unless this can be the number of atoms in a frame.
    void require_atoms(size_t atoms) const;

    [[noreturn]] void fail(const std::string& problem,
                           const std::string& hint = "the file is damaged; copy or write it again") const;

private:
    std::string label_, bytes_;
    std::ifstream file_;
    size_t size_;
};

}  // namespace mote
