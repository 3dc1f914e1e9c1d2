"""`control --target` and `--place`. Distances and limits are measured again here, on the recorded run."""

import unittest
from pathlib import Path

import numpy as np
from harness import SAND_MODEL, SMALL_SCENE, Case, read
from sheets import CLOTH, sheet

STRAIGHT = "--planner", "straight", "--frames", 40


def save_cloud(points):
    np.savetxt("goal.csv", points, delimiter=",", header="x,y,z", comments="")
    return "goal.csv"


class Goals(Case):
    def lay(self, side, extra="", frames=1):
        """Gives the sheet's first frame. Its own run is in idle.h5."""
        self.mote("generate", sheet(side, extra), "-o", "idle.h5", "--frames", frames, "--force")
        return read("idle.h5", "position")[0]

    def steer(self, *arguments):
        return self.mote("control", CLOTH, "sheet.toml", *arguments, "-o", "run.h5", "--force")

    def test_the_model_turns_a_sheet_over_where_pulling_does_not(self):
        goal = self.lay(14, frames=40) * [-1, 0.5, 1]
        arguments = "--target", save_cloud(goal), "--handles", "182,195"
        result = self.steer(*arguments)
        position = read("run.h5", "position")
        distance, idle = (np.linalg.norm(x[-1] - goal, axis=1).mean() for x in (position, read("idle.h5", "position")))
        self.assertAlmostEqual(result["distance"], distance, places=5)
        self.assertAlmostEqual(result["idle_distance"], idle, places=4)
        self.assertLess(distance, idle / 5)
        self.assertEqual((result["measure"], result["frames"]), ("mean", len(position)))
        self.assertGreater(result["plans"], 1)
        self.assertEqual(np.flatnonzero(read("run.h5", "prescribed")).tolist(), [182, 195])
        self.mote("check", "run.h5")
        for planner in "straight", "arc":
            self.assertGreater(self.steer(*arguments, "--planner", planner)["distance"], 2 * distance)

    def test_the_plan_does_not_depend_on_threads(self):
        arguments = "--target", save_cloud(self.lay(5) + [0.1, 0, 0]), "--handles", 24, "--frames", 30
        first, second = (self.steer(*arguments, "--iterations", 1, "--threads", n)["distance"] for n in (1, 3))
        self.assertEqual(first, second)

    def test_handles_keep_their_limits(self):
        wall = '[[obstacle]]\nshape = "box"\nsize = [0.1, 0.6, 0.6]\ncenter = [0.3, 0.1, 0]'
        self.lay(6, wall)
        self.steer("--place", "35:0.6,0.1,0", "--max-speed", 0.5, *STRAIGHT)
        path = read("run.h5", "position")[:, 35]
        self.assertAlmostEqual(np.linalg.norm(np.diff(path, axis=0), axis=1).max(), 0.5 * 0.02, places=5)
        self.assertAlmostEqual(path[:, 0].max(), 0.245, delta=0.005)

        self.lay(6, "[[body.pin]]\nto = [0, 1, 0]")
        self.steer("--place", "5:-0.075,0.015,1", "--place", "30:1,0.015,-0.075", *STRAIGHT)
        last = read("run.h5", "position")[-1]
        np.testing.assert_allclose(np.linalg.norm(last[[5, 30]] - last[0], axis=1), 0.15, rtol=0.02)

    def test_each_kind_of_target(self):
        start = self.lay(6, "velocity = [1, 0, 0]", frames=40)
        for frame, arguments in (-1, []), (0, ["--target-frame", 0, "--target-trajectory", "0000"]):
            result = self.steer("--target", "idle.h5", *arguments, *STRAIGHT)
            expected = np.linalg.norm(read("idle.h5", "position")[frame] - start, axis=1).mean()
            self.assertAlmostEqual(result["initial_distance"], expected, places=5)
            self.assertEqual(result["handles"], [0, 5, 30, 35])

        self.lay(6)
        shuffled = np.random.default_rng(0).permutation(start + [0, 0.3, 0])
        Path("goal.obj").write_text(
            "".join(f"v {x} {y} {z}\n" for x, y, z in start[[0, 5, 35, 30]] + [0, 0.3, 0]) + "f 1 2 3 4\n"
        )
        for target in save_cloud(shuffled), "goal.obj":
            result = self.steer("--target", target, "--frames", 40, "--iterations", 1)
            self.assertEqual(result["measure"], "chamfer")
            self.assertAlmostEqual(result["initial_distance"], 0.3, delta=0.002)
            self.assertLess(result["distance_ratio"], 0.1)
            np.testing.assert_allclose(read("run.h5", "position")[-1].mean(axis=0), shuffled.mean(axis=0), atol=0.02)

    def test_a_particle_is_placed_by_another(self):
        self.lay(6)
        result = self.steer("--place", "0:0.15,0.008,0", "--handles", 35, "--frames", 50)
        self.assertLess(
            np.linalg.norm(read("run.h5", "position")[-1, 0] - [0.15, 0.008, 0]), result["idle_distance"] / 5
        )

    def test_mistakes(self):
        save_cloud(1000 + self.lay(6, "[[body.pin]]\nto = [0, 1, 0]", frames=40))
        Path("sand.toml").write_text(SMALL_SCENE)
        control, place = ["control", CLOTH, "sheet.toml", "-o", "run.h5"], ["--place", "5:0,0.1,0"]
        self.refused(2, [*control, "--handles", 1], "apply to a goal")
        self.refused(2, [*control, *place, "--target", "goal.csv"], "one goal")
        self.refused(2, [*control, *place, *place], "named twice")
        self.refused(2, [*control, "--place", "5:0,1"], "PARTICLE:X,Y,Z")
        self.refused(2, [*control, *place, "--handles", "1,x"], "found 'x'")
        self.refused(2, [*control, *place, "--handles", 36], "from 0 to 35")
        self.refused(2, [*control, *place, "--handles", 0], "prescribes")
        self.refused(2, [*control, *place, "--frames", 3], "at least 10")
        self.refused(2, [*control, *place, "--stdio"], "do not apply to a goal")
        self.refused(2, [*control, "--target", "goal.csv", "--target-frame", 0], "a dataset")
        self.refused(2, ["control", CLOTH, "idle.h5", *place], "a dataset has no solver")
        self.refused(3, [*control, "--target", "goal.csv"], "the target's units")
        self.refused(3, [*control, "--target", "absent.ply"], "absent.ply")
        self.refused(3, [*control, "--target", "idle.h5", "--target-frame", 40], "from 0 to 39")
        self.refused(3, ["control", SAND_MODEL, "sand.toml", *place], "loose particles")


if __name__ == "__main__":
    unittest.main()
