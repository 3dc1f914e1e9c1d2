#include "io/formats/molecular/md_file.hpp"

#include <utility>

#include "core/files.hpp"
#include "io/formats/molecular/dcd.hpp"
#include "io/formats/molecular/trr.hpp"
#include "io/formats/molecular/xtc.hpp"

namespace mote {

MdWriter::MdWriter(std::filesystem::path path, MdLayout layout, size_t frames)
    : path_(std::move(path)), layout_(std::move(layout)), written_(frames) {
    flush();
}

void MdWriter::write(const State& state) {
    constexpr size_t most_waiting = 1'000'000;  // positions
    waiting_.push_back(state);
    if (waiting_.size() * layout_.atoms > most_waiting) flush();
}

std::string MdWriter::encode_waiting() const {
    size_t number = layout_.first + written_;
    if (layout_.extension == ".xtc")
        return waiting_.empty() ? "" : xtc_frames(waiting_, layout_.box, number, layout_.interval);
    std::string bytes;
    for (const State& state : waiting_) {
        const double time = static_cast<double>(number) * layout_.interval;
        bytes += layout_.extension == ".dcd" ? dcd_frame(state.position, layout_.box)
                                             : trr_frame(state, layout_.box, number, time);
        ++number;
    }
    return bytes;
}

void MdWriter::flush() {
    GrowingFile file(path_);
    const auto put_header = [&] {
        if (layout_.extension == ".dcd")
            file.overwrite(0,
                           dcd_header(layout_.atoms, written_, layout_.first, layout_.interval, layout_.box.repeats()));
    };
    put_header();
    file.append(encode_waiting());
    written_ += std::exchange(waiting_, {}).size();
    put_header();  // only now does it count the new frames
    file.sync();
}

}  // namespace mote
