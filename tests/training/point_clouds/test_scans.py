"""Real scans of dough (RoboCook) and of a rope, from the folder named by MOTE_SAMPLES."""

import os
import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import Case, read, skip_all
from observing import nearest_distances, write_csv

REAL = Path(os.environ.get("MOTE_SAMPLES", "/nonexistent")).resolve() / "real"


def raw(stage):
    return REAL / f"robocook_dough/00{stage}_raw.ply"


class Scans(Case):
    def fill(self, scan, stage, *more):
        """The warnings, the distances of the authors' particles from ours, and those of ours from theirs."""
        options = ["--observations", "loose", "--plane", "0,0,1,0.003", "--spacing", 0.005, "--force"]
        warnings = self.mote("import", scan, "-o", "dough.h5", *options, *more)["warnings"]
        with h5py.File(REAL / f"robocook_dough/00{stage}.h5") as file:
            ours, theirs = read("dough.h5", "position")[0], file["positions"][()]
        missed, extra = nearest_distances(theirs, ours), nearest_distances(ours, theirs)
        print(f"{scan}: {np.mean(missed < 0.005):.0%} of theirs within 5 mm; {np.mean(extra < 0.008):.0%} of ours in 8")
        return warnings, missed, extra

    def test_raw_lumps_are_filled_where_their_authors_put_their_particles(self):
        """The camera's skirts of mixed pixels are filled too, where the authors left them out by their colour."""
        for stage in range(4):
            warnings, missed, extra = self.fill(raw(stage), stage)
            self.assertEqual(warnings, [], stage)
            self.assertLess(np.quantile(missed, 0.95), 0.005, stage)
            self.assertLess(np.quantile(extra, 0.85), 0.008, stage)

    def test_a_sheet_as_thin_as_the_table_is_rough_needs_its_colour(self):
        (warning,), _, _ = self.fill(raw(4), 4)
        self.assertIn("thin parts may be lost", warning)
        points = np.frombuffer(raw(4).read_bytes().partition(b"end_header\n")[2], [("at", "<f8", 3), ("rgb", "u1", 3)])
        write_csv("pink.csv", points["at"][points["rgb"][:, 0] > 1.2 * points["rgb"][:, 2]])
        _, missed, extra = self.fill("pink.csv", 4, "--wall-margin", 0)
        self.assertLess(np.quantile(missed, 0.85), 0.005)
        self.assertLess(np.quantile(extra, 0.85), 0.008)

    def test_a_rope_becomes_a_solid(self):
        options = ["--observations", "solid", "--plane", "0,0,-1,-0.001", "--spacing", 0.012]
        self.assertEqual(self.mote("import", REAL / "gs_dynamics/pcd.ply", "-o", "rope.h5", *options)["warnings"], [])
        distances = nearest_distances(read("rope.h5", "clouds/0"), read("rope.h5", "position")[0])
        self.assertLess(np.quantile(distances, 0.95), 0.012)


if __name__ == "__main__":
    if not (REAL / "robocook_dough").is_dir():
        skip_all("MOTE_SAMPLES names no folder with real/robocook_dough")
    unittest.main()
