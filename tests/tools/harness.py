"""Runs mote as a user would, in a scratch folder."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
MOTE = os.environ.get("MOTE", "mote")
SAND_MODEL = ROOT / "data/models/sand.safetensors"
PARTICLE_SAND = ROOT / "tests/faults/released/sand.safetensors"  # with a token for each particle, and so one step

SMALL_SCENE = """\
frames = 12
frame_dt = 0.01
spacing = 0.02
gravity = [0, -9.81, 0]

[material]
kind = "sand"
friction_angle = { min = 25, max = 40 }

[[body]]
shape = "box"
size = [0.1, 0.1, { min = 0.08, max = 0.12 }]
drop = 0.01

[[obstacle]]
shape = "plane"
normal = [0, 1, 0]
width = 0.5
"""


def skip_all(reason):
    print(f"skipped: {reason}")
    sys.exit(77)


def relative_error(predicted, truth):
    return float(np.sqrt(np.sum((predicted - truth) ** 2) / np.sum((truth - truth[0]) ** 2)))


def read_safetensors(path):
    data = Path(path).read_bytes()
    length = int.from_bytes(data[:8], "little")
    header = json.loads(data[8 : 8 + length])
    metadata = header.pop("__metadata__")
    body = data[8 + length :]
    tensors = {k: np.frombuffer(body[slice(*v["data_offsets"])], "<f4").reshape(v["shape"]) for k, v in header.items()}
    return metadata, tensors


def write_safetensors(path, metadata, tensors):
    header, offset = {"__metadata__": metadata}, 0
    for name, tensor in tensors.items():
        header[name] = {"dtype": "F32", "shape": tensor.shape, "data_offsets": [offset, offset + tensor.nbytes]}
        offset += tensor.nbytes
    text = json.dumps(header).encode()
    Path(path).write_bytes(b"".join([len(text).to_bytes(8, "little"), text, *(t.tobytes() for t in tensors.values())]))


def with_other_law(source, path, index, value):
    """Copies a model of meshes, with a function of one coefficient of its law in its place."""
    metadata, tensors = read_safetensors(source)
    scales = json.loads(metadata["scales"])
    scales["springs"][index] = value(scales["springs"][index])
    del metadata["checksum"]
    write_safetensors(path, metadata | {"scales": json.dumps(scales)}, tensors)
    return path


def read(path, array, name=None):
    with h5py.File(path) as file:
        return file["trajectories"][name or next(iter(file["trajectories"]))][array][()]


class Case(unittest.TestCase):
    def setUp(self):
        folder = self.enterContext(tempfile.TemporaryDirectory(prefix="mote test ü "))
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder)

    def call(self, *arguments, **options):
        return subprocess.run([MOTE, *map(str, arguments)], capture_output=True, text=True, check=False, **options)

    def mote(self, *arguments, code=0):
        """The JSON result of a call that must end with this code."""
        done = self.call(*arguments, "--json")
        self.assertEqual(done.returncode, code, done.stderr)
        return json.loads(done.stdout)

    def refused(self, code, arguments, *parts, **options):
        """The call fails with this code, these words and a hint, and no file is touched."""

        def snapshot():
            return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

        before = snapshot()
        done = self.call(*arguments, **options)
        self.assertEqual(done.returncode, code, done.stderr)
        for part in ("error: ", "hint: ", *parts):
            self.assertIn(part, done.stderr)
        self.assertEqual(done.stdout, "")
        self.assertTrue(snapshot() == before, f"{arguments} changed the folder")

    def generate(self, path="data.h5", count=1, scene=SMALL_SCENE):
        Path("scene.toml").write_text(scene)
        return self.mote("generate", "scene.toml", "-o", path, "--count", count, "--force")

    def edit(self, path="data.h5"):
        return h5py.File(path, "a")
