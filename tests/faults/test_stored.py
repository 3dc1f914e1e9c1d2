"""Stored files: those of the first release open and mean what they did, and damage to them is found.

test_released.py describes the fixtures, and tests their models and training checkpoints.
"""

import random
import shutil
import unittest
from pathlib import Path

import numpy as np
from harness import ROOT, Case, read, read_safetensors, write_safetensors

FIXTURES = Path(__file__).with_name("released") / "plain"
DYNAMICS = ["md", "openmm", "alanine", "-o", "run.dcd", "--time", "0.2ps", "--resume"]
RESUME = ["train", "data.h5", "-o", "stopped.safetensors", "--resume"]
ROLLOUT = ["rollout", "model.safetensors", "data.h5", "-o", "out.h5", "--force"]


class StoredCase(Case):
    def setUp(self):
        super().setUp()
        shutil.copytree(FIXTURES, ".", dirs_exist_ok=True)


class Version1(StoredCase):
    def assert_same_rollout(self):
        self.mote(*ROLLOUT)
        for array, tolerance in (("position", 1e-6), ("velocity", 1e-4)):
            np.testing.assert_allclose(read("out.h5", array), read("rollout.h5", array), atol=tolerance)

    def test_the_dataset_opens_whole(self):
        info = self.mote("info", "data.h5")
        self.assertEqual((info["version"], info["splits"]), (1, {"train": 1, "valid": 1, "test": 1}))
        self.assertEqual(self.mote("check", "data.h5")["faults"], [])
        self.mote("import", "data.h5", "-o", "copy.h5")
        for array in ("position", "velocity", "mass", "gravity", "attributes/friction_angle", "boundary/normal"):
            np.testing.assert_array_equal(read("copy.h5", array, "0002"), read("data.h5", array, "0002"))

    def test_the_checkpoint_of_dynamics_resumes(self):
        self.assertEqual(self.mote("info", "run.dcd.checkpoint")["frames"], 5)
        self.assertEqual(self.mote(*DYNAMICS)["frames"], 10)
        self.assertTrue(Path("run.dcd.log.csv").read_text().startswith((FIXTURES / "run.dcd.log.csv").read_text()))

    def test_files_need_no_checksum_and_an_edit_drops_a_dataset_s(self):
        metadata, tensors = read_safetensors("model.safetensors")
        write_safetensors("model.safetensors", metadata, dict(reversed(tensors.items())))  # laid out anew
        self.assert_same_rollout()
        del metadata["checksum"]
        write_safetensors("model.safetensors", metadata, tensors)
        with self.edit() as file:
            file["trajectories/0000/position"][0, 0, 0] += 1
        self.assertNotIn(b"<xxh3>", Path("data.h5").read_bytes())
        self.assert_same_rollout()


class Damage(StoredCase):
    def damage(self, name, commands, count):
        whole, draws = Path(name).read_bytes(), random.Random(name)
        size = len(whole)

        def flipped(at):
            return whole[:at] + bytes([whole[at] ^ 1 << draws.randrange(8)]) + whole[at + 1 :]

        places = [
            0,
            7,
            8,
            size - 1,
            size - 12,
            size - 30,
            *draws.sample(range(2000), count),
            *draws.sample(range(size), count),
        ]
        if (key := whole.find(b'"checksum"')) >= 0:
            places += [key + 2, key + 14, key + 22]
        cuts = [0, 5, 100, size - 1, size - 29, size - 40, *draws.sample(range(size - 40), count // 2)]
        for k, damaged in enumerate([*map(flipped, places), *(whole[:cut] for cut in cuts)]):
            with self.subTest(name=name, flip=places[k] if k < len(places) else None, length=len(damaged)):
                Path(name).write_bytes(damaged)
                self.refused(3, commands[k % len(commands)], name)

    def test_datasets(self):
        readers = [["info", "data.h5"], ["check", "data.h5"], ROLLOUT, ["evaluate", "model.safetensors", "data.h5"]]
        readers += [["export", "data.h5", "-o", "a.pvd"], ["import", "data.h5", "-o", "a.h5"]]
        self.damage("data.h5", [*readers, ["train", "data.h5", "-o", "a.safetensors"]], 12)

    def test_a_dataset_whose_end_is_zeros(self):
        whole = Path("data.h5").read_bytes()
        for count in (32, 4096, len(whole) // 2):
            Path("data.h5").write_bytes(whole[:-count] + bytes(count))
            self.refused(3, ["check", "data.h5"], "data.h5", "damaged")

    def test_models(self):
        self.damage("model.safetensors", [["info", "model.safetensors"], ROLLOUT], 12)

    def test_training_checkpoints(self):
        self.damage("stopped.checkpoint", [["info", "stopped.checkpoint"]] * 4 + [RESUME], 6)

    def test_dynamics_checkpoints(self):
        self.damage("run.dcd.checkpoint", [DYNAMICS], 6)

    def test_the_shipped_models_have_checksums(self):
        for path in (ROOT / "data/models").iterdir():
            self.assertRegex(read_safetensors(path)[0]["checksum"], "^xxh3:[0-9a-f]{16}$")


if __name__ == "__main__":
    unittest.main()
