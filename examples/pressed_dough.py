"""Writes point clouds with h5py alone: a made-up lump that a plate presses flat, seen from one side, with z up.

mote-python examples/pressed_dough.py scans.h5
mote import scans.h5 -o dough.h5 --observations loose --spacing 0.01
mote train dough.h5 -o dough.safetensors --minutes 1
mote evaluate dough.safetensors dough.h5
"""

import sys

import h5py
import numpy as np
from numpy.typing import NDArray

FRAMES, FRAME_DT = 16, 0.02


def scan(random: np.random.Generator, radius: float, height: float, first: bool) -> NDArray[np.float64]:
    """[points, 3] on the side of a cylinder. The first scan goes all round it, and over its top."""
    count = random.integers(150, 250) * (4 if first else 1)
    angle = random.uniform(0, 2 * np.pi if first else 1.3 * np.pi, count)
    out, up = np.full(count, radius), random.uniform(0, height, count)
    if first:
        out[::4], up[::4] = radius * np.sqrt(random.uniform(size=len(out[::4]))), height
    return np.stack([out * np.cos(angle), out * np.sin(angle), up], axis=1) + random.normal(0, 3e-4, (count, 3))


def main(path: str) -> None:
    random = np.random.default_rng(0)
    side = np.arange(-0.08, 0.081, 0.01)
    table = np.array([(x, y, 0) for x in side for y in side])
    with h5py.File(path, "x") as file:
        file.attrs.update(format="mote-dataset", version=1)
        for index in range(10):
            radius = random.uniform(0.025, 0.032)
            heights = 0.05 - random.uniform(0.05, 0.09) * FRAME_DT * np.arange(FRAMES)
            run = file.create_group(f"trajectories/press{index}")
            run.attrs["frame_dt"] = FRAME_DT
            for frame, height in enumerate(heights):
                run[f"clouds/{frame}"] = scan(random, radius * np.sqrt(heights[0] / height), height, frame == 0)
            run["gravity"] = [0, 0, -9.81]
            run["boundary/position"] = [np.concatenate([table, table + [0, 0, height]]) for height in heights]
            run["boundary/normal"] = np.repeat([[0, 0, 1], [0, 0, -1]], len(table), axis=0)


if __name__ == "__main__":
    main(sys.argv[1])
