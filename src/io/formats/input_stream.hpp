#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace mote {

/// The content of a file from the front, unpacked if it is gzip or zstd. Views last until the next call.
/// Reading throws once a signal has asked the program to stop.
class InputStream {
public:
    static constexpr size_t longest_line = 16U << 20U;

    explicit InputStream(const std::filesystem::path& path);
    ~InputStream();
    InputStream(const InputStream&) = delete;
    InputStream& operator=(const InputStream&) = delete;

    /// The next `count` bytes, or all that are left. Memory grows with what is there, not with what is asked for.
    std::string_view peek(size_t count);
    std::string_view read(size_t count);

    /// Call first for text: what follows a byte order mark comes as UTF-8, without the mark.
    void decode_text();

    /// Without its LF, CRLF or CR. Nothing at the end.
    std::optional<std::string_view> line();
    size_t line_number() const { return line_number_; }

    /// False if the last line read ran into the end of the file, and so may be cut short.
    bool line_ended() const { return line_ended_; }

    bool compressed() const;

    /// Whether the end was met in the middle of a compressed stream.
    bool cut_short() const;

    /// The share of the file that has been taken from the disk.
    double progress() const;

    /// Throws an input error that names the file, and the line if lines are being read.
    [[noreturn]] void fail(const std::string& problem, const std::string& hint) const;

private:
    class Unpacker;
    class Decoder;

    bool fill();

    std::filesystem::path path_;
    std::unique_ptr<Unpacker> file_;
    std::unique_ptr<Decoder> decoder_;
    std::string buffer_;
    size_t begin_ = 0, line_number_ = 0;
    bool line_ended_ = true;
};

}  // namespace mote
