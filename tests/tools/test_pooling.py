"""Training, tuning and running models of pooled tokens from the command line."""

import json
import subprocess
import time
import unittest
from pathlib import Path

import numpy as np
from harness import MOTE, SAND_MODEL, SMALL_SCENE, Case, read, read_safetensors

LARGE_SCENE = SMALL_SCENE.replace("[0.1, 0.1, ", "[0.2, 0.2, ").replace("frames = 12", "frames = 24")
TRAIN = ["train", "data.h5", "--config", "train.toml", "-o"]


def spec_of(path):
    return json.loads(read_safetensors(path)[0]["spec"])


def column(spacing, frame_dt, frames):
    """The same collapse at any spacing, if the frames cover the same share of the time to fall."""
    return f"""\
frames = {frames}
frame_dt = {frame_dt}
spacing = {spacing}
gravity = [0, -9.81, 0]
material = {{ kind = "sand", friction_angle = 30, youngs_modulus = {5e7 * spacing} }}
body = {{ shape = "box", size = [{8 * spacing}, {12 * spacing}, {8 * spacing}], drop = 0, jitter = 0 }}
obstacle = {{ shape = "plane", normal = [0, 1, 0], width = {60 * spacing} }}
"""


class Pooling(Case):
    def train(self, model="", steps=2):
        Path("train.toml").write_text(f"steps = {steps}\nlanes = 2\nscenes = 1\nvalidations = 4\n[model]\n{model}")
        return self.mote(*TRAIN, "m.safetensors", "--force")

    def test_train_pools_large_scenes_unless_the_settings_say_otherwise(self):
        self.generate(count=3, scene=LARGE_SCENE)
        self.train()
        chosen = spec_of("m.safetensors")
        self.assertTrue(2 < chosen["token_size"] < 4 and 0.1 < chosen["step"] <= 1)
        for settings, size, step in (
            ("step = 0.3", chosen["token_size"], 0.3),
            ("token_size = 2\nstride = 3", 2, 0.03 / np.sqrt(0.04 / 9.81)),
            ("token_size = 1", 1, 0),
            ("stride = 3", 1, 0),
        ):
            self.train(settings)
            np.testing.assert_allclose(
                [spec_of("m.safetensors")[key] for key in ("token_size", "step")], [size, step], 1e-5
            )
        Path("train.toml").write_text('unroll = "through"\n[model]\ntoken_size = 3')
        self.refused(2, [*TRAIN, "n.safetensors"], "expected a token_size of 1", "through")
        Path("train.toml").write_text("[model]\ntoken_size = 1.2")
        self.refused(3, [*TRAIN, "n.safetensors"], "token_size")

    def test_a_run_learns_and_resumes_bit_for_bit(self):
        self.generate(count=4, scene=LARGE_SCENE)
        result = self.train(steps=200)
        self.assertLess(result["valid_error"], result["valid_baseline_error"] / 3)
        with subprocess.Popen([MOTE, *TRAIN, "n.safetensors", "--quiet"], stdout=subprocess.DEVNULL) as job:
            while not Path("n.log.csv").exists() and job.poll() is None:
                time.sleep(0.002)
            job.terminate()
        self.assertEqual(job.returncode, 75)
        self.mote(*TRAIN, "n.safetensors", "--resume")
        np.testing.assert_equal(*(read_safetensors(f"{name}.safetensors")[1] for name in "mn"))

    def test_a_shipped_model_is_tuned_at_another_scale_on_larger_tokens(self):
        self.generate(count=3, scene=column(0.5, 0.05, 20))
        Path("train.toml").write_text("steps = 60\nlanes = 1\nscenes = 1\n[model]\ntoken_size = 4.5")
        result = self.mote(*TRAIN, "m.safetensors", "--init-from", "sand")
        self.assertTrue(result["improved"])
        self.assertEqual(spec_of("m.safetensors"), spec_of(SAND_MODEL) | {"token_size": 4.5})

    def test_a_column_collapses_alike_in_the_laboratory_and_in_the_field(self):
        ends = []
        for spacing, frames in ((0.02, 33), (0.002, 65), (0.5, 5)):
            Path("column.toml").write_text(column(spacing, 0.32 * np.sqrt(spacing / 0.02) / (frames - 1), frames))
            self.assertEqual(self.mote("rollout", "sand", "column.toml", "-o", "out.h5", "--force")["warnings"], [])
            start, *_, end = read("out.h5", "position") / spacing
            ends.append(end - start)
        self.assertGreater(np.abs(ends[0]).max(), 3)
        for other in ends[1:]:
            self.assertLess(np.linalg.norm(other - ends[0]), 0.05 * np.linalg.norm(ends[0]))


if __name__ == "__main__":
    unittest.main()
