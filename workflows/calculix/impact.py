"""Strikes a block that yields against the base that holds it, in CalculiX. SI units, z up.

The material is elastic-plastic after von Mises, with a little hardening, in finite strain. The run is written as
block.npz, with each brick cut into the six tetrahedra that mote takes as its topology.
"""

import argparse
import subprocess
import tempfile
from itertools import permutations, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

SPACING, DENSITY, MODULUS, POISSON, HARDENING = 0.02, 1000, 6e5, 0.3, 1e4
FRAME_DT, FRAMES, INCREMENTS = 0.005, 30, 2
BRICK = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)]

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


def cells(shape: Indices, corners: Any) -> Indices:
    """For each brick of a lattice of nodes, the nodes at these offsets."""
    first = np.array(list(product(*map(range, shape - 1))))
    return np.array(np.ravel_multi_index(tuple((first[:, None] + corners).T), tuple(shape))).T


def deck(rest: Floats, bricks: Indices, velocity: Floats, yield_stress: float) -> str:
    lines = ["*NODE, NSET=ALL", *(f"{i}, {x:.6g}, {y:.6g}, {z:.6g}" for i, (x, y, z) in enumerate(rest, 1))]
    lines += ["*ELEMENT, TYPE=C3D8, ELSET=BLOCK"]
    lines += [", ".join(map(str, [k, *nodes + 1])) for k, nodes in enumerate(bricks, 1)]
    lines += ["*BOUNDARY", *(f"{i + 1}, 1, 3" for i in np.flatnonzero(rest[:, 2] == 0))]
    lines += ["*INITIAL CONDITIONS, TYPE=VELOCITY"]
    lines += [f"{i + 1}, {axis + 1}, {value:.6g}" for (i, axis), value in np.ndenumerate(velocity) if value]
    return (
        "\n".join(lines)
        + f"""
*MATERIAL, NAME=SOFT
*ELASTIC
{MODULUS}, {POISSON}
*PLASTIC
{yield_stress}, 0
{yield_stress + 2 * HARDENING}, 2
*DENSITY
{DENSITY}
*SOLID SECTION, ELSET=BLOCK, MATERIAL=SOFT
*TIME POINTS, NAME=FRAMES, GENERATE
{FRAME_DT}, {FRAMES * FRAME_DT:.6g}, {FRAME_DT}
*STEP, NLGEOM, INC=10000
*DYNAMIC
{FRAME_DT / INCREMENTS}, {FRAMES * FRAME_DT:.6g}, 1e-7, {FRAME_DT / INCREMENTS}
*DLOAD
BLOCK, GRAV, 9.81, 0, 0, -1
*NODE FILE, TIME POINTS=FRAMES
U, V
*END STEP
"""
    )


def results(text: str, name: str) -> Floats:
    """[frames, nodes, 3] from the blocks of that name in a .frd file, whose numbers are 12 characters wide."""
    blocks = [block.partition("\n -3")[0].splitlines() for block in text.split(f" -4  {name}")[1:]]
    rows = [[line for line in block if line.startswith(" -1")] for block in blocks]
    return np.array([[[float(row[at : at + 12]) for at in (13, 25, 37)] for row in frame] for frame in rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scene", type=int, default=0, help="the seed that draws the scene")
    parser.add_argument("--yield-stress", type=float, default=1e4)
    options = parser.parse_args()

    random = np.random.default_rng(options.scene)
    shape = random.integers([4, 4, 6], [6, 7, 10])
    rest = SPACING * np.array(list(product(*map(range, shape))))
    height, arm = rest[:, 2:] / rest[:, 2].max(), rest - rest.mean(axis=0)
    sway, spin = random.uniform(-1.6, 1.6, 2), random.uniform(-25, 25)
    velocity = height * ([*sway, 0] + np.cross([0, 0, spin], arm)) + (height > 0) * [0, 0, random.uniform(-2.2, 0.5)]
    bricks = cells(shape, BRICK)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.inp").write_text(deck(rest, bricks, velocity, options.yield_stress))
        subprocess.run(["ccx", "job"], cwd=folder, stdout=subprocess.DEVNULL, check=True)
        text = Path(folder, "job.frd").read_text()
    moved, speeds = results(text, "DISP"), results(text, "VELO")
    if len(moved) != FRAMES:
        raise SystemExit(f"CalculiX wrote {len(moved)} of {FRAMES} frames")

    paths = [np.cumsum([[0, 0, 0], *order], axis=0) for order in permutations(np.eye(3, dtype=int))]
    arrays: dict[str, Any] = {
        "position": np.concatenate([[rest], rest + moved]),
        "velocity": np.concatenate([[velocity], speeds]),
        "mass": DENSITY * SPACING**3 / 8 * np.bincount(bricks.ravel()),
        "prescribed": rest[:, 2] == 0,
        "topology/tets": np.concatenate([cells(shape, path) for path in paths]),
    }
    options.folder.mkdir(parents=True, exist_ok=True)
    np.savez(options.folder / "block.npz", **arrays)


if __name__ == "__main__":
    main()
