"""The heats against the graph network simulator."""

import os
import statistics
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path
from shutil import which
from typing import Any

from race_common import ROOT, Track, measured, mote, probe, shipped, write

HERE = Path(__file__).resolve().parent
MATERIALS = ("sand", "water", "cloth")
TEST_SCENES = 20
SIZES = {"10 layers of 128": ("--layers", 10, "--width", 128), "5 layers of 64": ("--layers", 5, "--width", 64)}


@cache
def peer_python() -> Path:
    """That of MOTE_PEERS, or of an environment that is made from peers.yml beside mote's own."""
    prefix = Path(os.environ.get("MOTE_PEERS") or Path(sys.prefix).parent / "peers")
    if not (prefix / "bin/python").exists():
        installer = next(filter(None, map(which, ("micromamba", "mamba", "conda"))), None)
        if installer is None:
            sys.exit(f"error: found no Python in {prefix}; create it from {HERE / 'peers.yml'}, or pass --no-gns")
        create = [installer, "env", "create", "--yes", "--prefix", str(prefix), "--file", str(HERE / "peers.yml")]
        subprocess.run(create, stdout=sys.stderr, check=True)
    return prefix / "bin/python"


def gns(*arguments: object) -> Any:
    # Left to itself, malloc hands each large tensor back to the system, which slows GNS down.
    tuned = {"MALLOC_MMAP_THRESHOLD_": "2000000000", "MALLOC_TRIM_THRESHOLD_": "4000000000", "PYTHONPATH": ""}
    return measured(peer_python(), HERE / "gns_peer.py", *arguments, environment=os.environ | tuned)[0]


def step_times(track: Track, threads: int) -> dict[str, float]:
    """Seconds for a frame of 5,000 particles. Ours is taken before, between and after theirs."""
    data = track.collapse(20, 25, 10)
    ours, seconds = [], {}
    for name in (*SIZES, None):
        ours.append(probe(data, "--model", shipped("sand"), "--threads", threads)["seconds"])
        if name:
            seconds[name] = gns("time", data, *SIZES[name], "--threads", threads)["seconds"]
    return seconds | {"mote": statistics.median(ours)}


def early_bias(material: str) -> float:
    """Both sides draw early frames more often, as the material's recipe does."""
    return float(tomllib.loads((ROOT / f"workflows/{material}/train.toml").read_text()).get("early_bias", 1.3))


def train_gns(track: Track, material: str, minutes: float) -> Any:
    """The small network, since the standard one takes a few hundred updates in this time."""
    data = (track.training_set(material), "--test", track.test_set(material), "--scenes", TEST_SCENES)
    settings = (*SIZES["5 layers of 64"], "--rate", 1e-3, "--early-bias", early_bias(material))
    return gns("learn", *data, *settings, "--minutes", minutes) | {"minutes": minutes}


def train_mote(track: Track, material: str, minutes: float) -> Any:
    """With the default network and a stride of one frame, on one thread as GNS is."""
    model = track.folder / f"{material}.safetensors"
    settings = write(
        track.folder / f"{material}.toml", f"cpu_minutes = {minutes}\nearly_bias = {early_bias(material)}\n"
    )
    updates = mote("train", track.training_set(material), "-o", model, "--config", settings, "--threads", 1)["updates"]
    result = probe(track.test_set(material), "--model", model, "--scenes", TEST_SCENES)
    return {"errors": result["errors"], "updates": updates, "minutes": minutes}
