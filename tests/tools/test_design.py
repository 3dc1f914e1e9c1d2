import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import ROOT, SAND_MODEL, SMALL_SCENE, Case, read, with_other_law

ELASTIC_MODEL = ROOT / "data/models/elastic.safetensors"
FLIGHT = """\
frames = 11
frame_dt = 0.01
spacing = 0.02
gravity = [0, -9.81, 0]
[material]
kind = "elastic"
[[body]]
shape = "box"
size = [0.04, 0.04, 0.04]
center = [0, 0.5, 0]
"""
BALL = '[[obstacle]]\nshape = "sphere"\nradius = 0.06\ncenter = [0.01, 0.41, 0]\n'
FALLING_SAND = FLIGHT.replace('"elastic"', '"sand"\nfriction_angle = 25').replace("0.04", "0.08")
FLY = ["design", ELASTIC_MODEL, "flight.toml"]
TIME, FALL = 0.1, 9.81 * 0.1**2 / 2


class Design(Case):
    def setUp(self):
        super().setUp()
        Path("flight.toml").write_text(FLIGHT)

    def test_the_example_finds_the_friction_angle_from_a_deposit(self):
        scene = ROOT / "examples/sand_column.toml"
        self.mote("generate", scene, "-o", "column.h5")
        deposit = np.random.default_rng(0).permutation(read("column.h5", "position")[-1])
        np.savetxt("deposit.csv", deposit[:-40], delimiter=",", header="x,y,z", comments="")
        found = self.mote(
            *("design", SAND_MODEL, scene, "--vary", "friction_angle", "--start", "friction_angle=40"),
            *("--target", "deposit.csv", "--verify", "--starts", 1, "--iterations", 2, "-o", "out.h5"),
        )
        self.assertAlmostEqual(found["estimate"]["friction_angle"], 27, delta=3)
        self.assertAlmostEqual(found["verified"]["runout"] / found["target"]["runout"], 1, delta=0.05)
        self.assertLess(found["loss_curve"][-1], found["loss_curve"][0] / 3)
        self.assertEqual(found["bounds_hit"], [])
        low, high = found["interval"]["friction_angle"]
        self.assertTrue(21 < low < 27 < high < 35, (low, high))
        self.assertEqual(found["undetermined"], [])

        # The replay is what the solver gives for a scene file with the estimate written in.
        angle = float(np.float32(found["estimate"]["friction_angle"]))
        Path("again.toml").write_text(scene.read_text().replace("= 27", f"= {angle!r}"))
        self.mote("generate", "again.toml", "-o", "again.h5")
        np.testing.assert_array_equal(read("out.h5", "position", "verified"), read("again.h5", "position"))

    def test_a_throw_and_a_placement_follow_the_parabola(self):
        goal = ["--goal", f"center=0.08,{0.5 + 0.05 - FALL},-0.03"]
        found = self.mote(*FLY, "--vary", "velocity", *goal, "--verify")
        np.testing.assert_allclose(found["estimate"]["velocity"], np.array([0.08, 0.05, -0.03]) / TIME, atol=0.015)
        self.assertLess(found["verified"]["loss"], 0.004)
        self.assertEqual(len(found["starts"]), 2)
        low, high = np.transpose(found["interval"]["velocity"])
        np.testing.assert_array_less(np.abs(np.array([0.08, 0.05, -0.03]) / TIME - (low + high) / 2), (high - low) / 2)
        np.testing.assert_array_less(high - low, 0.15)
        self.assertEqual(found["undetermined"], [])

        found = self.mote(*FLY, "--vary", "position.y", "velocity.x", "--goal", "center.x=0.05", "center.y=0.48")
        self.assertAlmostEqual(found["estimate"]["position.y"], 0.48 + FALL, delta=0.0015)
        self.assertAlmostEqual(found["estimate"]["velocity.x"], 0.5, delta=0.015)

    def test_the_answer_does_not_depend_on_the_threads(self):
        problem = [*FLY, "--vary", "velocity", "--goal", "runout=0.1", "--starts", 3, "--iterations", 3]
        one, two = (self.mote(*problem, "--threads", threads) for threads in (1, 2))
        self.assertEqual((one["starts"], one["interval"]), (two["starts"], two["interval"]))

    def test_friction_is_undetermined_in_free_fall(self):
        # After 60 frames the model is 0.4 m off its parabola, by an amount that depends on the friction.
        for frames in (12, 60):
            Path("fall.toml").write_text(FALLING_SAND.replace("frames = 11", f"frames = {frames}"))
            self.mote("generate", "fall.toml", "-o", "fall.h5", "--force")
            for problem in (
                ["fall.h5", "--target", "fall.h5"],
                ["fall.toml", "--goal", "runout=0.15"],
                ["fall.toml", "--target", "fall.h5", "--loss", "sinkhorn", "--refine", 1],
            ):
                with self.subTest(frames=frames, problem=problem):
                    found = self.mote(
                        *("design", SAND_MODEL, *problem, "--vary", "friction_angle", "--start", "friction_angle=40"),
                        *("--starts", 1, "--iterations", 1),
                    )
                    self.assertEqual(found["undetermined"], ["friction_angle"])
                    self.assertEqual(found["interval"], found["bounds"])
                    (warning,) = (text for text in found["warnings"] if "does not determine friction_angle" in text)
                    self.assertEqual("does not confirm" in warning, "verified" in found)

    def test_variables_that_trade_off_are_undetermined(self):
        problem = [*FLY, "--vary", "position.x", "velocity.x", "velocity.y", "--starts", 1]
        found = self.mote(*problem, "--goal", "center.x=0.05", "center.y=0.48")
        self.assertEqual(found["undetermined"], ["position.x", "velocity.x"])
        nearest, furthest = found["bounds"]["position.x"]
        speeds = (0.05 - np.array([furthest, nearest])) / TIME
        np.testing.assert_allclose(found["interval"]["velocity.x"], speeds, atol=0.06)
        np.testing.assert_allclose(found["interval"]["velocity.y"], (FALL - 0.02) / TIME, atol=0.06)

        # Any bearing gives the same run-out, and a schedule is more than one number.
        found = self.mote(*FLY, "--vary", "velocity.x", "velocity.z", "--goal", "runout=0.1", "--starts", 1)
        self.assertEqual(found["undetermined"], ["velocity.x", "velocity.z"])
        found = self.mote(*FLY, "--vary", "force", "--knots", 5, "--goal", "center=0.01,0.46,0", "--starts", 1)
        self.assertEqual(found["undetermined"], ["force.x", "force.y", "force.z"])
        self.assertEqual(np.shape(found["interval"]["force"]), (5, 3, 2))

    def test_an_obstacle_that_is_never_met_is_undetermined(self):
        Path("flight.toml").write_text(FLIGHT + BALL.replace("0.41", "0.1"))
        problem = [*FLY, "--vary", "obstacle.0.x", "velocity.x", "--goal", "center.x=0.05", "--verify", "--starts", 1]
        text = self.call(*problem).stdout
        self.assertRegex(text, r"obstacle.0.x .*\(undetermined\)")
        self.assertIn("does not confirm obstacle.0.x:", text)

    def test_a_schedule_of_forces_is_recovered_from_a_trajectory(self):
        self.generate("pushed.h5", scene=FLIGHT + "[[body.force]]\nacceleration = [6, 0, 0]\n")
        self.generate("free.h5", scene=FLIGHT)
        problem = ["design", ELASTIC_MODEL, "free.h5", "--target", "pushed.h5", "--vary", "force.x", "--knots", 2]
        found = self.mote(*problem, "-o", "out.h5")
        self.assertEqual((found["loss_kind"], len(found["estimate"]["force.x"])), ("trajectory", 2))
        np.testing.assert_allclose(read("out.h5", "position"), read("pushed.h5", "position"), atol=0.002)
        pushes = read("out.h5", "force")[:, 0, 0] / read("out.h5", "mass")[0]
        knots = found["estimate"]["force.x"]
        np.testing.assert_allclose(pushes, np.interp((np.arange(10) + 0.5) / 10, [0, 1], knots), rtol=1e-4)

        self.mote(*problem, "--region", "0.01,0,-1,1,1,1", "-o", "part.h5", "--starts", 1, "--iterations", 1)
        pushed = read("part.h5", "force")[0, :, 0] != 0
        np.testing.assert_array_equal(pushed, read("free.h5", "position")[0, :, 0] > 0.01)

    def test_an_obstacle_is_moved_to_deflect_a_body(self):
        Path("flight.toml").write_text(FLIGHT.replace("frames = 11", "frames = 20") + BALL)
        problem = [*FLY, "--vary", "obstacle.0.x", "--goal", "center.x=0.02", "--verify"]
        before, after = self.mote(*problem, "--iterations", 0), self.mote(*problem, "-o", "out.h5")
        self.assertLess(before["verified"]["center.x"], 0)
        self.assertAlmostEqual(after["verified"]["center.x"], 0.02, delta=0.008)
        samples = read("out.h5", "boundary/position", "verified")
        self.assertAlmostEqual(samples[:, 0].mean(), after["estimate"]["obstacle.0.x"], delta=0.002)
        inside = [*FLY, "--vary", "obstacle.0.y", "--start", "obstacle.0.y=0.46", "--goal", "height=0", "--starts", 1]
        self.refused(2, inside, "clear of the walls")

    def test_refining_makes_up_for_what_the_model_gets_wrong(self):
        # With this slope in the walls' friction, the model slides as if that were 0.5.
        model = with_other_law(ELASTIC_MODEL, "rough.safetensors", -1, lambda _: -0.5)
        floor = '[[obstacle]]\nshape = "plane"\nnormal = [0, 1, 0]\nwidth = 0.6\nfriction = 0.1\n'
        sliding = FLIGHT.replace("frames = 11", "frames = 21").replace("[0.04, 0.04, 0.04]", "[0.08, 0.02, 0.04]")
        Path("flight.toml").write_text(sliding + "drop = 0\n" + floor)
        problem = ["design", model, "flight.toml", "--vary", "velocity.x", "--start", "velocity.x=0.5"]
        problem += ["--goal", "center.x=0.12", "--starts", 1]
        plain, refined = self.mote(*problem, "--verify"), self.mote(*problem, "--refine", 4)
        self.assertGreater(plain["verified"]["loss"], 0.04)
        self.assertTrue(any("model's errors" in warning for warning in plain["warnings"]))
        self.assertEqual(refined["refinement"][0], plain["verified"]["loss"])
        self.assertEqual(min(refined["refinement"]), refined["verified"]["loss"])
        speed = 0.12 / 0.2 + 0.1 * 9.81 * 0.2 / 2
        self.assertAlmostEqual(refined["estimate"]["velocity.x"], speed, delta=0.04)
        wide, narrow = plain["interval"]["velocity.x"], refined["interval"]["velocity.x"]
        self.assertTrue(wide[0] < speed < wide[1] and narrow[0] < speed < narrow[1], (wide, narrow))
        self.assertLess(np.ptp(narrow), np.ptp(wide) / 3)

    def test_a_bound_that_is_hit_is_reported(self):
        found = self.mote(*FLY, "--vary", "velocity.x", "--bounds", "velocity.x=-1:0.5", "--goal", "center.x=0.2")
        self.assertEqual(found["bounds_hit"], [{"name": "velocity.x", "bound": "upper", "value": 0.5}])
        self.assertTrue(any("upper bound" in warning for warning in found["warnings"]))
        self.assertTrue(any("still misses" in warning for warning in found["warnings"]))

    def test_clouds_in_any_format_give_the_same_answer(self):
        self.generate("thrown.h5", scene=FLIGHT + "velocity = [0.6, 0, 0.2]\n")
        points = read("thrown.h5", "position")[-1][::-1]
        rows = "".join(f"{x} {y} {z}\n" for x, y, z in points)
        properties = "".join(f"property float {axis}\n" for axis in "xyz")
        Path("a.ply").write_text(f"ply\nformat ascii 1.0\nelement vertex {len(points)}\n{properties}end_header\n{rows}")
        head = "# vtk DataFile Version 3.0\ncloud\nASCII\nDATASET POLYDATA\n"
        Path("a.vtk").write_text(f"{head}POINTS {len(points)} float\n{rows}")
        np.savetxt("a.csv", 1000 * points, delimiter=";", header="X [mm];Y [mm];Z [mm]", comments="")
        for target in (
            ["a.ply"],
            ["a.vtk"],
            ["a.csv"],
            ["a.ply", "--loss", "chamfer"],
            ["thrown.h5", "--loss", "sinkhorn"],
        ):
            found = self.mote(*FLY, "--vary", "velocity", "--starts", 1, "--target", *target)
            np.testing.assert_allclose(found["estimate"]["velocity"], [0.6, 0, 0.2], atol=0.02, err_msg=str(target))

    def test_data_without_velocities_and_in_two_dimensions(self):
        with h5py.File("plane.h5", "w") as file:
            file.attrs.update({"format": "mote-dataset", "version": 1, "dimension": 2})
            for k in range(3):
                run = file.create_group(f"trajectories/{k}")
                run.attrs["frame_dt"] = 0.1
                run["position"] = np.array([[0, 0], [1, 0]]) + np.arange(6)[:, None, None] * np.array([0.1, 0.1 * k])
        self.mote("train", "plane.h5", "-o", "m.safetensors", "--steps", 2)
        found = self.mote(
            "design", "m.safetensors", "plane.h5", "--trajectory", 0, "--vary", "velocity", "--goal", "center=0.4,0.4"
        )
        np.testing.assert_allclose(found["estimate"]["velocity"], [-0.5, 1], atol=0.15)

    def test_mistakes_are_refused(self):
        self.generate(scene=SMALL_SCENE)
        Path("empty.csv").write_text("x,y,z\n")
        sand, goal = ["design", SAND_MODEL, "data.h5"], ["--goal", "runout=0.1"]
        angle = [*sand, "--vary", "friction_angle"]
        for code, arguments, words in (
            (2, [*sand, *goal], "expected --vary"),
            (2, angle, "--target or --goal"),
            (2, [*sand, "--vary", "friction_angel", *goal], "did you mean 'friction_angle'?"),
            (2, [*sand, "--vary", "density", *goal], "never varied"),
            (2, [*sand, "--vary", "obstacle.0", *goal], "expected a scene file"),
            (2, [*sand, "--vary", "velocity", "velocity.x", *goal], "twice"),
            (2, [*angle, *goal, "--verify"], "scene file"),
            (2, [*angle, *goal, "--start", "friction_angle=60"], "widen --bounds"),
            (2, [*angle, *goal, "--start", "friction_angle=30,5"], "decimals with a point"),
            (2, [*angle, *goal, "--bounds", "friction_angle=40:30"], "LOW below HIGH"),
            (2, [*angle, *goal, "--bounds", "spin=0:1"], "a name given to --vary"),
            (2, [*angle, *goal, "--knots", 3], "apply to a force"),
            (2, [*angle, *goal, "--frames", 1], "at least 2 frames"),
            (2, [*angle, "--goal", "run_out=1"], "did you mean 'runout'?"),
            (2, [*angle, "--goal", "center=1,2"], "3 numbers"),
            (2, [*angle, *goal, "-o", "data.h5", "--force"], "also an input"),
            (2, [*FLY, "--vary", "spin", *goal, "--trajectory", 10**20], "the number of a draw"),
            (3, [*angle, "--target", "absent.csv"], "absent.csv"),
            (3, [*angle, "--target", "empty.csv"], "empty.csv"),
            (3, [*FLY, "--vary", "spin", "--target", "data.h5"], "--loss sinkhorn"),
            (3, ["design", ROOT / "data/models/alanine.safetensors", "data.h5", "--vary", "spin", *goal], "molecule"),
        ):
            with self.subTest(words):
                self.refused(code, arguments, words)


if __name__ == "__main__":
    unittest.main()
