"""`mote prepare` gives the molecule that a file describes."""

import functools
import json
import subprocess
import tempfile
import unittest
from pathlib import Path

import mdtraj
import numpy as np
import openmm
from harness import MOTE, Case
from molecules import force_of, load_system, plain
from openmm import app
from scipy.spatial.transform import Rotation

LOOP = "ACE-ALA-SER-ILE-THR-PRO-LEU-ALA-NME"
VACUUM = "--solvent", "none"  # an implicit solvent only makes minimizing slower
FORCE_FIELD = app.ForceField("amber14-all.xml", "amber14/tip3p.xml")
LINK = "LINK         {:3} {} A{:4}                 {:3} {} A{:4}\n"


@functools.cache
def whole(sequence):
    """The atoms of an extended peptide, as (number, residue, name, element, position in Å)."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [MOTE, "prepare", "--sequence", sequence, *VACUUM, "-o", folder], check=True, capture_output=True
        )
        return read_atoms(Path(folder, "structure.pdb"))


def read_atoms(path):
    lines = [line for line in Path(path).read_text().splitlines() if line.startswith(("ATOM", "HETATM"))]
    points = [np.array([float(line[at : at + 8]) for at in (30, 38, 46)]) for line in lines]
    return [
        (int(line[22:26]), line[17:20].strip(), line[12:16].strip(), line[76:78].strip(), point)
        for line, point in zip(lines, points, strict=True)
    ]


def heavy(atoms):
    return [atom for atom in atoms if atom[3] != "H"]


def renamed(atoms, names):
    return [(number, names.get(number, residue), *rest) for number, residue, *rest in atoms]


def position(atoms, number, name):
    return next(atom[4] for atom in atoms if (atom[0], atom[2]) == (number, name))


def pdb(atoms):
    return "".join(
        f"ATOM  {serial:5} {name if len(name) > 3 else ' ' + name:4} {residue:4}A{number:4}    "
        f"{x:8.3f}{y:8.3f}{z:8.3f}  1.00  0.00          {element:>2}\n"
        for serial, (number, residue, name, element, (x, y, z)) in enumerate(atoms, 1)
    )


def mmcif(atoms, sequence=""):
    """With the author's chain named otherwise than the label's, as in many deposited files."""
    columns = "id type_symbol label_atom_id label_comp_id label_asym_id label_entity_id label_seq_id auth_asym_id"
    text = "data_x\nloop_\n" + "".join(f"_atom_site.{c}\n" for c in (*columns.split(), "Cartn_x", "Cartn_y", "Cartn_z"))
    for serial, (number, residue, name, element, (x, y, z)) in enumerate(atoms, 1):
        text += f"{serial} {element} {name} {residue} A 1 {number} P {x:.3f} {y:.3f} {z:.3f}\n"
    if sequence:
        text += "loop_\n_entity_poly_seq.entity_id\n_entity_poly_seq.num\n_entity_poly_seq.mon_id\n"
        text += "".join(f"1 {number} {name}\n" for number, name in enumerate(sequence.split("-"), 1))
    return text


def seqres(sequence):
    return f"SEQRES   1 A {sequence.count('-') + 1:4}  {sequence.replace('-', ' ')}\n"


def ring():
    """The backbone of six glycines around a circle, in a zigzag."""
    atoms = []
    for step in range(18):
        direction = np.array([np.cos(step * np.pi / 9), np.sin(step * np.pi / 9), 0])
        name = ("N", "CA", "C")[step % 3]
        point = 3.6 * direction + [0, 0, 0.35 * (-1) ** step]
        atoms.append((step // 3 + 1, "GLY", name, name[0], point))
        if name == "C":
            atoms.append((step // 3 + 1, "GLY", "O", "O", point + [0, 0, 1.23 * (-1) ** step]))
    return atoms


def bridged(first, second, length):
    """Two capped residues, 2 and 12, each as its name, its bonded atom and the atom that the bond replaces."""
    halves = []
    for (residue, name, replaced), sign in ((first, 1), (second, -1)):
        atoms = whole(f"ACE-{residue}-NME")
        origin = position(atoms, 2, name)
        towards = [position(atoms, 2, other) - origin for other in (replaced, "CA")]
        turn = Rotation.align_vectors(sign * np.eye(3)[:2], towards, weights=[np.inf, 1])[0]
        halves += [
            (atom[0] + 5 - 5 * sign, *atom[1:4], turn.apply(atom[4] - origin) - [sign * length / 2, 0, 0])
            for atom in heavy(atoms)
            if atom[2] != replaced
        ]
    return halves


def handedness(atoms, number, names=("CA", "N", "C", "CB")):
    """+1 for an L alpha carbon, and for the natural beta carbon of Thr and Ile, as in deposited proteins."""
    centre, *others = (position(atoms, number, name) for name in names)
    return np.sign(np.linalg.det(np.array(others) - centre))


class Chemistry(Case):
    def prepare(self, text, *options):
        """In a vacuum, if there are no options. The result must also give its System back, by the manual's script."""
        Path("in.pdb").write_text(text)
        result = self.mote("prepare", "--pdb", "in.pdb", "-o", "out", "--force", *(options or VACUUM))
        self.atoms = read_atoms("out/structure.pdb")
        self.names = "-".join({atom[0]: atom[1] for atom in self.atoms}.values())
        self.warnings = json.dumps(result.get("warnings", []))
        topology = app.PDBFile("out/structure.pdb").topology
        again = FORCE_FIELD.createSystem(topology, constraints=app.HBonds)
        self.assertEqual(self.bonds(again), self.bonds(load_system("out")))
        return result

    def refuse(self, text, *parts):
        Path("in.pdb").write_text(text)
        self.refused(3, ("prepare", "--pdb", "in.pdb", "-o", "refused"), "in.pdb", *parts)

    def bonds(self, system):
        force = force_of(system, openmm.HarmonicBondForce)
        return {frozenset(force.getBondParameters(index)[:2]) for index in range(force.getNumBonds())}

    def assert_bonded(self, *sites):
        indices = [[(atom[0], atom[2]) for atom in self.atoms].index(site) for site in sites]
        self.assertIn(frozenset(indices), self.bonds(load_system("out")))

    def charge(self):
        force = force_of(load_system("out"), openmm.NonbondedForce)
        return round(sum(plain(force.getParticleParameters(index)[0]) for index in range(len(self.atoms))))

    def omegas(self):
        """Of the bonds between amino acids, from 0 to 180 degrees."""
        return np.degrees(np.abs(mdtraj.compute_omega(mdtraj.load("out/structure.pdb"))[1][0]))

    def assert_natural_loop(self, sign=1):
        self.assertEqual([handedness(self.atoms, number) for number in range(2, 9)], [sign] * 7)
        self.assertEqual(handedness(self.atoms, 4, ("CB", "CA", "CG1", "CG2")), sign)
        self.assertEqual(handedness(self.atoms, 5, ("CB", "CA", "OG1", "CG2")), sign)
        self.assertGreater(self.omegas().min(), 150)


class Building(Chemistry):
    def test_a_gap_is_built_l_and_trans_and_repeats(self):
        cut = [atom for atom in heavy(whole(LOOP)) if not 3 <= atom[0] <= 6]
        with_ter = pdb(cut).replace(pdb(cut).splitlines()[8], "TER\n" + pdb(cut).splitlines()[8])
        outputs = set()
        for text in (seqres(LOOP) + pdb(cut), seqres(LOOP) + with_ter, mmcif(cut, LOOP)):
            self.prepare(text)
            self.assertEqual(self.names, LOOP)
            self.assert_natural_loop()
            outputs.add(Path("out/structure.pdb").read_text())
        self.assertEqual(len(outputs), 2)  # the mmCIF's chain has another name

    def test_a_gap_is_found_in_a_renumbered_file_and_the_ends_are_named(self):
        cut = [(atom[0] - (atom[0] > 4), *atom[1:]) for atom in whole(LOOP) if atom[0] not in (1, 4)]
        self.assertEqual(self.prepare(seqres(LOOP) + pdb(cut))["residues"], 8)
        self.assertIn("built the missing residues ILE", self.warnings)
        self.assertIn("left out ACE before ALA 2", self.warnings)

    def test_a_gap_too_wide_for_its_residues_is_refused(self):
        cut = [atom for atom in heavy(whole(LOOP)) if not 3 <= atom[0] <= 6]
        self.refuse(seqres("ACE-ALA-GLY-LEU-ALA-NME") + pdb(cut), "GLY between ALA 2 and LEU 7", "too far")

    def test_side_chains_are_l_unless_named_d(self):
        backbone = [atom for atom in heavy(whole(LOOP)) if atom[2] in ("N", "CA", "C", "O", "CH3")]
        self.prepare(pdb(backbone), "--solvent", "obc2")
        self.assert_natural_loop()
        names = dict(enumerate(("DAL", "DSN", "DIL", "DTH", "DPR", "DLE", "DAL"), 2))
        self.prepare(pdb(renamed([(*atom[:4], -atom[4]) for atom in backbone], names)))
        self.assertEqual(self.names, "-".join(("ACE", *names.values(), "NME")))
        self.assertEqual([handedness(self.atoms, number) for number in names], [-1] * 7)
        self.assertEqual(handedness(self.atoms, 5, ("CB", "CA", "OG1", "CG2")), -1)

    def test_d_residues_of_the_file_stay(self):
        self.prepare(pdb([(*atom[:4], -atom[4]) for atom in heavy(whole(LOOP)) if atom[2] != "CG2"]))
        self.assert_natural_loop(-1)
        self.assertIn("kept as D", self.warnings)
        self.refuse(pdb(renamed(whole(LOOP), {2: "DAL"})), "DAL 2 to be D")

    def test_a_cis_bond_stays_and_is_built_where_the_file_says_so(self):
        atoms = heavy(whole(LOOP))
        carbon, nitrogen = position(atoms, 5, "C"), position(atoms, 6, "N")
        axis = (nitrogen - carbon) / np.linalg.norm(nitrogen - carbon)
        half_turn = 2 * np.outer(axis, axis) - np.eye(3)
        self.prepare(pdb([(*a[:4], nitrogen + half_turn @ (a[4] - nitrogen)) if a[0] > 5 else a for a in atoms]))
        self.assertEqual(list(self.omegas() < 90), [False, False, False, True, False, False])
        record = "CISPEP   1 THR A    5    PRO A    6\n"
        self.prepare(seqres(LOOP) + record + pdb([atom for atom in self.atoms if atom[0] not in (5, 6)]))
        self.assertEqual(list(self.omegas() < 90), [False, False, False, True, False, False])

    def test_a_side_chain_cut_back_and_given_hydrogens_is_not_an_alanine(self):
        self.prepare(pdb(renamed(whole(LOOP), {2: "LYS"})))
        self.assertEqual(self.charge(), 1)

    def test_a_system_that_inverts_a_centre_is_refused(self):
        self.prepare(pdb(whole("ACE-ALA-NME")))
        system, force = load_system("out"), openmm.PeriodicTorsionForce()
        names = [atom[2] if atom[0] == 2 else "" for atom in self.atoms]
        force.addTorsion(*map(names.index, ("CA", "N", "C", "CB")), 1, np.radians(120), 5000)
        system.addForce(force)
        Path("mirror.xml").write_text(openmm.XmlSerializer.serialize(system))
        arguments = ("prepare", "--pdb", "in.pdb", "--system", "mirror.xml", "-o", "mirrored")
        self.refused(3, arguments, "CA of ALA 2", "handedness")

    def test_a_lone_residue_is_named(self):
        self.refuse(pdb([atom for atom in heavy(whole(LOOP)) if atom[0] == 2]), "ALA 2 alone", "ACE-ALA-NME")


class Links(Chemistry):
    def test_a_ring_stays_closed(self):
        closed = ring()
        wide = [(*closed[0][:4], closed[0][4] + [0.3, 1.0, 0.5]), *closed[1:]]
        self.assertGreater(np.linalg.norm(wide[0][4] - position(wide, 6, "C")), 2.5)  # too far to be found unaided
        columns = [f"ptnr{i}_label_{key}_id" for i in (1, 2) for key in ("asym", "seq", "atom")]
        conn = "loop_\n" + "".join(f"_struct_conn.{key}\n" for key in ("conn_type_id", *columns))
        for name, text in {
            "distance": pdb(closed),
            "LINK": LINK.format("N", "GLY", 1, "C", "GLY", 6) + pdb(wide),
            "CONECT": pdb(wide) + "CONECT    1   23\n",
            "mmCIF": mmcif(wide) + conn + "covale A 1 N A 6 C\n",
            "gap": seqres("-".join(["GLY"] * 6)) + pdb([atom for atom in closed if atom[0] != 3]),
        }.items():
            with self.subTest(name):
                self.assertEqual(self.prepare(text)["atoms"], 42)
                self.assert_bonded((1, "N"), (6, "C"))
        Path("ring.xml").write_text(Path("out/system.xml").read_text())
        self.prepare(pdb(self.atoms), "--system", "ring.xml")
        self.refuse(LINK.format("N", "GLY", 1, "C", "GLY", 7) + pdb(closed[:-4]), "ring of residues 1 to 7")

    def test_a_disulfide_is_kept_and_another_bridge_refused(self):
        self.prepare(pdb(renamed(bridged(("CYS", "SG", "HG"), ("CYS", "SG", "HG"), 2.04), {2: "CYX"})))
        self.assert_bonded((2, "SG"), (12, "SG"))
        self.refuse(pdb(renamed(heavy(whole("ACE-CYS-NME")), {2: "CYX"})), "disulfide bond at CYX 2")
        lactam = pdb(bridged(("LYS", "NZ", "HZ1"), ("ASP", "CG", "OD2"), 1.33))
        self.refuse(lactam, "NZ of LYS 2", "CG of ASP 12")

    def test_bonded_residues_are_no_ligands(self):
        atoms = heavy(whole("MET-ALA-MET-NME"))
        selenium = [(*a[:2], "SE", "SE", a[4]) if a[2] == "SD" else a for a in renamed(atoms, {1: "MSE", 3: "MSE"})]
        listed_last = pdb([a for a in selenium if a[0] == 2]) + "TER\n" + pdb([a for a in selenium if a[0] != 2])
        for text in (pdb(selenium), listed_last):
            self.assertEqual(self.prepare(text)["atoms"], len(whole("MET-ALA-MET-NME")))
            self.assertEqual(self.names, "MET-ALA-MET-NME")
        amide = [atom for atom in atoms if atom[0] == 4 and atom[2] == "N"]
        self.prepare(pdb([atom for atom in atoms if atom[0] < 4]) + "TER\n" + pdb(renamed(amide, {4: "NH2"})))
        self.assertEqual(self.names, "MET-ALA-MET-NH2")
        self.refuse(pdb(renamed(atoms, {4: "XYZ"})), "XYZ 4")

    def test_a_modified_residue_that_the_force_field_has_is_kept(self):
        atoms = renamed(heavy(whole(LOOP)), {6: "HYP"})
        carbon, hydrogen = position(atoms, 6, "CG"), position(whole(LOOP), 6, "HG2")
        atoms = sorted([*atoms, (6, "HYP", "OD1", "O", carbon + 1.3 * (hydrogen - carbon))], key=lambda atom: atom[0])
        self.assertEqual(self.prepare(pdb(atoms))["atoms"], len(whole(LOOP)) + 1)

    def test_ions_go_with_an_implicit_solvent(self):
        text = pdb([*whole("ACE-ALA-NME"), (9, "NA", "NA", "NA", np.array([15, 0, 0]))])
        options = ("--force-field", "amber14", "--force-field", "amber14/tip3p.xml")
        self.assertEqual(self.prepare(text, *options)["atoms"], 22)
        self.assertIn("removed water, ions and ligands: 1 NA", self.warnings)
        self.assertEqual(self.prepare(text, *options, "--solvent", "none")["atoms"], 23)
        self.assertIn("kept the ions", self.warnings)


class Protonation(Chemistry):
    SEQUENCE = "ACE-HIS-HIS-HIS-ASP-GLU-LYS-CYS-NME"
    SITES = {2: {"HD1"}, 3: {"HE2"}, 4: {"HD1", "HE2"}, 5: {"HD2"}, 6: {"HE2"}, 7: {"HZ1", "HZ2"}, 8: set()}

    def assert_as_named(self):
        titrating = {5: {"HD2"}, 7: {"HZ1", "HZ2", "HZ3"}, 8: {"HG"}}
        for number, expected in self.SITES.items():
            names = {atom[2] for atom in self.atoms if atom[0] == number}
            self.assertEqual(names & titrating.get(number, {"HD1", "HE2"}), expected, number)
        self.assertEqual((self.names, self.charge()), (self.SEQUENCE, 0))

    def test_names_and_hydrogens_come_before_the_ph(self):
        amber = dict(enumerate(("HID", "HIE", "HIP", "ASH", "GLH", "LYN", "CYM"), 2))
        charmm = dict(enumerate(("HSD", "HSE", "HSP", "ASPP", "GLUP", "LSN", "CYM"), 2))
        atoms = whole(self.SEQUENCE)
        for text, ph in ((pdb(renamed(atoms, amber)), 7), (mmcif(renamed(heavy(atoms), charmm)), 2)):
            self.prepare(text, "--ph", ph, *VACUUM)
            self.assert_as_named()
        self.prepare(pdb([atom for atom in self.atoms if atom[2] != "HA"]))
        self.assert_as_named()

    def test_the_ph_sets_the_rest(self):
        self.prepare(pdb(renamed(heavy(whole(self.SEQUENCE)), {2: "HIE"})), "--ph", 2, *VACUUM)
        self.assertEqual(self.charge(), 3)


if __name__ == "__main__":
    unittest.main()
