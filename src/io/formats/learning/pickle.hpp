#pragma once

#include <list>
#include <span>

#include "io/formats/learning/array_source.hpp"
#include "io/formats/npz.hpp"

// Python pickles as data. Nothing is imported or called: the few names that NumPy writes are recognised, and all others
// are refused. Objects refer to each other by index, so no file can make the reader recurse.
namespace mote {

struct Pickled {
    enum class Kind : uint8_t { none, number, bytes, list, dict, name, dtype, array };

    Kind kind = Kind::none;
    uint32_t index = 0;  ///< in Pickle::objects, for all kinds after `number`
    double number = 0;
};

/// Text or bytes. Long ones stay in the file.
struct PickledBytes {
    std::string kept;
    size_t offset = 0, stored = 0;  ///< the stretch of the stream
    size_t letters = 0;             ///< if that stretch is read as UTF-8
    bool latin1 = false;            ///< protocol 2 stores each byte as a letter

    size_t size() const { return latin1 ? letters : stored; }
};

struct PickledObject {
    /// Of a list or tuple; keys and values in turn of a dict; the dtype and the data of an array.
    std::vector<Pickled> items;
    PickledBytes bytes;  ///< also a name, or a dtype's code
    std::vector<size_t> shape;
    bool fortran = false;
};

inline constexpr size_t most_pickled_objects = 1'000'000, most_pickle_steps = 8'000'000, deepest_pickle = 64;

/// Returns the outermost object.
Pickled unpickle(NpyStream stream, std::vector<PickledObject>& objects);

/// A pickled member of an npz file.
class Pickle {
public:
    Pickle(const NpzFile& file, std::string member);

    Pickled root() const { return root_; }

    /// Of a list, a tuple or an array of objects, in C order; empty for anything else.
    std::span<const Pickled> items(Pickled value) const;

    /// Of a dict, in its order.
    std::vector<std::pair<std::string, Pickled>> entries(Pickled dict) const;

    /// Empty unless it is an array.
    const std::vector<size_t>& shape(Pickled value) const;
    bool holds_numbers(Pickled value) const;

    /// A number, a list of numbers or an array of numbers. It must not outlive the pickle.
    Array array(Pickled value, const std::string& place);

private:
    Array listed_numbers(Pickled value, const std::string& place);
    Array stored_numbers(const PickledObject& object, const std::string& place);
    std::string read_stored(const PickledBytes& bytes, size_t& done, size_t count);
    std::string read(const PickledBytes& bytes, size_t& done, size_t count);

    const NpzFile& file_;
    std::string member_;
    std::vector<PickledObject> objects_;
    Pickled root_;
    std::list<NpyStream> streams_;  ///< a deflated stream cannot go back, so arrays read side by side have one each
};

}  // namespace mote
