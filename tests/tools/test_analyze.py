"""mote analyze against mdtraj and NumPy, and the shipped dipeptide against OpenMM."""

import re
import shutil
import unittest
from pathlib import Path

import mdtraj
import numpy as np
import pdbfixer
from harness import Case
from molecules import ALANINE, MODEL, STRUCTURE, wrapped
from scipy.spatial.transform import Rotation


def load(path):
    return mdtraj.load(path, top=str(STRUCTURE))


def ramachandran(frames):
    angles = mdtraj.compute_phi(frames)[1][:, 0], mdtraj.compute_psi(frames)[1][:, 0]
    return np.histogram2d(*angles, 36, [[-np.pi, np.pi]] * 2)[0].ravel() / len(frames)


def divergence(p, q):
    return sum(np.sum(a[a > 0] * np.log(2 * a[a > 0] / (p + q)[a > 0])) for a in (p, q)) / 2


class Analyze(Case):
    def run_md(self, path, length, *options, model=MODEL):
        return self.mote("md", model, ALANINE, "-o", path, "--time", length, *options)

    def analyze(self, path, *options):
        return self.mote("analyze", path, "--topology", STRUCTURE, *options)

    def test_the_shipped_model_samples_what_openmm_does(self):
        run = self.run_md("run.dcd", "1ns", "--interval", "0.48ps", "--seed", 5)
        for name, seed in (("a.dcd", 6), ("b.dcd", 7)):
            self.run_md(name, "1ns", "--interval", "0.48ps", "--seed", seed, "--step", "4fs", model="openmm")
        result = self.analyze("run.dcd", "--reference", "a.dcd", "--reference", "b.dcd", "--report", "run.html")
        means, plots = result["means"], result["distributions"]["ramachandran"]
        print(run["fallback_rate"], {name: row["mean"] for name, row in means.items()}, plots)
        self.assertLess(run["fallback_rate"], 0.02)
        for group in ("H", "heavy"):
            self.assertLess(abs(means[f"temperature_{group}"]["mean"] / 300 - 1), 0.03)
        self.assertLess(abs(means["potential_energy"]["difference"]), 3)
        self.assertLess(plots["divergence"], 2 * plots["noise"])
        self.assertEqual((result["inverted_frames"], result["isomer_frames"], result["chiral_centres"]), (0, 0, 1))

        frames, a, b = (load(name) for name in ("run.dcd", "a.dcd", "b.dcd"))
        own, first, second = map(ramachandran, (frames, a, b))
        self.assertAlmostEqual(plots["noise"], divergence(first, second), 3)
        self.assertAlmostEqual(plots["divergence"], (divergence(own, first) + divergence(own, second)) / 2, 3)
        radii = [mdtraj.compute_rg(one).mean() for one in (frames, a, b)]
        self.assertAlmostEqual(means["radius_of_gyration"]["mean"], radii[0], 5)
        self.assertAlmostEqual(means["radius_of_gyration"]["noise"], abs(radii[1] - radii[2]), 5)
        rmsd = mdtraj.rmsd(frames, mdtraj.load(str(STRUCTURE)), atom_indices=frames.top.select("element != H"))
        self.assertAlmostEqual(means["rmsd"]["mean"], rmsd.mean(), 4)
        page = Path("run.html").read_text()
        cells = [plot.count('class="area"') for plot in re.findall(r"ALA 2: .*?</svg>", page)]
        np.testing.assert_allclose(cells, [np.count_nonzero(plot) for plot in (own, first, second)], atol=1)

    def test_a_hotter_run_stands_out_and_a_short_one_is_called_short(self):
        self.run_md("hot <b>.dcd", "100ps", "--interval", "0.16ps", "--temperature", 400)
        self.run_md("usual.dcd", "200ps", "--interval", "0.16ps")
        result = self.analyze("hot <b>.dcd", "--reference", "usual.dcd", "--skip", 20, "--report", "run.html")
        self.assertEqual([reference["frames"] for reference in result["references"]], [615, 615])
        self.assertGreater(result["means"]["temperature_H"]["difference"], 70)
        for name, times in (("angles", 1), ("potential_energy", 4), ("temperature", 4)):
            found = result["distributions"][name]
            self.assertGreater(found["divergence"], times * found["noise"])
        self.assertTrue(result["too_short"])
        self.assertIn("too short to judge: hot <b>.dcd has 605 frames", " ".join(result["warnings"]))
        self.assertNotIn("<b>.dcd", Path("run.html").read_text())

    def test_many_frames_of_little_time_are_too_short_as_well(self):
        self.run_md("run.dcd", "20ps", "--interval", "16fs")
        self.assertIn("independent samples", self.analyze("run.dcd")["too_short_because"][0])

    def test_without_a_log_the_same_figures_come_from_the_frames(self):
        self.run_md("run.trr", "20ps")
        logged = self.analyze("run.trr")["means"]
        shutil.copy("run.trr", "bare.trr")
        measured = self.analyze("bare.trr")["means"]
        self.assertEqual(set(measured), set(logged))
        for name, row in logged.items():
            self.assertAlmostEqual(measured[name]["mean"], row["mean"], 1)
        load("run.trr").save("other.xtc")
        result = self.analyze("other.xtc")
        self.assertNotIn("temperature", result["means"])
        self.assertIn("XTC rounds", " ".join(result["warnings"]))
        self.mote("generate", ALANINE / "scene.toml", "-o", "data.h5", "--count", 2, "--frames", 5)
        self.assertEqual(self.analyze("data.h5")["frames"], 10)

    def test_twin_runs_are_noticed_and_water_is_left_out(self):
        for name in ("a.dcd", "b.dcd"):
            self.run_md(name, "4ps", model="openmm")
        dry = self.analyze("a.dcd", "--reference", "a.dcd", "--reference", "b.dcd")
        self.assertIn("a.dcd and b.dcd begin with the same frames", " ".join(dry["warnings"]))
        lines = [line for line in STRUCTURE.read_text().splitlines(keepends=True) if line.startswith(("ATOM", "HET"))]
        unnamed = [f"{line[:12]} {line[77]}   UNL A   1{line[26:]}" for line in lines]  # atoms that share names
        water = "HETATM   30  O   HOH A  10      45.000  45.000  45.000  1.00  0.00           O\n"
        Path("wet.pdb").write_text("".join(unnamed) + water + "END\n")
        wet = self.mote("analyze", "wet.pdb", "--topology", "wet.pdb")
        self.assertEqual(wet["atoms"], 23)
        self.assertAlmostEqual(
            wet["means"]["radius_of_gyration"]["mean"], mdtraj.compute_rg(load(str(STRUCTURE)))[0], 5
        )

    def test_faults_in_a_run_are_found(self):
        self.run_md("run.dcd", "10ps")
        frames = load("run.dcd")
        frames.xyz[7:, :, 0] *= -1
        frames.save("mirrored.dcd")
        self.assertEqual(self.analyze("mirrored.dcd")["inverted_frames"], 3)
        frames.xyz[:2, 5] += 2
        frames.save("cut.dcd")
        self.assertEqual(self.analyze("cut.dcd")["broken_frames"], 2)
        frames.atom_slice(range(10)).save("few.dcd")
        frames.xyz[4, 3] = np.nan
        frames.save("nan.dcd")
        Path("text.dcd").write_text("not a trajectory, but long enough to have a header of sorts\n" * 9)
        Path("run.dcd.log.csv").write_text(Path("run.dcd.log.csv").read_text() + "1,2,high\n")
        for code, arguments, *parts in (
            (3, ("few.dcd",), "few.dcd: frame 0", "expected 22 atoms", "found 10"),
            (3, ("nan.dcd",), "nan.dcd: frame 4"),
            (3, ("text.dcd",), "text.dcd", "not a trajectory"),
            (3, ("run.dcd",), "expected a number as potential_energy, found 'high'"),
            (3, ("cut.dcd", "--skip", 10), "at least 11 frames"),
            (2, ("cut.dcd", "--reference", "cut.dcd", "--reference", "./cut.dcd"), "one file twice"),
        ):
            with self.subTest(arguments):
                self.refused(code, ("analyze", *arguments, "--topology", STRUCTURE), *parts)


def tumbling(structure, count=30, lengths=(3, 3, 3), angles=(90, 90, 90)):
    """The structure as a rigid body, anywhere in a box."""
    random = np.random.default_rng(2)
    turns = Rotation.random(count, random).as_matrix()
    xyz = (structure.xyz - structure.xyz.mean(1)) @ turns + random.uniform(-3, 3, (count, 1, 3))
    xyz[0] -= xyz[0].mean(0)
    cell = {"unitcell_lengths": np.tile(lengths, (count, 1)), "unitcell_angles": np.tile(angles, (count, 1))}
    return mdtraj.Trajectory(xyz, structure.top, **cell)


class Boxes(Case):
    def expect_rigid(self, path, topology, structure):
        result = self.mote("analyze", path, "--topology", topology)
        radius = result["means"]["radius_of_gyration"]
        np.testing.assert_allclose([radius["mean"], radius["max"]], mdtraj.compute_rg(structure)[0], atol=1e-3)
        self.assertLess(result["means"]["rmsd"]["max"], 2e-3)
        self.assertEqual([result[f"{kind}_frames"] for kind in ("broken", "inverted", "isomer")], [0, 0, 0])
        return result

    def test_a_cut_molecule_is_measured_whole_in_every_format(self):
        native = load(str(STRUCTURE))
        for angles in ((90, 90, 90), (60, 60, 90)):
            cut = wrapped(tumbling(native, angles=angles))
            for ending in ("dcd", "xtc", "trr", "nc", "pdb", "gro"):
                with self.subTest(angles=angles, ending=ending):
                    cut.save(f"cut.{ending}")
                    self.expect_rigid(f"cut.{ending}", STRUCTURE, native)
            for topology in ("cut.pdb", "cut.gro"):
                self.assertEqual(self.expect_rigid("cut.xtc", topology, native)["chiral_centres"], 1)

    def test_chains_are_brought_together(self):
        row = one = load(str(STRUCTURE))
        for place in (2, 1):  # the third chain lies between the others, which are over half the box apart
            other = one[:]
            other.xyz += np.float32([0, 0, 1.1 * place])
            row = row.stack(other)
        for angles in ((90, 90, 90), (60, 60, 90)):
            cut = wrapped(tumbling(row, lengths=(4.2, 4.2, 4.2), angles=angles))
            cut.save("cut.xtc")
            for topology in ("cut.pdb", "cut.gro"):
                cut[0].save(topology)
                self.expect_rigid("cut.xtc", topology, row)

    def test_the_virtual_site_of_a_water_is_no_fault(self):
        native = load(str(STRUCTURE))
        native.save("dry.gro")
        title, _, *atoms, box = Path("dry.gro").read_text().splitlines()
        water = [f"    4SOL  {name:>5}   23   2.{x}   2.000   2.000" for name, x in (("OW", "000"), ("MW", "015"))]
        Path("wet.gro").write_text("\n".join([title, "24", *atoms, *water, box, ""]))
        self.assertEqual(self.expect_rigid("wet.gro", "wet.gro", native)["atoms"], 24)


class Chirality(Case):
    def judge(self, residue, name, mirror=False, swap=()):
        """Of a structure against itself. PDBFixer's residues are L, and have no hydrogens."""
        frames = mdtraj.load(str(Path(pdbfixer.__file__).with_name("templates") / f"{residue}.pdb"))
        x = frames.xyz[0]
        if swap:  # each of two groups takes the other's direction from the carbon
            carbon, *groups = (frames.top.select(" or ".join(f"name {n}" for n in names.split())) for names in swap)
            bonds = [x[group[0]] - x[carbon[0]] for group in groups]
            axis = sum(bond / np.linalg.norm(bond) for bond in bonds)
            turn, moved = Rotation.from_rotvec(np.pi * axis / np.linalg.norm(axis)), np.concatenate(groups)
            x[moved] = x[carbon] + turn.apply(x[moved] - x[carbon])
        x[:, 0] *= -1 if mirror else 1
        frames.save("a.gro")
        Path("a.gro").write_text(Path("a.gro").read_text().replace(f"{residue:5}", f"{name:5}"))
        result = self.mote("analyze", "a.gro", "--topology", "a.gro")
        self.warnings = " ".join(result["warnings"])
        return result["inverted_frames"]

    def test_the_name_of_the_residue_says_which_hand_is_right(self):
        for residue, l_name, d_name in (
            ("ALA", "ALA", "DAL"),
            ("PRO", "CPRO", "DPRO"),
            ("HIS", "HIE", "DHI"),
            ("LYS", "LYSH", "DLY"),
            ("THR", "THR", "DTH"),
            ("ILE", "ILE", "DIL"),
        ):
            with self.subTest(residue):
                found = [self.judge(residue, name, mirror) for name in (l_name, d_name) for mirror in (False, True)]
                self.assertEqual(found, [0, 1, 1, 0])

    def test_the_beta_carbons_of_threonine_and_isoleucine(self):
        for residue, group in (("THR", "OG1"), ("ILE", "CG1 CD1")):
            self.assertEqual(self.judge(residue, residue, swap=("CB", group, "CG2")), 1)
            self.assertRegex(self.warnings, rf"inverted in 1 frames, at atom \d+ \(CB of {residue} \d+\)(?! and)")
            self.assertIn("another handedness than its residue's name", self.warnings)
        self.assertEqual(self.judge("VAL", "VAL", swap=("CB", "CG1", "CG2")), 0)

    def test_an_unknown_residue_is_judged_against_the_structure(self):
        frames = load(str(STRUCTURE))
        frames.top.residue(1).name = "XYZ"
        frames.save("l.pdb")
        frames.xyz[..., 0] *= -1
        frames.save("d.pdb")
        found = [self.mote("analyze", path, "--topology", "d.pdb")["inverted_frames"] for path in ("d.pdb", "l.pdb")]
        self.assertEqual(found, [0, 1])


if __name__ == "__main__":
    unittest.main()
