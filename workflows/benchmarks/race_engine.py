"""The heats of the engine against LibTorch, the machine and itself."""

import csv
import math
import statistics
from collections.abc import Callable
from typing import Any

from race_common import ROOT, Track, generated, measured, mote, probe, shipped, write

ROUNDS = 5
TEN_THOUSAND = (20, 25, 20)
BLOCKS = [(10, 10, 10), TEN_THOUSAND, (50, 40, 50), (100, 100, 100)]


def in_turns(entrants: dict[str, Callable[[], float]], rounds: int = ROUNDS) -> dict[str, float]:
    results = [{name: run() for name, run in entrants.items()} for _ in range(rounds)]
    return {name: statistics.median(result[name] for result in results) for name in entrants}


def engines(track: Track) -> dict[str, float]:
    """Frames a second, on one of the standard scenes."""

    def rate(engine: str) -> float:
        source = (shipped("sand"), track.test_set("sand"), "--trajectory", "0000")
        result = mote("rollout", *source, "-o", track.folder / "rollout.h5", "--engine", engine, "--threads", 1)
        return float(result["steps_per_second"])

    return in_turns({"native": lambda: rate("native"), "torch": lambda: rate("torch")})


def stages(track: Track, threads: int) -> Any:
    """Of the network with a token for each particle, whose time does not depend on its weights."""
    settings = write(track.folder / "stages.toml", "steps = 1\n[model]\ntoken_size = 1\n")
    mote("train", floor_data(track), "-o", model := track.folder / "stages.safetensors", "--config", settings)
    return probe(track.collapse(*TEN_THOUSAND), "--model", model, "--stages", "--threads", threads)


def threads(track: Track) -> dict[str, float]:
    """Seconds for a frame, and for a unit of pure arithmetic, which shows what the machine's two cores can give."""

    def frame(count: int) -> float:
        return float(probe(track.collapse(*TEN_THOUSAND), "--model", shipped("sand"), "--threads", count)["seconds"])

    def arithmetic(count: int) -> float:
        peak = stages(track, count)["peak"]
        return float(peak["seconds"] / peak["operations"])

    frames = in_turns({"one": lambda: frame(1), "two": lambda: frame(2)}, 3 * ROUNDS)
    return frames | in_turns({"peak_one": lambda: arithmetic(1), "peak_two": lambda: arithmetic(2)}, 1)


def scaling(track: Track) -> list[dict[str, float]]:
    """The first 12 steps of blocks of sand, on one thread. Memory is the whole process's."""

    def run(cells: tuple[int, ...]) -> tuple[float, int]:
        files = (shipped("sand"), track.block(*cells), "-o", track.folder / "rollout.h5")
        result, memory = measured(
            "mote", "rollout", *files, "--frames", 13, "--threads", 1, "--force", "--quiet", "--json"
        )
        return 1 / result["steps_per_second"], memory

    rounds = [[run(cells) for cells in BLOCKS] for _ in range(3)]
    (track.folder / "rollout.h5").unlink()
    return [
        {
            "particles": math.prod(cells),
            "seconds": statistics.median(runs[k][0] for runs in rounds),
            "bytes": max(runs[k][1] for runs in rounds),
        }
        for k, cells in enumerate(BLOCKS)
    ]


def floor_data(track: Track, *options: object, name: str = "train") -> Any:
    return generated(track.out / "floor" / f"{name}.h5", ROOT / "workflows/sand/floor.toml", *options)


def updates(track: Track) -> dict[str, float]:
    """Updates a second with the default recipe on two threads, between the first and the last but one in the log."""
    settings = write(track.folder / "updates.toml", "steps = 100\nvalidations = 1\n")

    def rate(engine: str) -> float:
        model = track.folder / "updates.safetensors"
        mote("train", floor_data(track), "-o", model, "--config", settings, "--engine", engine, "--threads", 2)
        rows = list(csv.DictReader(model.with_suffix(".log.csv").read_text().splitlines()))
        first, last = rows[0], rows[-2]
        return (int(last["update"]) - int(first["update"])) / (float(last["seconds"]) - float(first["seconds"]))

    return in_turns({"native": lambda: rate("native"), "torch": lambda: rate("torch")}, 3)


def floor(track: Track) -> dict[str, float]:
    """Five minutes on two threads, with no settings."""
    model = track.folder / "floor.safetensors"
    mote("train", floor_data(track), "-o", model, "--threads", 2)
    new = floor_data(track, "--seed", 1, "--count", 60, "--split", "test", name="new")
    return {"error": statistics.mean(probe(new, "--model", model)["errors"])}
