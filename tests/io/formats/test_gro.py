"""GROMACS's .gro, and molecules that a periodic box cuts."""

import gzip
import unittest
from pathlib import Path

import mdtraj
import numpy as np
from atoms import ATOMS, NATIVE, AtomsCase, trajectory, wander
from harness import read
from molecules import STRUCTURE, wrapped

BONDS = {tuple(sorted((a.index, b.index))) for a, b in NATIVE.top.bonds}
LABELS = [(atom.residue.resSeq, atom.residue.name, atom.name) for atom in NATIVE.top.atoms]


def frame(position, velocity=(), title="a", labels=LABELS, digits=3, box="   3.00000   4.00000   5.00000"):
    lines = [title, f"{len(position):5}"]
    for k, (number, residue, name) in enumerate(labels):
        line = f"{number % 100_000:5}{residue:5}{name:>5}{(k + 99_990) % 100_000:5}"
        line += "".join(f"{x:{digits + 5}.{digits}f}" for x in position[k])
        lines.append(line + "".join(f"{v:{digits + 5}.{digits + 1}f}" for row in velocity[k : k + 1] for v in row))
    return "\n".join([*lines, box, ""])


def write(path, *frames):
    Path(path).write_text("".join(frames))
    return path


class Gro(AtomsCase):
    def expect_alanine(self):
        self.assertEqual(self.labels("name"), [atom.name for atom in NATIVE.top.atoms])
        self.assertEqual(set(map(tuple, read("data.h5", "topology/edges"))), BONDS)
        self.expect("mass", [atom.element.mass for atom in NATIVE.top.atoms], 1e-2)

    def test_frames_times_and_a_triclinic_box_at_any_precision(self):
        frames = trajectory(wander(step=0.002), 10 + 0.25 * np.arange(5), (3, 4, 5), (70, 80, 100))
        for digits in (2, 3, 6):
            frames.save_gro("a.gro", precision=digits)
            text = Path("a.gro").read_text()
            for content in (gzip.compress(text.encode()), text.replace("\n", "\r\n").encode("utf-16")):
                Path("saved").write_bytes(content)
                self.load("saved")
                self.expect("position", frames.xyz, 0.6 * 10**-digits)
            self.expect("box", frames.unitcell_vectors[0])
            self.assertEqual(self.stored("frame_dt"), 0.25)
            self.expect_alanine()

    def test_velocities_and_numbers_that_touch(self):
        position, velocity = wander() - 150, wander(step=1) - 30
        for digits in (3, 5):
            titles = [f"Protein in water t= {0.02 * k:9.5f} step= {10 * k}" for k in range(5)]
            self.load(
                write("a.gro", *(frame(*one, digits=digits) for one in zip(position, velocity, titles, strict=True)))
            )
            self.expect("position", position, 6e-4)
            self.expect("velocity", velocity, 6e-5)
            self.assertAlmostEqual(self.stored("frame_dt"), 0.02)
        self.load(write("a.gro", frame(position[0], velocity[0, :9])))  # as when a ligand is pasted in
        self.assertIn("only some atoms have a velocity", self.warnings)
        self.assertFalse(self.stored("velocity"))

    def test_any_title_no_box_and_no_last_line_end(self):
        for title in ("", "22", "ATOM and dt=2"):
            text = frame(wander()[0], title=title, box="0 0 0")
            for content, count in ((text[:-1], 1), (text + "\n\n", 1), (2 * text, 2)):
                self.assertEqual(self.mote("info", write("a.txt", content))["frames"], count)
        self.load("a.txt", "--dt", 1)
        self.assertFalse(self.stored("box"))

    def test_residue_numbers_wrap_and_names_give_elements(self):
        names = [("SOL", "OW"), ("NA", "NA"), ("ION", "CL"), ("ALA", "CA"), ("CA", "CA"), ("LYS", "MN1")]
        labels = [(number, *name) for number, name in zip((99_998, 99_999, 100_000, 100_002, 1, 2), names, strict=True)]
        self.load(write("a.gro", frame(np.outer(np.arange(6), [0.4, 0, 0]), labels=labels)))
        self.expect("molecule/residue_number", [number for number, *_ in labels])
        self.assertEqual(self.labels("element"), ["O", "Na", "Cl", "C", "Ca", "X"])
        self.assertEqual(self.labels("chain"), list("AAAABB"))

    def test_frame_numbers_are_no_times(self):
        trajectory(wander(), lengths=3).save("mdtraj.gro")
        for name, steps in (("passed-on.gro", 1), ("true.gro", 500)):
            write(name, *(frame(x, title=f"a t= {k:9.5f} step= {steps * k}") for k, x in enumerate(wander())))
        for name in ("mdtraj.gro", "passed-on.gro"):
            self.refuse(name, "--dt", code=2)
            self.assertIn("only number the frames", self.load(name, "--dt", 2))
        self.load("true.gro")
        self.assertEqual(self.stored("frame_dt"), 1)

    def test_it_is_the_topology_of_a_trajectory(self):
        Path("run").mkdir()
        trajectory(wander(), 0.5 * np.arange(5), 3).save("run/md.trr")
        for name in ("run/conf.gro", "run/md.gro"):
            write(name, frame(NATIVE.xyz[0]))
        for arguments in (("run/md.trr", "--topology", "run/conf.gro"), ("run",)):
            self.load(*arguments)
            self.expect("position", wander())
            self.expect_alanine()

    def test_a_file_cut_anywhere_in_its_last_frame_keeps_the_others(self):
        frames = [
            frame(x, title="a title", box=" 3.000 4.000 5.000 0.000 0.000 1.000 0.000 1.000 1.250") for x in wander()
        ]
        for end in (3, 8, 12, 14, 300, -56, -37, -2):
            with self.subTest(end):
                self.load(write("a.gro", *frames[:4], frames[4][:end]), "--dt", 1)
                self.expect("position", wander()[:4], 6e-4)
                self.assertIn("kept 4 whole frames", self.warnings)
        self.refuse(write("a.gro", frames[0][:300]), "cut short after 6 atoms")

    def test_faults_are_named(self):
        text, far = frame(wander()[0]), wander()[0]
        self.refuse(write("a.gro", text.replace("   22\n", "   21\n", 1)), "line 24", "box", "after 21 atoms")
        self.refuse(write("a.gro", text.replace("   22\n", "   23\n", 1)), "line 25", "atom 23 of 23")
        self.refuse(write("a.gro", text, "title\nmany\n"), "line 27", "number of atoms", "many")
        self.refuse(write("a.gro", "a\n1\n1 SOL OW 1 0.1 0.2 0.3\n3 3 3\n"), "line 3", "columns 21 to 44")
        for axis in range(3):
            far[3] = 12345.678 * np.eye(3)[axis]
            self.refuse(write("a.gro", frame(far)), "line 6", "overran")


class CutMolecules(AtomsCase):
    def test_they_keep_their_bonds_and_shape_in_a_box_that_changes(self):
        drift = np.outer(np.arange(12), [0.1, 0.05, -0.05])[:, None] + [0.05, 0, 0.1]
        whole = trajectory((NATIVE.xyz - NATIVE.xyz.mean(1) + drift).astype("f4"), 0.5 * np.arange(12), 3, (60, 60, 90))
        whole.unitcell_lengths = whole.unitcell_lengths + 0.02 * np.arange(12)[:, None]
        cut = wrapped(whole)
        self.assertGreater(mdtraj.compute_distances(cut[0], list(BONDS), periodic=False).max(), 2)
        for name in ("a.gro", "a.pdb", "a.trr"):
            cut.save(name)
        for arguments in (("a.gro",), ("a.trr", "--topology", "a.pdb"), ("a.trr", "--topology", STRUCTURE)):
            self.assertIn("made whole", self.load(*arguments))
            self.assertEqual(set(map(tuple, read("data.h5", "topology/edges"))), BONDS)
            for array in ("position", "topology/rest"):
                found = read("data.h5", array).reshape(-1, ATOMS, 3)
                self.assertLess(np.abs(found - found[:, :1] - (NATIVE.xyz - NATIVE.xyz[:, :1])).max(), 2e-3)

    def test_a_chain_that_is_bonded_to_its_own_image_stays_as_it_is(self):
        position = np.outer(0.15 * np.arange(8), [1, 0, 0])
        labels = [(1, "POL", f"C{k}") for k in range(8)]
        self.load(write("a.gro", frame(position, labels=labels, box="1.2 3 3")))
        self.expect("position", [position])
        self.expect("topology/edges", [[k, k + 1] for k in range(7)])


if __name__ == "__main__":
    unittest.main()
