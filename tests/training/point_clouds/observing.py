"""Small made-up scans, and what the tests of observations share."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from harness import MOTE, ROOT, Case, read_safetensors

JELLY = """\
frames = 20
frame_dt = 0.01
spacing = 0.02
gravity = [0, -9.81, 0]

[material]
kind = "elastic"
youngs_modulus = 1.2e4

[[body]]
shape = "box"
size = [0.08, 0.06, 0.06]
rotation = [{ min = -20, max = 20 }, { min = 0, max = 360 }, 0]
drop = { min = 0.03, max = 0.05 }
velocity = [{ min = -0.5, max = 0.5 }, 0, 0]

[[obstacle]]
shape = "plane"
normal = [0, 1, 0]
width = 0.5
"""


def dome(random, count=2000, radius=0.04, noise=3e-4):
    """The upper half of a sphere, on z = 0."""
    points = random.normal(size=(count, 3))
    points[:, 2] = np.abs(points[:, 2])
    return radius * points / np.linalg.norm(points, axis=1, keepdims=True) + random.normal(0, noise, (count, 3))


def write_csv(path, rows, header="x,y,z"):
    Path(path).parent.mkdir(exist_ok=True)
    np.savetxt(path, rows, delimiter=",", header=header, comments="", fmt="%.6g")


def nearest_distances(points, others):
    """To the nearest of the others that is not the point itself."""
    distances = np.linalg.norm(points[:, None] - others, axis=2)
    return np.where(distances > 0, distances, np.inf).min(axis=1)


class Observing(Case):
    def observe(self, scene=JELLY, count=6):
        """truth.h5, and seen.h5 from its clouds."""
        self.generate("truth.h5", count, scene)
        subprocess.run(
            [sys.executable, ROOT / "workflows/observations/degrade.py", "truth.h5", "clouds.h5"], check=True
        )
        self.mote("import", "clouds.h5", "-o", "seen.h5", "--observations", "solid", "--spacing", 0.02)

    def stop(self, *arguments):
        """Starts to train m.safetensors, and stops at the first validation."""
        with subprocess.Popen([MOTE, *map(str, arguments), "--quiet"], stdout=subprocess.DEVNULL) as job:
            while not Path("m.log.csv").exists() and job.poll() is None:
                time.sleep(0.005)
            job.terminate()
        self.assertEqual(job.returncode, 75)

    def assert_same_model(self, one, other):
        (first, weights), (second, others) = read_safetensors(one), read_safetensors(other)
        np.testing.assert_equal(weights, others)
        self.assertEqual((first["scales"], first["domain"]), (second["scales"], second["domain"]))
