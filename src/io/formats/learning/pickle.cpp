#include "io/formats/learning/pickle.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unicode/ucnv.h>

namespace mote {
namespace {

using Kind = Pickled::Kind;

constexpr size_t most_streams = 8, largest_fortran_array = 2'000'000'000;  // bytes; such an array is read whole
constexpr const char* layout = "docs/formats/learning.md gives the layout";

}  // namespace

Pickle::Pickle(const NpzFile& file, std::string member)
    : file_(file), member_(std::move(member)), root_(unpickle(file.stream(member_), objects_)) {}

std::span<const Pickled> Pickle::items(Pickled value) const {
    if (value.kind == Kind::array && !objects_[value.index].items.empty()) value = objects_[value.index].items[1];
    return value.kind == Kind::list ? objects_[value.index].items : std::span<const Pickled>();
}

std::vector<std::pair<std::string, Pickled>> Pickle::entries(Pickled dict) const {
    std::vector<std::pair<std::string, Pickled>> found;
    if (dict.kind != Kind::dict) return found;
    const std::vector<Pickled>& parts = objects_[dict.index].items;
    for (size_t i = 0; i < parts.size(); i += 2) {
        const Pickled key = parts[i];
        const std::string name = key.kind == Kind::bytes ? objects_[key.index].bytes.kept.substr(0, 256) : "";
        const double number = key.kind == Kind::number ? key.number : static_cast<double>(found.size());
        found.emplace_back(name.empty() ? fmt::format("{}", number) : name, parts[i + 1]);
    }
    return found;
}

const std::vector<size_t>& Pickle::shape(Pickled value) const {
    static const std::vector<size_t> none;
    return value.kind == Kind::array ? objects_[value.index].shape : none;
}

bool Pickle::holds_numbers(Pickled value) const {
    if (value.kind != Kind::array) return value.kind == Kind::number;
    const std::vector<Pickled>& parts = objects_[value.index].items;
    return !parts.empty() && parts[1].kind == Kind::bytes;
}

Array Pickle::array(Pickled value, const std::string& place) {
    if (value.kind == Kind::number) return memory_array(place, {}, {value.number});
    return holds_numbers(value) ? stored_numbers(objects_[value.index], place) : listed_numbers(value, place);
}

Array Pickle::listed_numbers(Pickled value, const std::string& place) {
    std::vector<double> values;
    for (const Pickled item : items(value)) {
        if (!holds_numbers(item) || !shape(item).empty()) break;
        values.push_back(item.kind == Kind::number ? item.number
                                                   : stored_numbers(objects_[item.index], place).read(1)[0]);
    }
    if (values.empty() || values.size() != items(value).size()) {
        refuse_input(place, "expected an array of numbers, found other Python objects", layout);
    }
    double count = 1;
    for (const size_t extent : shape(value)) count *= static_cast<double>(extent);
    const bool shaped = count == static_cast<double>(values.size());
    return memory_array(place, shaped ? shape(value) : std::vector{values.size()}, values);
}

Array Pickle::stored_numbers(const PickledObject& object, const std::string& place) {
    Array array{place, object.shape, {}};
    const std::string& code = objects_[object.items[0].index].bytes.kept;
    const PickledBytes& bytes = objects_[object.items[1].index].bytes;
    const std::optional<NumberType> parsed = NumberType::parse(code);
    if (!parsed) array.fail(fmt::format("expected real numbers, found {:?}", code), "convert the array to floats");
    const NumberType type = *parsed;
    auto size = static_cast<double>(type.size);
    for (const size_t extent : object.shape) size *= static_cast<double>(extent);
    if (size != static_cast<double>(bytes.size())) {
        array.fail(fmt::format("expected {} bytes for shape {}, found {}", size, object.shape, bytes.size()),
                   "the file is damaged; save it again");
    }
    if (!object.fortran) {
        array.read = [this, &bytes, type, done = size_t{0}](size_t count) mutable {
            return type.decode(read(bytes, done, count * type.size));
        };
        return array;
    }
    if (bytes.size() > largest_fortran_array) {
        array.fail("an array of over 2 GB in Fortran order is too large", "save it with numpy.ascontiguousarray");
    }
    size_t start = 0;
    const auto whole = std::make_shared<const std::string>(
        fortran_to_c_order(read(bytes, start, bytes.size()), object.shape, type.size));
    array.read = [whole, type, done = size_t{0}](size_t count) mutable {
        const size_t length = count * type.size;
        return type.decode(std::string_view(*whole).substr(std::exchange(done, done + length), length));
    };
    return array;
}

std::string Pickle::read_stored(const PickledBytes& bytes, size_t& done, size_t count) {
    if (count > bytes.stored - done) {
        file_.stream(member_).fail("an array ends before its shape says", "the file is damaged; save it again");
    }
    const size_t from = std::exchange(done, done + count), offset = bytes.offset + from;
    if (bytes.kept.size() == bytes.stored) return bytes.kept.substr(from, count);

    const auto distance = [&](const NpyStream& s) { return s.offset() <= offset ? offset - s.offset() : SIZE_MAX; };
    const auto nearest = std::ranges::min_element(streams_, {}, distance);
    if (nearest != streams_.end() && nearest->offset() <= offset) {
        streams_.splice(streams_.begin(), streams_, nearest);
    } else {
        streams_.push_front(file_.stream(member_));
        if (streams_.size() > most_streams) streams_.pop_back();
    }
    NpyStream& stream = streams_.front();
    stream.skip(offset - stream.offset());
    return stream.read(count);
}

std::string Pickle::read(const PickledBytes& bytes, size_t& done, size_t count) {
    if (!bytes.latin1) return read_stored(bytes, done, count);
    std::string decoded(count, '\0');
    for (size_t filled = 0; filled < count;) {
        std::string text = read_stored(bytes, done, std::min<size_t>(count - filled, 1U << 20U));
        if (U8_IS_LEAD(text.back())) text += read_stored(bytes, done, 1);  // a letter of Latin-1 takes up to two bytes
        UErrorCode status = U_ZERO_ERROR;
        const auto size = static_cast<int32_t>(text.size());
        const auto room = static_cast<int32_t>(std::min(text.size(), count - filled));
        filled += static_cast<size_t>(
            ucnv_convert("ISO-8859-1", "UTF-8", &decoded[filled], room, text.data(), size, &status));
    }
    return decoded;
}

}  // namespace mote
