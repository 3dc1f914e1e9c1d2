"""The native engine against `--engine torch` and against the solver, on the same scenes in one run.

./run python workflows/benchmarks/engines.py
"""

import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
MODEL = ROOT / "data/models/sand.safetensors"
SCENES, REPEATS, STARTS = 3, 3, (0, 15, 25, 40)


def mote(*arguments: object) -> Any:
    command = ["mote", *map(str, arguments), "--force", "--quiet", "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def solver_rate(data: Path) -> float:
    """Frames a second on one thread, for the whole command: start-up and writing count against the solver."""
    start = time.perf_counter()
    scene = ROOT / "workflows/sand/scene.toml"
    mote("generate", scene, "-o", data, "--seed", 1, "--count", SCENES, "--split", "test", "--threads", 1)
    seconds = time.perf_counter() - start
    with h5py.File(data) as file:
        return sum(len(run["position"]) - 1 for run in file["trajectories"].values()) / seconds


def disagreement(data: Path, folder: Path) -> float:
    """The largest difference of any particle after one step from a true frame, over the step's RMS displacement."""
    worst = 0.0
    for frame in STARTS:
        with h5py.File(data, "a") as file:
            for run in file["trajectories"].values():
                run["position"][0], run["velocity"][0] = run["position"][frame], run["velocity"][frame]
        for engine in ("native", "torch"):
            mote("rollout", MODEL, data, "-o", folder / engine, "--engine", engine, "--frames", 2)
        with h5py.File(folder / "native") as native, h5py.File(folder / "torch") as torch:
            for name, run in native["trajectories"].items():
                ours, theirs = run["position"][()], torch["trajectories"][name]["position"][()]
                displacement = np.sqrt(np.mean(np.sum((theirs[1] - theirs[0]) ** 2, axis=1)))
                worst = max(worst, np.linalg.norm(ours[1] - theirs[1], axis=1).max() / displacement)
    return worst


def main() -> None:
    rates: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as name:
        folder, data = Path(name), Path(name) / "data.h5"
        for _ in range(REPEATS):
            rates.setdefault("MPM solver, 1 thread", []).append(solver_rate(data))
            for engine, threads in (("torch", 1), ("native", 1), ("native", 2)):
                result = mote("rollout", MODEL, data, "-o", folder / "out", "--engine", engine, "--threads", threads)
                rates.setdefault(f"{engine}, {threads} thread{'s' * (threads > 1)}", []).append(
                    result["steps_per_second"]
                )
        with h5py.File(data) as file:
            print("particles:", *(len(run["mass"]) for run in file["trajectories"].values()))
        worst = disagreement(data, folder)
    medians = {label: statistics.median(values) for label, values in rates.items()}
    for label, rate in medians.items():
        print(f"{label:22}{rate:8.1f} steps a second{rate / medians['torch, 1 thread']:8.2f} x torch")
    print(f"native against torch: {worst:.1e} of a step's displacement, at worst")


if __name__ == "__main__":
    main()
