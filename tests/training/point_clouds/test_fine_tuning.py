import json
import unittest
from pathlib import Path

import numpy as np
from harness import PARTICLE_SAND, ROOT, SMALL_SCENE, read, read_safetensors, with_other_law
from observing import JELLY, Observing

TUNE = ["train", "data.h5", "--init-from", PARTICLE_SAND, "--config", "train.toml", "-o"]
SLIDE = SMALL_SCENE.replace("drop = 0.01", "drop = 0\nvelocity = [1, 0, 0]").replace("0.1, 0.1,", "0.08, 0.04,")


class FineTuning(Observing):
    def setUp(self):
        super().setUp()
        Path("train.toml").write_text("steps = 40\nlanes = 2\nscenes = 1\nvalidations = 4")

    def roll(self, model, data):
        """The last positions and the warnings."""
        result = self.mote("rollout", model, data, "-o", "out.h5", "--force")
        return read("out.h5", "position")[-1], " ".join(result["warnings"])

    def assert_learns_friction(self, make):
        """From a smooth floor to a rough one, the child's slide changes most of the way that the solver's does."""
        make("data.h5", 16, "{ min = 0.05, max = 0.6 }")
        Path("train.toml").write_text("steps = 240\nlanes = 2\nscenes = 2\nvalidations = 2")
        self.assertTrue(self.mote(*TUNE, "m.safetensors")["improved"])
        ends = []
        for friction in (0.13, 0.52):
            make("truth.h5", 1, friction)
            end, warnings = self.roll("m.safetensors", "truth.h5")
            self.assertEqual(warnings, "")
            ends.append([self.roll(PARTICLE_SAND, "truth.h5")[0], end, read("truth.h5", "position")[-1]])
        parent, child, truth = np.subtract(*ends)
        np.testing.assert_array_equal(parent, 0)
        self.assertLess(np.linalg.norm(child - truth), 0.5 * np.linalg.norm(truth))
        make("truth.h5", 1, 0.9)
        self.assertIn("outside the training range", self.roll("m.safetensors", "truth.h5")[1])

    def slide(self, path, count, friction):
        self.generate(path, count, f"{SLIDE}friction = {friction}\n")

    def test_it_learns_an_attribute_of_walls_that_the_parent_never_varied(self):
        self.assert_learns_friction(self.slide)

    def test_it_learns_an_attribute_of_particles_that_the_parent_never_had(self):
        def slide_with_grip(path, count, friction):
            self.slide(path, count, friction)
            with self.edit(path) as file:
                for run in file["trajectories"].values():
                    run["attributes/grip"] = np.ravel(run["boundary/attributes/friction"])[0]
                    del run["boundary/attributes"]

        self.assert_learns_friction(slide_with_grip)

    def test_another_spacing_gets_its_own_radius_and_the_old_one_a_warning(self):
        coarse = SMALL_SCENE.replace("spacing = 0.02", "spacing = 0.04").replace("0.1, 0.1,", "0.16, 0.16,")
        self.generate(count=5, scene=coarse)
        self.assertTrue(self.mote(*TUNE, "m.safetensors")["improved"])
        self.assertAlmostEqual(self.mote("info", "m.safetensors")["scales"]["radius"], 3 * 0.04)
        self.assertNotIn("spacing", self.roll("m.safetensors", "data.h5")[1])
        self.generate("fine.h5")
        self.assertRegex(self.roll("m.safetensors", "fine.h5")[1], "the spacing .* 2 times lower")

    def test_it_improves_on_other_data_and_keeps_the_scales(self):
        self.generate(
            count=5, scene=SMALL_SCENE.replace("{ min = 25, max = 40 }", "30\ndensity = 1600\nyoungs_modulus = 1e4")
        )
        Path("train.toml").write_text("steps = 120\nlanes = 2\nscenes = 1\nvalidations = 4")
        result = self.mote(*TUNE, "whole.safetensors")
        self.assertLess(result["valid_error"], 0.9 * result["valid_parent_error"])
        (tuned, _), (parent, _) = read_safetensors("whole.safetensors"), read_safetensors(PARTICLE_SAND)
        for key in ("spec", "scales"):
            self.assertEqual(json.loads(tuned[key]) | json.loads(parent[key]), json.loads(tuned[key]))
        (now,), (before,) = (json.loads(model["domain"])["attributes"] for model in (tuned, parent))
        self.assertEqual(now | before, now)
        self.assertEqual(json.loads(tuned["training"])["parent"]["file"], "sand.safetensors")

        self.stop(*TUNE, "m.safetensors")
        self.refused(2, ["train", "data.h5", "-o", "m.safetensors", "--resume"], "--init-from sand.safetensors")
        self.mote(*TUNE, "m.safetensors", "--resume")
        self.assert_same_model("m.safetensors", "whole.safetensors")

    def test_a_ruinous_run_ends_with_the_parents_weights(self):
        self.generate(count=3, scene=SMALL_SCENE.replace("9.81", "5") + "friction = { min = 0.1, max = 0.9 }")
        Path("train.toml").write_text("steps = 6\nlearning_rate = 5\nvalidations = 1")
        result = self.mote(*TUNE, "m.safetensors")
        self.assertEqual(result["valid_error"], result["valid_parent_error"])
        np.testing.assert_equal(read_safetensors("m.safetensors")[1], read_safetensors(PARTICLE_SAND)[1])
        self.assertEqual((result["improved"], result["best_update"]), (False, 0))
        self.assertRegex(" ".join(result["warnings"]), "no update helped.*sand.safetensors unchanged")
        warnings = " ".join(self.mote("evaluate", "m.safetensors", "data.h5")["warnings"])
        self.assertRegex(warnings, "'friction' differs.*gravity differs")

    def test_a_law_is_fitted_again_to_clouds(self):
        self.observe(JELLY.replace("1.2e4", "3e4\ndamping = 0.02"), count=4)
        damping = 8  # its intercept, after two rows of four
        parent = with_other_law(
            ROOT / "data/models/elastic.safetensors", "lively.safetensors", damping, lambda log: log - 1.6
        )
        train = ["train", "seen.h5", "--init-from", parent, "--config", "train.toml", "-o"]
        self.mote(*train, "whole.safetensors")
        before, after = (self.mote("evaluate", model, "truth.h5") for model in (parent, "whole.safetensors"))
        self.assertLess(after["relative_error"], 0.5 * before["relative_error"])

    def test_a_molecule_keeps_its_linear_part(self):
        parent = ROOT / "data/models/alanine.safetensors"
        self.mote("generate", ROOT / "workflows/alanine/scene.toml", "-o", "data.h5", "--count", 3, "--frames", 4)
        self.mote("train", "data.h5", "--init-from", parent, "-o", "m.safetensors", "--steps", 2)
        linear = (read_safetensors(model)[1]["tokenizer.atoms.linear"] for model in (parent, "m.safetensors"))
        np.testing.assert_equal(*linear)
        self.refused(3, ["train", "data.h5", "--init-from", PARTICLE_SAND, "-o", "n.safetensors"], "molecule")

    def test_what_does_not_fit_is_refused(self):
        self.generate(count=3, scene=SMALL_SCENE.replace("frame_dt = 0.01", "frame_dt = 0.02"))
        self.refused(3, [*TUNE, "m.safetensors"], "expected a step (frame_dt) of 0.01", "sand.safetensors")
        for old, new, words in (("spacing = 0.02", "spacing = 0.09", "factor of 4"), ("9.81", "200", "gravity")):
            self.generate(count=2, scene=SMALL_SCENE.replace(old, new).replace("frames = 12", "frames = 8"))
            self.refused(3, [*TUNE, "m.safetensors"], words, "without --init-from")
        Path("train.toml").write_text("[model]\nwidth = 32")
        self.refused(3, [*TUNE, "m.safetensors"], "sizes of the model in --init-from")
        self.refused(
            3, ["train", "data.h5", "--init-from", "none.safetensors", "-o", "m.safetensors"], "none.safetensors"
        )
        Path("own.safetensors").write_bytes(PARTICLE_SAND.read_bytes())
        self.refused(2, ["train", "data.h5", "--init-from", "own.safetensors", "-o", "own.safetensors", "--force"])


if __name__ == "__main__":
    unittest.main()
