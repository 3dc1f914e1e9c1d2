"""Training on bodies with a topology: the law is found, and the network learns what it lacks."""

import json
import os
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
from harness import MOTE, ROOT, Case, read_safetensors

BEAM = """
frames = 16
frame_dt = 0.01
spacing = 0.02
gravity = [0, -9.81, 0]
material = { kind = "elastic", youngs_modulus = { min = 3e4, max = 3e5, log = true } }
body = [{ shape = "box", size = [{ min = 0.1, max = 0.16 }, 0.04, 0.04], pin = { to = [0, 1, 1] } }]
"""
TRAIN = "train", "data.h5", "-o", "model.safetensors", "--force"


def kinked_rope(phase):
    """A rope whose ends are carried up and down slowly, and which keeps a kink to one side that no law has."""
    along = np.linspace(0, 1, 9)
    shape = np.stack([0.7 * along, 0.04 * np.sin(2 * np.pi * along) ** 3, -0.15 * np.sin(np.pi * along)], axis=-1)
    return shape + np.outer(0.1 * np.sin(phase + 0.03 * np.arange(80)), [0.3, 0, 1])[:, None]


class Meshes(Case):
    def kind(self):
        return self.mote("info", "model.safetensors")["stages"]["kind"]

    def test_the_law_holds_beyond_its_stiffness_spacing_and_step(self):
        self.generate(count=12, scene=BEAM)
        self.mote(*TRAIN, "--steps", 10)
        self.assertEqual(self.kind(), "mesh")
        self.assertLess(self.mote("evaluate", "model.safetensors", "data.h5")["relative_error"], 0.02)
        larger = BEAM.replace("{ min = 3e4, max = 3e5, log = true }", "2e6, damping = 0.008").replace("0.04", "0.16")
        larger = larger.replace("{ min = 0.1, max = 0.16 }", "0.8").replace("0.02", "0.08").replace("0.01", "0.05")
        self.generate("larger.h5", scene=larger)
        self.assertLess(
            self.mote("evaluate", "model.safetensors", "larger.h5", "--split", "all")["relative_error"], 0.05
        )

    def test_the_network_learns_a_kink_the_same_on_any_threads_and_in_both_engines(self):
        np.savez("clips.npz", **{f"{k}/position": kinked_rope(k) for k in range(10)})
        self.mote(
            "import",
            "clips.npz",
            "-o",
            "data.h5",
            "--dt",
            0.01,
            "--gravity",
            "0,0,-9.81",
            "--chain",
            "--held=0,1,-2,-1",
        )
        Path("train.toml").write_text("steps = 150\nlanes = 2\nscenes = 2")
        weights = []
        for threads in (1, 2):
            self.mote(*TRAIN, "--config", "train.toml", "--threads", threads)
            weights.append(read_safetensors("model.safetensors")[1]["head.out.weight"])
        np.testing.assert_array_equal(*weights)
        result = self.mote("evaluate", "model.safetensors", "data.h5")
        self.assertLess(result["relative_error"], 0.6 * result["error_without_network"])
        other = self.mote("evaluate", "model.safetensors", "data.h5", "--engine", "torch")
        self.assertAlmostEqual(other["relative_error"], result["relative_error"], 3)

    def test_settings_choose_between_a_mesh_and_a_token_for_each_particle(self):
        self.generate(count=3, scene=BEAM)
        for table, kind in (("token_size = 1", "material"), ('preset = "mesh"\nwidth = 32', "mesh")):
            Path("train.toml").write_text(f"steps = 2\n[model]\n{table}")
            self.mote(*TRAIN, "--config", "train.toml")
            self.assertEqual(self.kind(), kind)
        self.generate(count=3)
        self.refused(2, [*TRAIN, "--config", "train.toml"], "some particles have no edge")

    def test_the_shipped_models_follow_the_solver_where_bodies_meet_or_are_stiff(self):
        path = f"{Path(shutil.which(MOTE)).parent}:{os.environ['PATH']}"
        command = [sys.executable, ROOT / "workflows/contact/meetings.py", ".", "--count", "6", "--seed", "77"]
        found = json.loads(subprocess.check_output(command, env=os.environ | {"PATH": path}))
        self.assertEqual(found["crossed"], {"elastic": 0, "cloth": 0})
        self.assertLess(found["errors"].pop("cantilever of 2 MPa"), 0.15)
        self.assertLess(max(found["errors"].values()), 0.2)


if __name__ == "__main__":
    unittest.main()
