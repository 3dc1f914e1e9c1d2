#include "support/molecules.hpp"

#include <boost/test/unit_test.hpp>

#include "physics/molecular/verlet.hpp"
#include "simulator/model/model_file.hpp"

namespace mote::test {

const Model& alanine_model() {
    static const Model model = load_model(MOTE_MODELS "/alanine.safetensors");
    return model;
}

Phase warm_phase(const Physics& physics, uint64_t seed) {
    Verlet verlet(physics.mechanics);
    Random random{seed};
    const Points structure = to_points(alanine().structure);
    Phase phase{structure, Points::Zero(3, structure.cols()), {}};
    phase.evaluate(*physics.field);
    for (int k = 0; k < 20; ++k) {
        verlet.thermalize(300, 1, random, phase);
        BOOST_REQUIRE(verlet.advance(*physics.field, 0.05, 0.001, phase));
    }
    return phase;
}

}  // namespace mote::test
