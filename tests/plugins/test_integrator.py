"""The Python class in OpenMM's own Simulation, on the platform that the argument names."""

import copy
import io
import itertools
import pickle
import re
import sys
import unittest
from pathlib import Path

import mdtraj
import numpy as np
import openmm
from harness import Case, skip_all
from molecules import MODEL, STRUCTURE, load_system, plain, positions, potential
from mote.openmm import LearnedIntegrator
from openmm import app, unit

PLATFORM = sys.argv.pop(1)
ROUNDING = 1e-4 if PLATFORM == "OpenCL" else 0
PDB = app.PDBFile(str(STRUCTURE))


def learned(seed=1):
    integrator = LearnedIntegrator(MODEL, 300 * unit.kelvin, 2 / unit.picosecond)
    integrator.setRandomNumberSeed(seed)
    return integrator


def simulate(integrator=None, system=None):
    properties = {"Threads": "1"} if PLATFORM == "CPU" else {}
    platform = openmm.Platform.getPlatformByName(PLATFORM)
    simulation = app.Simulation(PDB.topology, system or load_system(), integrator or learned(), platform, properties)
    simulation.context.setPositions(PDB.positions)
    simulation.context.setVelocitiesToTemperature(300, 1)
    return simulation


def mean_temperature(simulation, steps):
    log = io.StringIO()
    simulation.reporters = [app.StateDataReporter(log, 10, temperature=True)]
    simulation.step(steps)
    return np.loadtxt(io.StringIO(log.getvalue())).mean()


class Integrator(Case):
    def test_reporters_see_true_times_steps_and_energies(self):
        simulation = simulate()
        if PLATFORM != "OpenCL":  # OpenMM's minimizer crashes on PoCL, with any integrator
            simulation.minimizeEnergy(maxIterations=20)
        simulation.reporters = [
            app.DCDReporter("run.dcd", 50),
            app.StateDataReporter("log.csv", 50, step=True, time=True, potentialEnergy=True, kineticEnergy=True),
        ]
        simulation.step(200)
        log = np.loadtxt("log.csv", delimiter=",")
        np.testing.assert_allclose(log[:, :2], [[50, 0.8], [100, 1.6], [150, 2.4], [200, 3.2]])
        self.assertEqual((simulation.currentStep, simulation.integrator.getNumSteps()), (200, 200))
        self.assertAlmostEqual(log[-1, 2], potential(simulation.context), 2)
        velocity = plain(simulation.context.getState(getVelocities=True).getVelocities(asNumpy=True))
        mass = np.array([plain(simulation.system.getParticleMass(i)) for i in range(22)])
        self.assertAlmostEqual(log[-1, 3], mass @ np.sum(velocity**2, 1) / 2, 3)
        self.assertLess(np.abs(mass @ velocity).max(), 1e-3)  # the System has a CMMotionRemover
        frames = mdtraj.load("run.dcd", top=str(STRUCTURE))
        np.testing.assert_allclose(frames.xyz[-1], positions(simulation.context), atol=1e-5)
        np.testing.assert_allclose(mdtraj.compute_distances(frames, [[8, 9]]), 0.109, atol=1e-5)

    def test_the_temperature_follows_its_setting(self):
        simulation = simulate()
        simulation.integrator.setFriction(10 / unit.picosecond)
        for target in (300, 370):
            simulation.integrator.setTemperature(target * unit.kelvin)
            simulation.step(100)
            self.assertLess(abs(mean_temperature(simulation, 3000) / target - 1), 0.05)
        self.assertLess(simulation.integrator.getNumFallbacks(), 60)
        self.assertGreater(simulation.integrator.getNumRescales(), 6000)

    def test_checkpoints_and_states_repeat_the_run(self):
        simulation = simulate(learned(seed=5))
        simulation.step(30)
        simulation.saveCheckpoint("run.chk")
        simulation.saveState("run.xml")
        simulation.step(20)
        expected = positions(simulation.context)
        replica = simulate(learned(seed=0))
        replica.loadState("run.xml")
        replica.step(20)
        self.assertGreater(np.abs(positions(replica.context) - expected).max(), 0.01)
        for load, name, seed in (
            (app.Simulation.loadCheckpoint, "run.chk", 0),
            (app.Simulation.loadState, "run.xml", 5),
        ):
            again = simulate(learned(seed))
            load(again, name)
            self.assertEqual((again.currentStep, again.integrator.getNumSteps()), (30, 30))
            again.step(20)
            np.testing.assert_allclose(positions(again.context), expected, rtol=0, atol=ROUNDING)

    def assert_apart(self, ends):
        for a, b in itertools.combinations(ends, 2):
            self.assertGreater(np.abs(a - b).max(), 0.01)

    def test_shots_from_one_state_are_independent_and_a_seed_repeats_them_all(self):
        def shots(seed):
            simulation = simulate(learned(seed))
            simulation.step(10)
            simulation.saveState("start.xml")
            ends = []
            for shot in range(4):
                if shot > 0:
                    simulation.loadState("start.xml")
                checkpoint = simulation.context.createCheckpoint()
                simulation.step(20)
                ends.append(positions(simulation.context))
            self.assertEqual(simulation.integrator.getNumSteps(), 30)
            simulation.context.loadCheckpoint(checkpoint)
            simulation.step(20)
            np.testing.assert_allclose(positions(simulation.context), ends[-1], rtol=0, atol=ROUNDING)
            return ends

        seeded = shots(5)
        self.assert_apart(shots(0) + seeded)
        np.testing.assert_allclose(shots(5), seeded, rtol=0, atol=ROUNDING)

    def test_replicas_of_a_replica_exchange_have_noise_of_their_own(self):
        for seed in (0, 5):
            sampler = app.ReplicaExchangeSampler([{"temperature": 300 * unit.kelvin}] * 3, simulate(learned(seed)), 20)
            sampler.simulate(2)
            self.assert_apart(plain(state.getPositions(asNumpy=True)) for state in sampler.replicaConformation)

    def test_a_state_that_counts_only_steps_goes_on_with_the_same_noise(self):
        simulation, again = simulate(), simulate()
        simulation.step(30)
        simulation.saveState("run.xml")
        simulation.step(20)
        text, count = re.subn(r"integrator-2((?: \d+){6}) 30", r"integrator-1\1", Path("run.xml").read_text())
        self.assertEqual(count, 1)
        again.loadState(io.StringIO(text))
        again.step(20)
        np.testing.assert_allclose(positions(again.context), positions(simulation.context), rtol=0, atol=ROUNDING)

    def test_xml_and_copies_carry_the_model_and_the_settings(self):
        Path("own.safetensors").write_bytes(MODEL.read_bytes())
        first = LearnedIntegrator("own.safetensors", 310, 3, 16 * unit.femtosecond)
        Path("own.safetensors").unlink()
        first.setRandomNumberSeed(7)
        first.setEnergyThreshold(1 * unit.kilocalorie_per_mole)
        first.setRescaling(False)
        from_xml = LearnedIntegrator.cast(openmm.XmlSerializer.deserialize(openmm.XmlSerializer.serialize(first)))
        copies = [from_xml, copy.deepcopy(first), pickle.loads(pickle.dumps(first))]
        for other in copies:
            values = other.getTemperature(), other.getFriction(), other.getEnergyThreshold(), other.getStepSize()
            np.testing.assert_allclose([plain(value) for value in values], [310, 3, 4.184, 0.016])
            self.assertEqual((other.getRandomNumberSeed(), other.getRescaling()), (7, False))
        runs = [simulate(first), simulate(from_xml)]
        for run in runs:
            run.step(10)
        np.testing.assert_allclose(*(positions(run.context) for run in runs), rtol=0, atol=1e-5)
        self.assertEqual(first.getNumRescales(), 0)

    def test_it_takes_turns_in_a_compound_integrator(self):
        compound = openmm.CompoundIntegrator()
        compound.addIntegrator(openmm.LangevinMiddleIntegrator(300, 2, 0.002))
        compound.addIntegrator(learned())
        simulation = simulate(compound)
        for turn in range(20):
            compound.setCurrentIntegrator(turn % 2)
            before = positions(simulation.context)
            simulation.step(1)
            self.assertLess(np.abs(positions(simulation.context) - before).max(), 0.1)
            simulation.step(49)
        self.assertAlmostEqual(plain(simulation.context.getTime()), 500 * 0.018)
        self.assertEqual(simulation.currentStep, 1000)
        inner = LearnedIntegrator.cast(compound.getIntegrator(1))
        self.assertEqual(inner.getNumSteps(), 500)
        self.assertLess(inner.getNumFallbacks(), 5)  # a force left over from its last turn would cause one in each
        simulation.context.loadCheckpoint(simulation.context.createCheckpoint())
        simulation.context.reinitialize(preserveState=True)
        simulation.step(5)
        self.assertEqual(inner.getNumSteps(), 505)


if __name__ == "__main__":
    if PLATFORM == "OpenCL":
        try:
            simulate(openmm.VerletIntegrator(0.001))
        except openmm.OpenMMException as error:
            skip_all(f"OpenMM cannot use OpenCL here: {error}")
    unittest.main()
