"""--force never replaces an input, however it is named."""

import os
import shutil
import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import ROOT, SAND_MODEL, SMALL_SCENE, Case

ALANINE = ROOT / "workflows/alanine"
TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def write_frames(folder, count=6):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for frame in range(count):
        rows = "".join(f"{0.1 * k},{1 - 0.001 * frame},{0.1 * (k % 2)}\n" for k in range(5))
        Path(folder, f"frame_{frame}.csv").write_text("x,y,z\n" + rows)


def mesh_scene(file):
    return SMALL_SCENE + f'[[obstacle]]\nshape = "mesh"\nfile = {file}\n'


class Inputs(Case):
    def kept(self, *arguments):
        self.refused(2, [*arguments, "--force"], "also an input")

    def trajectories(self, path):
        with h5py.File(path) as file:
            return len(file["trajectories"])

    def test_a_dataset_in_an_imported_folder(self):
        self.generate("sets/a.h5")
        shutil.copy("sets/a.h5", "sets/b.h5")
        self.kept("import", "sets", "-o", "sets/a.h5")
        self.kept("import", ".", "-o", Path("sets/b.h5").absolute())
        self.mote("import", "sets", "-o", "a.h5")  # only named like one of them
        self.assertEqual(self.trajectories("a.h5"), 2)

    def test_an_earlier_merge_is_replaced_while_its_sources_remain(self):
        self.generate("sets/a.h5")
        self.generate("sets/b.h5", 2)
        self.mote("import", "sets", "-o", "sets/all.h5")
        self.generate("sets/c.h5", 4)
        Path("sets").rename("moved")
        Path("sets").symlink_to("moved")
        self.mote("import", "moved", "-o", "sets/all.h5", "--force")
        self.assertEqual(self.trajectories("sets/all.h5"), 7)
        Path("sets/a.h5").unlink()
        self.kept("import", "sets", "-o", "sets/all.h5")

    def test_an_earlier_import_of_frames_is_replaced(self):
        write_frames("run")
        for dt in (0.01, 0.02):
            self.mote("import", "run", "-o", "run/out.h5", "--dt", dt, "--force")
            with h5py.File("run/out.h5") as file:
                self.assertEqual([run.attrs["frame_dt"] for run in file["trajectories"].values()], [dt])

    def test_a_frame_by_any_name_and_even_if_it_is_left_out(self):
        write_frames("runs/one")
        os.link("runs/one/frame_5.csv", "hard.h5")
        Path("soft.h5").symlink_to("runs/one/frame_5.csv")
        Path("runs/one/frame_4.csv").rename("far.csv")
        Path("runs/one/frame_4.csv").symlink_to("../../far.csv")
        for output in ("runs/one/frame_0.csv", "runs/one/frame_5.csv", "hard.h5", "soft.h5", "far.csv"):
            self.kept("import", "runs", "--dt", 0.01, "--frames", 2, "-o", output)

    def test_a_file_that_an_index_names(self):
        self.generate()
        self.mote("export", "data.h5", "-o", "view.pvd")
        self.kept("import", "view.pvd", "--frames", 2, "-o", "view_frames/particles_0011.vtp")

    def test_a_side_file(self):
        np.savez("train.npz", simulation_trajectory_0=np.array((np.zeros((4, 3, 2)), np.full(3, 6), None), object)[:2])
        Path("metadata.json").write_text('{"dt": 0.01}')
        self.kept("import", "train.npz", "-o", "metadata.json")

    def test_the_mesh_of_a_scene(self):
        for name in ("a.obj", "b.obj"):
            Path(name).write_text(TETRAHEDRON)
        Path("scene.toml").write_text(mesh_scene('{ choose = ["a.obj", "b.obj"] }'))
        for output in ("a.obj", "b.obj"):  # only one of them is drawn
            self.kept("generate", "scene.toml", "--count", 1, "-o", output)
        self.kept("rollout", SAND_MODEL, "scene.toml", "-o", "a.obj")
        self.kept("control", SAND_MODEL, "scene.toml", "--stdio", "-o", "a.obj")

    def test_the_files_of_a_molecule(self):
        shutil.copytree(ALANINE, "molecule")
        for name in ("system.xml", "structure.pdb"):
            self.kept("generate", "molecule", "-o", f"molecule/{name}")
        self.kept("prepare", "--sequence", "ACE-NME", "--force-field", "molecule/system.xml", "-o", "molecule")
        shutil.copy(ROOT / "data/models/alanine.safetensors", "run.dcd.checkpoint")
        self.kept("md", "run.dcd.checkpoint", "molecule", "--time", "1ps", "-o", "run.dcd")

    def test_the_log_beside_a_trajectory(self):
        for _ in range(2):  # md reads back the log that it has replaced
            self.mote("md", "openmm", ALANINE, "-o", "run.dcd", "--time", "0.4ps", "--interval", "20fs", "--force")
        self.kept("analyze", "run.dcd", "--topology", ALANINE / "structure.pdb", "--report", "run.dcd.log.csv")

    def test_an_input_in_a_folder_that_is_replaced(self):
        self.generate("view_frames/data.vtp")
        self.kept("export", "view_frames/data.vtp", "-o", "view.pvd")

    def test_what_a_killed_writer_left_may_be_an_input(self):
        self.generate(".a.h5.1.partial")
        self.mote("import", ".a.h5.1.partial", "-o", "a.h5")
        self.assertTrue(Path(".a.h5.1.partial").exists())

    def test_the_files_of_a_study(self):
        study = f'[[dataset]]\nname = "d"\nscene = "SCENE"\n[[model]]\nname = "m"\nfile = "{SAND_MODEL}"\n'
        Path("out/data").mkdir(parents=True)
        Path("out/data/d.toml").write_text(SMALL_SCENE)
        Path("study.toml").write_text(study.replace("SCENE", "out/data/d.toml"))
        self.kept("study", "run", "study.toml", "-o", "out")
        Path("a.obj").write_text(TETRAHEDRON)
        Path("out/report.html").symlink_to("../a.obj")
        Path("scene.toml").write_text(mesh_scene('"a.obj"'))
        Path("study.toml").write_text(study.replace("SCENE", "scene.toml"))
        self.kept("study", "run", "study.toml", "-o", "out")


if __name__ == "__main__":
    unittest.main()
