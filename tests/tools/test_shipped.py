"""The shipped model, on scenes that played no part in making it."""

import unittest
from pathlib import Path

import numpy as np
from harness import ROOT, SAND_MODEL, Case, read, relative_error


class Sand(Case):
    def generate_standard(self, count, extra=""):
        Path("scene.toml").write_text(extra + (ROOT / "workflows/sand/scene.toml").read_text())
        self.mote(
            "generate", "scene.toml", "-o", "data.h5", "--seed", 77, "--count", count, "--split", "test", "--force"
        )

    def rollout(self, frames=60):
        self.mote("rollout", SAND_MODEL, "data.h5", "-o", "out.h5", "--force", "--frames", frames)
        return read("out.h5", "position").astype(float)

    def test_it_is_small_and_accurate(self):
        self.assertLess(SAND_MODEL.stat().st_size, 1e6)
        self.generate_standard(10)
        result = self.mote("evaluate", SAND_MODEL, "data.h5")
        self.assertLess(result["relative_error"], min(0.1, result["baseline"]["relative_error"] / 2))
        self.assertEqual((result["diverged"], result["leaked"], result["warnings"]), (0, 0, []))

    def test_without_walls_the_centre_falls_freely(self):
        self.generate_standard(1)
        with self.edit() as file:
            del file["trajectories/0000/boundary"]
        centre = self.rollout(31).mean(1)
        drop = 9.81 * 0.3**2 / 2
        expected = centre[0] + 0.3 * read("data.h5", "velocity")[0].mean(0) - [0, drop, 0]
        self.assertLess(np.linalg.norm(centre[30] - expected), 0.1 * drop)

    def test_moving_the_scene_or_sampling_its_walls_more_densely_changes_little(self):
        self.generate_standard(1)
        usual, shift = self.rollout(), np.array([100, -50, 30])
        with self.edit() as file:
            for name in ("position", "boundary/position"):
                file["trajectories/0000"][name][...] += shift
        self.assertLess(relative_error(self.rollout() - shift, usual), 0.02)

        self.generate_standard(1, "boundary_spacing = 0.01\n")
        self.assertLess(relative_error(self.rollout(), usual), 0.02)


if __name__ == "__main__":
    unittest.main()
