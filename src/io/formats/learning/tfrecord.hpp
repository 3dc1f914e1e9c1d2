#pragma once

#include "io/formats/format.hpp"
#include "io/formats/input_stream.hpp"
#include "io/formats/learning/array_source.hpp"
#include "io/formats/npz.hpp"

// TensorFlow's record files, and the two protobuf messages that they hold.
namespace mote {

/// The byte strings of each feature, by name; those of a feature list follow one another. They point into the record.
using Features = std::map<std::string, std::vector<std::string_view>>;

struct Example {
    std::string place;  ///< for messages
    Features features;  ///< of an Example; the context of a SequenceExample
    Features lists;
};

bool is_tfrecord(const Probe& probe);

/// Whether its first record is an Example rather than a SequenceExample.
bool starts_with_plain_example(const Probe& probe);

/// Raw numbers in a row of byte strings, which must outlive the array. An extent of -1 is what the bytes leave for it.
Array raw_array(const std::string& place, const std::vector<std::string_view>& parts, NumberType type,
                const std::vector<double>& shape);

/// One run for each record. The record is in memory while its run is read.
class TfRecordSource : public ArraySource {
public:
    static constexpr size_t longest_record = 1U << 31U;  // protobuf's own limit

    TfRecordSource(const Probe& probe, const ReadOptions& options);
    double progress() const final;

protected:
    virtual ArrayRun open_example(const Example& example) = 0;
    const ReadOptions& options() const { return options_; }

private:
    std::optional<ArrayRun> open_run() final;
    std::optional<std::string_view> next_record();
    std::nullopt_t cut_short() const;

    std::filesystem::path path_;
    InputStream stream_;
    const ReadOptions& options_;
};

}  // namespace mote
