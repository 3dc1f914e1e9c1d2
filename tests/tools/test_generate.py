import json
import resource
import signal
import subprocess
import time
import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import MOTE, ROOT, SMALL_SCENE, Case, read


class Generate(Case):
    def test_the_file_follows_the_layout(self):
        self.assertEqual(self.generate(count=10)["splits"], {"train": 8, "valid": 1, "test": 1})
        with h5py.File("data.h5") as file:
            self.assertEqual(dict(file.attrs), {"format": "mote-dataset", "version": 1, "units": "si", "dimension": 3})
            run = file["trajectories/0003"]
            count = len(run["mass"])
            self.assertEqual(run["position"].shape, (12, count, 3))
            self.assertEqual(run.attrs["frame_dt"], 0.01)
            np.testing.assert_allclose(run["mass"], 1600 * 0.02**3, rtol=1e-6)
            np.testing.assert_allclose(run["velocity"][1], [[0, -0.0981, 0]] * count, atol=1e-5)
            np.testing.assert_allclose(run["boundary/area"][()].sum(), 0.25, rtol=1e-4)
            angle = json.loads(run.attrs["provenance"])["draws"]["material.friction_angle"]
            np.testing.assert_allclose(run["attributes/friction_angle"], angle, rtol=1e-6)
        info = self.mote("info", "data.h5")
        self.assertEqual((info["trajectories"], info["frames"]), (10, {"min": 12, "max": 12}))

    def test_the_seed_decides_and_threads_and_shards_do_not(self):
        self.generate(count=4)
        again = ("generate", "scene.toml", "--count", 4, "-o")
        self.mote(*again, "serial.h5", "--threads", 1)
        self.assertTrue(Path("serial.h5").read_bytes() == Path("data.h5").read_bytes())
        self.mote(*again, "shard.h5", "--shard", "1/2")
        self.assertEqual(self.mote("info", "shard.h5")["names"], ["0001", "0003"])
        np.testing.assert_array_equal(read("shard.h5", "position", "0003"), read("data.h5", "position", "0003"))
        self.assertEqual(self.mote(*again, "other.h5", "--seed", 1, "--split", "test")["splits"], {"test": 4})
        self.assertNotEqual(*(read(path, "attributes/friction_angle")[0] for path in ("other.h5", "data.h5")))

    def test_a_scene_saved_another_way_reads_the_same(self):
        self.generate()
        for encoding, newline in (("utf-8-sig", "\r\n"), ("utf-8", "\r")):
            Path("scene.toml").write_text(SMALL_SCENE, encoding=encoding, newline=newline)
            self.mote("generate", "scene.toml", "-o", "same.h5", "--force")
            np.testing.assert_array_equal(read("same.h5", "position"), read("data.h5", "position"))
        Path("scene.toml").write_text(SMALL_SCENE, encoding="utf-16")
        self.refused(3, ["generate", "scene.toml", "-o", "new.h5"], "TOML in UTF-8")

    def test_every_scene_in_the_repository_can_be_drawn(self):
        scenes = [path for path in ROOT.glob("[we]*/**/*.toml") if "[[body]]" in path.read_text()]
        self.assertGreaterEqual(len(scenes), 3)
        for path in scenes:
            self.assertGreater(self.mote("info", path)["particles"]["min"], 50, path)

    def test_mistakes_on_the_command_line(self):
        self.generate()
        new = ["generate", "scene.toml", "-o", "new.h5"]
        self.refused(2, ["generate", "scene.toml", "-o", "data.h5"], "--force")
        self.refused(2, ["generate", "scene.toml", "-o", "scene.toml", "--force"], "also an input")
        self.refused(2, ["genrate"], "did you mean 'generate'?")
        self.refused(2, [*new, "--cout", 3], "did you mean '--count'?")
        self.refused(2, [*new, "--count", -1], "found '-1'")
        self.refused(2, [*new, "--shard", "2/2"], "count from 0")
        self.refused(3, ["generate", "absent.toml", "-o", "new.h5"], "absent.toml")
        self.assertEqual(self.mote("info", "absent.h5", code=3)["exit_code"], 3)

    def test_an_unknown_setting_and_an_unstable_solver_write_nothing(self):
        Path("typo.toml").write_text(SMALL_SCENE.replace("spacing", "spaceing"))
        self.refused(3, ["generate", "typo.toml", "-o", "new.h5"], "typo.toml:3", "did you mean 'spacing'?")
        Path("wild.toml").write_text(SMALL_SCENE.replace("-9.81", "-1e7"))
        self.refused(4, ["generate", "wild.toml", "-o", "new.h5"], "unstable at frame 1")

    def test_a_full_disk_keeps_the_old_file(self):
        self.generate()
        self.refused(
            1,
            ["generate", "scene.toml", "-o", "data.h5", "--count", 6, "--force"],
            "data.h5: cannot be written",
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        )

    def test_a_signal_leaves_nothing_behind(self):
        Path("scene.toml").write_text(SMALL_SCENE)
        with subprocess.Popen([MOTE, "generate", "scene.toml", "-o", "new.h5", "--count", "20000", "--quiet"]) as job:
            while len(list(Path().iterdir())) < 2 and job.poll() is None:
                time.sleep(0.02)
            job.terminate()
        self.assertEqual(job.returncode, 128 + signal.SIGTERM)
        self.assertEqual(list(Path().iterdir()), [Path("scene.toml")])


if __name__ == "__main__":
    unittest.main()
