import csv
import json
import subprocess
import time
import unittest
from pathlib import Path

import numpy as np
from harness import MOTE, SMALL_SCENE, Case, read_safetensors

TRAIN = ["train", "data.h5", "-o", "m.safetensors"]


class Train(Case):
    def test_sigterm_saves_and_the_resumed_run_equals_an_unbroken_one(self):
        self.generate(count=5)
        budget = ["--steps", "240", "--seed", "3"]
        self.mote("train", "data.h5", "-o", "whole.safetensors", *budget)
        with subprocess.Popen([MOTE, *TRAIN, *budget, "--quiet", "--json"], stdout=subprocess.PIPE) as job:
            while not Path("m.log.csv").exists() and job.poll() is None:
                time.sleep(0.005)
            job.terminate()
            stopped = json.load(job.stdout)
        self.assertEqual(job.returncode, 75)
        self.assertFalse(stopped["finished"] or Path("m.safetensors").exists())
        self.assertEqual(self.mote("info", "m.checkpoint")["kind"], "checkpoint")

        self.refused(2, [*TRAIN, *budget], "--resume")
        self.refused(2, [*TRAIN, "--resume", "--steps", 300], "expected steps = 240, found 300")
        self.generate("other.h5", count=4)
        self.refused(3, ["train", "other.h5", "-o", "m.safetensors", "--resume"], "hash")

        self.assertEqual(self.mote(*TRAIN, "--resume")["updates"], 240)
        self.assertFalse(Path("m.checkpoint").exists())
        (metadata, resumed), (_, whole) = read_safetensors("m.safetensors"), read_safetensors("whole.safetensors")
        np.testing.assert_equal(resumed, whole)
        self.assertEqual(json.loads(metadata["training"])["seed"], 3)
        logs = [list(csv.DictReader(Path(f"{name}.log.csv").read_text().splitlines())) for name in ("m", "whole")]
        self.assertEqual(*([(row["update"], row["loss"], row["valid_error"]) for row in log] for log in logs))

    def test_validation_is_of_whole_rollouts(self):
        self.generate(
            count=3, scene=SMALL_SCENE.replace("frames = 12", "frames = 151").replace("0.1, 0.1,", "0.06, 0.06,")
        )
        with self.edit() as file:
            for name, run in file["trajectories"].items():
                run.attrs["split"] = "valid" if name == "0002" else "train"
        for budget in (["--steps", 4], ["--minutes", 0.005]):
            result = self.mote(*TRAIN, *budget, "--force")
            self.assertEqual((result["valid_trajectories"], result["valid_frames"]), (1, 151))
            whole = self.mote("evaluate", "m.safetensors", "data.h5", "--split", "valid")
            self.assertAlmostEqual(result["valid_error"], whole["relative_error"], places=5)
        rows = csv.DictReader(Path("m.log.csv").read_text().splitlines())
        self.assertLess(sum(row["valid_error"] != "" for row in rows), 8)

    def test_it_says_when_no_update_helped(self):
        self.generate(count=3)
        Path("train.toml").write_text("steps = 6\nlearning_rate = 5\nvalidations = 1")
        result = self.mote(*TRAIN, "--config", "train.toml")
        self.assertFalse(result["improved"])
        self.assertIn("no update helped", " ".join(result["warnings"]))

    def test_test_trajectories_are_never_read(self):
        self.generate(count=2)
        with self.edit() as file:
            file["trajectories/0001/position"][...] = np.nan
        self.assertTrue(self.mote(*TRAIN, "--minutes", 0.02)["finished"])

    def test_settings_shape_the_model_and_mistakes_are_refused(self):
        self.generate(count=3)
        for text, words in (
            ("learning_rat = 0.1", "train.toml:1: learning_rat: unknown setting\nhint: did you mean 'learning_rate'?"),
            ("[model]\nwidht = 48", "did you mean 'width'?"),
            ("[model]\nwidth = 50", "found 50"),
            ("window = 0", "expected a whole number from 1"),
        ):
            Path("train.toml").write_text(text)
            self.refused(3, [*TRAIN, "--config", "train.toml"], words)
        self.refused(2, [*TRAIN, "--steps", 5, "--minutes", 1], "one budget")
        Path("train.toml").write_text("steps = 3\n[model]\nwidth = 32\nsuper_tokens = false")
        self.mote(*TRAIN, "--config", "train.toml")
        info = self.mote("info", "m.safetensors")
        self.assertEqual((info["spec"]["width"], info["training"]["updates"]), (32, 3))
        self.refused(2, TRAIN, "--force")

    def test_several_datasets_must_agree(self):
        self.generate(count=3)
        self.generate("slow.h5", scene=SMALL_SCENE.replace("frame_dt = 0.01", "frame_dt = 0.02"))
        self.refused(3, [*TRAIN, "slow.h5", "--steps", 2], "slow.h5", "expected a step (frame_dt) of 0.01")
        self.generate("rough.h5", scene=SMALL_SCENE.replace("{ min = 25, max = 40 }", "55"))
        self.mote(*TRAIN, "rough.h5", "--steps", 2)
        self.assertEqual(self.mote("info", "m.safetensors")["attributes"]["friction_angle"]["max"], 55)


if __name__ == "__main__":
    unittest.main()
