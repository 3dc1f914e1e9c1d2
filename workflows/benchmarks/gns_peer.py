"""Trains, scores and times GNS for the benchmark, which runs this in the environment of peers.yml. Prints JSON."""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import torch
from gns_network import HISTORY, Array, Run, Simulator, measure


def varying_attributes(path: Path) -> list[str]:
    with h5py.File(path) as file:
        groups = [group["attributes"] for group in file["trajectories"].values()]
        varying = [name for name in groups[0] if len({group[name][0] for group in groups}) > 1]
        return varying or list(groups[0])[:1]


def load(path: Path, split: str, attributes: list[str], most: int | None = None) -> list[Run]:
    with h5py.File(path) as file:
        groups = [group for group in file["trajectories"].values() if group.attrs["split"] == split]
        return [Run(group, attributes) for group in groups[:most]]


def loss_at(model: Simulator, run: Run, frame: int, noise: float, random: np.random.Generator) -> Any:
    """The velocities of the history take a random walk, and the target undoes that of the last."""
    history = run.position[frame - HISTORY : frame + 1].copy()
    kicks = random.normal(0, noise / HISTORY**0.5, history[1:].shape) * run.free[:, None]
    shift = kicks.cumsum(0).cumsum(0)
    history[1:] += shift
    target = run.position[frame + 1] + shift[-1] - 2 * history[-1] + history[-2]
    wanted = torch.from_numpy(((target - model.scales.gravity) / model.scales.acceleration).astype(np.float32))
    return (model(run, history, frame) - wanted)[torch.from_numpy(run.free)].square().mean()


def train(model: Simulator, runs: list[Run], options: argparse.Namespace) -> int:
    """Adam, with the paper's hundredfold decay fitted to the budget. Reading the data is free."""
    random, optimizer = np.random.default_rng(0), torch.optim.Adam(model.parameters(), fused=True)
    start, updates = time.process_time(), 0
    while (spent := (time.process_time() - start) / (60 * options.minutes)) < 1:
        updates += 1
        optimizer.param_groups[0]["lr"] = options.rate * min(updates / 50, 1, 0.01 + 1.5 * (1 - spent))
        run = runs[random.integers(len(runs))]
        frame = HISTORY + int(random.random() ** options.early_bias * (len(run.position) - 1 - HISTORY))
        optimizer.zero_grad()
        loss_at(model, run, frame, options.noise, random).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimizer.step()
    return updates


def relative_error(model: Simulator, run: Run, frames: int) -> float:
    """By mote's measure. GNS is given the first six frames, and they count for it."""
    truth = run.position[:frames]
    rolled: Array = truth.copy()
    for frame in range(HISTORY, len(truth) - 1):
        rolled[frame + 1] = model.step(run, rolled[frame - HISTORY : frame + 1], frame)
    return float(np.sqrt(np.sum((rolled - truth) ** 2) / np.sum((truth - truth[0]) ** 2)))


def learn(options: argparse.Namespace) -> dict[str, Any]:
    attributes = varying_attributes(options.data)
    runs = load(options.data, "train", attributes)
    model = Simulator(options.layers, options.width, measure(runs, options.noise))
    updates = train(model, runs, options)
    tests = load(options.test or options.data, "test" if options.test else "valid", attributes, options.scenes)
    return {"updates": updates, "errors": [relative_error(model, run, options.frames) for run in tests]}


def time_steps(options: argparse.Namespace) -> dict[str, Any]:
    """From true frames, so that the graph has the edges of a good rollout whatever the weights are."""
    (run,) = load(options.data, "test", varying_attributes(options.data), 1)
    scales = measure([run], options.noise)
    scales.attribute_spread += 1
    model, seconds = Simulator(options.layers, options.width, scales), []
    for frame in np.linspace(HISTORY, len(run.position) - 2, 6).astype(int):
        start = time.perf_counter()
        model.step(run, run.position[frame - HISTORY : frame + 1], frame)
        seconds.append(time.perf_counter() - start)
    return {"seconds": float(np.median(seconds[1:]))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["learn", "time"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--test", type=Path, help="default: the validation split of the data")
    parser.add_argument("--scenes", type=int, help="to test on; default: all")
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--layers", type=int, default=10)
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--minutes", type=float, default=20, help="of CPU time")
    parser.add_argument("--rate", type=float, default=1e-4)
    parser.add_argument("--noise", type=float, default=0.02, help="of the last velocity, in radii a frame")
    parser.add_argument("--early-bias", type=float, default=1, help="above 1, early frames are drawn more often")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    torch.manual_seed(0)
    print(json.dumps((learn if options.task == "learn" else time_steps)(options)))


if __name__ == "__main__":
    main()
