"""Writes a dataset with h5py alone: grains that bounce on a floor, with z up.

mote-python examples/bouncing_grains.py grains.h5
mote train grains.h5 -o grains.safetensors --minutes 0.5
"""

import sys

import h5py
import numpy as np
from numpy.typing import NDArray

FRAME_DT = 0.01
GRAVITY = np.array([0, 0, -9.81])


def simulate(random: np.random.Generator) -> NDArray[np.float64]:
    """[2, frames, grains, 3]: positions and velocities. The floor is a damped spring."""
    x, v = random.uniform([-0.2, -0.2, 0.02], [0.2, 0.2, 0.15], (20, 3)), random.normal(0, 0.3, (20, 3))
    frames = []
    for substep in range(40 * 20):
        if substep % 20 == 0:
            frames.append((x.copy(), v.copy()))
        v += FRAME_DT / 20 * GRAVITY
        v[:, 2] -= FRAME_DT / 20 * (x[:, 2] < 0) * (2e4 * x[:, 2] + 30 * v[:, 2])
        x += FRAME_DT / 20 * v
    return np.stack(frames, axis=1)


def main(path: str) -> None:
    random = np.random.default_rng(0)
    side = np.arange(-0.8, 0.8, 0.05)
    floor = np.array([(x, y, 0) for x in side for y in side])
    with h5py.File(path, "x") as file:
        file.attrs.update(format="mote-dataset", version=1)
        for index in range(40):
            run = file.create_group(f"trajectories/run{index}")
            run.attrs.update(frame_dt=FRAME_DT, split="train" if index < 36 else "test")
            run["position"], run["velocity"] = simulate(random)
            run["gravity"] = GRAVITY
            run["boundary/position"] = floor
            run["boundary/normal"] = np.tile([0, 0, 1], (len(floor), 1))


if __name__ == "__main__":
    main(sys.argv[1])
