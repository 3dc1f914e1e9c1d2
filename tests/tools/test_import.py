import itertools
import subprocess
import sys
import unittest
from pathlib import Path

import numpy as np
from frames import attributes_of
from harness import ROOT, Case, read

CORNERS = np.array(list(itertools.product((0.0, 1.0), repeat=3)))
MOTION = CORNERS + np.arange(5)[:, None, None] * [1.0, 2, 3]
IMPORT = ["import", "in.npz", "-o", "data.h5", "--force", "--dt", "1/4"]


class Import(Case):
    def test_any_number_type_order_and_compression_reads_the_same(self):
        for kind, order, save in itertools.product(
            ("<f4", ">f8", "<f2", ">i2", "u1"), "CF", (np.savez, np.savez_compressed)
        ):
            sign = 1 if kind == "u1" else -1
            save("in.npz", position=np.array(sign * MOTION, dtype=kind, order=order))
            self.mote(*IMPORT)
            np.testing.assert_array_equal(read("data.h5", "position"), sign * MOTION, f"{kind} {order}")

    def test_named_trajectories_with_options(self):
        arrays = {f"run{i}/{key}": MOTION + i for i in (10, 9, 1) for key in ("position", "velocity")}
        np.savez("in.npz", **arrays, colour=np.zeros(3))
        options = ["--gravity", "-9.81,0,0", "--plane", "2,0,0,-1", "--rigid", "--mass", 0.5, "--attribute", "mu=0.3"]
        result = self.mote(*IMPORT, *options)
        self.assertIn("the array 'colour' is not used", result["notes"])
        info = self.mote("info", "data.h5")
        self.assertEqual(info["names"], ["run1", "run9", "run10"])
        self.assertEqual((info["frame_dt"]["min"], info["spacing"]["min"], info["edges"]["min"]), (0.25, 1, 28))
        np.testing.assert_array_equal(read("data.h5", "velocity", "run9"), MOTION + 9)
        np.testing.assert_allclose(read("data.h5", "gravity"), [-9.81, 0, 0])
        np.testing.assert_allclose(read("data.h5", "attributes/mu"), [0.3] * 8)
        np.testing.assert_array_equal(read("data.h5", "mass"), [0.5] * 8)
        wall = read("data.h5", "boundary/position", "run9")
        np.testing.assert_allclose(wall[:, 0], -0.5, atol=1e-5)
        self.assertTrue((wall.min(0)[1:] < 9 - 3).all() and (wall.max(0)[1:] > MOTION.max() + 9 + 3).all())

    def test_the_file_can_say_everything_itself(self):
        extra = {"a/attributes/k": np.arange(8), "boundary/position": CORNERS, "boundary/normal": [[0, 0, 2]] * 8}
        extra |= {"a/topology/faces": [[0, 1, 2]], "a/force": np.ones((4, 8, 3)), "a/position": MOTION}
        np.savez("in.npz", frame_dt=0.5, gravity=[0, 0, -1], mass=3, **extra)
        self.assertEqual(self.mote("import", "in.npz", "-o", "data.h5")["trajectories"], 1)
        for array, expected in (("attributes/k", np.arange(8)), ("mass", [3] * 8), ("force", extra["a/force"])):
            np.testing.assert_array_equal(read("data.h5", array), expected)
        np.testing.assert_array_equal(read("data.h5", "boundary/normal"), [[0, 0, 1]] * 8)
        np.testing.assert_array_equal(read("data.h5", "topology/edges"), [[0, 1], [0, 2], [1, 2]])

    def test_walls_and_topology_from_files_and_several_flat_inputs(self):
        for name in ("in", "more"):
            np.savez(name, position=MOTION[..., :2])
        np.savez("links.npz", edges=[[0, 2]])
        Path("walls.toml").write_text('[[obstacle]]\nshape = "sphere"\nradius = 4\ncenter = [0, -5]\n')
        self.mote(*IMPORT, "more.npz", "--gravity", "0,-1", "--boundary", "walls.toml", "--topology", "links.npz")
        info = self.mote("info", "data.h5")
        self.assertEqual((info["names"], info["dimension"], info["edges"]["max"]), (["in", "more"], 2, 1))
        np.testing.assert_allclose(np.linalg.norm(read("data.h5", "boundary/position") + [0, 5, 0], axis=1), 4, 1e-5)

    def test_listed_files_are_split_in_the_order_of_their_names(self):
        for name in ("a2", "a1b", "a1"):
            np.savez(name, position=MOTION)
        self.mote("import", "a2.npz", "a1b.npz", "a1.npz", *IMPORT[2:])
        splits = {name: attributes["split"] for name, attributes in attributes_of("data.h5").items()}
        self.assertEqual(splits, {"a1": "train", "a1b": "valid", "a2": "test"})

    def test_bad_arrays(self):
        spoiled = MOTION.copy()
        spoiled[3, 6, 1] = np.nan
        for arrays, words in (
            ({"a/position": MOTION, "b/position": spoiled}, "in.npz: b: frame 3, particle 6"),
            ({"position": MOTION[0].T}, "found [3, 8]"),
            ({"position": MOTION, "velocity": MOTION[1:]}, "expected shape [5, 8, 3], found [4, 8, 3]"),
            ({"positions": MOTION}, "did you mean 'positions'?"),
            ({"position": np.array([MOTION, 6], dtype=object)}, "never runs a pickle"),
            ({"position": MOTION + 1j}, "expected real numbers"),
            ({"position": MOTION, "topology/edges": [[1, 8]]}, "expected indices from 0 to 7, found 8"),
            ({"a/position": MOTION, "b/position": MOTION[..., :2]}, "expected 3D data"),
        ):
            np.savez("in.npz", **arrays)
            self.refused(3, IMPORT, words)

    def test_damaged_files_and_missing_options(self):
        np.savez("in.npz", position=MOTION)
        self.refused(2, IMPORT[:-2], "--dt")
        self.refused(2, [*IMPORT, "--gravity", "0,0,-9,81"], "decimals with a point")
        self.refused(2, [*IMPORT, "--plane", "0,0,0,1"], "expected a normal")
        whole = bytearray(Path("in.npz").read_bytes())
        Path("in.npz").write_bytes(whole[:-40])
        self.refused(3, IMPORT, "in.npz", "truncated")
        whole[len(whole) // 2 // 8 * 8 + 1] ^= 1
        Path("in.npz").write_bytes(whole)
        self.refused(3, IMPORT, "in.npz: position", "damaged")

    def test_the_h5py_example_can_be_learned(self):
        subprocess.run([sys.executable, ROOT / "examples/bouncing_grains.py", "grains.h5"], check=True)
        self.mote("train", "grains.h5", "-o", "m.safetensors", "--steps", 400)
        result = self.mote("evaluate", "m.safetensors", "grains.h5")
        self.assertLess(result["relative_error"], 0.7 * result["baseline"]["relative_error"])


if __name__ == "__main__":
    unittest.main()
