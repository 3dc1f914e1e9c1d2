"""A small study, and ways to watch its jobs."""

import csv
import os
import subprocess
import time
from pathlib import Path

from harness import MOTE, SAND_MODEL, SMALL_SCENE, Case

# MPI over shared memory and loopback only.
os.environ |= {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,sm",
    "PRTE_MCA_if_include": "lo",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}

FRICTION = """
[[dataset]]
name = "friction"
scene = "scene.toml"
count = 2
sweep = "material.friction_angle"
values = [15, 30, 50]
"""
SHIPPED = f"""
[[model]]
name = "shipped"
file = "{SAND_MODEL}"
evaluate = "friction"
"""


def trained(steps=4, more="", evaluate="friction"):
    return f"""
[[dataset]]
name = "training"
scene = "scene.toml"
count = 4

[[model]]
name = "new"
train = "training"
set = {{ steps = {steps}, lanes = 2, validations = 2, window = 2 }}
evaluate = "{evaluate}"
{more}
"""


def wait_for(condition, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(what)
        time.sleep(0.02)
    return value


def table(folder="out", name="results.csv"):
    with open(Path(folder, name), newline="") as file:
        return list(csv.DictReader(file))


def states(result):
    return {job["name"]: job["status"] for job in result["jobs"]}


def attempts(folder="out"):
    """How often each job was started."""
    logs = Path(folder, "jobs").glob("*.log")
    return {log.stem: sum(line.startswith("$ ") for line in log.read_text().splitlines()) for log in logs}


def trainers(folder="out"):
    """The ids of the processes that train in this folder, once they can save."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").readlink() == Path(folder).resolve() and (
                process / "exe"
            ).readlink().name == "mote-torch":
                found.append(int(process.name))
        except OSError:
            continue
    return found if list(Path(folder, "models").glob("*.log.csv")) else []


class StudyCase(Case):
    def setUp(self):
        super().setUp()
        Path("scene.toml").write_text(SMALL_SCENE)

    def write(self, text):
        Path("study.toml").write_text(text)

    def study(self, action, *more, folder="out", code=0):
        return self.mote("study", action, "study.toml", "-o", folder, *more, code=code)

    def start(self, *more):
        command = [MOTE, "study", "run", "study.toml", "-o", "out", "--json", "--quiet", *more]
        process = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.addCleanup(process.terminate)
        return process
