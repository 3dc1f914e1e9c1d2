"""Exports for GNS and LagrangeBench, read as their loaders read them."""

import json
import os
import resource
import signal
import unittest
import warnings
from pathlib import Path

import h5py
import numpy as np
from harness import Case
from learning_data import falling, importing, in_3d, objects, said, trajectories, write_json
from numpy.testing import assert_allclose, assert_array_equal

SPLITS = ("train", "train", "valid", "test")
FLOOR = np.stack([np.linspace(-0.2, 1, 13), np.full(13, 0.25)], 1).astype("f4")


def exporting(kind, output="out"):
    return ["export", "source.h5", "-o", output, "--format", kind]


def write_source(runs, splits=SPLITS, extra=lambda k: {}):
    with h5py.File("source.h5", "w") as file:
        file.attrs.update(format="mote-dataset", version=1, dimension=runs[0].shape[2], units="si")
        for k, (run, split) in enumerate(zip(runs, splits, strict=False)):
            group = file.create_group(f"trajectories/run{k}")
            group.attrs.update(frame_dt=0.01, split=split, spacing=0.06)
            for key, array in ({"position": in_3d(run)} | extra(k)).items():
                group[key] = array


def on_a_floor(k):
    walls = {"boundary/position": in_3d(FLOOR), "boundary/normal": [[0, 1, 0]] * 13}
    return walls | {"gravity": [0, -9.5, 0], "attributes/friction_angle": np.full(16, 30 + 5 * k)}


def load_gns(path):
    with warnings.catch_warnings(action="error"), np.load(path, allow_pickle=True) as file:
        return [tuple(item) for _, item in file.items()]


def load_lagrangebench(path):
    with h5py.File(path) as file:
        return [(file[f"{k:05}/position"][()], file[f"{k:05}/particle_type"][()]) for k in range(len(file))]


def metadata(folder="out"):
    return json.loads(Path(folder, "metadata.json").read_text())


class Export(Case):
    RUNS = tuple(falling(seed=k) * np.float32(1 + k / 10) for k in range(4))

    def expect_statistics(self, runs):
        for name, order in (("vel", 1), ("acc", 2)):
            moved = np.concatenate([np.diff(run, order, 0).reshape(-1, run.shape[2]) for run in runs]).astype("f8")
            deviation = moved.std(0)
            assert_allclose(metadata()[f"{name}_mean"], moved.mean(0), 1e-4, 1e-7)
            assert_allclose(np.array(metadata()[f"{name}_std"])[deviation > 1e-6], deviation[deviation > 1e-6], 1e-2)

    def expect_round_trip(self):
        self.mote(*importing("out"))
        found = sorted(trajectories(), key=lambda run: run["position"].max())
        self.assertEqual(tuple(run["split"] for run in found), SPLITS)
        for ours, theirs in zip(found, self.RUNS, strict=True):
            assert_allclose(ours["position"], in_3d(theirs), atol=1e-6)
            assert_allclose(ours["boundary/position"], in_3d(FLOOR), atol=1e-6)
            assert_array_equal(ours["gravity"], [0, -9.5, 0])
            self.assertEqual(ours["frame_dt"], 0.01)
        self.assertEqual(self.mote("info", "data.h5")["units"], "si")

    def test_gns(self):
        write_source(self.RUNS, extra=on_a_floor)
        self.assertEqual(self.mote(*exporting("gns"))["warnings"], [])
        loaded = [run for split in ("train", "valid", "test") for run in load_gns(f"out/{split}.npz")]
        keys = metadata()
        for k, ((position, types, material), run) in enumerate(zip(loaded, self.RUNS, strict=True)):
            self.assertEqual((position.dtype, types.dtype), (np.float32, np.int64))
            assert_array_equal(position[:, types != 3], run)
            assert_array_equal(position[:, types == 3], [FLOOR] * 8)
            assert_allclose(material, np.tan(np.radians(30 + 5 * k)), 1e-6)
            clearance = np.abs(position[..., None] - keys["bounds"]).min()
            self.assertGreater(clearance, keys["default_connectivity_radius"])
        self.assertEqual([keys[k] for k in ("sequence_length", "dim", "nnode_in", "nedge_in")], [8, 2, 31, 3])
        self.expect_statistics(self.RUNS)
        self.expect_round_trip()

    def test_a_closed_box_goes_back_to_bounds(self):
        for dimension in (2, 3):
            run = falling(dimension)
            types = 6 + np.arange(run.shape[1]) % 2
            write_json(dt=0.5, bounds=[[0.125, 0.875]] * dimension)
            np.savez("train.npz", a=objects(run, types, 0.5), b=objects(run[:7], types, 0.5))
            self.mote("import", "train.npz", "-o", "source.h5", "--force")
            self.assertIn("no trajectory for valid.npz", said(self.mote(*exporting("gns"), "--force"), "warnings"))
            for ours, theirs in zip(load_gns("out/train.npz")[0], (run, types, 0.5), strict=True):
                assert_array_equal(ours, theirs)
            assert_allclose(metadata()["bounds"], [[0.125, 0.875]] * dimension, 1e-5)
            self.assertIsNone(metadata()["sequence_length"])

    def test_one_gns_file(self):
        extra = {"prescribed": np.arange(16) == 0, "attributes/type": 2 + np.arange(16) % 2, "topology/edges": [[0, 1]]}
        write_source(self.RUNS, extra=lambda k: extra | {"force": np.ones((7, 16, 3)) * [1, 0, 0]})
        result = self.mote("export", "source.h5", "-o", "out/some.npz", "--split", "train")
        self.assertEqual(sorted(os.listdir("out")), ["metadata.json", "some.npz"])
        self.assertRegex(said(result, "warnings"), "edges(.|\n)*external forces")
        (position, types), _ = load_gns("out/some.npz")
        assert_array_equal(position, self.RUNS[0])
        assert_array_equal(types, [3, 6] + [5, 6] * 7)
        self.expect_statistics([run[:, 1:] for run in self.RUNS[:2]])
        self.refused(2, ["export", "source.h5", "-o", "out/more.npz"], "metadata.json", "--force")

    def test_lagrangebench(self):
        write_source(self.RUNS, extra=on_a_floor)
        self.assertIn("friction_angle", said(self.mote(*exporting("lagrangebench", "out/")), "warnings"))
        loaded = [run for split in ("train", "valid", "test") for run in load_lagrangebench(f"out/{split}.h5")]
        keys = metadata()
        low, high = np.transpose(keys["bounds"])
        for (position, types), run in zip(loaded, self.RUNS, strict=True):
            assert_array_equal(types, [0] * 16 + [1] * 13)
            assert_allclose(position[:, :16] + keys["mote"]["origin"], run, atol=1e-6)
            self.assertTrue((low == 0).all() and (position >= 0).all() and (position < high).all())
        expected = {"num_particles_max": 29, "num_trajs_train": 2, "sequence_length_test": 7, "write_every": 1}
        expected |= {"default_connectivity_radius": 0.087, "periodic_boundary_conditions": [False, False]}
        self.assertEqual({key: keys[key] for key in expected}, expected)
        module = {"jnp": np}
        exec(Path("out/force.py").read_text().replace("import jax.numpy as jnp", ""), module)
        assert_array_equal(module["force_fn"](np.zeros(2)), [0, -9.5])
        self.expect_statistics(self.RUNS)
        self.expect_round_trip()

    def test_walls_that_move(self):
        paddle = FLOOR + np.arange(8, dtype="f4")[:, None, None] * np.float32([0.25, 0.01])
        write_source(self.RUNS[:1], extra=lambda k: on_a_floor(k) | {"boundary/position": in_3d(paddle)})
        self.mote(*exporting("gns", "gns"))
        ((position, types),) = load_gns("gns/train.npz")
        assert_array_equal(position[:, types == 3], paddle)
        self.mote(*exporting("lagrangebench"))
        ((position, types),) = load_lagrangebench("out/train.h5")
        assert_allclose(position[:, types == 2] + metadata()["mote"]["origin"], paddle, atol=1e-6)

    def test_periodic_data_is_wrapped_and_cut_to_one_length(self):
        runs = [np.float32(falling(3, frames=t) - np.arange(t)[:, None, None] * [0.125, 0, 0]) for t in (9, 8)]
        write_source(runs, extra=lambda k: {"box": np.diag([0.5, 1, 1]), "periodic": [1, 1, 1]})
        self.assertIn("cut to 8 frames", said(self.mote(*exporting("lagrangebench")), "warnings"))
        for (position, _), run in zip(load_lagrangebench("out/train.h5"), runs, strict=True):
            assert_allclose(position, run[:8] % [0.5, 1, 1], atol=1e-6)
        self.assertEqual(metadata()["bounds"], [[0, 0.5], [0, 1], [0, 1]])
        self.assertEqual(metadata()["vel_std"][2], 1)
        self.expect_statistics([run[:8] for run in runs])
        self.assertIn("no periodic box", said(self.mote(*exporting("gns", "other")), "warnings"))
        with self.edit("source.h5") as file:
            file["trajectories/run1/box"][0, 0] = 0.75
        self.refused(3, [*exporting("lagrangebench"), "--force"], "run1", "one rectangular periodic box")

    def test_nothing_is_lost_or_left_half_written(self):
        def fill_the_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))

        write_source(self.RUNS)
        for kind in ("gns", "lagrangebench"):
            self.mote(*exporting(kind, kind))
            self.refused(2, exporting(kind, kind), "--force")
            self.refused(1, [*exporting(kind, kind), "--force"], "cannot be written", preexec_fn=fill_the_disk)
        self.refused(2, exporting("lagrangebench", "out.h5"), "name a folder")
        Path("gns/notes.txt").write_text("mine")
        self.refused(2, [*exporting("gns", "gns"), "--force"], "notes.txt")
        with self.edit("source.h5") as file:
            file["trajectories/run2"].attrs["frame_dt"] = 0.02
        self.refused(3, exporting("gns"), "run2", "expected a step of 0.01")


if __name__ == "__main__":
    unittest.main()
