#include <fmt/format.h>

#include "core/interrupt.hpp"
#include "io/formats/bytes.hpp"
#include "io/formats/learning/pickle.hpp"

namespace mote {
namespace {

using enum Pickled::Kind;

constexpr size_t always_kept = 64, longest_kept = 1U << 20U, most_kept = 32U << 20U, most_axes = 8;
constexpr const char* save_plainly =
    "mote never runs a pickle, and reads only NumPy arrays, numbers, text, tuples, "
    "lists and dicts from one; save the data as those";

/// Named as in Python's pickletools.
enum class Opcode : uint8_t {
    mark = '(',
    empty_tuple = ')',
    stop = '.',
    binbytes = 'B',
    short_binbytes = 'C',
    binfloat = 'G',
    binint = 'J',
    binint1 = 'K',
    binint2 = 'M',
    push_none = 'N',
    reduce = 'R',
    binstring = 'T',
    short_binstring = 'U',
    binunicode = 'X',
    empty_list = ']',
    append = 'a',
    build = 'b',
    global = 'c',
    appends = 'e',
    binget = 'h',
    long_binget = 'j',
    binput = 'q',
    long_binput = 'r',
    setitem = 's',
    tuple = 't',
    setitems = 'u',
    empty_dict = '}',
    proto = 0x80,
    tuple1 = 0x85,
    tuple2 = 0x86,
    tuple3 = 0x87,
    newtrue = 0x88,
    newfalse = 0x89,
    long1 = 0x8a,
    short_binunicode = 0x8c,
    binunicode8 = 0x8d,
    binbytes8 = 0x8e,
    stack_global = 0x93,
    memoize = 0x94,
    frame = 0x95,
    bytearray8 = 0x96,
};

constexpr std::array allowed_names{
    "numpy.ndarray",
    "numpy.dtype",
    "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct",
    "numpy.core.multiarray.scalar",
    "numpy._core.multiarray.scalar",
    "numpy.core.numeric._frombuffer",
    "numpy._core.numeric._frombuffer",
    "_codecs.encode",
    "__builtin__.bytes",
};

class Unpickler {
public:
    Unpickler(NpyStream stream, std::vector<PickledObject>& objects) : stream_(std::move(stream)), objects_(objects) {}

    Pickled run() {
        for (size_t steps = 0; steps < most_pickle_steps; ++steps) {
            const auto code = static_cast<Opcode>(integer(1));
            if (code == Opcode::stop) {
                stream_.skip(stream_.size() - stream_.offset());
                return pop();
            }
            if (!push_value(code) && !gather(code) && !remember(code) && !construct(code)) {
                fail(fmt::format("expected data, found the instruction {:#04x}", static_cast<int>(code)));
            }
        }
        fail(fmt::format("expected at most {} instructions, found more", most_pickle_steps));
    }

private:
    bool push_value(Opcode code) {
        using enum Opcode;
        switch (code) {
            case push_none: return push({});
            case newtrue:
            case newfalse: return push_number(code == newtrue ? 1 : 0);
            case binint1: return push_number(static_cast<double>(integer(1)));
            case binint2: return push_number(static_cast<double>(integer(2)));
            case binint: return push_number(signed_integer(4));
            case long1: return push_number(signed_integer(integer(1)));
            case binfloat: return push_number(number_at<double>(stream_.read(8), 0));
            case short_binbytes:
            case short_binstring:
            case short_binunicode: return push_bytes(integer(1), code == short_binunicode);
            case binbytes:
            case binstring:
            case binunicode: return push_bytes(integer(4), code == binunicode);
            case binbytes8:
            case bytearray8:
            case binunicode8: return push_bytes(integer(8), code == binunicode8);
            default: return false;
        }
    }

    bool gather(Opcode code) {
        using enum Opcode;
        switch (code) {
            case mark:
                marks_.push_back(stack_.size());
                if (marks_.size() > deepest_pickle) fail(fmt::format("nested deeper than {} levels", deepest_pickle));
                return true;
            case empty_dict: return push(make(dict));
            case empty_list:
            case empty_tuple: return push(make(list));
            case tuple1: return push(make(list, take(1)));
            case tuple2: return push(make(list, take(2)));
            case tuple3: return push(make(list, take(3)));
            case tuple: return push(make(list, take_marked()));
            case append: return extend(list, take(1));
            case appends: return extend(list, take_marked());
            case setitem: return extend(dict, take(2));
            case setitems: return extend(dict, take_marked());
            default: return false;
        }
    }

    bool remember(Opcode code) {
        using enum Opcode;
        switch (code) {
            case memoize: return put(memo_.size());
            case binput: return put(integer(1));
            case long_binput: return put(integer(4));
            case binget: return get(integer(1));
            case long_binget: return get(integer(4));
            default: return false;
        }
    }

    bool construct(Opcode code) {
        using enum Opcode;
        switch (code) {
            case proto:
                if (const size_t version = integer(1); version < 2 || version > 5) {
                    fail(fmt::format("expected protocol 2 to 5, found {}", version));
                }
                return true;
            case frame: stream_.skip(8); return true;
            case global: {
                const std::string module = line();
                return push_name(module + "." + line());
            }
            case stack_global: {
                const std::vector<Pickled> parts = take(2);
                return push_name(text(parts[0]) + "." + text(parts[1]));
            }
            case reduce: {
                const std::vector<Pickled> call = take(2);
                return push(recognise(std::string(at(call[0], name).bytes.kept), std::vector(at(call[1], list).items)));
            }
            case build: set_state(std::vector(at(pop(), list).items)); return true;
            default: return false;
        }
    }

    /// What a call would have returned. The arguments are copies, since making an object moves the others.
    Pickled recognise(const std::string& function, const std::vector<Pickled>& arguments) {
        const size_t count = arguments.size();
        if (function.ends_with("._reconstruct")) return make(array);
        if (function == "__builtin__.bytes" && count == 0) return make(bytes);
        if (function == "numpy.dtype" && count >= 1) return make_text(dtype, "=" + text(arguments[0]).substr(0, 16));
        if (function.ends_with(".scalar") && count == 2) return make_array(arguments[0], arguments[1], {}, false);
        if (function.ends_with("._frombuffer") && count >= 4) {
            const std::string order = text(arguments[3]);
            if (order != "C" && order != "F") fail("expected an array in C or Fortran order, found permuted axes");
            return make_array(arguments[1], arguments[0], shape_from(arguments[2]), order == "F");
        }
        if (function == "_codecs.encode" && count == 2 && text(arguments[1]) == "latin1") {
            at(arguments[0], bytes).bytes.latin1 = true;
            return arguments[0];
        }
        fail(fmt::format("expected a call as NumPy writes them, found {} with {} arguments", function, count));
    }

    void set_state(const std::vector<Pickled>& state) {
        if (top().kind == dtype && state.size() >= 2) {
            at(top(), dtype).bytes.kept[0] = text(state[1]) == ">" ? '>' : '<';
            return;
        }
        if (state.size() != 5) malformed();
        fill_array(top(), state[2], state[4], shape_from(state[1]), state[3].number != 0);
    }

    Pickled make_array(Pickled type, Pickled data, std::vector<size_t> shape, bool fortran) {
        return fill_array(make(array), type, data, std::move(shape), fortran);
    }

    Pickled fill_array(Pickled value, Pickled type, Pickled data, std::vector<size_t> shape, bool fortran) {
        if (type.kind != dtype || (data.kind != bytes && data.kind != list)) malformed();
        at(value, array) = {{type, data}, {}, std::move(shape), fortran};
        return value;
    }

    std::vector<size_t> shape_from(Pickled tuple) {
        std::vector<size_t> shape;
        for (const Pickled& extent : at(tuple, list).items) {
            if (extent.kind != number || !(extent.number >= 0 && extent.number < 1e15) || shape.size() == most_axes) {
                malformed();
            }
            shape.push_back(static_cast<size_t>(extent.number));
        }
        return shape;
    }

    bool push_name(const std::string& wanted) {
        if (std::ranges::find(allowed_names, wanted) == allowed_names.end()) {
            fail(fmt::format("expected only NumPy's arrays, found the name {:?}", wanted.substr(0, 200)));
        }
        return push(make_text(name, wanted));
    }

    bool push_bytes(size_t count, bool utf8) {
        PickledBytes content{{}, stream_.offset(), count};
        const bool keep = count <= always_kept || (count <= longest_kept && kept_ + count <= most_kept);
        for (size_t left = count; left > 0;) {
            throw_if_interrupted();
            std::string part = stream_.read(std::min(left, longest_kept));
            left -= part.size();
            const auto starts_letter = [](char byte) { return static_cast<uint8_t>(byte) >> 6U != 2; };
            if (utf8) content.letters += static_cast<size_t>(std::ranges::count_if(part, starts_letter));
            if (keep) content.kept = std::move(part);
        }
        kept_ += content.kept.size();
        push(make(bytes));
        objects_.back().bytes = std::move(content);
        return true;
    }

    bool extend(Pickled::Kind kind, const std::vector<Pickled>& more) {
        std::vector<Pickled>& items = at(top(), kind).items;
        if (kind == dict && more.size() % 2 != 0) malformed();
        items.insert(items.end(), more.begin(), more.end());
        return true;
    }

    /// Python numbers its memo in order, from 0 or 1.
    bool put(size_t slot) {
        if (slot > memo_.size() + 1 || slot > 2 * most_pickled_objects) malformed();
        memo_.resize(std::max(memo_.size(), slot + 1));
        memo_[slot] = top();
        return true;
    }
    bool get(size_t slot) {
        if (slot >= memo_.size()) malformed();
        return push(memo_[slot]);
    }

    Pickled make(Pickled::Kind kind, std::vector<Pickled> items = {}) {
        if (objects_.size() == most_pickled_objects) {
            fail(fmt::format("expected at most {} objects, found more", most_pickled_objects));
        }
        objects_.emplace_back().items = std::move(items);
        return {kind, static_cast<uint32_t>(objects_.size() - 1)};
    }
    Pickled make_text(Pickled::Kind kind, std::string content) {
        const Pickled value = make(kind);
        objects_.back().bytes.kept = std::move(content);
        return value;
    }

    PickledObject& at(Pickled value, Pickled::Kind kind) {
        if (value.kind != kind) malformed();
        return objects_[value.index];
    }
    std::string text(Pickled value) { return at(value, bytes).bytes.kept.substr(0, 256); }

    bool push(Pickled value) {
        stack_.push_back(value);
        return true;
    }
    bool push_number(double value) { return push({number, 0, value}); }
    Pickled pop() { return take(1)[0]; }
    Pickled top() const {
        if (stack_.empty()) malformed();
        return stack_.back();
    }

    std::vector<Pickled> take(size_t count) {
        if (count > stack_.size() - (marks_.empty() ? 0 : marks_.back())) malformed();
        std::vector taken(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
        stack_.resize(stack_.size() - count);
        return taken;
    }
    std::vector<Pickled> take_marked() {
        if (marks_.empty()) malformed();
        std::vector<Pickled> taken = take(stack_.size() - marks_.back());
        marks_.pop_back();
        return taken;
    }

    uint64_t integer(size_t width) {
        if (width > 8) fail("expected a number of at most 64 bits, found a longer one");
        return unsigned_from(stream_.read(width), std::endian::little);
    }

    double signed_integer(size_t width) { return static_cast<double>(sign_extended(integer(width), width)); }

    std::string line() {
        std::string letters;
        while (!letters.ends_with('\n')) {
            if (letters.size() > 256) malformed();
            letters += stream_.read(1);
        }
        letters.pop_back();
        return letters;
    }

    [[noreturn]] void fail(const std::string& problem, const char* hint = save_plainly) const {
        stream_.fail(fmt::format("byte {} of its pickle: {}", stream_.offset(), problem), hint);
    }
    [[noreturn]] void malformed() const {
        fail("expected an array as NumPy pickles it, found other content", "the file is damaged; save it again");
    }

    NpyStream stream_;
    std::vector<PickledObject>& objects_;
    std::vector<Pickled> stack_, memo_;
    std::vector<size_t> marks_;
    size_t kept_ = 0;
};

}  // namespace

Pickled unpickle(NpyStream stream, std::vector<PickledObject>& objects) {
    return Unpickler(std::move(stream), objects).run();
}

}  // namespace mote
