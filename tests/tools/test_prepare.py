import gzip
import unittest
from pathlib import Path

import mdtraj
import numpy as np
import openmm
from harness import Case
from molecules import ALANINE, MODEL, STRUCTURE, force_of, load_system, make_context, plain, potential
from openmm import app

WATER = "HETATM   30  O   HOH A  10      15.000  15.000  15.000  1.00  0.00           O\n"
ZINC = "HETATM   31 ZN    ZN A  11      -9.000  15.000  15.000  1.00  0.00          ZN\n"


def atom_lines(path):
    return [line for line in Path(path).read_text().splitlines(keepends=True) if line.startswith(("ATOM", "HETATM"))]


class Prepare(Case):
    def test_the_defaults_give_the_shipped_model_its_system(self):
        result = self.mote("prepare", "--sequence", "ACE-ALA-NME", "-o", "ala")
        self.assertEqual((result["atoms"], result["residues"], result["constraints"]), (22, 3, 12))
        system = load_system("ala")
        self.assertEqual(plain(system.getParticleMass(0)), 3)
        self.assertIsInstance(force_of(system, openmm.GBSAOBCForce), openmm.GBSAOBCForce)
        topology = app.PDBFile("ala/structure.pdb").topology
        usual = app.ForceField("amber14-all.xml", "implicit/obc2.xml").createSystem(topology, constraints=app.HBonds)
        energies = [potential(make_context(one, structure="ala/structure.pdb")) for one in (system, usual)]
        self.assertAlmostEqual(*energies, 3)
        self.assertEqual(self.mote("md", MODEL, "ala", "-o", "run.dcd", "--time", "2ps")["fallbacks"], 0)
        self.assertEqual(self.mote("info", "ala/scene.toml")["molecule"]["residues"], ["ACE", "ALA", "NME"])

    def test_a_sequence_gives_a_trans_l_peptide(self):
        self.mote("prepare", "--sequence", "ace-GITPWD-nme", "-o", "peptide")
        peptide = mdtraj.load("peptide/structure.pdb")
        self.assertEqual("-".join(r.name for r in peptide.top.residues), "ACE-GLY-ILE-THR-PRO-TRP-ASP-NME")
        self.assertGreater(np.degrees(np.abs(mdtraj.compute_omega(peptide)[1])).min(), 150)
        for residue in list(peptide.top.residues)[2:-1]:
            n, ca, c, cb = (peptide.xyz[0, residue.atom(name).index] for name in ("N", "CA", "C", "CB"))
            self.assertGreater(np.dot(n - ca, np.cross(c - ca, cb - ca)), 0.002, residue)  # as in deposited proteins

    def test_options_reach_the_system(self):
        options = (
            "--force-field",
            "amber99sbildn",
            "--solvent",
            "gbn2",
            "--constraints",
            "none",
            "--hydrogen-mass",
            1.5,
        )
        self.mote("prepare", "--sequence", "ACE,A,NME", "-o", "other", *options)
        system = load_system("other")
        self.assertEqual((system.getNumConstraints(), plain(system.getParticleMass(0))), (0, 1.5))
        self.assertEqual(force_of(system, openmm.CustomGBForce).getNumParticles(), 22)
        self.refused(3, ("md", MODEL, "other", "-o", "run.dcd", "--time", "1ps"), "mass of 3 Da", "found 1.5")

    def test_a_force_field_may_make_its_ends_by_patches(self):
        result = self.mote("prepare", "--sequence", "AA", "--force-field", "charmm36", "-o", "charmm")
        self.assertEqual(result["atoms"], 23)

    def test_a_file_is_completed_and_cleaned(self):
        heavy = [line for line in atom_lines(STRUCTURE) if line[77] != "H" and " CB " not in line]
        Path("crystal.pdb").write_text("".join(heavy) + "TER\n" + WATER + ZINC)
        result = self.mote("prepare", "--pdb", "crystal.pdb", "-o", "fixed")
        self.assertEqual((result["atoms"], result["warnings"]), (22, ["removed water, ions and ligands: 1 HOH, 1 ZN"]))

    def test_a_complete_file_keeps_its_order_however_it_is_saved(self):
        text = "".join(atom_lines(STRUCTURE))
        pdb = app.PDBFile(str(STRUCTURE))
        app.PDBxFile.writeFile(pdb.topology, pdb.positions, "a.cif")
        Path("b.pdb.gz").write_bytes(gzip.compress(text.encode()))
        Path("c.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
        Path("d.pdb").write_bytes(text.encode("utf-16"))
        Path("e.pdb").write_bytes(f"REMARK 1 \u00c5\r{text}".encode("latin-1"))
        for name in ("a.cif", "b.pdb.gz", "c.txt", "d.pdb", "e.pdb"):
            self.mote("prepare", "--pdb", name, "-o", "out", "--force")
            self.assertEqual(*([line[12:20] for line in atom_lines(path)] for path in ("out/structure.pdb", STRUCTURE)))

    def test_a_system_of_your_own_is_kept_and_so_is_an_edited_scene(self):
        Path("own").mkdir()
        Path("own/scene.toml").write_text("# mine")
        self.mote("prepare", "--pdb", STRUCTURE, "--system", ALANINE / "system.xml", "-o", "own")
        self.assertEqual(*(openmm.XmlSerializer.serialize(load_system(folder)) for folder in ("own", ALANINE)))
        self.assertEqual(Path("own/scene.toml").read_text(), "# mine")
        self.refused(2, ("prepare", "--sequence", "AA", "-o", "own"), "already exists")

    def test_bad_input_is_named(self):
        Path("notes.pdb").write_text("nothing here\n")
        Path("short.pdb").write_text("".join(atom_lines(STRUCTURE)[:16]))
        Path("odd.pdb").write_text(
            "".join(atom_lines(STRUCTURE))
            .replace(" CB  ALA", " SI  ALA")
            .replace("C  \nATOM     12", "SI \nATOM     12")
            .replace("ALA", "XYZ")
        )
        lines = atom_lines(STRUCTURE)
        Path("order.pdb").write_text("".join(lines[:9] + lines[14:16] + lines[9:14] + lines[16:]))
        Path("gap.pdb").write_text(
            "".join(lines[:16] + [f"{line[:30]}{float(line[30:38]) + 4:8.3f}{line[38:]}" for line in lines[16:]])
        )
        Path("script.xml").write_text("<ForceField><Script>open('ran', 'w')</Script></ForceField>")
        Path("cut.xml").write_text((ALANINE / "system.xml").read_text()[:9000])
        Path("state.xml").write_text(openmm.XmlSerializer.serialize(make_context(load_system()).getState()))
        for code, arguments, *parts in (
            (2, (), "found neither"),
            (2, ("--sequence", "ACE-ALX-NME"), "found 'ALX'"),
            (2, ("--sequence", "ACE-HIE-NME"), "found 'HIE'"),
            (
                2,
                ("--sequence", "AA", "--force-field", "amber14", "--force-field", "implicit/gbn2.xml"),
                "one implicit solvent",
            ),
            (3, ("--sequence", "ACE-ALA-NME", "--force-field", "charmm36"), "does not fit"),
            (3, ("--pdb", "gap.pdb"), "C of ALA 2 and N of NME 3", "SEQRES"),
            (3, ("--pdb", "order.pdb", "--system", ALANINE / "system.xml"), "nm apart", "order"),
            (2, ("--sequence", "ALA-ACE"), "only at the start"),
            (2, ("--sequence", "AA", "--force-field", "amber41"), "amber41"),
            (2, ("--sequence", "AA", "--hydrogen-mass", 9), "almost no mass"),
            (2, ("--sequence", "AA", "--system", "cut.xml"), "--system"),
            (3, ("--sequence", "AA", "--force-field", "script.xml"), "found a script"),
            (3, ("--pdb", "absent.pdb"), "absent.pdb"),
            (3, ("--pdb", "notes.pdb"), "notes.pdb", "no ATOM"),
            (3, ("--pdb", "odd.pdb"), "odd.pdb", "does not fit"),
            (3, ("--pdb", STRUCTURE, "--system", "cut.xml"), "cut.xml", "cut short"),
            (3, ("--pdb", STRUCTURE, "--system", "state.xml"), "state.xml", "expected an OpenMM System"),
            (3, ("--pdb", "short.pdb", "--system", ALANINE / "system.xml"), "16 particles", "found 22"),
        ):
            with self.subTest(arguments):
                self.refused(code, ("prepare", *arguments, "-o", "out"), *parts)


if __name__ == "__main__":
    unittest.main()
