#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "io/formats/frames.hpp"

// Learning datasets keep each trajectory as a few arrays. Their readers say which those are; this turns them into
// frames.
namespace mote {

class Hdf5Reader;
class NpzFile;

/// Numbers from any container, read from the front in C order. A copy that is made before reading starts afresh,
/// unless the array is in an npz file.
struct Array {
    std::string place;  ///< for messages
    std::vector<size_t> shape;
    std::function<std::vector<double>(size_t count)> read;

    /// The values for one index of the first axis.
    size_t slice() const;
    std::vector<double> read_all() const;

    [[noreturn]] void fail(const std::string& problem, const std::string& hint) const;
    [[noreturn]] void fail_shape(const std::string& expected) const;
};

Array npz_array(const NpzFile& file, const std::string& name);
Array hdf5_array(const Hdf5Reader& file, const std::string& name);
Array memory_array(std::string place, std::vector<size_t> shape, std::vector<double> values);

/// Throws unless the shape is [T,N,2] or [T,N,3], with T and N above 0. Returns N.
size_t require_frames(const Array& position);

/// From [rows], [rows,1] or one value for all.
std::vector<int> type_codes(const Array& array, size_t rows);

/// From one value or [rows], as `name`; from [rows,K], as name_0, name_1 and so on.
std::vector<Attribute> attributes_from(const Array& array, const std::string& name, size_t rows);

struct ArrayRun {
    RunFacts facts;
    Array position;
    std::optional<Array> velocity;
    std::map<std::string, Array> fields;  ///< [T,N], or [T,N,C] with C up to 3
    Frame constant;                       ///< what every frame starts from
    std::function<void(Frame&, size_t index)> finish = [](Frame&, size_t) {};

    /// Points in the coordinates of `position`. They go into `constant` and `facts` once the run's origin is known.
    std::vector<WorldPoint> rest, boundary;
    std::optional<std::array<WorldPoint, 2>> container;  ///< the low and the high corner

    /// Where those coordinates are measured from.
    WorldPoint offset{};
};

class ArraySource : public Source {
public:
    std::optional<RunFacts> next_run() final;
    bool next_frame(Frame& frame) final;

protected:
    virtual std::optional<ArrayRun> open_run() = 0;

    /// How many runs have been read, the present one counting in part.
    double runs_read() const;
    size_t runs_opened() const { return runs_; }

private:
    void choose_origin(ArrayRun& run);

    std::optional<ArrayRun> run_;
    std::vector<WorldPoint> first_points_;
    WorldPoint file_origin_{};  ///< the run's, in the coordinates of its arrays
    size_t runs_ = 0, frame_ = 0;
};

}  // namespace mote
