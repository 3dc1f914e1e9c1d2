// A block of sand collapses on a floor, stepped by the shipped model. Lengths are in metres.

#include <mote/Simulator.h>

#include <algorithm>
#include <iostream>

namespace {

mote::Simulator::Setup block_on_a_floor() {
    mote::Simulator::Setup setup;
    setup.spacing = 0.02F;
    setup.gravity = {0, -9.81F, 0};
    setup.attributes["friction_angle"] = {30};
    const auto at = [&](int step) { return setup.spacing * (static_cast<float>(step) + 0.5F); };
    for (int x = -4; x < 4; ++x) {
        for (int y = 0; y < 10; ++y) {
            for (int z = -4; z < 4; ++z) setup.positions.push_back({at(x), at(y), at(z)});
        }
    }
    for (int x = -30; x < 30; ++x) {
        for (int z = -30; z < 30; ++z) {
            setup.walls.positions.push_back({at(x), 0, at(z)});
            setup.walls.normals.push_back({0, 1, 0});
        }
    }
    return setup;
}

}  // namespace

int main() {
    try {
        mote::Simulator sand("sand", block_on_a_floor());
        for (const std::string& warning : sand.warnings()) std::cerr << "warning: " << warning << '\n';
        for (int step = 1; step <= 60; ++step) {
            sand.step();
            float height = 0;
            for (const mote::Simulator::Vector& position : sand.positions()) height = std::max(height, position[1]);
            if (step % 10 == 0) std::cout << sand.time() << " s: " << height << " m high\n";
        }
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
