"""Makes datasets with forces that they do not state, and trains and measures a model on each.

python workflows/mechanics/hidden_forces.py DIR [OPTIONS OF MOTE TRAIN]
"""

import argparse
import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

CHANNEL = Path(__file__).parents[1] / "lagrangebench/channel.toml"
PIPE = """\
dimension = 2
count = 40
frames = 60
frame_dt = 0.01
spacing = 0.02
gravity = [2, 0]
period = [0.4, 0]
material = { kind = "water", viscosity = { min = 3, max = 30, log = true } }
body = { shape = "box", size = [0.4, 0.24], velocity = [{ min = -0.3, max = 0.5 }, 0] }
obstacle = [
    { shape = "plane", normal = [0, 1], center = [0, -0.12], width = 0.4 },
    { shape = "plane", normal = [0, -1], center = [0, 0.12], width = 0.4 },
]
"""


def mote(*arguments: object) -> dict[str, Any]:
    command = ["mote", *map(str, arguments), "--json", "--quiet"]
    result: dict[str, Any] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    return result


def drag(path: Path) -> None:
    """Light beads that bounce on a floor, in air whose drag is quadratic."""
    random, gravity, substeps, dt = np.random.default_rng(0), np.array([0, -9.81, 0]), 20, 0.01
    floor = 0.02 * np.mgrid[-40:41, :1, -40:41].reshape(3, -1).T
    with h5py.File(path, "w") as file:
        file.attrs.update(format="mote-dataset", version=1)
        for index in range(40):
            x, v = random.uniform([-0.3, 0.05, -0.3], [0.3, 0.6, 0.3], (200, 3)), random.normal(0, 1, (200, 3))
            positions, velocities = [], []
            for _ in range(60):
                positions.append(x.copy())
                velocities.append(v.copy())
                for _ in range(substeps):
                    v += dt / substeps * (gravity - 3 * np.linalg.norm(v, axis=1, keepdims=True) * v)
                    x += dt / substeps * v
                    v[(x[:, 1] < 0.01) & (v[:, 1] < 0)] *= [0.8, -0.3, 0.8]
            group = file.create_group(f"trajectories/{index:04}")
            group.attrs.update(frame_dt=dt, spacing=0.02, split={8: "valid", 9: "test"}.get(index % 10, "train"))
            group["position"], group["velocity"], group["gravity"] = positions, velocities, gravity
            group["boundary/position"], group["boundary/normal"] = floor, np.tile([0.0, 1, 0], (len(floor), 1))


def hide_drive(scene: Path, path: Path) -> None:
    mote("generate", scene, "-o", path, "--force")
    with h5py.File(path, "a") as file:
        for group in file["trajectories"].values():
            group["gravity"][0] = 0


def driven_channel(path: Path) -> None:
    """Water that falls into an open channel, and is driven along it."""
    hide_drive(CHANNEL, path)


def driven_pipe(path: Path) -> None:
    """Water that fills the gap between two walls, so that no body is ever free."""
    path.with_suffix(".toml").write_text(PIPE)
    hide_drive(path.with_suffix(".toml"), path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    options, training = parser.parse_known_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    settings = options.folder / "train.toml"
    settings.write_text("cpu_minutes = 0.5\nrotate = false\nmirror = false\n")  # a drive has a direction
    makers: list[Callable[[Path], None]] = [drag, driven_channel, driven_pipe]
    for make in makers:
        data, model = (options.folder / f"{make.__name__}.{suffix}" for suffix in ("h5", "safetensors"))
        make(data)
        mote("train", data, "-o", model, "--config", settings, "--force", *training)
        result = mote("evaluate", model, data)
        print(f"{make.__name__:<16}{result['relative_error']:.3f}; baseline {result['baseline']['relative_error']:.3f}")


if __name__ == "__main__":
    main()
