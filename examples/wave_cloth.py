"""Drives `mote control` by JSON lines: lifts a sheet by a corner, waves it, and records that.

mote-python examples/wave_cloth.py waved.h5
"""

import json
import math
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
SCENE = ROOT / "examples/lying_cloth.toml"


def main(output: str) -> None:
    command = ["mote", "control", "cloth", str(SCENE), "--stdio", "-o", output]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as mote:

        def ask(command: str, **arguments: object) -> Any:
            assert mote.stdin and mote.stdout
            print(json.dumps({"command": command, **arguments}), file=mote.stdin, flush=True)
            reply = json.loads(mote.stdout.readline() or sys.exit("mote has stopped"))
            return reply if reply["ok"] else sys.exit(reply["error"])

        corner = ask("describe")["corners"][0]
        x, _, z = ask("state", particles=[corner])["position"][0]
        ask("grab", particle=corner)
        for step in range(100):
            ask("drag", particle=corner, to=[x + 0.2 * math.sin(step / 8), min(step / 100, 0.6), z])
            ask("step")
        print(f"the corner is {ask('state', particles=[corner])['position'][0][1]:.2f} m up")
        ask("quit")


if __name__ == "__main__":
    main(sys.argv[1])
