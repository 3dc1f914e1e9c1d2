#include "io/dataset/hdf5.hpp"
#include "io/formats/learning/array_source.hpp"

namespace mote {
namespace {

constexpr size_t usual_block = 1U << 19U, largest_block = 1U << 24U;  // values

/// Reads many frames at once: h5py's chunks span hundreds, and each would be unpacked again for every frame.
class FrameBlocks {
public:
    FrameBlocks(const Hdf5Reader& file, std::string name, size_t slice)
        : path_(file.path()), name_(std::move(name)), slice_(slice) {}

    std::vector<double> operator()(size_t count) {
        std::vector<double> values;
        while (values.size() < count) {
            if (used_ == block_.size()) load();
            const auto part = std::span(block_).subspan(used_, std::min(count - values.size(), block_.size() - used_));
            values.insert(values.end(), part.begin(), part.end());
            used_ += part.size();
        }
        return values;
    }

private:
    size_t frames_at_once(const HighFive::DataSet& data) const {
        std::array<hsize_t, 3> chunk{1, 1, 1};
        const auto properties = data.getCreatePropertyList();
        if (H5Pget_layout(properties.getId()) == H5D_CHUNKED) H5Pget_chunk(properties.getId(), 3, chunk.data());
        const size_t depth = std::max<size_t>(chunk[0], 1), whole = (usual_block / slice_ / depth + 1) * depth;
        return std::min(whole, std::max<size_t>(largest_block / slice_, 1));
    }

    void load() {
        const auto lock = lock_hdf5();
        try {
            const HighFive::File file(path_.string(), HighFive::File::ReadOnly, unlocked());
            const HighFive::DataSet data = file.getDataSet(name_);
            Shape count = data.getDimensions();
            count[0] = std::min(frames_at_once(data), count[0] - next_);
            block_.resize(count[0] * slice_);
            data.select({next_, 0, 0}, count).read_raw(block_.data());
            next_ += count[0];
            used_ = 0;
        } catch (const HighFive::Exception& error) {
            refuse_input(path_, name_ + ": cannot be read: " + error.what(),
                         "the file is damaged, or uses a compression filter other than gzip; write it again");
        }
    }

    fs::path path_;
    std::string name_;
    size_t slice_, next_ = 0, used_ = 0;
    std::vector<double> block_;
};

}  // namespace

Array hdf5_array(const Hdf5Reader& file, const std::string& name) {
    Array array{file.label(name), file.shape(name), {}};
    if (array.shape.size() == 3) {
        array.read = FrameBlocks(file, name, array.slice());
        return array;
    }
    array.read = [&](size_t) { return file.doubles(name); };
    return memory_array(array.place, array.shape, array.read_all());
}

}  // namespace mote
