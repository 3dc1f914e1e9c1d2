"""Steps a second in the live window, with software rendering under Xvfb, while the mouse drags the body in circles.

./run python workflows/control/window.py [--picture docs/pictures/control.png]

It needs Xvfb, xdotool and xwd, and a machine that does nothing else. The window never runs faster than real time,
so the last column gives the same steps without one.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import matplotlib.image
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/tasks/control"))
display = importlib.import_module("display")

CASES = {"cloth": "hanging_cloth.toml", "elastic": "soft_block.toml"}
SECONDS = 8


def inputs_of(name: str) -> list[str]:
    return [str(ROOT / f"data/models/{name}.safetensors"), str(ROOT / "examples" / CASES[name])]


def wait_for_window() -> None:
    display.wait_for(lambda: display.title() and len(display.body_pixels()) > 0, "the window")


def take_picture(path: Path) -> None:
    """By single steps, so that it does not depend on the machine's speed."""
    with subprocess.Popen(["mote", "control", *inputs_of("cloth"), "--paused"]):
        wait_for_window()
        pixels = display.body_pixels()
        x, y = pixels[np.argmax(pixels @ [-1, 1])]
        display.xdotool("mousemove", x + 3, y - 3, "mousedown", 1, "mousemove", x - 70, y - 50)
        display.xdotool("key", "--repeat", 110, "--delay", 1, "n", "key", "space")
        display.wait_for(lambda: "running" in display.title(), "the steps")
        matplotlib.image.imsave(path, display.screenshot().astype(np.uint8))
        display.xdotool("key", "q")


def in_window(inputs: list[str]) -> Any:
    """It records too, to a file that is thrown away."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["mote", "control", *inputs, "--paused", "-o", f"{folder}/live.h5", "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as mote:
            wait_for_window()
            x, y = np.median(display.body_pixels(), axis=0)
            moves = ["mousemove", round(x), round(y), "mousedown", 1, "key", "space"]
            for angle in np.linspace(0, 4 * np.pi, 50 * SECONDS):
                moves += [
                    "mousemove",
                    round(x + 90 * np.sin(angle)),
                    round(y + 60 * (np.cos(angle) - 1)),
                    "sleep",
                    0.02,
                ]
            display.xdotool(*moves)
            if "pulling" not in display.title():
                mote.kill()
                sys.exit("the mouse missed the body")
            display.xdotool("key", "q", "mouseup", 1)
            return json.loads(mote.communicate()[0])


def without_window(inputs: list[str], steps: int = 200) -> float:
    """Steps a second, with the start-up."""
    start = time.perf_counter()
    request = json.dumps({"command": "step", "count": steps}).encode()
    subprocess.run(["mote", "control", *inputs, "--stdio"], input=request, capture_output=True, check=True)
    return steps / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, help="only save a screenshot of the cloth")
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # for the X server and the mouse too

    with display.virtual_display():
        if options.picture:
            return take_picture(options.picture)
        print(f"{'':8}{'particles':>10}{'steps/s':>10}{'pictures/s':>12}{'steps/s by --stdio':>20}")
        for name in CASES:
            result = in_window(inputs_of(name))
            rates = f"{result['steps_per_second']:10.1f}{result['pictures_per_second']:12.1f}"
            print(f"{name:8}{result['particles']:10}{rates}{without_window(inputs_of(name)):20.1f}", flush=True)


if __name__ == "__main__":
    main()
