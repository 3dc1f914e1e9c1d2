"""Small trajectories for the tests of learning datasets."""

import json
from pathlib import Path

import h5py
import numpy as np


def falling(dimension=2, side=4, frames=8, seed=0):
    """A jittered block inside [0.1, 0.9] on a parabola: [T,N,D] in float32."""
    axes = np.meshgrid(*[np.linspace(0.4, 0.6, side)] * dimension, indexing="ij")
    block = np.stack(axes, -1).reshape(-1, dimension)
    block = block + np.random.default_rng(seed).uniform(-0.01, 0.01, block.shape) / side
    t = np.linspace(0, 1, frames)[:, None, None]
    return (block + (t * np.eye(dimension)[0] - t**2 * np.eye(dimension)[1]) * 0.2 / side).astype(np.float32)


def in_3d(vectors):
    return np.concatenate([vectors, np.zeros_like(vectors)], -1)[..., :3]


def objects(*items):
    array = np.empty(len(items), dtype=object)
    for i, item in enumerate(items):
        array[i] = item
    return array


def write_json(path="metadata.json", **keys):
    Path(path).write_text(json.dumps(keys))


def trajectories(path="data.h5"):
    """Each one's arrays and attributes by name, in the order of the names' numbers."""

    def load(name, group):
        found = dict(group.attrs) | {"name": name}
        group.visititems(lambda key, item: found.update({key: item[()]} if isinstance(item, h5py.Dataset) else {}))
        return found

    with h5py.File(path) as file:
        groups = file["trajectories"]
        return [load(name, groups[name]) for name in sorted(groups, key=lambda name: (len(name), name))]


def importing(*paths):
    return ["import", *paths, "-o", "data.h5", "--force"]


def said(result, kind="notes"):
    return "\n".join(result[kind])
