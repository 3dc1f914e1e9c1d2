"""PLY, OBJ and STL files as frames."""

import struct
import unittest
from pathlib import Path

import numpy as np
from solver_case import COUNT, DT, FRAMES, SolverCase, V, X

FACES = [[0, 1, 2], [2, 1, 3], [2, 3, 4], [4, 3, 5], [6, 7, 8], [9, 10, 11]]


def lines(keyword, rows):
    return "".join(f"{keyword}{' '.join(map(str, row))} \n" for row in rows)


def ply(names, rows, form="ascii", faces=(), end="\n"):
    head = f"ply\nformat {form} 1.0\ncomment created by PLYWriter\nelement vertex {len(rows)}\n"
    head += "".join(f"property float {name}\n" for name in names.split())
    head += f"element face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    if form == "ascii":
        return (head + lines("", rows) + lines("3 ", faces)).replace("\n", end).encode()
    order = ">" if "big" in form else "<"
    body = np.asarray(rows, order + "f4").tobytes() + b"".join(struct.pack(order + "B3i", 3, *face) for face in faces)
    return head.replace("\n", end).encode() + body


class Meshes(SolverCase):
    def load_run(self, name, content, *options):
        folder = Path(f"run{len(list(Path().iterdir()))}")
        folder.mkdir()
        for t in range(FRAMES):
            data = content(t)
            (folder / name.format(t)).write_bytes(data if isinstance(data, bytes) else data.encode())
        return self.load(folder, *options)

    def test_ply_keeps_every_property(self):
        for form in ("ascii", "binary_little_endian", "binary_big_endian"):

            def frame(t, form=form):
                rows = np.column_stack([X[t], V[t], np.arange(COUNT), X[0, :, 0]])
                return ply("x y z vel_1 vel_2 vel_3 id Alpha", rows, form, FACES, "\r\n")

            data = self.load_run("p_{:06}.ply", frame, "--dt", DT)
            self.assert_cloud(data)
            self.assert_close(data["fields/Alpha"][2], X[0, :, 0])
            self.assertEqual(data["topology/faces"].tolist(), FACES)
            self.assertIn("row number", data.said)

    def test_taichi_elements_writes_no_z_in_2d(self):
        head = "ply\nformat binary_little_endian 1.0\nelement vertex 6\n" + lines("property float ", "xyz")
        head += lines("property uchar ", [["red"], ["green"], ["blue"], ["placeholder"]]) + "end_header\n"
        Path("a.ply").write_bytes(head.encode() + b"".join(struct.pack("<2f4B", *p[:2], 1, 2, 3, 0) for p in X[0, ::2]))
        self.assert_close(self.load("a.ply")["position"], X[:1, ::2] * [1, 1, 0])

    def test_obj_keeps_its_vertices_in_order(self):
        def frame(t):
            faces = "f 4/1/1 2/2/1 1/1/1 \\\n 3/2/1\nf -1//1 -2//1 -3//1 # back\nl 5 6 7\n"
            return "mtllib a.mtl\n" + lines("v ", X[t]) + "vt 0 0\nvt 1 1\nvn 0 0 1\n" + faces

        data = self.load_run("{}.obj", frame, "--dt", DT)
        self.assert_close(data["position"], X)
        self.assertEqual(data["topology/faces"].tolist(), [[3, 1, 0], [3, 0, 2], [11, 10, 9]])
        self.assertIn([5, 6], data["topology/edges"].tolist())
        self.assert_close(data["topology/rest"], X[0])

    def test_a_damaged_obj_vertex_is_not_taken_for_zero(self):
        for vertex in ("1 0,5 0", "1 abc 0", "1 2"):
            Path("a.obj").write_text(f"v 0 0 0\nv {vertex}\nv 0 1 1\nf 1 2 3\n")
            self.rejects("a.obj", "line 2", "3 numbers", vertex)

    def test_a_concave_polygon_keeps_its_area(self):
        corners = np.array([[2, 1, 1], [1, 1, 1], [1, 2, 1], [0, 2, 1], [0, 0, 1], [2, 0, 1]])
        Path("a.obj").write_text(lines("v ", corners) + "f 1 2 3 4 5 6\n")
        a, b, c = corners[self.load("a.obj")["topology/faces"].T]
        self.assertEqual(np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2, 3)

    def test_arcsim(self):
        velocity, flat = V * (np.arange(FRAMES) > 0)[:, None, None], X[0, :, :2] + X[0, :, 2:] * [3, 5]
        velocity[:, -1] = 0

        def frame(t):
            nodes = (
                lines("v ", [x]) + lines("nv ", [v]) * bool(v.any()) for x, v in zip(X[t], velocity[t], strict=True)
            )
            faces = [[f"{i + 1}/{COUNT - i}" for i in face] for face in FACES]
            return lines("vt ", flat[::-1]) + "".join(nodes) + lines("f ", faces)

        names = [f"{t:04}_00.obj" for t in range(FRAMES)]
        for t, name in enumerate(names):
            Path(name).write_text(frame(t))
        data = self.load(".", "--dt", DT)
        self.assert_close(data["velocity"], velocity)
        self.assert_close(data["topology/rest"][:, :2], flat)
        Path("conf.json").write_text('{"frame_time": 0.04, // seconds\n"frame_steps": 8}')
        self.assert_close(self.load(".")["frame_dt"], 0.04)
        for t, name in enumerate(names):
            Path(name.replace("_00", "_01")).write_text(frame(t))
        self.assert_close(self.load(".")["velocity"], np.concatenate([velocity, velocity], axis=1))

    def test_stl_is_welded_alike_in_every_frame(self):
        def text(t):
            facets = (f"facet normal 0 0 0\nouter loop\n{lines('vertex ', X[t, f])}endloop\nendfacet\n" for f in FACES)
            return f"solid a\n{''.join(facets)}endsolid a\n"

        def binary(t):
            facets = b"".join(struct.pack("<12fH", 0, 0, 0, *X[t, face].flat, 0) for face in FACES)
            return b"solid".ljust(80) + struct.pack("<I", len(FACES)) + facets

        for frame in (text, binary):
            data = self.load_run("{}.stl", frame, "--dt", DT)
            self.assert_close(data["position"], X)
            self.assertEqual(data["topology/faces"].tolist(), FACES)
        for content in (text(0)[:-60].encode(), binary(0)[:-60]):
            Path("cut.stl").write_bytes(content)
            self.rejects("cut.stl", "truncated")

    def test_damage_is_named(self):
        points = ply("x y z", X[0], "binary_little_endian")
        for content, words in (
            (points.replace(b"vertex 12", b"vertex 90000000"), "vertex 13 of 90000000"),
            (points.replace(b"vertex 12", b"vertex 11"), "found more"),
            (ply("x y z", X[0], faces=[[0, 1, 12]]), "beyond its 12"),
            (b"v 0 0 0\nv 1,5 0 0\n", "line 2"),
            (b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 -4\n", "line 4"),
        ):
            with self.subTest(words):
                Path("bad").write_bytes(content)
                self.rejects("bad", words)


if __name__ == "__main__":
    unittest.main()
