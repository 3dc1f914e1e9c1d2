// The learned integrator in a C++ program. It links mote::openmm, and nothing else.
//
//     ./run openmm_program alanine workflows/alanine

#include <OpenMM.h>
#include <mote/LearnedIntegrator.h>

#include <fstream>
#include <iostream>

namespace {

std::vector<OpenMM::Vec3> read_positions(const std::string& pdb) {
    std::vector<OpenMM::Vec3> positions;
    std::ifstream file(pdb);
    for (std::string line; std::getline(file, line);) {
        if (line.rfind("ATOM", 0) != 0 && line.rfind("HETATM", 0) != 0) continue;
        const auto at = [&](size_t column) { return OpenMM::NmPerAngstrom * std::stod(line.substr(column, 8)); };
        positions.emplace_back(at(30), at(38), at(46));
    }
    return positions;
}

void run(const std::string& model, const std::string& folder) {
    std::ifstream xml(folder + "/system.xml");
    if (!xml) throw std::runtime_error(folder + "/system.xml cannot be opened");
    const std::unique_ptr<OpenMM::System> system(OpenMM::XmlSerializer::deserialize<OpenMM::System>(xml));

    mote::LearnedIntegrator integrator(model, 300, 2);  // K, 1/ps
    OpenMM::Context context(*system, integrator);
    context.setPositions(read_positions(folder + "/structure.pdb"));
    context.setVelocitiesToTemperature(300);
    for (int frame = 0; frame < 20; ++frame) {
        integrator.step(250);
        const OpenMM::State state = context.getState(OpenMM::State::Energy);
        std::cout << state.getTime() << " ps  " << state.getPotentialEnergy() << " kJ/mol\n";
    }
    std::cout << integrator.getNumFallbacks() << " of " << integrator.getNumSteps() << " steps fell back\n";
}

}  // namespace

int main(int argc, char** argv) {
    try {
        if (argc != 3) throw std::runtime_error("usage: openmm_program MODEL DIR");
        run(argv[1], argv[2]);
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
