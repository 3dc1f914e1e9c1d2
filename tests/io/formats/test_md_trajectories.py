"""DCD, XTC, TRR and Amber NetCDF."""

import gzip
import struct
import unittest
import warnings
from pathlib import Path

import mdtraj
import numpy as np
from atoms import ATOMS, NATIVE, AtomsCase, trajectory, wander
from harness import read
from openmm import app, unit
from scipy.io import netcdf_file

warnings.filterwarnings("ignore", ".*netCDF4")  # MDTraj falls back on SciPy

TOLERANCE = {"dcd": 1e-5, "xtc": 6e-4, "trr": 1e-6, "nc": 1e-5}


def openmm_dcd(path, xyz, first=0, interval=10):
    with open(path, "wb") as file:
        dcd = app.DCDFile(file, NATIVE.top.to_openmm(), 0.002, first, interval)
        for frame in xyz:
            dcd.writeModel(frame * unit.nanometer)


def patch(path, offset, form, *values):
    data = bytearray(Path(path).read_bytes())
    struct.pack_into(form, data, offset, *values)
    Path(path).write_bytes(data)


def charmm_dcd(xyz, order, mark, free, cell):
    def record(data):
        length = struct.pack(order + mark, len(data))
        return length + data + length

    control = struct.pack(order + "9if10i", len(xyz), 5, 5, *[0] * 5, ATOMS - len(free), 2.0, 1, 1, *[0] * 7, 36)
    parts = [b"CORD" + control, bytes(4), struct.pack(order + "i", ATOMS), (free + 1).astype(order + "i4").tobytes()]
    for k, frame in enumerate(10 * xyz):
        parts.append(struct.pack(order + "6d", *cell[np.tril_indices(3)]))
        parts += [frame[free if k else slice(None), axis].astype(order + "f4").tobytes() for axis in (0, 1, 2, 0)]
    return b"".join(map(record, parts))


def trr_frame(step, time, real, position=(), velocity=()):
    box, x, v = (np.array(values, real).tobytes() for values in (3 * np.eye(3), position, velocity))
    sizes = (0, 0, len(box), 0, 0, 0, 0, len(x), len(v), 0, ATOMS, step, 0)
    return (
        struct.pack(">3i12s13i", 1993, 13, 12, b"GMX_trn_file", *sizes)
        + np.array([time, 0], real).tobytes()
        + box
        + x
        + v
    )


class Trajectories(AtomsCase):
    def test_each_is_known_by_content_and_has_its_box(self):
        frames = trajectory(wander(), 10 + 0.25 * np.arange(5), (3, 4, 5), (80, 85, 95))
        for ending, tolerance in TOLERANCE.items():
            frames.save(f"a.{ending}")
            Path(f"a.{ending}").rename("frames.txt")
            self.load("frames.txt", *(("--dt", 0.25) if ending == "dcd" else ()))
            self.expect("position", frames.xyz, tolerance)
            self.expect("box", frames.unitcell_vectors[0])
            self.assertEqual((self.stored("frame_dt"), self.warnings), (0.25, ""))

    def test_frame_numbers_and_placeholders_are_no_times(self):
        for ending in TOLERANCE:
            trajectory(wander()).save(f"a.{ending}")
            self.refuse(f"a.{ending}", "--dt", code=2)
            self.assertIn(
                "placeholder" if ending == "dcd" else "number the frames", self.load(f"a.{ending}", "--dt", 2)
            )
        trajectory(wander(), np.zeros(5)).save("zero.xtc")
        self.refuse("zero.xtc", "--dt", code=2)
        for step in (0, -1, 1e-40, float("nan")):
            patch("a.dcd", 44, "<f", step)
            self.refuse("a.dcd", "--dt", code=2)

    def test_the_step_that_a_converter_writes_when_it_knows_none_is_no_time(self):
        akma = 0.04888821
        for title, version, step, interval, expected in (
            ("Cpptraj Generated dcd file.", 35, 0.001, 1, "cpptraj"),
            ("Cpptraj generated dcd file.", 21, 0.001 * akma, 1, "cpptraj"),
            ("a title of the user's", 35, 0.001, 1, "cpptraj"),
            ("Created by DCDWriter", 24, 1, 1, "MDAnalysis"),
            ("Created by DCDWriter", 24, 0.1, 10, "MDAnalysis"),
            ("Cpptraj Generated dcd file.", 35, 0.002, 500, None),
            ("Created by DCDWriter", 24, 2.5, 1, None),
            ("Created by OpenMM", 24, 0.001, 1, None),
            ("Created by OpenMM", 24, 1, 1, None),
        ):
            with self.subTest(title=title, step=step):
                openmm_dcd("a.dcd", wander())
                patch("a.dcd", 12, "<3i", 1, interval, 0)
                patch("a.dcd", 44, "<f", step / akma)
                patch("a.dcd", 84, "<i", version)
                patch("a.dcd", 100, "80s", title.encode())
                if expected:
                    self.refuse("a.dcd", "--dt", code=2)
                    self.assertIn(f"{expected}'s placeholder", self.load("a.dcd", "--dt", 2))
                else:
                    self.load("a.dcd")
                    self.assertAlmostEqual(self.stored("frame_dt"), step * interval)
        trajectory(wander(), akma * np.arange(5)).save("converted.xtc")
        self.refuse("converted.xtc", "--dt", code=2)

    def test_a_placeholder_cell_is_no_box(self):
        for side in (0.1, 1):
            trajectory(wander(step=0.3), lengths=side).save("a.trr")
            self.assertIn("placeholder", self.load("a.trr", "--dt", 1))
            self.expect("position", wander(step=0.3))
        trajectory(wander() % 1, lengths=1).save("a.trr")
        self.load("a.trr", "--dt", 1)
        self.expect("box", np.eye(3))

    def test_step_counts_pass_2_to_the_31(self):
        interval = 1_000_000_000
        openmm_dcd("a.dcd", wander(), interval=interval)  # OpenMM rescales the header
        openmm_dcd("b.dcd", wander())
        patch("b.dcd", 12, "<2I", 3 * interval, interval)  # others let it wrap
        for path, first in (("a.dcd", 0), ("b.dcd", 3)):
            time = self.mote("info", path)["time"]
            np.testing.assert_allclose([time["min"], time["max"]], 2e6 * np.array([first, first + 4]))
        steps = 2**31 + 500 * np.arange(-2, 3)
        with mdtraj.formats.XTCTrajectoryFile("a.xtc", "w") as file:
            file.write(wander(), (0.002 * steps).astype("f4"), steps.astype("i4"))
        self.assertEqual(self.mote("info", "a.xtc")["steps"], {"min": steps[0], "max": steps[-1]})

    def test_a_written_dcd_counts_frames_so_that_nothing_wraps(self):
        openmm_dcd("a.dcd", wander(), interval=1_000_000_000)
        self.load("a.dcd")
        self.mote("export", "data.h5", "-o", "b.dcd")
        self.assertEqual(struct.unpack_from("<4i", Path("b.dcd").read_bytes(), 8), (5, 0, 1, 4))
        self.assertAlmostEqual(self.mote("info", "b.dcd")["time"]["max"], 8e6)

    def test_steps_resolve_what_single_precision_cannot(self):
        steps = 500_000_000 + 2 * np.arange(5)
        with mdtraj.formats.TRRTrajectoryFile("a.trr", "w") as file:
            file.write(wander(), (0.002 * steps).astype("f4"), steps)
        self.load("a.trr")
        self.assertAlmostEqual(self.stored("frame_dt"), 0.004, 8)
        trajectory(wander(), 1e6 + 0.05 * np.arange(5)).save("a.nc")
        self.refuse("a.nc", "--dt", code=2)
        self.assertIn("too coarse", self.load("a.nc", "--dt", 0.05))
        self.expect("position", wander())

    def test_half_a_last_frame_is_dropped(self):
        for ending, tolerance in TOLERANCE.items():
            trajectory(wander(), 0.5 * np.arange(5), 3).save(f"a.{ending}")
            data = Path(f"a.{ending}").read_bytes()
            Path("cut").write_bytes(data[:-30])
            self.load("cut", "--dt", 0.5)
            self.expect("position", wander()[:4], tolerance)
            self.assertRegex(self.warnings, "kept 4 whole frames.* dropped the [0-9]+ bytes")
            Path("cut").write_bytes(data[:100])
            self.refuse("cut", "cut short")

    def test_the_size_of_a_dcd_counts_its_frames(self):
        openmm_dcd("a.dcd", wander())
        for promised in (0, 2**31 - 1):
            patch("a.dcd", 8, "<i", promised)
            self.load("a.dcd")
            self.expect("position", wander())
        self.assertIn("kept 5 whole frames of the 2147483647 that its header promises", self.warnings)
        self.assertEqual(self.stored("frame_dt"), 0.02)

    def test_sizes_in_headers_are_checked(self):
        for ending, offsets, form in (("dcd", [268], "<i"), ("xtc", [4, 52], ">i"), ("trr", [64], ">i")):
            for atoms in (90_000_000, -5):
                trajectory(wander()).save(f"a.{ending}")
                for offset in offsets:
                    patch(f"a.{ending}", offset, form, atoms)
                self.refuse(f"a.{ending}", "expected", "damaged")
        trajectory(wander()).save("a.nc")
        patch("a.nc", Path("a.nc").read_bytes().index(b"atom") + 4, ">i", 90_000_000)
        self.refuse("a.nc", "whole frame")
        patch("a.nc", 12, ">i", 2**26)  # the number of dimensions
        self.refuse("a.nc", "up to 10000 entries")
        Path("a.gz").write_bytes(gzip.compress(Path("a.dcd").read_bytes()))
        self.refuse("a.gz", "compressed", "unpack")

    def test_damaged_packing_is_refused(self):
        trajectory(wander()).save("a.xtc")
        patch("a.xtc", 92, "40s", b"\xff" * 40)
        self.refuse("a.xtc", "frame", "damaged")

    def test_packed_bits_must_hold_exactly_the_atoms_of_their_frame(self):
        waters = np.repeat(wander(1)[:, :4] * 9, 3, axis=1) + 0.02 * np.arange(12, dtype="f4")[:, None]
        for atoms in (11, 40):  # with 11, the last run of near atoms would be written past the end
            with mdtraj.formats.XTCTrajectoryFile("a.xtc", "w") as file:
                file.write(waters)
            for offset in (4, 52):
                patch("a.xtc", offset, ">i", atoms)
            self.refuse("a.xtc", f"expected {atoms} packed atoms, found other bits")

    def test_xtc_whose_range_needs_more_than_24_bits(self):
        xyz = wander(1)
        xyz[0, 0, 0] = 20_000
        trajectory(xyz).save("a.xtc")
        self.load("a.xtc")
        self.expect("position", xyz, 4e-3)

    def test_molecules_do_not_hop_across_a_changing_box(self):
        sides = np.array([3, 3.1, 3.2, 3.1, 3])[:, None]
        xyz = wander() + 0.4 * np.arange(5)[:, None, None]
        trajectory(xyz % sides[:, None], lengths=sides).save("a.dcd")
        self.load("a.dcd", "--dt", 1)
        moves = np.diff(xyz % sides[:, None], axis=0)
        self.assertLess(moves.min(), -2)
        moves -= sides[1:, None] * np.round(moves / sides[1:, None])
        np.testing.assert_allclose(np.diff(read("data.h5", "position"), axis=0), moves, atol=1e-5)

    def test_parts_of_a_resumed_run_equal_the_whole(self):
        frames = trajectory(wander(9), 0.5 * np.arange(9))
        for ending in ("xtc", "trr"):
            for name, part in (("one", frames[:6]), ("two", frames[4:])):
                part.save(f"{name}.{ending}")
            Path("both").write_bytes(Path(f"one.{ending}").read_bytes() + Path(f"two.{ending}").read_bytes())
            self.load("both")
            self.expect("position", frames.xyz, TOLERANCE[ending])
            self.assertEqual(self.stored("frame_dt"), 0.5)

    def test_charmm_in_either_byte_order_with_fixed_atoms_and_a_fourth_axis(self):
        xyz, free = wander(), np.arange(3, ATOMS, 2)
        fixed = np.setdiff1d(np.arange(ATOMS), free)
        xyz[:, fixed] = xyz[0, fixed]
        cell = np.array([[40, -2, 3], [-2, 50, 4], [3, 4, 60]])
        for order, mark in ("<i", ">i", "<q", ">q"):
            Path("a.dcd").write_bytes(charmm_dcd(xyz, order, mark, free, cell))
            self.load("a.dcd")
            self.expect("position", xyz)
            self.expect("box", cell / 10)
            self.assertAlmostEqual(self.stored("frame_dt"), 10 * 0.04888821, 6)

    def test_trr_velocities_in_either_precision(self):
        xyz, velocity = wander(3), wander(3, 1)
        for real in (">f4", ">f8"):
            frames = [trr_frame(10 * k, 0.02 * k, real, xyz[k], velocity[k]) for k in range(3)]
            Path("a.trr").write_bytes(b"".join([frames[0], trr_frame(5, 0.01, real, (), velocity[0]), *frames[1:]]))
            self.assertIn("frames without positions", self.load("a.trr"))
            self.expect("velocity", velocity)
        Path("a.trr").write_bytes(b"".join([*frames[:2], trr_frame(20, 0.04, real, xyz[2])]))
        self.assertIn("only some frames have them", self.load("a.trr"))

    def test_netcdf_scales_velocities_and_reads_restarts(self):
        for version, frame in ((1, ("frame",)), (2, ())):
            xyz = wander(3 if frame else 1)
            with netcdf_file("a.nc", "w", version=version) as file:
                for name, length in (("frame", None), ("atom", ATOMS), ("spatial", 3)):
                    file.createDimension(name, length)
                for name, values in (("coordinates", 10 * xyz), ("velocities", xyz)):
                    variable = file.createVariable(name, "d", (*frame, "atom", "spatial"))
                    variable[:] = values if frame else values[0]
                variable.scale_factor, variable.units = 20.455, "angstrom/picosecond"
            self.load("a.nc", "--dt", 1)
            self.expect("position", xyz)
            self.expect("velocity", 2.0455 * xyz)

    def test_xtc_with_few_atoms_many_atoms_and_close_frames(self):
        for atoms in (5, 60_000):
            xyz = np.random.default_rng(2).uniform(0, 9, (atoms, 3)) + 0.001 * np.arange(6)[:, None, None]
            with mdtraj.formats.XTCTrajectoryFile("a.xtc", "w") as file:
                file.write(xyz.astype("f4"), 0.002 * np.arange(6, dtype="f4"))
            self.load("a.xtc")
            self.expect("position", xyz, 6e-4)
            self.assertEqual("0.5 nm/ps" in self.warnings, atoms > 9)

    def test_a_trajectory_without_a_topology_converts_with_its_box(self):
        frames = trajectory(wander(), 0.5 * np.arange(5), (3, 4, 5), (80, 85, 95))
        frames.save("a.nc")
        self.load("a.nc")
        for ending in ("dcd", "xtc", "trr", "pdb", "cif"):
            self.mote("export", "data.h5", "-o", f"b.{ending}")
            back = mdtraj.load(f"b.{ending}", top=NATIVE.top) if ending != "cif" else mdtraj.load("b.cif")
            np.testing.assert_allclose(back.xyz, frames.xyz, atol=6e-4)
            np.testing.assert_allclose(back.unitcell_vectors, frames.unitcell_vectors, atol=1e-3)


if __name__ == "__main__":
    unittest.main(warnings=False)
