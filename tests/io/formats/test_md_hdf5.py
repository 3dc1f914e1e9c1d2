"""MDTraj's HDF5 and H5MD."""

import json
import unittest

import h5py
import numpy as np
from atoms import ATOMS, NATIVE, AtomsCase, wander
from harness import read


def topology_json():
    def residue(r):
        atoms = [{"index": a.index, "name": a.name, "element": a.element.symbol} for a in r.atoms]
        return {"index": r.index, "resSeq": r.resSeq, "name": r.name, "atoms": atoms}

    chain = {"index": 0, "residues": [residue(r) for r in NATIVE.top.residues]}
    return json.dumps({"chains": [chain], "bonds": [[a.index, b.index] for a, b in NATIVE.top.bonds]})


def mdtraj_file(conventions="conventions", **arrays):
    with h5py.File("a.h5", "w") as file:
        file.attrs[conventions] = "Pande"
        arrays = {"coordinates": wander(), "time": np.arange(5, dtype="f4") / 10, **arrays}
        for name, values in {"topology": np.array([topology_json()], "S"), **arrays}.items():
            file[name] = values
        file["coordinates"].attrs["units"] = np.bytes_("nanometers")
    return "a.h5"


def element(group, name, value, step, time=None, unit=None, **options):
    group.create_dataset(f"{name}/value", data=value, **options)
    group[f"{name}/step"] = step
    if time is not None:
        group[f"{name}/time"] = time
        group[f"{name}/time"].attrs["unit"] = "fs"
    if unit:
        group[f"{name}/value"].attrs["unit"] = np.bytes_(unit)


class Mdtraj(AtomsCase):
    def test_as_the_writer_and_the_specification_have_it(self):
        writer = {"cell_lengths": np.tile([3.0, 4, 5], (5, 1)), "cell_angles": np.full((5, 3), 90.0)}
        specification = {"conventions": "Conventions", "cell_lengths": np.tile(np.diag([3.0, 4, 5]), (5, 1, 1))}
        for layout in (writer, specification):
            self.load(mdtraj_file(velocities=wander(step=1), **layout))
            self.expect("position", wander())
            self.expect("velocity", wander(step=1))
            self.expect("box", np.diag([3, 4, 5]))
            self.expect("mass", [a.element.mass for a in NATIVE.top.atoms], 1e-2)
            self.assertEqual(self.stored("frame_dt"), 0.1)
            self.assertEqual(self.labels("name"), [a.name for a in NATIVE.top.atoms])
            self.assertEqual(len(read("data.h5", "topology/edges")), NATIVE.top.n_bonds)

    def test_faults(self):
        self.refuse(mdtraj_file(time=np.arange(5.0)), "--dt", code=2)
        self.load(mdtraj_file(time=np.arange(4) / 2))
        self.assertIn("kept 4 whole frames and dropped 1", self.warnings)
        self.refuse(mdtraj_file(coordinates=wander()[:, :20]), "topology", "20 atoms")
        self.refuse(mdtraj_file(topology=np.array([b"[" * 100_000])), "topology", "JSON")
        self.refuse(mdtraj_file(velocities=wander()[:, :20]), "velocities", "[5, 20, 3]")


class H5md(AtomsCase):
    def group(self, name="all", mode="w"):
        file = h5py.File("a.h5md", mode)
        self.addCleanup(file.close)
        file.require_group("h5md").attrs["version"] = [1, 1]
        group = file.create_group(f"particles/{name}")
        group.create_group("box").attrs.update(dimension=3, boundary=np.array(["periodic", "periodic", "none"], "S"))
        return group

    def test_units_scalar_clocks_and_other_rates(self):
        group = self.group()
        element(group, "position", 10 * wander(), 20, 40.0, "Angstrom")
        group["position/step"].attrs["offset"] = 100
        velocity = wander(9, 1)
        element(group, "velocity", 1000 * velocity, 100 + 10 * np.arange(9), unit="m s-1")
        element(group, "charge", np.ones((2, ATOMS)), [100, 180])
        group["mass"], group["species"], group["box/edges"] = np.full(ATOMS, 12.0), np.arange(ATOMS) % 2, [3, 4, 5]
        group["box/edges"].attrs["unit"] = "nm"
        group.file.close()
        self.assertIn("charge is left out", self.load("a.h5md"))
        self.expect("position", wander())
        self.expect("velocity", velocity[::2])
        self.expect("mass", 12)
        self.expect("attributes/type", np.arange(ATOMS) % 2)
        self.expect("box", np.diag([3, 4, 5]))
        self.expect("periodic", [1, 1, 0])
        self.assertAlmostEqual(self.stored("frame_dt"), 0.04)
        self.assertEqual(self.mote("info", "a.h5md")["steps"], {"min": 100, "max": 180})

    def test_images_ids_and_empty_slots(self):
        edges = np.array([[3, 0, 0], [1, 3, 0], [0, 0, 9]])
        image = np.broadcast_to([2, -1, 0], (5, ATOMS + 1, 3))
        ids = np.array([np.random.default_rng(k).permutation(ATOMS + 1) - 1 for k in range(5)])
        group = self.group()
        element(group, "position", np.take_along_axis(wander(), ids[..., None], 1) - image @ edges, 1, 2.0, "nm")
        element(group, "image", image, 1)
        element(group, "id", ids, 1, fillvalue=-1)
        element(group, "box/edges", [edges], [0])
        group.file.close()
        self.load("a.h5md")
        self.expect("position", wander())
        self.expect("box", edges)

    def test_groups_are_runs_and_may_be_flat(self):
        for name, mode, atoms in (("solute", "w", 4), ("solvent", "a", 9)):
            group = self.group(name, mode)
            element(group, "position", wander()[:, :atoms, :2], np.arange(5))
            group.file.close()
        self.refuse("a.h5md", "--dt", code=2)
        self.assertIn("solute, solvent", self.load("a.h5md", "--dt", 1))
        with h5py.File("data.h5") as file:
            self.assertEqual(file.attrs["dimension"], 2)
            self.assertEqual([run["position"].shape[1] for run in file["trajectories"].values()], [4, 9])

    def test_faults(self):
        group = self.group()
        element(group, "position", wander(), np.arange(4))
        group.file.close()
        self.load("a.h5md", "--dt", 1)
        self.assertIn("kept 4 whole frames and dropped 1", self.warnings)
        with h5py.File("a.h5md", "a") as file:
            file["particles/all/mass"] = [1, 2]
        self.refuse("a.h5md", "mass", "a number for each particle")
        self.group().file.close()
        self.refuse("a.h5md", "expected a group with positions")


if __name__ == "__main__":
    unittest.main()
