"""The arrows between the folders of src/, and which folder may use which library, read off the include lines."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

USES = {
    "core": set(),
    "config": set(),
    "kernels": set(),
    "dynamics": {"kernels"},
    "md": {"dynamics", "config"},
    "model": {"dynamics", "kernels"},
    "infer": {"model", "kernels"},
    "design": {"model", "solvers", "analysis", "kernels"},
    "store": {"kernels"},
    "observe": {"kernels", "analysis", "store"},
    "solvers": {"config", "kernels"},
    "analysis": {"kernels"},
    "control": {"kernels", "config", "analysis"},
    "viewer": {"control", "kernels"},
    "formats": {"store", "kernels"},
    "ingest": {"formats", "store", "solvers", "kernels", "observe"},
    "learn": {"model", "store", "analysis", "config", "kernels", "observe"},
    "study": {"config", "analysis", "store", "model", "solvers"},
    "api": {"infer", "model", "kernels"},
    "plugins": {"infer", "model", "md"},
}

ONLY_USERS = {
    r"hwy/": {"kernels"},
    r"ATen/|torch/|c10/|mpi\.h": {"learn"},
    r"highfive/|hdf5|H5": {"store", "formats"},
    r"vtk": {"formats", "viewer"},
    r"zip\.h|gemmi/|chemfiles": {"formats"},
    r"toml\+\+/": {"config"},
    r"openmm/|OpenMM": {"md", "plugins"},
    r"omp\.h": {"core"},
    r"CLI/|iostream": {"tools"},
}


def includes():
    for path in [*ROOT.glob("src/**/*.?pp"), *ROOT.glob("tools/**/*.?pp"), *ROOT.glob("plugins/*/*.?pp")]:
        parts = path.relative_to(ROOT).parts
        for bracket, name in re.findall(r'^#include ([<"])(.*)[>"]', path.read_text(), re.MULTILINE):
            yield path, parts[1] if parts[0] == "src" else parts[0], bracket == "<", name


class Architecture(unittest.TestCase):
    def test_every_folder_has_its_row(self):
        self.assertEqual({folder for _, folder, _, _ in includes()}, {*USES, "tools"})

    def test_arrows_go_one_way(self):
        for path, folder, external, name in includes():
            if folder != "tools" and not external and "/" in name:
                self.assertIn(name.split("/")[0], USES[folder] | {folder, "core"}, f"{path} includes {name}")

    def test_libraries_stay_in_their_folders(self):
        for path, folder, external, name in includes():
            for pattern, users in ONLY_USERS.items():
                if external and re.match(pattern, name):
                    self.assertIn(folder, users, f"{path} includes {name}")

    def test_the_network_knows_no_material(self):
        for folder in ("model", "infer", "learn"):
            for path in ROOT.glob(f"src/{folder}/*.?pp"):
                self.assertIsNone(re.search(r"(?i)\b(sand|water|paste|cloth|friction_angle)\b", path.read_text()), path)


if __name__ == "__main__":
    unittest.main()
