#include "io/formats/learning/tfrecord.hpp"

#include <crc32c/crc32c.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

#include "io/formats/bytes.hpp"

namespace mote {
namespace {

constexpr size_t length_bytes = 8, checksum_bytes = 4, header_bytes = length_bytes + checksum_bytes;
constexpr size_t most_features = 1000, most_strings = 4'000'000;
constexpr const char* damaged_record = "the file is damaged; download or write it again";

/// Whether the last four bytes are the masked CRC32C of the others.
bool checksum_holds(std::string_view bytes) {
    const size_t length = bytes.size() - checksum_bytes;
    const uint32_t masked = std::rotr(crc32c::Crc32c(std::to_address(bytes.begin()), length), 15) + 0xa282ead8U;
    return masked == number_at<uint32_t>(bytes, length, std::endian::little);
}

std::optional<uint64_t> take_varint(std::string_view& bytes) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
        const uint64_t byte = static_cast<uint8_t>(bytes[0]);
        bytes.remove_prefix(1);
        value |= (byte & 0x7FU) << shift;
        if (byte < 0x80) return value;
    }
    return std::nullopt;
}

/// Example and SequenceExample nest to a fixed depth, and keep all that mote needs in fields of bytes.
class ExampleParser {
public:
    explicit ExampleParser(std::string place) : place_(std::move(place)) {}

    Example parse(std::string_view record) {
        Example example{place_, {}, {}};
        each(record, 1, [&](std::string_view map) { read_map(map, false, example.features); });
        each(record, 2, [&](std::string_view map) { read_map(map, true, example.lists); });
        return example;
    }

private:
    using Visit = std::function<void(std::string_view)>;

    /// Visits the fields of this number that have a length, and passes over all others.
    void each(std::string_view message, uint64_t number, const Visit& visit) const {
        enum Wire : uint8_t { varint = 0, fixed64 = 1, sized = 2, fixed32 = 5 };
        while (!message.empty()) {
            const uint64_t tag = take_varint(message).value_or(7), wire = tag & 7U;
            std::optional<uint64_t> length;
            if (wire == sized) length = take_varint(message);
            if (wire == varint && take_varint(message)) length = 0;
            if (wire == fixed64 || wire == fixed32) length = wire == fixed64 ? 8 : 4;
            if (!length || *length > message.size()) fail("other content");
            if (wire == sized && tag >> 3U == number) visit(message.substr(0, *length));
            message.remove_prefix(*length);
        }
    }

    void read_map(std::string_view map, bool of_lists, Features& features) {
        each(map, 1, [&](std::string_view entry) {
            std::string key;
            std::vector<std::string_view> strings;
            const Visit read = [&](std::string_view feature) { read_feature(feature, strings); };
            each(entry, 1, [&](std::string_view name) { key = name.substr(0, 256); });
            each(entry, 2, [&](std::string_view value) { of_lists ? each(value, 1, read) : read(value); });
            features[key] = std::move(strings);
            if (features.size() > most_features) fail(fmt::format("over {} features", most_features));
        });
    }

    void read_feature(std::string_view feature, std::vector<std::string_view>& strings) {
        each(feature, 1, [&](std::string_view list) {
            each(list, 1, [&](std::string_view bytes) {
                if (++strings_ > most_strings) fail(fmt::format("over {} byte strings", most_strings));
                strings.push_back(bytes);
            });
        });
    }

    [[noreturn]] void fail(const std::string& found) const {
        refuse_input(place_, fmt::format("expected a TensorFlow Example, found {}", found),
                     "docs/formats/learning.md gives the layouts");
    }

    std::string place_;
    size_t strings_ = 0;
};

}  // namespace

bool is_tfrecord(const Probe& probe) {
    return probe.head.size() >= header_bytes && checksum_holds(std::string_view(probe.head).substr(0, header_bytes));
}

bool starts_with_plain_example(const Probe& probe) {
    if (!is_tfrecord(probe)) return false;
    const std::string_view head = probe.head;
    std::string_view rest = head.substr(header_bytes);
    if (take_varint(rest) != 0x0AU) return false;  // field 1, which is all of an Example
    const uint64_t length = take_varint(rest).value_or(0), lead = head.size() - header_bytes - rest.size();
    return lead + length == number_at<uint64_t>(head, 0, std::endian::little);
}

Array raw_array(const std::string& place, const std::vector<std::string_view>& parts, NumberType type,
                const std::vector<double>& shape) {
    double bytes = 0, known = static_cast<double>(type.size);
    for (const std::string_view part : parts) bytes += static_cast<double>(part.size());
    for (const double extent : shape) known *= extent == -1 ? 1 : extent;
    Array array{place, {}, {}};
    auto expected = static_cast<double>(type.size);
    for (const double given : shape) {
        const double extent = std::floor(given == -1 ? bytes / known : given);
        expected *= extent >= 0 && extent <= TfRecordSource::longest_record ? extent : NAN;
        if (!std::isnan(expected)) array.shape.push_back(static_cast<size_t>(extent));
    }
    if (expected != bytes) {
        array.fail(fmt::format("expected shape {} with {} bytes to a value, found {} bytes", shape, type.size, bytes),
                   "check that the metadata is this file's, and the type of the numbers");
    }
    array.read = [parts, type, part = size_t{0}, used = size_t{0}](size_t count) mutable {
        std::string joined;
        while (joined.size() < count * type.size) {
            const std::string_view piece = parts.at(part).substr(used, count * type.size - joined.size());
            joined += piece;
            used += piece.size();
            if (used == parts[part].size()) std::tie(part, used) = std::pair(part + 1, 0);
        }
        return type.decode(joined);
    };
    return array;
}

TfRecordSource::TfRecordSource(const Probe& probe, const ReadOptions& options)
    : path_(probe.path), stream_(probe.path), options_(options) {}

double TfRecordSource::progress() const {
    return stream_.progress() * runs_read() / static_cast<double>(std::max<size_t>(runs_opened(), 1));
}

std::nullopt_t TfRecordSource::cut_short() const {
    if (runs_opened() == 0)
        stream_.fail("expected a whole record, found the file truncated in its first", damaged_record);
    options_.warn(
        fmt::format("{}: the file is truncated in record {}, which is dropped", path_.string(), runs_opened()));
    return std::nullopt;
}

std::optional<std::string_view> TfRecordSource::next_record() {
    const std::string_view header = stream_.read(header_bytes);
    if (header.empty() && !stream_.cut_short()) return std::nullopt;
    if (header.size() < header_bytes) return cut_short();
    const auto require = [&](bool holds, const char* problem) {
        if (!holds) stream_.fail(fmt::format("record {}: {}", runs_opened(), problem), damaged_record);
    };
    require(checksum_holds(header), "the checksum of its length does not match");
    const auto length = number_at<uint64_t>(header, 0, std::endian::little);
    require(length <= longest_record, "expected at most 2 GB, found more");
    const std::string_view record = stream_.read(length + checksum_bytes);
    if (record.size() < length + checksum_bytes) return cut_short();
    require(checksum_holds(record), "its checksum does not match its data");
    return record.substr(0, length);
}

std::optional<ArrayRun> TfRecordSource::open_run() {
    const std::optional<std::string_view> record = next_record();
    if (!record) return std::nullopt;
    ArrayRun run =
        open_example(ExampleParser(fmt::format("{}: record {}", path_.string(), runs_opened())).parse(*record));
    run.facts.name = std::to_string(runs_opened());
    return run;
}

}  // namespace mote
