import os
import resource
import signal
import subprocess
import time
import unittest
from pathlib import Path

import mdtraj
import numpy as np
import openmm
from harness import MOTE, SAND_MODEL, Case
from molecules import ALANINE, MODEL, STRUCTURE, copy_folder, load_system, make_context, potential


def md(output, length, *options, model=MODEL, folder=ALANINE):
    return ("md", model, folder, "-o", output, "--time", length, *options)


def load(path):
    return mdtraj.load(path, top=str(STRUCTURE))


class Md(Case):
    def assert_same_files(self, first, second):
        for ending in ("", ".log.csv"):
            self.assertTrue(Path(first + ending).read_bytes() == Path(second + ending).read_bytes(), ending)

    def test_the_trajectory_and_the_log_agree(self):
        result = self.mote(*md("run.trr", "8 ps", "--interval", "800fs"))
        self.assertEqual(
            (result["steps"], result["frames"], result["time"], result["rescales"]),
            (500, 10, 8, 500 - result["fallbacks"]),
        )
        log, frames = np.genfromtxt("run.trr.log.csv", delimiter=",", names=True), load("run.trr")
        np.testing.assert_allclose([frames.time, log["time"]], [0.8 * np.arange(1, 11)] * 2, rtol=1e-6)
        context = make_context(load_system())
        context.setPositions(frames.xyz[-1].astype(float))
        self.assertAlmostEqual(potential(context), log["potential_energy"][-1], 1)
        self.assertEqual(self.mote(*md("safe.dcd", "1ps", "--energy-threshold", 0))["fallback_rate"], 1)
        self.assertEqual(self.mote(*md("free.dcd", "1ps", "--no-rescale", "--platform", "CPU"))["rescales"], 0)

    def test_a_resumed_run_appends_the_same_frames(self):
        for ending in ("dcd", "xtc", "trr"):
            self.mote(*md(f"whole.{ending}", "10ps"))
            self.mote(*md(f"parts.{ending}", "4.5ps"))
            for name in (f"parts.{ending}", f"parts.{ending}.log.csv"):  # as a killed run leaves them
                Path(name).write_bytes(Path(name).read_bytes() + b"half a frame")
            self.assertEqual(self.mote(*md(f"parts.{ending}", "0.01ns", "--resume"))["frames"], 10)
            self.assert_same_files(f"whole.{ending}", f"parts.{ending}")
            self.assertEqual(len(load(f"parts.{ending}")), 10)
        self.mote(*md("brief.dcd", "0.48ps"))
        self.assertEqual(self.mote(*md("brief.dcd", "2.4ps", "--resume"))["frames"], 5)
        self.refused(2, md("parts.dcd", "20ps"), "--resume")
        self.refused(2, md("parts.dcd", "20ps", "--resume", "--temperature", 310), "temperature = 300")
        Path("parts.dcd").write_bytes(Path("parts.dcd").read_bytes()[:-10])
        self.refused(3, md("parts.dcd", "20ps", "--resume"), "parts.dcd", "as at its checkpoint")
        Path("parts.xtc.checkpoint").write_text("{")
        self.refused(3, md("parts.xtc", "20ps", "--resume"), "damaged")

    def test_signals_and_a_full_disk_lose_nothing(self):
        self.mote(*md("whole.dcd", "200ps"))
        for name, sent, code in (("term.dcd", signal.SIGTERM, 75), ("kill.dcd", signal.SIGKILL, -9)):
            with subprocess.Popen([MOTE, *map(str, md(name, "1us")), "--quiet"], stdout=subprocess.DEVNULL) as process:
                while not Path(name + ".checkpoint").exists() and process.poll() is None:
                    time.sleep(0.01)
                time.sleep(0.1)
                process.send_signal(sent)
            self.assertEqual(process.returncode, code)
            self.mote(*md(name, "200ps", "--resume"))
            self.assert_same_files("whole.dcd", name)
        self.mote(*md("full.dcd", "20ps"))
        done = self.call(
            *md("full.dcd", "200ps", "--resume"),
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30000, 30000)),
        )
        self.assertEqual(done.returncode, 1)
        self.assertIn("full.dcd: cannot be written", done.stderr)
        saved = self.mote("info", "full.dcd.checkpoint")["frames"]  # over 20 only if it took long enough to save again
        self.assertEqual((len(load("full.dcd")), saved >= 20), (saved, True))
        self.mote(*md("full.dcd", "200ps", "--resume"))
        self.assert_same_files("whole.dcd", "full.dcd")

    def test_a_signal_before_the_first_frame_stops_it_resumably(self):
        def leave_a_signal_waiting():  # it is delivered as soon as mote has its handlers
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
            os.kill(os.getpid(), signal.SIGTERM)

        done = self.call(*md("early.dcd", "4ps"), preexec_fn=leave_a_signal_waiting)
        self.assertEqual(done.returncode, 75, done.stderr)
        self.assertEqual(self.mote("info", "early.dcd.checkpoint")["steps"], 0)
        self.mote(*md("early.dcd", "4ps", "--resume"))
        self.mote(*md("whole.dcd", "4ps"))
        self.assert_same_files("whole.dcd", "early.dcd")

    def test_a_classical_run_resumes_too(self):
        self.mote(*md("run.dcd", "3ps", "--step", "4fs", model="openmm"))
        first = load("run.dcd").xyz
        result = self.mote(*md("run.dcd", "6ps", "--step", "4fs", "--resume", model="openmm"))
        self.assertEqual((result["steps"], result["frames"], "fallbacks" in result), (1500, 6, False))
        np.testing.assert_equal(load("run.dcd").xyz[:3], first)

    def test_a_restraint_acts_and_an_explosion_is_reported(self):
        for name, stiffness in (("held", 2000), ("torn", 1e12)):
            system, bond = load_system(), openmm.HarmonicBondForce()
            bond.addBond(1, 18, 0.5, stiffness)
            system.addForce(bond)
            copy_folder(name, system)
        self.assertIn("acts as a restraint", self.call(*md("held.dcd", "50ps", folder="held")).stderr)
        self.assertLess(abs(mdtraj.compute_distances(load("held.dcd")[5:], [[1, 18]]).mean() - 0.5), 0.05)
        self.assertIn("unstable", self.mote(*md("torn.dcd", "1ps", folder="torn"), code=4)["error"])

    def test_mistakes_are_named(self):
        for code, arguments, *parts in (
            (2, md("run.dcd", "1"), "--time", "such as 500ps"),
            (2, md("run.dcd", "-1ns"), "--time"),
            (2, md("run.dcd", "1ps")[:-2], "expected --time"),
            (2, md("run.mp4", "1ps"), ".dcd or .xtc"),
            (2, md("run.dcd", "1ps", "--interval", "2ps"), "--interval"),
            (2, md("run.dcd", "1ps", "--step", "4fs"), "expected 16 fs"),
            (2, md("run.dcd", "1ps", "--platform", "cpu"), "CPU"),
            (2, md("run.dcd", "1ps", "--no-rescale", model="openmm"), "classical"),
            (3, md("run.dcd", "1ps", model=SAND_MODEL), "model of a molecule"),
            (3, md("run.dcd", "1ps", folder="absent"), "absent/structure.pdb"),
        ):
            with self.subTest(arguments):
                self.refused(code, arguments, *parts)


if __name__ == "__main__":
    unittest.main()
