"""Markers along a rope become a chain with handles."""

import unittest

import numpy as np
from harness import Case, read

LINKS = np.array([0.02, 0.1, 0.1, 0.12, 0.02])
IMPORT = "import", "clips.npz", "-o", "data.h5", "--dt", 0.01, "--force", "--chain"


def clip(phase=0.0):
    angles = np.linspace(-1, 1, 5) + 0.1 * np.sin(phase + 0.2 * np.arange(8))[:, None]
    steps = LINKS[:, None] * np.stack([np.cos(angles), 0.0 * angles, np.sin(angles)], axis=-1)
    return np.concatenate([np.zeros((8, 1, 3)), np.cumsum(steps, axis=1)], axis=1) + [0, 0.3, 0]


class Chains(Case):
    def test_they_are_straight_at_rest_weighed_by_length_and_held_where_told(self):
        np.savez("clips.npz", position=clip())
        self.mote(*IMPORT, "--held=0,1,-2,-1", "--mass", 0.01)
        np.testing.assert_array_equal(read("data.h5", "topology/edges"), [[k, k + 1] for k in range(5)])
        np.testing.assert_allclose(
            read("data.h5", "topology/rest"), np.outer([0, *np.cumsum(LINKS)], [1, 0, 0]), atol=1e-6
        )
        np.testing.assert_array_equal(read("data.h5", "prescribed"), [1, 1, 0, 0, 1, 1])
        np.testing.assert_allclose(read("data.h5", "mass"), np.convolve(LINKS, [0.5, 0.5]) * 0.06 / 0.36, rtol=1e-5)
        with self.edit() as file:
            self.assertAlmostEqual(next(iter(file["trajectories"].values())).attrs["spacing"], 0.1, 6)

    def test_runs_that_are_named_after_splits_keep_them(self):
        def splits(*names):
            np.savez("clips.npz", **{f"{name}/position": clip(k) for k, name in enumerate(names)})
            self.mote(*IMPORT)
            with self.edit() as file:
                return [file["trajectories"][name].attrs["split"] for name in names]

        self.assertEqual(splits("eval_1", "eval_2", "train_3", "Val4"), ["test", "test", "train", "valid"])
        self.assertEqual(splits("test_1", "test_2", "test_3"), ["train", "valid", "test"])

    def test_what_cannot_be_a_chain_is_refused(self):
        np.savez("clips.npz", position=clip())
        self.refused(2, [*IMPORT, "--held", 6], "rows from -6 to 5, found 6")
        self.refused(2, [*IMPORT, "--held", 0.5], "whole numbers")
        self.refused(2, [*IMPORT, "--rigid"], "--chain or --rigid")
        np.savez("clips.npz", position=clip()[:, [0, 1, 1, 2]])
        self.refused(3, IMPORT, "markers 1 and 2")


if __name__ == "__main__":
    unittest.main()
