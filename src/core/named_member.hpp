#pragma once

#include <cstddef>
#include <variant>

namespace mote {

/// A member of a struct by name, with the range it may take. One table of these drives reading and writing.
template <class Owner>
struct NamedMember {
    const char* name;
    std::variant<size_t Owner::*, double Owner::*, bool Owner::*> member;
    double low = 0, high = 1;
};

}  // namespace mote
