"""Importing point clouds, and what the other verbs make of them."""

import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import SAND_MODEL, read
from observing import Observing, dome, nearest_distances, write_csv

ON_TABLE = ["--plane", "0,0,1,0", "--gravity", "0,0,-9.81", "--spacing", 0.008]
VOLUME = 2 / 3 * np.pi * 0.04**3
PLATE = "v -.05 -.05 0\nv .05 -.05 0\nv .05 .05 0\nv -.05 .05 0\nf 1 3 2\nf 1 4 3\n"


def volumes(path):
    corners = read(path, "position")[0][read(path, "topology/tets")]
    return np.linalg.det(corners[:, 1:] - corners[:, :1]) / 6


class Clouds(Observing):
    def setUp(self):
        super().setUp()
        self.random = np.random.default_rng(0)

    def write_run(self, frames=4):
        for frame in range(frames):
            write_csv(f"run/scan_{frame}.csv", dome(self.random, 2000 if frame == 0 else 300 + 10 * frame))

    def import_run(self, *options, kind="loose"):
        return self.mote("import", "run", "-o", "data.h5", "--observations", kind, "--dt", 0.01, *ON_TABLE, *options)

    def test_a_scan_with_its_table_a_hole_and_strays_is_filled_evenly(self):
        body, table = dome(self.random), self.random.uniform(-0.08, 0.08, (4000, 3)) * [1, 1, 0.005]
        body = body[np.linalg.norm(body - [0.03, 0, 0.026], axis=1) > 0.012]
        strays = self.random.uniform([-0.08, -0.08, 0.06], 0.08, (20, 3))
        write_csv("scan.csv", np.concatenate([body, table[np.hypot(*table.T[:2]) > 0.04], strays, [[np.nan] * 3]]))

        self.mote("import", "scan.csv", "-o", "loose.h5", "--observations", "loose", *ON_TABLE, "--mass", 0.2)
        particles = read("loose.h5", "position")[0]
        self.assertAlmostEqual(len(particles) * 0.008**3 / VOLUME, 1, delta=0.1)
        self.assertTrue(np.linalg.norm(particles, axis=1).max() < 0.04 and particles[:, 2].min() > 0.002)
        np.testing.assert_allclose(nearest_distances(particles, particles), 0.008, rtol=0.3)
        self.assertAlmostEqual(read("loose.h5", "mass").sum(), 0.2, places=5)
        self.assertGreater(read("loose.h5", "clouds/0")[:, 2].min(), 0)

        self.mote("import", "scan.csv", "-o", "solid.h5", "--observations", "solid", *ON_TABLE)
        self.assertGreater(volumes("solid.h5").min(), 0)
        self.assertAlmostEqual(volumes("solid.h5").sum() / VOLUME, 1, delta=0.05)

    def test_a_tool_follows_its_poses(self):
        self.write_run()
        Path("plate.obj").write_text(PLATE)
        poses = [[0, 0, 0.06 - 0.002 * k, np.cos(0.05 * k), np.sin(0.05 * k), 0, 0] for k in range(4)]
        write_csv("run/poses.csv", poses, "x,y,z,qw,qx,qy,qz")
        tool = ["--boundary", "plate.obj", "--poses", "poses.csv"]
        self.import_run(*tool)
        position, normal = read("data.h5", "boundary/position"), read("data.h5", "boundary/normal")
        plate = position[0, :, 2] > 0.05
        np.testing.assert_allclose(normal[3, plate] - [0, np.sin(0.3), -np.cos(0.3)], 0, atol=1e-4)
        np.testing.assert_allclose((position[3, plate] - [0, 0, 0.054]) @ normal[3, plate][0], 0, atol=1e-5)
        self.assertEqual(self.mote("info", "data.h5")["cloud_points"], {"min": 310, "max": 2000})

        write_csv("run/poses.csv", np.array(poses) * [1, 1, 1000, 1, 1, 1, 1], "X (m),Y,Z [mm],q_w,q_x,q_y,q_z")
        self.import_run(*tool, "--force")
        np.testing.assert_allclose(read("data.h5", "boundary/position"), position, atol=1e-6)

        command = ["import", "run", "-o", "bad.h5", "--observations", "loose", "--dt", 0.01]
        self.refused(2, [*command, "--poses", "poses.csv"], "--boundary")
        self.refused(2, [*command, "--rigid"], "--observations or --rigid")
        for rows, header, words in (
            (poses[:2], "x,y,z,qw,qx,qy,qz", "only 2 rows"),
            (poses, "x,y,z,qw,qx,qy,t", "one column 'qz'"),
            (poses, "x [s],y,z,qw,qx,qy,qz", "found 's'"),
            (2 * np.array(poses), "x,y,z,qw,qx,qy,qz", "length 1, found 2"),
        ):
            write_csv("run/poses.csv", rows, header)
            self.refused(3, [*command, *tool], "poses.csv", words)

    def test_typed_points_hold_the_particles_that_they_touch(self):
        pad = dome(self.random, 600, noise=0)
        pad = pad[pad[:, 2] > 0.036]
        for frame in range(3):
            body = dome(self.random, 2000 - 500 * frame)
            rows = np.concatenate(
                [np.c_[body, np.zeros(len(body))], np.c_[pad + [0, 0, 0.001 * frame], [1] * len(pad)]]
            )
            write_csv(f"run/scan_{frame}.csv", rows, "x,y,z,type")
        self.import_run("--type", "1=prescribed", kind="solid")
        held = read("data.h5", "position")[0, read("data.h5", "prescribed") != 0]
        self.assertTrue(len(held) > 5 and held[:, 2].min() > 0.03)
        np.testing.assert_allclose(read("data.h5", "handles")[2], held + [0, 0, 0.002], atol=1e-5)

        write_csv("run/scan_2.csv", rows[:-1], "x,y,z,type")
        command = ["import", "run", "-o", "bad.h5", "--observations", "solid", "--dt", 0.01, "--type", "1=prescribed"]
        self.refused(3, command, "scan_2.csv", f"expected {len(pad)} prescribed points")

    def test_no_verb_compares_particles_with_points(self):
        self.write_run()
        self.import_run("--attribute", "friction_angle=30")
        self.assertEqual(self.mote("check", "data.h5")["frames"], 4)
        self.assertEqual(self.mote("rollout", SAND_MODEL, "data.h5", "-o", "rolled.h5")["frames"], 4)
        result = self.mote("evaluate", SAND_MODEL, "data.h5")
        self.assertNotIn("relative_error", result)
        self.assertTrue(0 < result["first_set_distance"] < 0.001)
        self.assertEqual(self.mote("export", "data.h5", "-o", "start.pvd")["frames"], 1)
        self.refused(2, ["evaluate", SAND_MODEL, "data.h5", "--report", "report.html"], "point clouds")
        self.refused(3, ["export", "rolled.h5", "-o", "view.pvd", "--truth", "data.h5"], "point clouds")
        self.refused(3, ["export", "data.h5", "-o", "gns.npz"], "point cloud")
        self.refused(3, ["import", "data.h5", "-o", "copy.h5"], "--observations")
        self.refused(3, ["train", "data.h5", "rolled.h5", "-o", "m.safetensors"], "--init-from")

        with self.edit() as file:
            next(iter(file["trajectories"].values()))["position"][0, :, 0] += 0.1
        self.assertEqual(self.mote("check", "data.h5", code=1)["faults"][0]["kind"], "misplaced_start")

    def test_clouds_written_with_h5py_are_checked(self):
        with h5py.File("data.h5", "w") as file:
            file.attrs.update(format="mote-dataset", version=1)
            run = file.create_group("trajectories/run")
            run.attrs["frame_dt"] = 0.01
            for frame, count in enumerate((2000, 0, 300)):
                run[f"clouds/{frame:03}"] = dome(self.random, count)
        self.assertEqual(self.mote("info", "data.h5")["cloud_points"], {"min": 0, "max": 2000})
        self.refused(3, ["train", "data.h5", "-o", "m.safetensors"], "found only clouds", "--observations")
        command = ["import", "data.h5", "-o", "filled.h5", "--observations", "loose"]
        self.refused(3, [*command, "--spacing", 0.2], "no room for a particle")
        self.refused(3, [*command, "--spacing", 1e-4], "wider --spacing")
        self.mote(*command, *ON_TABLE)
        self.assertIn("nothing was seen in 1", self.mote("check", "filled.h5")["warnings"][0])

        with self.edit("filled.h5") as file:
            file["trajectories/run/clouds/2"][7, 1] = np.inf
        self.refused(3, ["train", "filled.h5", "-o", "m.safetensors"], "clouds/2", "row 7")
        with self.edit("filled.h5") as file:
            del file["trajectories/run/clouds/1"]
        self.refused(3, ["info", "filled.h5"], "expected the cloud of frame 1, found '2'")


if __name__ == "__main__":
    unittest.main()
