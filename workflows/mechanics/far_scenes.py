"""Runs a model of sand and one of water on scenes far from their training, where mechanics says what must happen.

python workflows/mechanics/far_scenes.py DIR [--sand MODEL] [--water MODEL] [--json]

DIR keeps the solver's runs, which serve any number of models.
"""

import argparse
import json
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Figures = Iterator[tuple[str, float, float]]  # what is measured, its right value, and the model's

DT, SPACING, G = 0.01, 0.02, 9.81
SAND = 'material = { kind = "sand", friction_angle = 30 }\n'
WATER = 'material = { kind = "water", viscosity = 0.3 }\n'


def scene(frames: int, material: str, *tables: str, gravity: float = G) -> str:
    head = f"frames = {frames}\nframe_dt = {DT}\nspacing = {SPACING}\ngravity = [0, {-gravity}, 0]\n"
    return head + material + "".join(tables)


def block(edge: float, keys: str) -> str:
    return f'[[body]]\nshape = "box"\nsize = [{edge}, {edge}, {edge}]\n{keys}\n'


def floor(width: float, keys: str = "") -> str:
    return f'[[obstacle]]\nshape = "plane"\nnormal = [0, 1, 0]\nwidth = {width}\n{keys}\n'


def mote(*arguments: object) -> None:
    subprocess.run(["mote", *map(str, arguments), "--force", "--quiet"], stdout=subprocess.DEVNULL, check=True)


@dataclass
class Run:
    position: Array
    velocity: Array

    @staticmethod
    def read(path: Path) -> "Run":
        with h5py.File(path) as file:
            group = file["trajectories/0000"]
            return Run(group["position"][()].astype(float), group["velocity"][()].astype(float))

    def error(self, truth: "Run") -> float:
        moved = truth.position - truth.position[0]
        return float(np.sqrt(np.sum((self.position - truth.position) ** 2) / np.sum(moved**2)))


@dataclass
class Bench:
    """One case's files, and the model that it tries."""

    stem: Path
    model: str

    def write(self, text: str) -> Path:
        path = self.stem.with_suffix(".toml")
        path.write_text(text)
        return path

    def solve(self, text: str) -> Run:
        truth = self.stem.with_suffix(".truth.h5")
        if not truth.exists():
            mote("generate", self.write(text), "-o", truth)
        return Run.read(truth)

    def roll(self, source: Path, *options: object) -> Run:
        mote("rollout", self.model, source, "-o", self.stem.with_suffix(".model.h5"), *options)
        return Run.read(self.stem.with_suffix(".model.h5"))

    def predict(self, text: str) -> Run:
        return self.roll(self.write(text))

    def predict_from(self, position: Array, velocity: Array, frames: int) -> Run:
        """Sand that no scene file can place, beside a floor at y = 0."""
        start = self.stem.with_suffix(".start.h5")
        mote("generate", self.write(scene(1, SAND, block(0.1, "drop = 0"), floor(1))), "-o", start)
        with h5py.File(start, "a") as file:
            group = file["trajectories/0000"]
            for name in ("mass", *(f"attributes/{key}" for key in group["attributes"])):
                values, unit = np.full(len(position), group[name][0]), dict(group[name].attrs)
                del group[name]
                group.create_dataset(name, data=values).attrs.update(unit)
            del group["position"], group["velocity"]
            group.pop("fields", None)
            group["position"], group["velocity"] = position[None], velocity[None]
        return self.roll(start, "--frames", frames)


def high_drop(bench: Bench) -> Figures:
    run = bench.predict(scene(63, SAND, block(0.16, "drop = 2"), floor(3)))
    yield "speed after falling 1.9 m, m/s", G * 62 * DT, -run.velocity[-1, :, 1].mean()


def lone_grain(bench: Bench) -> Figures:
    start, velocity, time = np.array([[0.0, 1, 0]]), np.array([[0.5, 1, -0.2]]), 30 * DT
    drop = G * time**2 / 2
    miss = bench.predict_from(start, velocity, 31).position[-1] - (start + time * velocity - [0, drop, 0])
    yield "miss of its parabola, over the drop", 0, float(np.linalg.norm(miss)) / drop


def tall_column(bench: Bench) -> Figures:
    text = scene(120, SAND, '[[body]]\nshape = "cylinder"\nradius = 0.08\nheight = 0.8\ndrop = 0\n', floor(2.4))
    truth, run = bench.solve(text), bench.predict(text)
    true_top, top = (each.position[..., 1].max(axis=1) for each in (truth, run))
    yield "rise above its first top, m", 0, (top - top[0]).max()
    yield "top after 0.3 s, m", true_top[30], top[30]
    yield "top at the end, m", true_top[-1], top[-1]
    yield "relative error", 0, run.error(truth)


def collision(bench: Bench) -> Figures:
    left = block(0.12, "center = [-0.12, 0, 0]\nvelocity = [1, 0, 0]")
    right = block(0.12, "center = [0.12, 0.03, 0]\nvelocity = [-0.6, 0, 0]")
    mean = bench.predict(scene(60, SAND, left, right, gravity=0)).velocity[-1].mean(axis=0)
    yield "mean velocity along the line, m/s", 0.2, mean[0]
    yield "and across it", 0, float(np.linalg.norm(mean[1:]))


def conveyor(bench: Bench) -> Figures:
    text = scene(80, SAND, block(0.16, "drop = 0"), floor(2, "velocity = [0.5, 0, 0]"))
    right, found = (
        (run.position[-1] - run.position[0])[:, 0].mean() for run in (bench.solve(text), bench.predict(text))
    )
    yield "distance carried, m", right, found


def tank_corner(bench: Bench) -> Figures:
    tank = '[[obstacle]]\nshape = "tank"\nsize = [0.4, 0.4, 0.4]\nlid = true\n'
    run = bench.predict(scene(40, SAND, block(0.12, "velocity = [2, 2, 2]"), tank))
    yield "share that escapes", 0, (np.abs(run.position).max(axis=(0, 2)) > 0.2).mean()


def under_a_floor(bench: Bench) -> Figures:
    position = SPACING * (np.mgrid[:5, -5:0, :5].reshape(3, -1).T + 0.5)
    height = bench.predict_from(position, np.zeros_like(position), 31).position[..., 1]
    yield "share that gets on top", 0, (height.max(axis=0) > 0).mean()
    yield "fall in 0.3 s, m", G * 0.3**2 / 2, (height[0] - height[-1]).mean()
    yield "the least fall of a grain, m", G * 0.3**2 / 2, (height[0] - height[-1]).min()


def water_drop(bench: Bench) -> Figures:
    position = bench.predict(scene(120, WATER, block(0.16, "drop = 4"), floor(3))).position
    under = position[..., 1] < -SPACING / 2
    first_under = position[under.argmax(axis=0), np.arange(position.shape[1])]
    yield "share that passes the floor", 0, (under.any(axis=0) & (np.abs(first_under).max(axis=1) < 1.5)).mean()


def coarse_floor(bench: Bench) -> Figures:
    """Here the right value is the model's own error on a floor that is sampled as usual."""
    text = scene(31, WATER, block(0.2, "drop = 0.05"), floor(2.4))
    truth = bench.solve(text)
    usual, coarse = (bench.predict(f"boundary_spacing = {times * SPACING}\n{text}").error(truth) for times in (1, 3))
    yield "relative error, sampled 3 times as coarsely", usual, coarse


CASES: dict[str, list[Callable[[Bench], Figures]]] = {
    "sand": [high_drop, lone_grain, tall_column, collision, conveyor, tank_corner, under_a_floor],
    "water": [water_drop, coarse_floor],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    for material in CASES:
        parser.add_argument(f"--{material}", metavar="MODEL", help=f"with neither, the shipped {material}")
    parser.add_argument("--json", action="store_true")
    options = vars(parser.parse_args())
    options["folder"].mkdir(parents=True, exist_ok=True)
    models = {material: options[material] for material in CASES if options[material]} or {name: name for name in CASES}

    rows = [
        {"case": case.__name__, "measure": measure, "right": float(right), "found": float(found)}
        for material, model in models.items()
        for case in CASES[material]
        for measure, right, found in case(Bench(options["folder"] / case.__name__, model))
    ]
    if options["json"]:
        print(json.dumps(rows))
        return
    print(f"{'':<60}{'right':>10}{'found':>10}")
    for row in rows:
        print(f"{row['case']:<15}{row['measure']:<45}{row['right']:>10.3g}{row['found']:>10.3g}")


if __name__ == "__main__":
    main()
