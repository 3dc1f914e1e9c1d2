"""The shipped models, on scenes that played no part in making them. Each test prints what it measured."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from harness import MOTE, ROOT, Case, read, relative_error

OPTIONAL_OBSTACLE = re.compile(r"\[\[obstacle\]\]\nchance = .*?\n(\n|\Z)", re.DOTALL)
WEDGE = """\
v -1 0 -1\nv 1 0 -1\nv 1 0 1\nv -1 0 1\nv -0.3 0.9 0\nv 0.5 0.7 0
f 1 2 3 4\nf 1 4 5\nf 2 6 3\nf 4 3 6\nf 4 6 5\nf 1 5 6\nf 1 6 2
"""
SEED = 77
SPACING = 0.02  # of the scenes of particles
ROUNDING = 2e-4  # of a drop: what 32 bits lose in 30 steps
ROOM = 1.2  # over a measured error, since another processor rounds otherwise and the rollouts amplify that


def drift(run):
    return np.sqrt(np.mean(np.sum((run[-1] - run[0]) ** 2, 1)))


def change(runs, others):
    return np.mean([relative_error(run - run[0] + other[0], other) for run, other in zip(runs, others, strict=True)])


class Shipped:
    """What every model must do."""

    name = ""
    error = fast_error = 0.0  # relative, as measured on these scenes; docs/results.md has larger samples
    frames = 60  # over which it is measured
    change_limit = 0.02  # of a rollout, when the scene is only described otherwise
    size, surface = 0.1, ""  # of an obstacle

    @classmethod
    def setUpClass(cls):
        cls.model = ROOT / f"data/models/{cls.name}.safetensors"
        cls.fast = list(cls.model.parent.glob(f"{cls.name}-fast.safetensors"))
        cls.scene = (ROOT / f"workflows/{cls.name}/scene.toml").read_text()
        cls.usual_data = Path(cls.enterClassContext(tempfile.TemporaryDirectory()), "usual.h5")

    def make(self, count, scene=None, *options):
        Path("scene.toml").write_text(scene or self.scene)
        options = options or ("--frames", self.frames)
        draws = "--seed", SEED, "--count", count, "--split", "test"
        self.mote("generate", "scene.toml", "-o", "data.h5", "--force", *draws, *options)

    def make_usual(self, count):
        """The first of twelve standard scenes, which are simulated once for all tests."""
        if not self.usual_data.exists():
            self.make(12)
            shutil.copy("data.h5", self.usual_data)
        shutil.copy(self.usual_data, "data.h5")
        self.drop(range(count, 12))

    def drop(self, indices):
        with self.edit() as file:
            for index in indices:
                del file[f"trajectories/{index:04}"]

    def evaluate(self, model=None):
        result = self.mote("evaluate", model or self.model, "data.h5")
        self.assertEqual((result["diverged"], result["leaked"], result["warnings"]), (0, 0, []))
        return result

    def positions(self, path):
        with self.edit(path) as file:
            return [group["position"][()].astype(float) for group in file["trajectories"].values()]

    def roll(self, frames, model=None):
        self.mote("rollout", model or self.model, "data.h5", "-o", "out.h5", "--force", "--frames", frames)
        return self.positions("out.h5")

    def below(self, what, value, limit):
        print(f"{self.name}: {what}: {value:.3g} (limit {limit:.3g})", flush=True)
        self.assertLess(value, limit, what)

    def check_usual(self, result):
        """What this material must show besides the error."""

    def test_it_is_accurate_and_stays_so_among_new_obstacles(self):
        self.assertLess(self.model.stat().st_size, 1e6)
        self.make_usual(12)
        usual = self.evaluate()
        self.below("error", usual["relative_error"], min(ROOM * self.error, usual["baseline"]["relative_error"] / 2))
        self.check_usual(usual)
        for model in self.fast:
            self.below("error of the fast model", self.evaluate(model)["relative_error"], ROOM * self.fast_error)

        Path("wedge.obj").write_text(WEDGE)
        bare, removed = OPTIONAL_OBSTACLE.subn("", self.scene)
        self.assertEqual(removed, 2)
        size = self.size
        for name, obstacle in {
            "raised ball": f'shape = "sphere"\nradius = {0.7 * size}\ncenter = [{0.5 * size}, {1.9 * size}, 0]',
            "torus": f'shape = "torus"\nradius = {size}\ntube_radius = {0.45 * size}\ncenter = [0, {0.4 * size}, 0]',
            "mesh": f'shape = "mesh"\nfile = "wedge.obj"\nscale = {1.2 * size}\nrotation = [0, 20, 0]',
        }.items():
            with self.subTest(name):
                self.make(6, f"{bare}\n[[obstacle]]\n{obstacle}\n{self.surface}")
                self.below(f"error with a {name}", self.evaluate()["relative_error"], 2 * usual["relative_error"])

    def miss_of_free_fall(self):
        self.make(4, None, "--frames", 1)
        with self.edit() as file:
            groups = list(file["trajectories"].values())
            for group in groups:
                for array in {"boundary", "prescribed", "force"} & set(group):
                    del group[array]
            starts = [(group["mass"][()], group["velocity"][0], group.attrs["frame_dt"]) for group in groups]
        misses = []
        for position, (mass, velocity, dt) in zip(self.roll(31), starts, strict=True):
            drop = 9.81 * (30 * dt) ** 2 / 2
            miss = position[30] - (position[0] + 30 * dt * velocity - [0, drop, 0])
            misses.append(np.linalg.norm(np.average(miss, 0, mass)) / drop)
        return max(misses)

    def test_without_walls_the_centre_falls_freely(self):
        self.below("worst miss of free fall, in drops", self.miss_of_free_fall(), ROUNDING)

    def test_moving_the_scene_or_sampling_its_walls_more_densely_changes_little(self):
        self.make_usual(10)
        usual = self.roll(self.frames)
        with self.edit() as file:
            for group in file["trajectories"].values():
                for array in ("position", "boundary/position", "topology/rest"):
                    if array in group:
                        group[array][...] += np.array([100, -50, 30])
            spacing = group.attrs["spacing"]
        self.below("change 115 m from the origin", change(self.roll(self.frames), usual), self.change_limit)

        scene = f"boundary_spacing = {spacing / 2}\n{self.scene}"
        Path("dense.toml").write_text(scene)
        draws = "--seed", SEED, "--count", 10, "--frames", self.frames
        self.mote("rollout", self.model, "dense.toml", "-o", "dense.h5", *draws)
        dense = self.positions("dense.h5")
        self.below("change with walls sampled at half the spacing", change(dense, usual), self.change_limit)


class Deposits(Shipped):
    def test_a_deposit_stays_at_rest(self):
        """A deposit is at rest if the solver moves it by under 0.05 spacings in its next 50 frames."""
        self.make(4, None, "--skip", 200, "--frames", 51)
        settled = np.array([drift(truth) < 0.05 * SPACING for truth in self.positions("data.h5")])
        self.assertGreater(sum(settled), 1)
        self.drop(np.flatnonzero(~settled))
        for model in (self.model, *self.fast):
            drifts = [drift(run) for run in self.roll(501, model)]
            self.below(f"worst RMS drift of {model.stem} over 500 frames, in spacings", max(drifts) / SPACING, 0.25)


class Sand(Deposits, Case):
    name, error = "sand", 0.061


class Paste(Deposits, Case):
    name, error, fast_error = "paste", 0.051, 0.062
    frames, surface = 80, "friction = 1"


class Elastic(Shipped, Case):
    name, error, change_limit = "elastic", 0.009, 0.001

    def check_usual(self, result):
        self.below("volume error", result["volume_error"], 0.002)
        pulled = []
        with self.edit() as file:
            for row in result["per_trajectory"]:
                if "prescribed" in file["trajectories"][row["name"]]:
                    pulled.append(row["relative_error"])
        self.below("error of pulled bodies", np.mean(pulled), 0.004)


class Cloth(Shipped, Case):
    name, error, change_limit = "cloth", 0.073, 0.01
    size = 0.17

    def check_usual(self, result):
        self.below("edge strain over the solver's", result["edge_strain"] / result["truth"]["edge_strain"], 1.2)


class Water(Shipped, Case):
    name, error, fast_error = "water", 0.129, 0.140
    frames, size = 31, 0.06

    def settle(self, model=None):
        """Holds 800 frames to the solver's level, to rest and to the tank, and returns them."""
        runs, levels, speeds = self.roll(801, model), [], []
        for index, run in enumerate(runs):
            truth, walls = (read("data.h5", array, f"{index:04}") for array in ("position", "boundary/position"))
            levels.append(abs(run[800, :, 1].mean() / truth[800, :, 1].mean() - 1))
            speeds.append(drift(run[790:]) / 0.1)
            print(f"water: speed at the end: {speeds[-1]:.2g} m/s; the solver's: {drift(truth[790:]) / 0.1:.2g}")
            self.assertTrue(np.all((run > walls.min(0)) & (run < walls.max(0))), "water left the tank")
        self.below("worst error of the level", max(levels), 0.03)
        self.below("worst RMS speed at the end, in m/s", max(speeds), 0.01)
        return runs

    def test_it_comes_to_rest_at_its_level(self):
        self.make(3, self.scene, "--frames", 801)
        for model in (self.model, *self.fast):
            with self.subTest(model.stem):
                self.settle(model)

    def test_a_pool_in_a_tank_of_another_size_stays_still(self):
        top = self.scene[: self.scene.index("min_particles")] + '[material]\nkind = "water"\nviscosity = 0.1\n'
        for width, depth, fill in ((0.14, 0.12, 0.4), (0.9, 0.5, 0.15)):
            with self.subTest(width):
                tank = f'[[obstacle]]\nshape = "tank"\nsize = [{width}, 0.4, {depth}]\ncenter = [0, 0.2, 0]\n'
                self.make(1, f'{top}{tank}[[body]]\nshape = "fill"\nto = [1, {fill}, 1]\n', "--frames", 801)
                (run,) = self.settle()
                self.below("RMS drift, in spacings", drift(run) / SPACING, 0.02)


class Mechanics(Case):
    def test_far_from_their_training_sand_and_water_obey_mechanics(self):
        command = [sys.executable, ROOT / "workflows/mechanics/far_scenes.py", ".", "--json"]
        path = f"{Path(shutil.which(MOTE)).parent}:{os.environ['PATH']}"
        rows = json.loads(subprocess.check_output(command, env=os.environ | {"PATH": path}))
        allowed = {
            "high_drop": [1e-3],
            "lone_grain": [ROUNDING],
            "tall_column": [1e-3, 0.5, 0.05, 0.12],
            "collision": [1e-5, 1e-5],
            "conveyor": [0.02],
            "tank_corner": [0],
            "under_a_floor": [0, 0.05, 0.1],
            "water_drop": [0],
            "coarse_floor": [0.01],
        }
        limits = [(case, limit) for case, each in allowed.items() for limit in each]
        for row, (case, limit) in zip(rows, limits, strict=True):
            with self.subTest(**row):
                print(row)
                self.assertEqual(row["case"], case)
                self.assertLessEqual(abs(row["found"] - row["right"]), limit)


if __name__ == "__main__":
    unittest.main()
