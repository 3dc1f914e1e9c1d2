#include "io/formats/input_stream.hpp"

#include <fmt/format.h>
#include <unicode/ucnv.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>
#include <utility>

#include "core/error.hpp"
#include "core/interrupt.hpp"

namespace mote {
namespace {

constexpr size_t block = 1U << 17U;

}  // namespace

class InputStream::Unpacker {
public:
    explicit Unpacker(const std::filesystem::path& path) : label_(path.string()) {
        require_file(path);
        file_.open(path, std::ios::binary);
        size_ = std::filesystem::file_size(path);
        refill();
        gzip_ = waiting_.starts_with("\x1f\x8b\x08") && inflateInit2(&zlib_, 16 + MAX_WBITS) == Z_OK;
        if (waiting_.starts_with("\x28\xb5\x2f\xfd")) zstd_ = ZSTD_createDStream();
    }
    ~Unpacker() {
        if (gzip_) inflateEnd(&zlib_);
        ZSTD_freeDStream(zstd_);
    }
    Unpacker(const Unpacker&) = delete;
    Unpacker& operator=(const Unpacker&) = delete;

    /// Adds up to a block; false at the end.
    bool append_to(std::string& content) {
        const size_t before = content.size();
        for (bool more = true; more && content.size() == before;) {
            throw_if_interrupted();
            if (waiting_.empty()) more = refill();
            if (!compressed()) {
                content += std::exchange(waiting_, {});
            } else if (more || unfinished_) {
                content.resize(before + block);
                content.resize(before + (gzip_ ? inflate_to(&content[before]) : unzstd_to(&content[before])));
            }
        }
        return content.size() > before;
    }

    bool compressed() const { return gzip_ || zstd_ != nullptr; }
    bool cut_short() const { return unfinished_ && waiting_.empty() && taken_ >= size_; }
    double progress() const { return size_ == 0 ? 1 : static_cast<double>(taken_) / static_cast<double>(size_); }

private:
    bool refill() {
        raw_.resize(std::clamp<size_t>(size_, 1, block));
        file_.read(raw_.data(), static_cast<std::streamsize>(raw_.size()));
        if (file_.bad()) damaged(std::strerror(errno));
        waiting_ = std::string_view(raw_).substr(0, static_cast<size_t>(file_.gcount()));
        taken_ += waiting_.size();
        return !waiting_.empty();
    }

    size_t inflate_to(char* out) {
        zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(std::to_address(waiting_.begin())));
        zlib_.avail_in = static_cast<uInt>(waiting_.size());
        zlib_.next_out = reinterpret_cast<Bytef*>(out);
        zlib_.avail_out = block;
        const int status = inflate(&zlib_, Z_NO_FLUSH);
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
            damaged(zlib_.msg != nullptr ? zlib_.msg : "gzip");
        }
        waiting_.remove_prefix(waiting_.size() - zlib_.avail_in);
        unfinished_ = status != Z_STREAM_END;
        if (!unfinished_) inflateReset(&zlib_);  // a run that was resumed appends another stream
        return block - zlib_.avail_out;
    }

    size_t unzstd_to(char* out) {
        ZSTD_inBuffer from{std::to_address(waiting_.begin()), waiting_.size(), 0};
        ZSTD_outBuffer to{out, block, 0};
        const size_t status = ZSTD_decompressStream(zstd_, &to, &from);
        if (ZSTD_isError(status) != 0) damaged(ZSTD_getErrorName(status));
        waiting_.remove_prefix(from.pos);
        unfinished_ = status != 0;
        return to.pos;
    }

    [[noreturn]] void damaged(const char* cause) const {
        throw Error(Fault::input, fmt::format("{}: cannot be read or unpacked: {}", label_, cause),
                    "the file is damaged; copy or write it again");
    }

    std::string label_, raw_;
    std::ifstream file_;
    std::string_view waiting_;
    size_t size_ = 0, taken_ = 0;
    z_stream zlib_{};
    ZSTD_DStream* zstd_ = nullptr;
    bool gzip_ = false, unfinished_ = false;
};

/// ICU's converter to UTF-8, which keeps half a letter from one block to the next.
class InputStream::Decoder {
public:
    explicit Decoder(const char* encoding) : from_(ucnv_open(encoding, &status_)), to_(ucnv_open("UTF-8", &status_)) {}

    void append(std::string_view bytes, std::string& text) {
        const size_t before = text.size();
        text.resize(before + 4 * (bytes.size() + 4));
        char* target = &text[before];
        const char* source = std::to_address(bytes.begin());
        ucnv_convertEx(to_.getAlias(), from_.getAlias(), &target, text.data() + text.size(), &source,
                       std::to_address(bytes.end()), pivot_.data(), &pivot_begin_, &pivot_end_,
                       pivot_.data() + pivot_.size(), 0, 0, &status_);
        text.resize(static_cast<size_t>(target - text.data()));
    }

private:
    UErrorCode status_ = U_ZERO_ERROR;
    icu::LocalUConverterPointer from_, to_;
    std::array<UChar, 1024> pivot_{};
    UChar *pivot_begin_ = pivot_.data(), *pivot_end_ = pivot_.data();
};

InputStream::InputStream(const std::filesystem::path& path) : path_(path), file_(std::make_unique<Unpacker>(path)) {}

InputStream::~InputStream() = default;

bool InputStream::compressed() const { return file_->compressed(); }
bool InputStream::cut_short() const { return file_->cut_short(); }
double InputStream::progress() const { return file_->progress(); }

void InputStream::fail(const std::string& problem, const std::string& hint) const {
    const std::string place = line_number_ > 0 ? fmt::format("line {}: ", line_number_) : "";
    throw Error(Fault::input, fmt::format("{}: {}{}", path_.string(), place, problem), hint);
}

bool InputStream::fill() {
    buffer_.erase(0, std::exchange(begin_, 0));
    if (!decoder_) return file_->append_to(buffer_);
    std::string bytes;
    const bool more = file_->append_to(bytes);
    decoder_->append(bytes, buffer_);
    return more;
}

std::string_view InputStream::peek(size_t count) {
    while (buffer_.size() - begin_ < count && fill()) {
    }
    return std::string_view(buffer_).substr(begin_, count);
}

std::string_view InputStream::read(size_t count) {
    const std::string_view bytes = peek(count);
    begin_ += bytes.size();
    return bytes;
}

void InputStream::decode_text() {
    const std::string_view start = peek(5);
    UErrorCode status = U_ZERO_ERROR;
    int32_t mark = 0;
    const char* encoding =
        ucnv_detectUnicodeSignature(std::to_address(start.begin()), static_cast<int32_t>(start.size()), &mark, &status);
    if (encoding == nullptr) return;
    decoder_ = std::make_unique<Decoder>(encoding);
    const std::string bytes = std::exchange(buffer_, {});
    decoder_->append(std::string_view(bytes).substr(std::exchange(begin_, 0) + static_cast<size_t>(mark)), buffer_);
}

std::optional<std::string_view> InputStream::line() {
    size_t length = 0;
    for (bool more = true;; more = fill()) {
        const std::string_view rest = std::string_view(buffer_).substr(begin_);
        // In short stretches, since a file with only CR has no LF to stop at.
        while (length < rest.size()) {
            const std::string_view stretch = rest.substr(length, 256), to_feed = stretch.substr(0, stretch.find('\n'));
            const size_t clean = std::min(to_feed.find('\r'), to_feed.size());
            length += clean;
            if (clean < stretch.size()) break;
        }
        if (length > longest_line) {
            ++line_number_;
            fail("expected text, found a line of over 16 MB", "check that the file is what you meant");
        }
        if (more && length + 1 >= rest.size()) continue;  // a CR may be followed by its LF
        if (rest.empty()) return std::nullopt;
        line_ended_ = length < rest.size();
        begin_ += length + (rest.substr(length).starts_with("\r\n") ? 2 : (line_ended_ ? 1 : 0));
        ++line_number_;
        return rest.substr(0, length);
    }
}

}  // namespace mote
