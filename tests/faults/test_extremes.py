"""Degenerate scenes give sound answers or clear refusals, and requests past the limits end before memory is taken."""

import os
import resource
import subprocess
import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import MOTE, SMALL_SCENE, Case, read

GRAVITY, DT, FRAMES = np.array([0, -9.81, 0]), 0.01, 4
ROUNDING = 1e-3  # of the drop: about 20 last bits of a position at 3 m
BLOCK = 0.02 * np.mgrid[:4, :4, :4].reshape(3, -1).T
ROLLOUT = ["rollout", "sand", "data.h5", "-o", "out.h5", "--force"]
TRAIN = ["train", "data.h5", "-o", "a.safetensors", "--steps", 2, "--force"]
USERS = [ROLLOUT, ["evaluate", "sand", "data.h5"], TRAIN]


def write_fall(start, mass=1.0, shape=None):
    """Two trajectories of free fall. With a shape, the positions claim it and take no room."""
    time = DT * np.arange(FRAMES)[:, None, None]
    with h5py.File("data.h5", "w") as file:
        file.attrs.update(format="mote-dataset", version=1)
        for name in ("a", "b"):
            group = file.create_group(f"trajectories/{name}")
            group.attrs.update(frame_dt=DT, spacing=0.02)
            group["gravity"], group["mass"], group["attributes/friction_angle"] = GRAVITY, mass, 30.0
            if shape:
                group.create_dataset("position", shape, "f4", chunks=(1, min(shape[1], 1024), 3))
            else:
                group["position"] = start + GRAVITY * time**2 / 2
                group["velocity"] = np.zeros_like(start) + GRAVITY * time


class Degenerate(Case):
    def roll(self, start):
        write_fall(np.array(start, float))
        self.assertEqual(self.mote(*ROLLOUT)["diverged"], 0)
        return read("out.h5", "position")

    def run_all(self, start):
        positions = self.roll(start)
        self.assertTrue(np.isfinite(self.mote(*USERS[1])["relative_error"]))
        self.assertTrue(np.isfinite(self.mote(*TRAIN)["valid_error"]))
        self.mote("export", "out.h5", "-o", "a.vtkhdf", "--force")
        return positions

    def assert_falls(self, positions, miss):
        """Each particle ends within this share of the drop, 4.4 mm, from its parabola."""
        drop = GRAVITY * ((FRAMES - 1) * DT) ** 2 / 2
        self.assertLess(np.linalg.norm(positions[-1] - positions[0] - drop, axis=1).max() / -drop[1], miss)

    def test_one_particle(self):
        self.assert_falls(self.run_all([[0, 1, 0]]), ROUNDING)

    def test_particles_with_no_neighbours(self):
        self.assert_falls(self.run_all(50 * BLOCK), ROUNDING)

    def test_coincident_particles(self):
        self.assertLess(np.abs(self.run_all(np.zeros((64, 3)))).max(), 0.005)

    def test_a_particle_a_kilometre_away_leaves_the_others_be(self):
        with_stray = self.run_all([*BLOCK, [1000, 0, 0]])
        self.assert_falls(with_stray[:, -1:], ROUNDING)
        np.testing.assert_allclose(with_stray[:, :-1], self.roll(BLOCK), atol=1e-4)

    def test_the_centre_of_coincident_particles_falls_freely(self):
        self.assert_falls(self.roll(np.zeros((64, 3))).mean(1, keepdims=True), ROUNDING)

    def test_zero_mass(self):
        write_fall(BLOCK, mass=np.arange(64.0))
        for command in USERS:
            self.refused(3, command, "data.h5", "mass: row 0: expected a finite number above 0")


class Limits(Case):
    def refused_early(self, code, command, *parts):
        """It takes under 700 MB, most of which is LibTorch's code. It would need a hundred times that, or hours."""
        with subprocess.Popen([MOTE, *map(str, command)], stderr=subprocess.PIPE, text=True) as process:
            message = process.stderr.read()
            _, status, usage = os.wait4(process.pid, 0)
        self.assertEqual(os.waitstatus_to_exitcode(status), code, message)
        for part in (*parts, "hint: "):
            self.assertIn(part, message)
        self.assertLess(usage.ru_maxrss, 700_000)
        self.assertFalse(Path("out.h5").exists())

    def test_datasets_that_claim_too_much(self):
        for shape in ((2, 10**9, 3), (10**12, 8, 3)):
            write_fall(None, shape=shape)
            for command in (["info", "data.h5"], *USERS):
                self.refused_early(3, command, "data.h5", "expected at most 1000000000 frames of 100000000 particles")

    def test_thousands_of_particles_in_one_place(self):
        write_fall(np.zeros((60_000, 3)))
        for command in USERS:
            self.refused_early(3, command, "data.h5", "at most 2000 particles in a cube", "found 60000")
        self.assertIn("in a cube", self.mote("check", "data.h5", code=1)["faults"][0]["message"])

    def test_scenes_and_flags_that_ask_for_too_much(self):
        generate = ["generate", "scene.toml", "-o", "out.h5"]
        Path("scene.toml").write_text(SMALL_SCENE)
        self.refused_early(2, [*generate, "--count", 10**9], "--count", "1 to 1000000,")
        self.refused_early(2, ["rollout", "sand", "scene.toml", "-o", "out.h5", "--frames", 10**9], "1 to 10000000,")
        self.refused_early(1, [*generate, "--count", 10**6, "--frames", 10**7], "out.h5", "expected room for")
        rollout = ["rollout", "sand", "scene.toml", "-o", "out.h5", "--count", 10**6, "--frames", 10**5]
        self.refused_early(1, rollout, "expected room for")
        for before, after, words in (
            ("frames = 12", "frames = 1000000000000", "frames"),
            ("size = [0.1, 0.1,", "size = [1000, 1000,", "at most 20000000 particles"),
            ("width = 0.5", "width = 1e5", "at most 20000000"),
        ):
            Path("scene.toml").write_text(SMALL_SCENE.replace(before, after))
            self.refused_early(3, generate, "scene.toml", words)

    @unittest.skipIf("ASAN_OPTIONS" in os.environ, "the sanitizer needs terabytes of address space")
    def test_more_particles_than_memory_holds(self):
        def small_machine():
            resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))

        write_fall(None, shape=(2, 90_000_000, 3))
        self.refused(3, ROLLOUT, "90000000 particles need at least", "found 3.2 GB", preexec_fn=small_machine)
        Path("scene.toml").write_text(
            SMALL_SCENE.replace("size = [0.1, 0.1,", "size = [40, 40,").replace("{ min = 0.08, max = 0.12 }", "0.09")
        )
        self.refused(3, ["generate", "scene.toml", "-o", "a.h5"], "GB of memory", preexec_fn=small_machine)


if __name__ == "__main__":
    unittest.main()
