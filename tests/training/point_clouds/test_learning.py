import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
from harness import ROOT, read
from observing import JELLY, Observing


class Learning(Observing):
    def test_springs_from_clouds_predict_the_hidden_truth_and_the_run_resumes(self):
        self.observe()
        Path("train.toml").write_text("steps = 60\nlanes = 2\nscenes = 1\nvalidations = 4")
        train = ["train", "seen.h5", "--config", "train.toml", "-o"]
        self.assertTrue(self.mote(*train, "whole.safetensors")["observed"])
        result = self.mote("evaluate", "whole.safetensors", "truth.h5", "--split", "all")
        self.assertLess(result["relative_error"], 0.1 * result["baseline"]["relative_error"])

        self.stop(*train, "m.safetensors")
        self.mote(*train, "m.safetensors", "--resume")
        self.assert_same_model("m.safetensors", "whole.safetensors")

    def test_a_pulled_body_follows_its_handles(self):
        self.observe(JELLY + "[[body.handle]]\nfrom = [1, 0, 0]\nvelocity = [0, 0.3, 0]\n", count=1)
        result = self.mote("evaluate", ROOT / "data/models/elastic.safetensors", "seen.h5")
        self.assertLess(result["set_distance"], 2 * result["first_set_distance"])
        self.assertLess(result["set_error"], 0.3)

    def test_the_network_alone_learns_the_example(self):
        subprocess.run([sys.executable, ROOT / "examples/pressed_dough.py", "scans.h5"], check=True)
        self.mote("import", "scans.h5", "-o", "dough.h5", "--observations", "loose", "--spacing", 0.01)
        Path("train.toml").write_text("steps = 600\nlanes = 2\nscenes = 1\nvalidations = 2")
        self.mote("train", "dough.h5", "-o", "m.safetensors", "--config", "train.toml")
        result = self.mote("evaluate", "m.safetensors", "dough.h5", "--split", "all")
        self.assertLess(result["set_error"], 0.5 * min(result["baseline"]["set_error"], 1))

        # The set error is nearly blind to a body that outgrows its cloud, or streams out of the side that is not seen.
        self.mote("rollout", "m.safetensors", "dough.h5", "-o", "out.h5", "--split", "all")
        for name in ("press0", "press2", "press9"):
            seen, last = read("scans.h5", "clouds/15", name), read("out.h5", "position", name)[-1]
            radius = np.linalg.norm(seen[:, :2], axis=1).mean()
            spread = np.sqrt(2 * np.mean(np.sum(last[:, :2] ** 2, axis=1)))  # the radius of an even disc
            self.assertAlmostEqual(spread / radius, 1, delta=0.15)


if __name__ == "__main__":
    unittest.main()
