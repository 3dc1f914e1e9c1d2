"""Each kind of model that was released opens, predicts what it did, and can be trained further.

Each folder of released/ has a small dataset, a model trained on such data, and that model's rollout, as the release
wrote them. They are never made again. The model in no_logarithmic/ had the keys taken out that the shipped paste
lacks, before its rollout: `logarithmic`, `slots` and `stride`. Its attributes span factors of 6 and of 10.
"""

import json
import shutil
import subprocess
import time
import unittest
from pathlib import Path

import numpy as np
from harness import MOTE, Case, read, read_safetensors, write_safetensors

RELEASED = Path(__file__).with_name("released")
CURRENT = 5
TUNE = ["train", "data.h5", "--init-from", "model.safetensors", "-o", "tuned.safetensors", "--config", "train.toml"]


class Released:
    """What every kind must do."""

    folder = ""
    version, stride = 1, 1
    kind, springs, incompressible = "material", False, False

    def setUp(self):
        super().setUp()
        shutil.copytree(RELEASED / self.folder, ".", dirs_exist_ok=True)

    def misses(self, model):
        """Of the first step and of all frames: the largest change from the released rollout, over the RMS displacement.

        The first step's leaves out what a position's last bit is worth.
        """
        before, before_velocity = (read("rollout.h5", array).astype(float) for array in ("position", "velocity"))
        with self.edit("rollout.h5") as file:
            options = "--trajectory", *file["trajectories"], "--frames", len(before)
        self.mote("rollout", model, "data.h5", "-o", "out.h5", "--force", *options)
        change = np.abs(read("out.h5", "position") - before)
        moved = np.sqrt(np.mean(np.sum((before - before[0]) ** 2, 2), 1))
        first = (change - np.spacing(np.abs(before).astype("f4")))[: self.stride + 1].max() / moved[self.stride]
        speed = np.sqrt(np.mean(np.sum(before_velocity[: self.stride + 1] ** 2, 2)))
        velocity = np.abs(read("out.h5", "velocity") - before_velocity)[self.stride].max() / speed
        return first, velocity, change.max() / moved[-1]

    def assert_as_released(self, model):
        np.testing.assert_array_less(self.misses(model), [1e-5, 1e-4, 1e-4])

    def edited(self, key=None, change=None):
        """The model with a part of its metadata changed, or else with no output from its head."""
        metadata, tensors = read_safetensors("model.safetensors")
        metadata.pop("checksum", None)
        if key:
            value = json.loads(metadata[key])
            change(value)
            metadata[key] = json.dumps(value)
        else:
            tensors |= {name: 0 * tensors[name] for name in ("head.out.weight", "head.out.bias")}
        write_safetensors("edited.safetensors", metadata, tensors)
        return "edited.safetensors"

    def assert_matters(self, *edit):
        self.assertGreater(self.misses(self.edited(*edit))[0], 1e-4)

    def assert_current(self, path):
        metadata, _ = read_safetensors(path)
        stages = json.loads(metadata["stages"])
        self.assertEqual((metadata["version"], json.loads(metadata["spec"])["stride"]), (str(CURRENT), self.stride))
        for key in ("kind", "springs", "incompressible"):
            self.assertEqual(stages[key], getattr(self, key), key)

    def test_it_predicts_what_it_did(self):
        self.assertEqual(self.mote("info", "model.safetensors")["version"], self.version)
        self.assert_as_released("model.safetensors")
        self.assert_matters()

    def test_it_can_be_fine_tuned_into_the_current_version(self):
        Path("train.toml").write_text("steps = 2\nlanes = 1\nscenes = 1\nvalidations = 1")
        result = self.mote(*TUNE)
        self.assertEqual(result["updates"], 2)
        self.assert_current("tuned.safetensors")
        for model, key in (("model.safetensors", "valid_parent_error"), ("tuned.safetensors", "valid_error")):
            scored = self.mote("evaluate", model, "data.h5", "--trajectory", "0001")  # the one that validates
            self.assertAlmostEqual(scored["relative_error"] / result[key], 1, delta=1e-4)


class Resumed(Released):
    """The folder also has a checkpoint of the run that gave its model."""

    def test_its_checkpoint_resumes_into_the_current_version(self):
        resume = ["train", "data.h5", "-o", "stopped.safetensors", "--resume"]
        info = self.mote("info", "stopped.checkpoint")
        self.assertEqual((info["kind"], info["version"]), ("checkpoint", self.version))
        log = json.loads(read_safetensors("stopped.checkpoint")[0]["run"])["progress"]["log"]
        with subprocess.Popen([MOTE, *resume, "--quiet"], stdout=subprocess.DEVNULL) as job:
            while not Path("stopped.log.csv").exists() and job.poll() is None:
                time.sleep(0.001)
            job.terminate()
        self.assertEqual(job.returncode, 75)
        self.assert_current("stopped.checkpoint")

        result = self.mote(*resume)
        self.assert_current("stopped.safetensors")
        self.assertTrue(Path("stopped.log.csv").read_text().startswith(log))
        trained = json.loads(read_safetensors("model.safetensors")[0]["training"])
        self.assertEqual(result["updates"], trained["updates"])
        self.assertAlmostEqual(result["valid_error"] / trained["valid_error"], 1, delta=1e-3)


class Plain(Resumed, Case):
    folder = "plain"


class Stride(Resumed, Case):
    folder, version, stride = "stride", 2, 3


class Pairs(Released, Case):
    folder, version = "pairs", 4


class Springs(Released, Case):
    folder, springs = "springs", True

    def test_its_springs_matter(self):
        self.assert_matters("scales", lambda scales: scales["springs"].clear())


class Incompressible(Released, Case):
    folder, incompressible = "incompressible", True

    def test_its_density_ceiling_matters(self):
        self.assert_matters("scales", lambda scales: scales.update(density_ceiling=0))


class Molecule(Released, Case):
    folder, kind = "molecule", "molecule"


class NoLogarithmic(Released, Case):
    folder = "no_logarithmic"

    def test_only_the_attribute_that_spans_a_factor_of_eight_is_logarithmic(self):
        def stated(*scales):
            def change(domain):
                for attribute, scale in zip(domain["attributes"], scales, strict=True):
                    attribute["logarithmic"] = scale

            return "domain", change

        self.assertNotIn(b"logarithmic", Path("model.safetensors").read_bytes())
        self.assert_as_released(self.edited(*stated(False, True)))
        self.assert_matters(*stated(True, True))
        self.assert_matters(*stated(False, False))


if __name__ == "__main__":
    unittest.main()
