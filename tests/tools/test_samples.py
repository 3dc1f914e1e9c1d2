"""Real recordings, from the folder that MOTE_SAMPLES names."""

import os
import unittest
from pathlib import Path

import numpy as np
from harness import Case, read, skip_all

SAMPLES = Path(os.environ.get("MOTE_SAMPLES", "")).resolve()


class CubeTosses(Case):
    def test_import_train_evaluate_and_export(self):
        source = SAMPLES / "real/cube_tosses.npz"
        facts = ["--dt", "1/148", "--gravity", "0,0,-9.81", "--plane", "0,0,1,0", "--rigid", "--mass", "0.37/8"]
        result = self.mote("import", source, "-o", "cube.h5", *facts)
        self.assertEqual((result["trajectories"], result["frames"]), (470, 48920))
        with np.load(source) as arrays:
            np.testing.assert_array_equal(read("cube.h5", "position", "toss_123"), arrays["toss_123/position"])

        self.mote("train", "cube.h5", "-o", "cube.safetensors", "--steps", 1000)
        result = self.mote("evaluate", "cube.safetensors", "cube.h5")
        self.assertEqual((result["trajectories"], result["diverged"]), (47, 0))
        self.assertLess(result["relative_error"], result["baseline"]["relative_error"] / 2)

        self.mote("rollout", "cube.safetensors", "cube.h5", "-o", "out.h5", "--trajectory", "toss_009")
        frames = self.mote("export", "out.h5", "-o", "toss.pvd", "--truth", "cube.h5")["frames"]
        self.assertEqual(Path("toss.pvd").read_text().count("<DataSet"), frames)


if __name__ == "__main__":
    if "MOTE_SAMPLES" not in os.environ:
        skip_all("MOTE_SAMPLES is not set")
    unittest.main()
