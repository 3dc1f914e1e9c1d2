"""Every way in which a verb writes, on small inputs, and how to tell that what it wrote is whole."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import h5py
import numpy as np
from harness import MOTE, ROOT, SMALL_SCENE, Case, read, read_safetensors

STRUCTURE = ROOT / "workflows/alanine/structure.pdb"
STEPS = '{"command": "step", "count": 3}\n'

# Each command writes into out/. The two endings of it give the old outputs and the new ones.
QUICK = {
    "generate": ("generate in/scene.toml -o out/a.h5 --frames 3", "--seed 1", "--seed 2"),
    "import": ("import in/run.npz -o out/a.h5", "--dt 0.01", "--dt 0.02"),
    "rollout": ("rollout sand in/data.h5 -o out/a.h5", "--frames 3", "--frames 4"),
    "evaluate": ("evaluate sand in/data.h5 --report out/a.html", "--frames 2", "--frames 3"),
    "control": ("control sand in/scene.toml --stdio -o out/a.h5", "--seed 1", "--seed 2"),
    "analyze": (f"analyze in/run.dcd --topology '{STRUCTURE}' --report out/a.html", "--skip 1", "--skip 2"),
}
EXPORTS = {
    name: (f"export in/data.h5 -o out/{output}", "--trajectory 0000", "--trajectory 0001")
    for name, output in {
        "pvd": "a.pvd",
        "vtkhdf": "a.vtkhdf",
        "npz": "a.npz",
        "gns": "a --format gns",
        "lagrangebench": "a --format lagrangebench",
    }.items()
} | {
    name: (f"export in/molecule.h5 -o out/a.{name}", "--trajectory first_run", "--trajectory second_other")
    for name in ("dcd", "pdb")
}
SLOW = {
    "train": ("train in/data.h5 -o out/a.safetensors --config in/train.toml", "--seed 1", "--seed 2"),
    "design": (
        "design sand in/scene.toml --vary friction_angle --frames 2 --starts 1 --iterations 0 -o out/a.h5",
        "--goal height=0.05 --seed 1",
        "--goal height=0.05 --seed 2",
    ),
    "prepare": ("prepare -o out/a --solvent none", "--sequence ACE-NME", "--sequence ACE-GLY-NME"),
}
ALL = QUICK | EXPORTS | SLOW

TRAINING = "steps = 6\nlanes = 2\nscenes = 1\nvalidations = 2\n[model]\nwidth = 24\nsuper_tokens = false\n"


def make_inputs(folder):
    def mote(*arguments):
        subprocess.run([MOTE, *map(str, arguments), "--quiet"], cwd=folder, check=True, stdout=subprocess.DEVNULL)

    (folder / "scene.toml").write_text(SMALL_SCENE.replace("frames = 12", "frames = 8"))
    (folder / "train.toml").write_text(TRAINING)
    mote("generate", "scene.toml", "-o", "data.h5", "--count", 3)
    np.savez(folder / "run.npz", position=read(folder / "data.h5", "position"))
    for seed, name in enumerate(("run.dcd", "other.dcd")):
        mote("md", "alanine", STRUCTURE.parent, "-o", name, "--time", "1.6ps", "--interval", "80fs", "--seed", seed)
    mote("import", "run.dcd", "--topology", STRUCTURE, "-o", "first.h5")
    mote("import", "other.dcd", "--topology", STRUCTURE, "-o", "second.h5")
    mote("import", "first.h5", "second.h5", "-o", "molecule.h5")


def content(path):
    """What must repeat exactly. That leaves out measured times."""
    if path.is_dir():
        return {item.name: content(item) for item in path.iterdir()}
    if path.suffix in (".safetensors", ".checkpoint"):
        return {name: tensor.tobytes() for name, tensor in read_safetensors(path)[1].items()}
    if path.suffix == ".vtkhdf":  # VTK stamps each array with the time
        arrays = {}
        with h5py.File(path) as file:
            file.visititems(
                lambda name, item: arrays.update({name: item[()].tobytes()} if hasattr(item, "shape") else {})
            )
        return arrays
    if path.suffix == ".html":
        return path.read_text().rstrip().endswith("</html>")
    if path.name.endswith(".log.csv") and path.read_text().startswith("update,"):
        return path.read_text().endswith("\n")
    return path.read_bytes()


def outputs(folder="out"):
    """Each file or folder that must be whole by itself. The files of `prepare` share their folder with the user's."""
    found = {}
    for path in Path(folder).glob("[!.]*"):
        found |= outputs(path) if (path / "system.xml").exists() else {path.name: content(path)}
    return found


def leftovers(folder="out"):
    return sorted(str(path) for path in Path(folder).rglob(".*"))


def restore(saved, folder="out"):
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(saved, folder)


class WriterCase(Case):
    @classmethod
    def setUpClass(cls):
        cls.inputs = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        make_inputs(cls.inputs)

    def setUp(self):
        super().setUp()
        shutil.copytree(self.inputs, "in")

    def succeed(self, arguments, **options):
        done = self.call(*arguments, input=STEPS, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done
