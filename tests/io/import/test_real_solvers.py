"""What LIGGGHTS, YADE and LAMMPS on two ranks write, against the state that each reports by other means."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np
from harness import Case, read, skip_all

OUT = ["-o", "data.h5", "--force", "--dt", 0.02]
PROGRAMS = ("liggghts", "yade", "lmp")

PLATE = """solid plate
facet normal 0 0 1
outer loop
vertex -0.1 -0.1 0
vertex 0.3 -0.1 0
vertex -0.1 0.3 0
endloop
endfacet
endsolid plate
"""

LIGGGHTS = """
atom_style granular
atom_modify map array
boundary f f f
newton off
communicate single vel yes
units si
region box block -0.4 0.4 -0.4 0.4 -0.4 0.6 units box
create_box 1 box
lattice sc 0.02
region grains block 0.001 0.061 0.001 0.061 0.01 0.05 units box
create_atoms 1 region grains
set group all diameter 0.01999 density 2500
neighbor 0.004 bin
fix m1 all property/global youngsModulus peratomtype 5.e6
fix m2 all property/global poissonsRatio peratomtype 0.45
fix m3 all property/global coefficientRestitution peratomtypepair 1 0.3
fix m4 all property/global coefficientFriction peratomtypepair 1 0.5
pair_style gran model hertz tangential history
pair_coeff * *
timestep 0.00005
fix gravity all gravity 9.81 vector 0 0 -1
fix floor all mesh/surface file plate.stl type 1
fix lid all mesh/surface file plate.stl type 1 move 0 0 0.2
fix walls all wall/gran model hertz tangential history mesh n_meshes 2 meshes floor lid
fix press all move/mesh mesh lid linear 0 0 -0.1
fix move all nve/sphere
compute pairs all pair/gran/local pos id force
shell mkdir text vtk vtp vtu pvtp pvtu
dump truth all custom 2000 truth*.txt id x y z vx vy vz
dump text all custom 400 text/dump*.pour id type x y z ix iy iz vx vy vz radius
dump text_mesh all mesh/stl 200 text/mesh*.stl
"""
for ending in ("vtk", "vtp", "vtu", "pvtp", "pvtu"):
    LIGGGHTS += f"""
dump {ending} all custom/vtk 400 {ending}/pour*.{ending} id type x y z vx vy vz radius
dump {ending}_floor all mesh/stl 400 {ending}/floor*.stl binary floor
dump {ending}_lid all mesh/vtk 400 {ending}/lid*.vtk id lid
"""
LIGGGHTS += """
run 0
dump pairs all local 400 text/pairs*.pour c_pairs[1] c_pairs[2] c_pairs[3]
dump chains all local/gran/vtk 400 vtk/chains*.vtk pairs
dump ranks all decomposition/vtk 400 vtk/ranks*.vtk
run 2000
"""

YADE = """
from yadeimport import *
from yade import export, geom, utils

grains = [sphere((0.02 * i, 0.02 * j, 0.012 + 0.0199 * k), 0.01) for i in range(3) for j in range(3) for k in range(2)]
O.bodies.append(grains)
O.bodies.append(geom.facetBox((0.02, 0.02, 0.05), (0.05, 0.05, 0.05), wallMask=31))
lid = box((0.02, 0.02, 0.2), (0.04, 0.04, 0), fixed=True)
lid.state.vel = (0, 0, -0.1)
O.bodies.append(lid)
O.engines = [
    ForceResetter(),
    InsertionSortCollider([Bo1_Sphere_Aabb(), Bo1_Facet_Aabb(), Bo1_Box_Aabb()]),
    InteractionLoop(
        [Ig2_Sphere_Sphere_ScGeom(), Ig2_Facet_Sphere_ScGeom(), Ig2_Box_Sphere_ScGeom()],
        [Ip2_FrictMat_FrictMat_FrictPhys()],
        [Law2_ScGeom_FrictPhys_CundallStrack()],
    ),
    NewtonIntegrator(gravity=(0, 0, -9.81)),
    VTKRecorder(fileName="recorder/run-", recorders=["all"], iterPeriod=200),
    VTKRecorder(fileName="blocks/run-", recorders=["all"], iterPeriod=200, multiblock=True),
]
O.dt = 1e-4
exporter = export.VTKExporter("exporter/run")
for steps in (1, 200, 200, 200, 200, 200):
    O.run(steps, True)
    exporter.exportSpheres(what={"velocity": "b.state.vel"})
    exporter.exportFacets()
    exporter.exportInteractions()
    exporter.exportContactPoints()
with open("truth.txt", "w") as file:
    for grain in grains:
        print(*grain.state.pos, *grain.state.vel, file=file)
"""

LAMMPS = """
boundary f f f
processors 2 1 1
lattice sc 1
region box block -8 8 -8 8 -8 8 units box
create_box 1 box
region block block -3.5 -0.5 -0.5 2.5 -0.5 1.5 units box
create_atoms 1 region block
mass 1 1
pair_style soft 1.1
pair_coeff * * 1
velocity all set 4 0 0 units box
fix move all nve
shell mkdir rank_step step_rank rank
dump truth all custom 250 truth*.txt id x y z vx vy vz
dump a all custom 50 rank_step/dump.%.* id x y z vx vy vz
dump b all custom 50 step_rank/dump.*.% id x y z vx vy vz
dump c all custom 50 rank/dump.% id x y z vx vy vz
run 250
"""


def state_in(dump):
    rows = np.loadtxt(dump, skiprows=9)
    return rows[np.argsort(rows[:, 0]), 1:]


class Solvers(Case):
    def solve(self, script, *command):
        """The solvers are the system's programs, with its Python and its MPI."""
        Path("script").write_text(script)
        environment = {"PATH": os.defpath, "HOME": os.getcwd(), "OMP_NUM_THREADS": "1"}
        done = subprocess.run([*command, "script"], env=environment, capture_output=True, text=True, timeout=120)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)

    def expect(self, folder, state):
        result = self.mote("import", folder, *OUT)
        self.assertEqual((result["trajectories"], result["frames"], result["warnings"]), (1, 6, []))
        found = np.hstack([read("data.h5", "position")[-1], read("data.h5", "velocity")[-1]])
        np.testing.assert_allclose(found, state, atol=1e-5)

    def expect_lid(self):
        """It sinks from 0.2 at 0.1 m/s, and nothing else moves."""
        position = read("data.h5", "boundary/position")
        lid = position[0, :, 2] > 0.19
        np.testing.assert_allclose(position[:, lid, 2].T - (0.2 - 0.002 * np.arange(6)), 0, atol=2e-5)
        np.testing.assert_allclose(position[:, ~lid] - position[0, ~lid], 0, atol=1e-6)
        np.testing.assert_allclose(read("data.h5", "boundary/normal")[:, lid, 2], -1, atol=1e-5)

    def expect_floor(self, area):
        position, normal = (read("data.h5", f"boundary/{key}") for key in ("position", "normal"))
        position, normal = (position[0], normal[0]) if position.ndim == 3 else (position, normal)
        floor = np.abs(position[:, 2]) < 1e-6
        np.testing.assert_allclose(normal[floor, 2], 1, atol=1e-5)
        self.assertAlmostEqual(read("data.h5", "boundary/area")[floor].sum(), area, 5)

    @unittest.skipUnless(shutil.which("liggghts"), "LIGGGHTS is not installed")
    def test_liggghts(self):
        Path("plate.stl").write_text(PLATE)
        self.solve(LIGGGHTS, shutil.which("liggghts"), "-in")
        for folder in ("text", "vtk", "vtp", "vtu", "pvtp", "pvtu"):
            with self.subTest(folder):
                self.expect(folder, state_in("truth2000.txt"))
                self.expect_floor(0.08)
                self.expect_lid()

    @unittest.skipUnless(shutil.which("yade"), "YADE is not installed")
    def test_yade(self):
        # Imported as a module, YADE opens no ports.
        Path("yadeimport.py").symlink_to(shutil.which("yade"))
        python = Path("yadeimport.py").read_text().splitlines()[0].removeprefix("#!").split()
        for folder in ("recorder", "blocks", "exporter"):
            Path(folder).mkdir()
        self.solve(YADE, *python)
        for folder in ("exporter", "blocks", "recorder"):
            with self.subTest(folder):
                self.expect(folder, np.loadtxt("truth.txt"))
                self.expect_floor(0.01)
        self.expect_lid()

    @unittest.skipUnless(shutil.which("lmp") and shutil.which("mpirun", path=os.defpath), "LAMMPS or MPI is missing")
    def test_lammps_on_two_ranks(self):
        local = ["--allow-run-as-root", "--host", "localhost:2", "--bind-to", "none"]
        local += ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]  # shared memory and loopback only
        self.solve(LAMMPS, "mpirun", *local, "-n", "2", shutil.which("lmp"), "-in")
        for empty in ("dump.1.0", "dump.0.250"):
            self.assertIn("ATOMS\n0\n", Path("rank_step", empty).read_text())
        for folder in ("rank_step", "step_rank", "rank"):
            with self.subTest(folder):
                self.expect(folder, state_in("truth250.txt"))


if __name__ == "__main__":
    if not any(map(shutil.which, PROGRAMS)):
        skip_all("none of LIGGGHTS, YADE and LAMMPS is installed")
    unittest.main()
