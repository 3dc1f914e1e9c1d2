"""HDF5 files that refer to other files."""

import os
import re
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import SAND_MODEL, Case, read

X = np.random.default_rng(0).random((4, 6, 3)).astype("f4")
POSITION = "trajectories/0000/position"


def keep_elsewhere(values):
    with h5py.File("other.h5", "w") as other:
        other["x"] = values


def link(file, name, values):
    keep_elsewhere(values)
    file[name] = h5py.ExternalLink("other.h5", "x")


def soft_link(file, name, values):
    link(file, "detour", values)
    file[name] = h5py.SoftLink("/detour")


def storage(file, name, values):
    values.tofile("other.h5")
    file.create_dataset(name, values.shape, values.dtype, external=[("other.h5", 0, values.nbytes)])


def map_to(file, name, values, source_file, source):
    layout = h5py.VirtualLayout(values.shape, values.dtype)
    layout[...] = h5py.VirtualSource(source_file, source, values.shape)
    file.create_virtual_dataset(name, layout)


def virtual(file, name, values):
    keep_elsewhere(values)
    map_to(file, name, values, "other.h5", "x")


def virtual_of_storage(file, name, values):
    storage(file, "detour", values)
    map_to(file, name, values, ".", "detour")


def virtual_of_link(file, name, values):
    link(file, "detour", values)
    map_to(file, name, values, ".", "detour")


def move_out(path, name, way):
    shutil.copy(path, "moved.h5")
    with h5py.File("moved.h5", "a") as file:
        way(file, name, file.pop(name)[()])


class Outside(Case):
    def test_each_way_is_refused_without_opening_the_target(self):
        self.generate()
        for way in (link, soft_link, storage, virtual, virtual_of_storage, virtual_of_link):
            with self.subTest(way.__name__):
                move_out("data.h5", POSITION, way)
                Path("other.h5").unlink()
                os.mkfifo("other.h5")  # opening it would block
                for verb in (["info"], ["import", "-o", "out.h5"], ["evaluate", SAND_MODEL]):
                    self.refused(3, [*verb, "moved.h5"], "position", "other.h5", "h5repack", timeout=60)
                Path("other.h5").unlink()

    def test_optional_arrays_and_groups_are_not_taken_for_absent(self):
        self.generate()
        for name in ("velocity", "mass", "attributes/friction_angle", "boundary/normal"):
            move_out("data.h5", f"trajectories/0000/{name}", virtual)
            self.refused(3, ["import", "moved.h5", "-o", "out.h5"], name, "virtual")
        for name in ("trajectories", "trajectories/0000", "trajectories/0000/boundary"):
            with h5py.File(shutil.copy("data.h5", "moved.h5"), "a") as file:
                del file[name]
                file[name] = h5py.ExternalLink("data.h5", name)
            self.refused(3, ["import", "moved.h5", "-o", "out.h5"], "external link")

    def test_the_hint_works(self):
        self.generate()
        for way in (link, storage, virtual):
            move_out("data.h5", POSITION, way)
            command = re.search("'(h5repack .*)'", self.mote("info", "moved.h5", code=3)["hint"])[1]
            subprocess.run(shlex.split(command.replace("IN.h5", "moved.h5")), check=True)
            Path("other.h5").unlink()
            self.mote("import", "OUT.h5", "-o", "copy.h5", "--force")
            np.testing.assert_array_equal(read("copy.h5", "position"), read("data.h5", "position"))

    def test_references_within_the_file_are_followed_if_they_lead_somewhere(self):
        self.generate()
        move_out("data.h5", POSITION, lambda file, name, values: map_to(file, name, values, ".", "kept"))
        self.refused(3, ["info", "moved.h5"], "kept", "missing")
        with self.edit("moved.h5") as file:
            file["kept"] = h5py.SoftLink("/" + POSITION)
        self.refused(3, ["info", "moved.h5"], "virtual too")
        with self.edit("moved.h5") as file:
            del file["kept"]
            file["kept"] = read("data.h5", "position")
            file["notes"] = h5py.ExternalLink("notes.h5", "/")  # never read
        self.mote("import", "moved.h5", "-o", "copy.h5")
        np.testing.assert_array_equal(read("copy.h5", "position"), read("data.h5", "position"))

    def test_other_programs_files(self):
        self.generate()
        self.mote("export", "data.h5", "-o", "view.vtkhdf")
        self.mote("export", "data.h5", "-o", "bench", "--format", "lagrangebench")
        with h5py.File("gns.h5", "w") as file:
            file["trajectory_0/positions"], file["trajectory_0/particle_type"] = X, np.full(6, 6)
        with h5py.File("h5md.h5", "w") as file:
            file.create_group("h5md").attrs["version"] = [1, 1]
            file["particles/all/position/value"], file["particles/all/position/step"] = X, np.arange(4)
        arrays = {
            "view.vtkhdf": "VTKHDF/Points",
            next(Path("bench").glob("*.h5")): "00000/position",
            "gns.h5": "trajectory_0/positions",
            "h5md.h5": "particles/all/position/value",
        }
        for path, name in arrays.items():
            for way in (link, storage, virtual):
                with self.subTest(path=path, way=way.__name__):
                    move_out(path, name, way)
                    self.refused(3, ["import", "moved.h5", "--dt", 0.01, "-o", "out.h5"], "other.h5", "h5repack")


if __name__ == "__main__":
    unittest.main()
