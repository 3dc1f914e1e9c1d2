#include "io/formats/molecular/trr.hpp"

#include <bit>

namespace mote {

std::string trr_frame(const State& state, const Box& box, size_t number, double time) {
    std::string bytes;
    const auto words = [&](std::initializer_list<size_t> values) {
        for (const size_t value : values) {
            for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(value >> shift & 0xffU);
        }
    };
    const auto bits = [](float value) { return std::bit_cast<uint32_t>(value); };
    const size_t box_bytes = 9 * sizeof(float), vector_bytes = state.size() * sizeof(Vec3);
    words({1993, 13, 12});  // the magic number, and the length of the name with and without its terminator
    bytes += "GMX_trn_file";
    words(
        {0, 0, box_bytes, 0, 0, 0, 0, vector_bytes, vector_bytes, 0});  // the sizes of the parts that a frame can have
    words({state.size(), number, 0, bits(static_cast<float>(time)), bits(0)});
    for (const Vec3 a : box.edges) words({bits(a.x), bits(a.y), bits(a.z)});
    for (const auto* vectors : {&state.position, &state.velocity}) {
        for (const Vec3 a : *vectors) words({bits(a.x), bits(a.y), bits(a.z)});
    }
    return bytes;
}

}  // namespace mote
