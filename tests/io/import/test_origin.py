"""Scenes far from zero, as in a map's coordinates, through every verb that takes or gives a position."""

import json
import unittest
from pathlib import Path

import h5py
import numpy as np
from frames import swirl, write_dataset
from harness import SAND_MODEL, SMALL_SCENE, Case, read
from test_export import frames_of, points, values

FAR = np.array([500_000.0, 250.0, 4_200_000.0])
POSITION, VELOCITY = swirl(6)
QUAD = np.array([[-1, 0.31, -1], [1, 0.31, -1], [1, 0.31, 1], [-1, 0.31, 1]]) + 0.004


def world(path, array="position"):
    return read(path, array) + read(path, "origin")


def rows(table, prefix="", separator=" "):
    return "".join(prefix + separator.join(f"{value:.6f}" for value in row) + "\n" for row in table)


def write_quad(path, corners):
    Path(path).write_text(rows(corners, "v ") + "f 1 4 3\nf 1 3 2\n")


def moved(scene, shift):
    center = f"center = {shift.tolist()}\n"
    return scene.replace("drop = ", center + "drop = ") + center


class Origin(Case):
    def assert_close(self, found, expected, tolerance=2e-6):
        np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)

    def write_far_frames(self, position=POSITION + FAR):
        Path("run").mkdir()
        for k, frame in enumerate(position):
            Path(f"run/f{k}.csv").write_text("x,y,z\n" + rows(frame, separator=","))

    def test_each_kind_of_file_keeps_its_digits(self):
        far = POSITION + FAR
        self.write_far_frames()
        np.savez("run.npz", position=far)
        write_dataset("own.h5", {"a": {"position": far}})
        head = "ITEM: TIMESTEP\n{}\nITEM: NUMBER OF ATOMS\n64\nITEM: BOX BOUNDS ff ff ff\n" + "0 1e7\n" * 3
        Path("run.dump").write_text("".join(f"{head.format(k)}ITEM: ATOMS x y z\n{rows(f)}" for k, f in enumerate(far)))
        for source in ("run", "run.npz", "own.h5", "run.dump"):
            self.mote("import", source, "--dt", 0.01, "-o", "data.h5", "--force")
            self.assertEqual(read("data.h5", "origin").dtype, np.float64)
            self.assert_close(world("data.h5"), far)
            self.assertEqual(self.mote("check", source, "--dt", 0.01)["faults"], [])
        self.mote("import", "data.h5", "-o", "again.h5")
        self.assert_close(world("again.h5"), far)
        self.assert_close(self.mote("info", "run")["bounds"]["low"], far.min((0, 1)))

    def test_data_near_zero_has_no_origin(self):
        self.write_far_frames(POSITION + np.array([100, 0, -50]))
        self.mote("import", "run", "--dt", 0.01, "-o", "data.h5")
        with h5py.File("data.h5") as file:
            self.assertNotIn("origin", file["trajectories/f"])
        self.assert_close(read("data.h5", "position"), POSITION + np.array([100, 0, -50]), 1e-5)

    def test_walls_are_given_in_the_same_coordinates(self):
        self.write_far_frames()
        level = FAR[1] + QUAD[0, 1]
        np.savez("near.npz", position=POSITION)
        write_quad("floor.obj", QUAD + FAR)
        write_quad("tool.obj", QUAD)
        Path("poses.csv").write_text("x,y,z\n" + rows([FAR] * 6, separator=","))
        np.savez("floor.npz", position=QUAD + FAR, normal=[[0, 1, 0]] * 4)
        plane = (
            f'[[obstacle]]\nshape = "plane"\nnormal = [0, 1, 0]\nwidth = 2\ncenter = {(QUAD + FAR).mean(0).tolist()}'
        )
        Path("floor.toml").write_text(plane)
        self.mote("import", "near.npz", "--dt", 0.01, "--boundary", "tool.obj", "-o", "near.h5")
        near = read("near.h5", "boundary/position").mean(0, dtype=float)
        for walls in (["floor.obj"], ["floor.npz"], ["floor.toml"], ["tool.obj", "--poses", "poses.csv"]):
            self.mote("import", "run", "--dt", 0.01, "--boundary", *walls, "-o", "data.h5", "--force")
            samples = world("data.h5", "boundary/position")
            self.assert_close(samples[:, 1], level)
            self.assert_close(samples.mean(0), FAR + (near if ".obj" in walls[0] else QUAD.mean(0)), 1e-4)
        normal = np.array([0.6, 0, 0.8])
        offset = normal @ FAR - 0.25
        self.mote("import", "run", "--dt", 0.01, "--plane", f"0.6,0,0.8,{offset}", "-o", "data.h5", "--force")
        self.assert_close(world("data.h5", "boundary/position") @ normal, offset)

    def test_units_convert_and_a_plane_far_above_zero_is_not_2d(self):
        level = np.where([True, True, False], POSITION, 0) + FAR
        self.write_far_frames(1000 * level)
        self.mote("import", "run", "--dt", 0.01, "--source-units", "mm", "-o", "data.h5")
        self.assertEqual(self.mote("info", "data.h5")["dimension"], 3)
        self.assert_close(world("data.h5"), level)

    def test_a_far_scene_runs_as_the_near_one_and_exports_where_it_is(self):
        self.generate("near.h5")
        self.generate("far.h5", scene=moved(SMALL_SCENE, FAR))
        self.assert_close(world("far.h5") - FAR, read("near.h5", "position"))
        near = self.mote("rollout", SAND_MODEL, "near.h5", "-o", "near_out.h5")
        far = self.mote("rollout", SAND_MODEL, "scene.toml", "-o", "far_out.h5")
        self.assertEqual(far["warnings"], near["warnings"])
        expected = read("near_out.h5", "position") + FAR
        self.assert_close(world("far_out.h5"), expected)
        for name in ("out.pvd", "out.vtkhdf"):
            self.mote("export", "far_out.h5", "--truth", "far.h5", "-o", name)
            for (_, data), frame, truth in zip(frames_of(name), expected, world("far.h5"), strict=True):
                self.assert_close(points(data), frame)
                self.assert_close(values(data, "error_vector"), frame - truth)
            self.assert_close(points(next(frames_of(name.replace(".", "_boundary.")))[1])[:, 1], FAR[1])
        for kind in ("gns", "lagrangebench"):
            self.mote("export", "far.h5", "--format", kind, "-o", kind)
            self.mote("import", kind, "-o", f"{kind}.h5")
            self.assert_close(world(f"{kind}.h5"), world("far.h5"))

    def test_a_scenes_mesh_and_tank_may_be_far(self):
        write_quad("floor.obj", QUAD + FAR)
        body = SMALL_SCENE.split("[[obstacle]]")[0].replace("drop = ", f"center = [{FAR[0]}, 0, {FAR[2]}]\ndrop = ")
        self.generate(scene=body + '[[obstacle]]\nshape = "mesh"\nfile = "floor.obj"\n')
        self.assert_close(world("data.h5", "boundary/position")[:, 1], FAR[1] + QUAD[0, 1])
        self.assertAlmostEqual(world("data.h5")[0, :, 1].min() - FAR[1] - QUAD[0, 1], 0.02, delta=0.002)
        tank = f'[[obstacle]]\nshape = "tank"\nsize = [0.1, 0.1, 0.1]\ncenter = {FAR.tolist()}\n'
        self.generate(scene=SMALL_SCENE.split("[[body]]")[0] + '[[body]]\nshape = "fill"\njitter = 0\n' + tank)
        self.assert_close(np.unique(world("data.h5")[0, :, 2]) - FAR[2], np.linspace(-0.04, 0.04, 5))

    def test_a_program_steers_in_the_scenes_coordinates(self):
        def steered(shift):
            Path("scene.toml").write_text(moved(SMALL_SCENE, shift))
            goal = (shift + np.array([0.013, 0.2, -0.021])).tolist()
            requests = [{"command": "grab", "particle": 0}, {"command": "drag", "particle": 0, "to": goal}]
            requests += [{"command": "step", "count": 6}, {"command": "state", "particles": [0]}]
            lines = "".join(json.dumps(request) + "\n" for request in requests)
            done = self.call("control", SAND_MODEL, "scene.toml", "--stdio", input=lines)
            return np.array(json.loads(done.stdout.splitlines()[-1])["position"][0])

        near = steered(np.zeros(3))
        self.assertGreater(near[1], 0.03)
        self.assert_close(steered(FAR), near + FAR)


if __name__ == "__main__":
    unittest.main()
