"""bgeo, solvers' HDF5 files and LAMMPS dumps."""

import gzip
import json
import struct
import unittest
from pathlib import Path

import h5py
import numpy as np
from solver_case import COUNT, DT, FRAMES, IDS, ORDERS, TIMES, SolverCase, V, X


def bgeo(frame, points=COUNT):
    def declare(name, size, kind, tail):
        return struct.pack(">H", len(name)) + name + struct.pack(">Hi", size, kind) + tail

    head = b"BgeoV" + struct.pack(">9i", 5, points, 0, 0, 0, 3, 0, 0, 0)
    head += declare(b"name", 1, 4, struct.pack(">iH", 1, 5) + b"water")
    head += declare(b"velocity", 3, 5, bytes(12)) + declare(b"id", 1, 1, bytes(4))
    rows = (struct.pack(">4fi3fi", *X[frame, i], 1, 0, *V[frame, i], 2**24 + i) for i in ORDERS[frame])
    return head + b"".join(rows) + b"\x00\xff"


class Binary(SolverCase):
    def test_bgeo(self):
        Path("run").mkdir()
        for t in range(FRAMES):
            Path(f"run/ParticleData_Fluid_{t + 8}.bgeo").write_bytes(gzip.compress(bgeo(t)) if t % 2 else bgeo(t))
        self.assert_cloud(self.load("run", "--dt", DT))

    def test_what_cannot_be_read_is_named(self):
        for content, words in (
            (bgeo(0)[:-20], "truncated"),
            (bgeo(0, 90_000_000), "truncated"),
            (bgeo(0, -1), "at most"),
            (b"\x7fNSJb[" + bytes(50), "Houdini"),
            (b"#FileJBD JPartDataBi4".ljust(60) + bytes(50), "PartVTK"),
            (struct.pack("<q", -10) + b"DUMPCUSTOM" + bytes(50), "binary LAMMPS dump"),
            (b"---\ncreator: LAMMPS\ntimestep: 0\n", "YAML"),
        ):
            with self.subTest(words):
                Path("bad").write_bytes(content)
                self.rejects("bad", words)

    def test_cbgeo_ranks_and_input(self):
        names = ["mass", *(f"{name}_{axis}" for name in ("velocity", "coord") for axis in "xyz"), "stress_xx"]
        kind = [*((name, "f8") for name in names), ("id", "u8")]
        Path("results/slope").mkdir(parents=True)
        for t in range(FRAMES):
            for rank, rows in enumerate((ORDERS[t][:5], ORDERS[t][5:])):
                table = np.array([(2, *V[t, i], *X[t, i], i, IDS[i]) for i in rows], kind)
                with h5py.File(f"results/slope/particles-{rank}_2-{100 * t:04}.h5", "w") as file:
                    file["table"] = table
        settings = {"analysis": {"dt": DT / 100, "uuid": "other"}, "materials": [{"friction": 33}]}
        Path("input.json").write_text(json.dumps(settings))
        self.rejects("results/slope", "--dt", code=2)
        Path("input.json").write_text(json.dumps(settings).replace("other", "slope"))
        data = self.load("results/slope")
        self.assert_cloud(data)
        self.assert_close(data["attributes/friction_angle"], np.full(COUNT, 33))
        self.assert_close(data["fields/stress_xx"][0], np.arange(COUNT))

    def test_jax_sph(self):
        Path("run").mkdir()
        Path("run/config.yaml").write_text(f"case:\n  dt: 7\nsolver:\n  name: SPH\n  dt: {DT / 50}\n")
        wall = np.array([[0.25 * i, 0, 0] for i in range(4)])
        for t in range(FRAMES):
            with h5py.File(f"run/traj_{50 * t:03}.h5", "w") as file:
                file["r"], file["u"] = np.vstack([wall, X[t]]), np.vstack([0 * wall, V[t]])
                file["v"] = np.ones((16, 3))
                file["nw"] = np.array([[0, 0.6, 0.8]] * 4 + [[0, 0, 0]] * COUNT)
                file["tag"], file["mass"] = [1, 1, 3, -1] + [0] * COUNT, np.full(16, 0.5)
        data = self.load("run")
        self.assert_cloud(data)
        self.assert_close(data["boundary/position"], wall[:3])
        self.assert_close(data["boundary/normal"], [[0, 0.6, 0.8]] * 3)
        self.assert_close(data["mass"], np.full(COUNT, 0.5))

    def test_plain_hdf5(self):
        with h5py.File("one.h5", "w") as file:
            file["positions"], file["tools"], file["title"] = X[1], np.ones((5, 4)), "dough"
        self.assert_close(self.load("one.h5")["position"], X[1:2])
        with h5py.File("all.h5", "w") as file:
            file["pos"], file["vel"], file["time"] = X, V, TIMES
        self.assert_cloud(self.load("all.h5"))


ORIGIN, SQUARE = np.array([-0.1, 0.05, 0.1]), np.diag([0.8, 0.5, 0.45])
TILTED = SQUARE + np.array([[0, 0, 0], [-0.2, 0, 0], [0.1, 0.15, 0]])


def bounds(edges, general=False):
    (_, _, _), (xy, _, _), (xz, yz, _) = edges
    if general:
        return "abc origin pp pp ff", np.column_stack([edges, ORIGIN])
    corners = ORIGIN + np.array(list(np.ndindex(2, 2, 2))) @ edges
    if xy == 0:
        return "pp pp ff", np.column_stack([corners.min(0), corners.max(0)])
    return "xy xz yz pp pp ff", np.column_stack([corners.min(0), corners.max(0), [xy, xz, yz]])


def dump(style="xu yu zu", edges=SQUARE, general=False, start="", timed=True):
    def lines(rows):
        return "".join(" ".join(f"{value:.9g}" for value in row) + " \n" for row in rows)

    text = start
    for t in range(FRAMES):
        scaled = (X[t] - ORIGIN) @ np.linalg.inv(edges)
        image = np.floor(scaled) * [1, 1, 0]
        styles = {"{}u": X[t], "{}su": scaled, "{}s": scaled - image, "{}": X[t] - image @ edges, "i{}": image}
        columns = {name.format(axis): value[:, k] for name, value in styles.items() for k, axis in enumerate("xyz")}
        rows = np.column_stack([IDS, *(columns[name] for name in style.split()), V[t], V[t], IDS + 0.25])[ORDERS[t]]
        flags, box = bounds(edges, general)
        text += f"ITEM: TIME\n{TIMES[t]}\n" if timed else ""
        text += f"ITEM: TIMESTEP\n{2**32 + 100 * t}\nITEM: NUMBER OF ATOMS\n{COUNT}\n"
        text += f"ITEM: BOX BOUNDS {flags}\n{lines(box)}"
        text += f"ITEM: ATOMS id {style} vx vy vz fx fy fz radius\n{lines(rows)}"
    return text


class Lammps(SolverCase):
    def test_every_position_style_in_every_box(self):
        for edges, general in ((SQUARE, False), (TILTED, False), (TILTED, True)):
            for style in ("x y z xu yu zu", "xsu ysu zsu", "x y z ix iy iz", "ix iy iz xs ys zs"):
                with self.subTest(style=style, edges=edges, general=general):
                    Path("dump").write_text(dump(style, edges, general))
                    data = self.load("dump")
                    self.assert_cloud(data)
                    self.assertEqual({key for key in data if "fields/" in key}, {"fields/f", "fields/radius"})
                    self.assertNotIn("force", data)

    def test_wrapped_positions_are_followed(self):
        Path("dump.gz").write_bytes(gzip.compress(dump("xs ys zs", TILTED).encode()))
        position = self.load("dump.gz")["position"]
        self.assert_close(position - position[0], X - X[0])

    def test_units_and_time(self):
        Path("dump").write_text(dump(start="ITEM: UNITS\nreal\n"))
        data = self.load("dump")
        self.assertEqual(data["units"], "md")
        self.assert_close(data["position"], X / 10)
        self.assert_close(data["velocity"], V * 100)
        self.assert_close(data["frame_dt"] * 1000, DT)
        Path("dump").write_text(dump(timed=False))
        self.rejects("dump", "--dt", code=2)
        self.assertIn("--source-units", self.load("dump", "--dt", DT).said)

    def test_half_a_last_frame_is_dropped(self):
        text = dump()
        for end in (-5, -200, text.rindex("BOX") + 2, text.rindex("ITEM: TIME\n") + 3):
            Path("dump").write_text(text[:end])
            data = self.load("dump")
            self.assert_cloud(data, 3)
            self.assertIn("truncated", data.said)
        Path("dump").write_text(text.rstrip())
        self.assert_cloud(self.load("dump"))

    def test_a_column_may_be_there_twice_if_equal(self):
        text = dump()
        Path("dump").write_text(text.replace("fx fy fz", "vx vy vz"))
        self.assert_cloud(self.load("dump"))
        Path("dump").write_text(text.replace("radius", "id"))
        self.rejects("dump", "'id'", "several that differ")

    def test_damage_is_named(self):
        text = dump()
        for content, words in (
            (text[:400], "truncated"),
            (text.replace("ATOMS\n12", "ATOMS\n13", 1), "atom 13 of 13"),
            (text.replace("ATOMS\n12", "ATOMS\n11", 1), "line 23"),
            (text.replace("ATOMS\n12", "ATOMS\n99999999999", 1), "line 6"),
            (text.replace(" radius", ""), "10 columns"),
            (text.replace("NUMBER OF ATOMS", "NUMBER OF ENTRIES"), "ENTRIES"),
        ):
            with self.subTest(words):
                Path("dump").write_text(content)
                self.rejects("dump", words)


if __name__ == "__main__":
    unittest.main()
