"""WorldParticle and Timewarp."""

import os
import unittest
from pathlib import Path

import mdtraj
import numpy as np
from harness import Case
from learning_data import falling, importing, said, trajectories
from numpy.testing import assert_allclose, assert_array_equal


class WorldParticle(Case):
    def setUp(self):
        super().setUp()
        position = falling(3, 2)
        force = np.tile(np.float32([0, 0, -9.5]), (8, 8, 1))
        force[:, 0, 0] = np.arange(8)
        self.arrays = {
            "position": position,
            "velocity": np.gradient(position, 0.1, axis=0),
            "feats": np.arange(16.0).reshape(8, 2),
            "box": position[0] * [1, 1, 0] + np.arange(8)[:, None] * [0.02, 0, 0],
            "box_feats": np.tile([0.0, 0, -1], (8, 1)),
            "neighbors_index": [0, 1, 7, 0, 0],
            "neighbors_row_splits": [0, 3, 4, 4, 4, 4, 4, 4, 5],
            "force": force,
        }

    def test_a_folder_of_samples(self):
        for name in ("1", "11"):
            os.makedirs(f"set/{name}")
            np.savez(f"set/{name}/{name}.npz", **self.arrays)
        Path("set/train.txt").write_text("11\r\n")
        Path("set/validation.txt").write_text("1")
        self.refused(2, importing("set"), "--dt")
        self.mote(*importing("set"), "--dt", 0.1)
        found, other = trajectories()
        self.assertEqual((found["split"], other["split"]), ("valid", "train"))
        assert_array_equal(found["position"], self.arrays["position"])
        assert_array_equal(found["velocity"], self.arrays["velocity"])
        assert_array_equal(found["gravity"], [0, 0, -9.5])
        assert_array_equal(found["force"] + found["gravity"], self.arrays["force"][:-1])
        assert_array_equal(found["attributes/feats_1"], self.arrays["feats"][:, 1])
        assert_array_equal(found["boundary/normal"], [[0, 0, 1]] * 8)
        assert_array_equal(found["topology/edges"], [[0, 1], [0, 7]])

    def test_bad_arrays(self):
        for change, words in (
            ({"neighbors_index": [0, 1, 8, 0, 0]}, "expected indices from 0 to 7, found 8"),
            ({"neighbors_row_splits": [0, 9, 4, 4, 4, 4, 4, 4, 5]}, "rise from 0 to 5"),
            ({"feats": np.ones((7, 2))}, "feats: expected shape [8]"),
            ({"force": np.ones((8, 3))}, "force: expected shape [8, 8, 3]"),
        ):
            np.savez("a.npz", **self.arrays | change)
            self.refused(3, [*importing("a.npz"), "--dt", 0.1], words)


class Timewarp(Case):
    IMPORT = tuple(importing("co-traj-arrays.npz"))

    def setUp(self):
        super().setUp()
        step = (20000 + 1000 * np.arange(5)[:, None] + [0, 1, 10, 100]).ravel()
        self.positions = np.float32([[0, 0, 0], [0.11, 0, 0]] + (step[:, None, None] - 20000) * [1e-6, 2e-6, 3e-6])
        self.arrays = {"step": step, "time": step * 0.0005, "energies": np.zeros((20, 2)), "positions": self.positions}
        np.savez_compressed(self.IMPORT[1], **self.arrays, velocities=self.positions + 1, forces=self.positions + 2)
        topology = mdtraj.Topology()
        residue = topology.add_residue("CMO", topology.add_chain())
        for element in (mdtraj.element.carbon, mdtraj.element.oxygen):
            topology.add_atom(element.symbol, element, residue)
        mdtraj.Trajectory(self.positions[:1], topology).save("co-traj-state0.pdb")

    def test_the_step_chooses_pairs_or_a_chain(self):
        self.mote(*self.IMPORT, "--dt", 0.005)
        found = trajectories()
        assert_array_equal([run["position"] for run in found], self.positions.reshape(5, 4, 2, 3)[:, [0, 2]])
        assert_array_equal(found[1]["velocity"], self.positions[[4, 6]] + 1)
        assert_array_equal(found[1]["fields/forces"], self.positions[[4, 6]] + 2)
        self.assertNotIn("force", found[1])
        assert_allclose(found[0]["mass"], [12.011, 15.999], 1e-3)
        self.assertIn("half a solver step", said(self.mote(*self.IMPORT, "--dt", 0.5)))
        (chain,) = trajectories()
        assert_array_equal(chain["position"], self.positions[::4])
        self.assertEqual(self.mote("info", "data.h5")["units"], "md")

    def test_uneven_frames_are_described_but_not_imported(self):
        lags = "0.0005 or 0.005 or 0.05 or 0.5 ps"
        self.assertEqual(self.mote("info", self.IMPORT[1])["frames"], 20)
        self.refused(3, self.IMPORT, lags)
        self.refused(2, [*self.IMPORT, "--dt", 0.002], lags)

    def test_bad_arrays(self):
        np.savez(self.IMPORT[1], **self.arrays | {"step": self.arrays["step"][::-1]})
        self.refused(3, self.IMPORT, "step: frame 1: expected values that rise")
        np.savez(self.IMPORT[1], **self.arrays | {"positions": self.positions[:, :1]})
        self.refused(3, self.IMPORT, "expected 2 atoms, as in co-traj-state0.pdb, found 1")


if __name__ == "__main__":
    unittest.main()
