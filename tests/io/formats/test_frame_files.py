"""LAMMPS data files, MercuryDPM's files, NumPy's files of one frame, and stopping a long read."""

import gzip
import signal
import subprocess
import time
import unittest
from pathlib import Path

import numpy as np
from harness import MOTE
from solver_case import COUNT, DT, FRAMES, IDS, ORDERS, TIMES, SolverCase, V, X, lines
from test_solver_files import dump

TYPES, ONES = 1 + np.arange(COUNT) % 2, np.ones(COUNT)
STYLES = {
    "atomic": [TYPES],
    "charge": [TYPES, -0.5 * ONES],
    "molecular": [7 * ONES, TYPES],
    "full": [7 * ONES, TYPES, -0.5 * ONES],
    "sphere": [TYPES, 0.2 * ONES, 2500 * ONES],
}


def data_file(style, named=True, images=False):
    edges = np.array([[0.5, 0, 0], [0.1, 0.4, 0], [0, 0, 2]])
    image = np.floor(X[1] @ np.linalg.inv(edges)) * images
    atoms = np.column_stack([IDS, *STYLES[style], X[1] - image @ edges, *([image] if images else [])])
    text = f"LAMMPS data file via write_data, timestep = 5, units = si\n\n{COUNT} atoms\n2 atom types\n\n"
    text += "0 0.5 xlo xhi\n0 0.4 ylo yhi # a comment\n0 2 zlo zhi\n0.1 0 0 xy xz yz\n\n"
    text += "" if style == "sphere" else "Masses\n\n1 3\n2 6\n\nPair Coeffs # lj/cut\n\n1 1 1\n2 1 1\n\n"
    text += f"Atoms{f' # {style}' * named}\n\n{lines(atoms[ORDERS[0]])}"
    return text + f"\nVelocities\n\n{lines(np.column_stack([IDS, V[1]])[ORDERS[1]])}"


class LammpsData(SolverCase):
    def test_every_style_named_or_not(self):
        for style in STYLES:
            for named, images in ((True, True), (False, False), (False, True)):
                with self.subTest(style=style, named=named, images=images):
                    Path("grains.data").write_text(data_file(style, named, images))
                    data = self.load("grains.data")
                    self.assert_close(data["position"], X[1:2])
                    self.assert_close(data["velocity"], V[1:2])
                    self.assert_close(data["attributes/type"], TYPES)
                    self.assert_close(
                        data["mass"], 2500 * np.pi / 6 * 0.2**3 * ONES if style == "sphere" else 3 * TYPES
                    )

    def test_beside_a_dump_it_is_passed_over(self):
        Path("run").mkdir()
        Path("run/grains.data").write_text(data_file("sphere"))
        Path("run/out.dump").write_text(dump())
        self.assert_cloud(self.load("run"))

    def test_damage_is_named(self):
        text = data_file("sphere")
        for content, words in (
            (text[:600], "a whole row for atom"),
            (text[:-6], "atom 12 of 12"),
            (text.replace("12 atoms", "11 atoms"), "11 atoms"),
            (text.replace("# sphere", "# wavepacket"), "write_dump"),
        ):
            with self.subTest(words):
                Path("grains.data").write_text(content)
                self.rejects("grains.data", "LAMMPS data file", words)


def mercury(dimension):
    text = ""
    for t in range(FRAMES):
        spin = np.zeros((COUNT, 6 if dimension == 3 else 2))
        rows = np.column_stack([X[t, :, :dimension], V[t, :, :dimension], 0.1 * ONES, spin, TYPES])
        text += f"{COUNT} {TIMES[t]} {'0 ' * dimension}{'1 ' * dimension}\n{lines(rows)}"
    return text


class Mercury(SolverCase):
    def test_a_folder_with_its_side_files(self):
        Path("run").mkdir()
        Path("run/heap.data").write_text(mercury(3))
        Path("run/heap.ene").write_text("time gravitationalEnergy kineticEnergy\n" + lines(X[0]))
        Path("run/heap.fstat").write_text("# 0 1\n# 0 0 0 1 1 1\n# 0.1 0.1 0 0 0 0\n" + lines(np.ones((5, 16))))
        Path("run/heap.restart").write_text("restart_version 1.0 name heap\ntimeStep 0.001 time 1\n")
        data = self.load("run")
        self.assert_cloud(data)
        self.assert_close(data["attributes/type"], TYPES)
        self.assert_close(data["fields/radius"][0], 0.1 * ONES)

    def test_two_dimensions(self):
        Path("heap.data").write_text(mercury(2))
        data = self.load("heap.data")
        self.assertEqual(data["dimension"], 2)
        self.assert_close(data["position"][..., :2], X[..., :2])
        self.assert_close(data["velocity"][..., :2], V[..., :2])

    def test_damage(self):
        Path("heap.data").write_text(mercury(3)[:-200])
        data = self.load("heap.data")
        self.assert_cloud(data, 3)
        self.assertIn("truncated", data.said)
        Path("heap.data").write_text(mercury(3).replace("12 0.02", "13 0.02"))
        self.rejects("heap.data", "line 27", "particle 13 of 13")


class NumPy(SolverCase):
    def test_an_npz_file_for_each_frame(self):
        for name in ("position", "pos"):
            Path(name).mkdir()
            for t, order in enumerate(ORDERS):
                arrays = {name: X[t, order], "velocity": V[t, order], "id": IDS[order], "time": TIMES[t]}
                np.savez(f"{name}/frame{t + 8}.npz", **arrays, mass=2, gravity=[0, -1, 0], radius=0.1 * ONES)
            for paths in ([name], Path(name).iterdir()):
                data = self.load(*paths)
                self.assert_cloud(data)
                self.assert_close(data["mass"], 2 * ONES)
                self.assert_close(data["gravity"], [0, -1, 0])

    def test_a_run_with_a_path_beside_it_is_no_frame(self):
        np.savez("run.npz", positions=X, center=X.mean(1))
        self.rejects("run.npz", "did you mean 'positions'?")

    def test_npy_files(self):
        Path("run").mkdir()
        for t in range(FRAMES):
            np.save(f"run/x_{t}.npy", np.asfortranarray(X[t]))
            np.save(f"run/v_{t}.npy", V[t].astype(">f4"))
        np.save("run/times.npy", TIMES)
        self.assert_cloud(self.load("run", "--dt", DT))
        np.save("all.npy", X)
        self.assert_close(self.load("all.npy", "--dt", DT)["position"], X)
        self.rejects("run/times.npy", "NumPy array of shape [4]")
        Path("all.npy").write_bytes(Path("all.npy").read_bytes()[:-8])
        self.rejects("all.npy", "truncated")


class Signals(SolverCase):
    def test_a_long_read_stops_at_once(self):
        filler = gzip.compress(b"0.5 0.25 1\n" * 1_000_000)
        for head in (
            "# vtk DataFile Version 3.0\n\nASCII\nDATASET POLYDATA\nPOINTS 99000000 float\n",
            "ply\nformat ascii 1.0\nelement vertex 99000000\n"
            + "".join(f"property float {axis}\n" for axis in "xyz")
            + "end_header\n",
            "x y z\n",
        ):
            with self.subTest(head[:5]):
                Path("huge.gz").write_bytes(gzip.compress(head.encode()) + filler * 99)
                with subprocess.Popen([MOTE, "info", "huge.gz"], stderr=subprocess.PIPE, text=True) as process:
                    while not any(
                        link.resolve().name == "huge.gz" for link in Path(f"/proc/{process.pid}/fd").iterdir()
                    ):
                        self.assertIsNone(process.poll())
                        time.sleep(0.01)
                    process.send_signal(signal.SIGTERM)
                    try:
                        self.assertIn("stopped by a signal", process.communicate(timeout=5)[1])
                    finally:
                        process.kill()


if __name__ == "__main__":
    unittest.main()
