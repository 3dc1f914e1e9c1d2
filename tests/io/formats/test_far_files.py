"""Map coordinates keep their millimetres in every format."""

import json
import unittest
from pathlib import Path

import h5py
import numpy as np
from solver_case import COUNT, DT, SolverCase, X
from test_vtk import cloud, pvd, write

FAR = X + np.array([500_000, 4_200_000, 0])
POINTS = FAR[1]
FACES = np.arange(COUNT).reshape(-1, 3)


def rows(pattern, values=POINTS):
    return "".join(pattern.format(*row, k=k) + "\n" for k, row in enumerate(values))


class Far(SolverCase):
    def assert_placed(self, data, name, expected):
        np.testing.assert_allclose(data[name] + data["origin"], expected, rtol=0, atol=1e-5)

    def test_text(self):
        xyz = rows("{} {} {}")
        facet = "facet normal 0 0 1\nouter loop\n{}endloop\nendfacet\n"
        properties = "".join(f"property double {axis}\n" for axis in "xyz")
        for name, text in {
            "a.csv": "x y z\n" + xyz,
            "a.dump": f"ITEM: TIMESTEP\n0\nITEM: NUMBER OF ATOMS\n{COUNT}\nITEM: BOX BOUNDS ff ff ff\n"
            + "0 5e6\n" * 3
            + f"ITEM: ATOMS x y z\n{xyz}",
            "a.lmp": f"title\n{COUNT} atoms\n0 5e6 xlo xhi\n\nAtoms\n\n" + rows("{k} 1 {} {} {}"),
            "a.data": f"{COUNT} 0 0 0 0 1 1 1\n" + rows("{} {} {}" + " 0" * 11),
            "a.obj": rows("v {} {} {}"),
            "a.ply": f"ply\nformat ascii 1.0\nelement vertex {COUNT}\n{properties}end_header\n{xyz}",
            "a.stl": "solid\n"
            + "".join(facet.format(rows("vertex {} {} {}", POINTS[f])) for f in FACES)
            + "endsolid\n",
            "a.vtk": f"# vtk DataFile Version 3.0\n\nASCII\nDATASET POLYDATA\nPOINTS {COUNT} float\n{xyz}"
            + f"VERTICES {COUNT} {2 * COUNT}\n{rows('1 {k}')}",
            "a.vtp": f'<VTKFile type="PolyData"><PolyData><Piece NumberOfPoints="{COUNT}"><Points>'
            f'<DataArray type="Float32" NumberOfComponents="3" format="ascii">{xyz}</DataArray>'
            "</Points></Piece></PolyData></VTKFile>",
        }.items():
            with self.subTest(name):
                Path(name).write_text(text)
                self.assert_placed(self.load(name), "position", FAR[1:2])

    def test_binary(self):
        write("a.vtk", cloud(POINTS), ("SetFileTypeToBinary",))
        write("a.vtp", cloud(POINTS))
        write("a.vtkhdf", cloud(POINTS))
        np.save("a.npy", POINTS)
        np.savez("a.npz", position=POINTS)
        with h5py.File("a.h5", "w") as file:
            file["position"] = POINTS
        for name in ("a.vtk", "a.vtp", "a.vtkhdf", "a.npy", "a.npz", "a.h5"):
            with self.subTest(name):
                self.assert_placed(self.load(name), "position", FAR[1:2])

    def test_pieces_with_origins_of_their_own(self):
        write("a.vtp", cloud(POINTS))
        write("b.vtp", cloud(POINTS + np.array([7, 0, 0])))
        pvd("all.pvd", [(0, "a.vtp"), (0, "b.vtp")])
        self.assert_placed(self.load("all.pvd"), "position", [np.vstack([POINTS, POINTS + np.array([7, 0, 0])])])

    def test_walls_and_rest_shape_of_an_npz_file(self):
        floor = POINTS * [1, 1, 0]
        arrays = {"boundary/position": floor, "boundary/normal": [[0, 0, 1]] * COUNT, "topology/faces": FACES}
        np.savez("a.npz", position=FAR, frame_dt=DT, **arrays, **{"topology/rest": POINTS})
        data = self.load("a.npz")
        for name, expected in (("position", FAR), ("boundary/position", floor), ("topology/rest", POINTS)):
            self.assert_placed(data, name, expected)
        np.savez("a.npz", position=FAR, frame_dt=DT, **arrays, **{"topology/rest": X[0]})
        rest = self.load("a.npz")["topology/rest"]
        self.assert_close(rest - rest[0], X[0] - X[0, 0])

    def test_learning_sets_and_their_bounds(self):
        low = np.array([500_000, 4_200_000, 0])
        Path("metadata.json").write_text(json.dumps({"dt": DT, "bounds": np.column_stack([low, low + 1]).tolist()}))
        for name in ("positions", "position"):  # of GNS, and of LagrangeBench
            with self.subTest(name):
                with h5py.File("train.h5", "w") as file:
                    file[f"0/{name}"], file["0/particle_type"] = FAR, np.zeros(COUNT, int)
                data = self.load("train.h5")
                self.assert_placed(data, "position", FAR)
                walls = data["boundary/position"] + data["origin"]
                np.testing.assert_allclose([walls.min(0), walls.max(0)], [low, low + 1], rtol=0, atol=1e-5)


if __name__ == "__main__":
    unittest.main()
