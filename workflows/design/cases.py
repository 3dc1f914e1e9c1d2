"""What the two studies of `mote design` share: their command line, their scenes and their table."""

import argparse
import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
Row = dict[str, float]


def mote(*arguments: object) -> dict[str, Any]:
    """On one thread, so that times compare."""
    command = ["mote", *map(str, arguments), "--json", "--quiet", "--threads", "1"]
    result: dict[str, Any] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return result


@dataclass
class Case:
    """One draw of a scene file. It counts what the solver is asked for."""

    model: Path
    scene: Path
    seed: int
    name: str
    folder: Path
    solver_rollouts: int = 0
    solver_seconds: float = 0

    def design(self, *arguments: object) -> dict[str, Any]:
        return mote("design", self.model, self.scene, "--seed", self.seed, "--trajectory", self.name, *arguments)

    def solve(self, start: str, *arguments: object) -> dict[str, float]:
        """The true solver's result for these values. Only its own stepping counts as its time."""
        verified: dict[str, float] = self.design(*arguments, "--start", start, "--iterations", 0, "--verify")[
            "verified"
        ]
        self.solver_rollouts += 1
        self.solver_seconds += verified["seconds"]
        return verified


def run(description: str | None, material: str, scene: Path, *studies: Callable[[Case, h5py.Group], Row]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--study", choices=[study.__name__ for study in studies], default=studies[0].__name__)
    options = parser.parse_args()
    study = next(study for study in studies if study.__name__ == options.study)
    truth = options.folder / "truth.h5"
    mote("generate", scene, "-o", truth, "--seed", options.seed, "--count", options.count, "--force")

    def show(name: str, row: Row) -> None:
        print(f"{name:<8}", *(f"{value:>{len(key)}.3g}" for key, value in row.items()), sep="  ", flush=True)

    rows: list[Row] = []
    with h5py.File(truth) as file:
        for name, group in file["trajectories"].items():
            model = ROOT / f"data/models/{material}.safetensors"
            rows.append(study(Case(model, scene, options.seed, name, options.folder), group))
            if len(rows) == 1:
                print(f"{'scene':<8}", *rows[0], sep="  ")
            show(name, rows[-1])
    for name, summary in (("median", np.median), ("most", np.max), ("sum", np.sum)):
        show(name, {key: float(summary([row[key] for row in rows])) for key in rows[0]})
