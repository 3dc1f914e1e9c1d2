"""A small falling cloud, and a test case that imports it."""

import h5py
import numpy as np
from harness import Case

DT, FRAMES, COUNT = 0.02, 4, 12
TIMES = DT * np.arange(FRAMES)
_random = np.random.default_rng(5)
_start = np.stack(np.meshgrid([1, 2, 3], [1, 2], [1, 2], indexing="ij"), -1).reshape(-1, 3) * 0.25
_speed = _random.uniform(-0.2, 0.2, (COUNT, 3))
_gravity = np.array([0, -1.0, 0])
X = _start + _speed * TIMES[:, None, None] + 0.5 * _gravity * TIMES[:, None, None] ** 2
V = _speed + _gravity * TIMES[:, None, None]
IDS = 10 + 3 * np.arange(COUNT)
ORDERS = [_random.permutation(COUNT) for _ in range(FRAMES)]


def lines(rows):
    return "".join(" ".join(f"{value:.9g}" for value in row) + "\n" for row in rows)


class Imported(dict):
    """The arrays and attributes of the only trajectory by name, with what the import said."""

    said = ""


class SolverCase(Case):
    def load(self, *arguments):
        result = self.mote("import", *arguments, "-o", "out.h5", "--force")
        data = Imported()
        data.said = "\n".join(result["notes"] + result["warnings"])
        with h5py.File("out.h5") as file:
            (run,) = file["trajectories"].values()
            data.update(file.attrs)
            data.update(run.attrs)
            run.visititems(lambda name, item: data.update({name: item[()]} if isinstance(item, h5py.Dataset) else {}))
        return data

    def assert_close(self, found, expected):
        self.assertEqual(np.shape(found), np.shape(expected))
        np.testing.assert_allclose(found, expected, rtol=1e-5, atol=2e-6)

    def assert_cloud(self, data, frames=FRAMES):
        self.assert_close(data["position"], X[:frames])
        self.assert_close(data["velocity"], V[:frames])
        self.assert_close(data["frame_dt"], DT)

    def rejects(self, path, *words, code=3, options=()):
        self.refused(code, ["import", path, "-o", "refused.h5", *options], *words)
