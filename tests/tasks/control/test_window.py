"""The window, under Xvfb, with real mouse and key events. It is judged by its pixels and by what it records."""

import json
import os
import subprocess
import unittest
from pathlib import Path

import h5py
import numpy as np
from display import MISSING, body_pixels, screenshot, title, virtual_display, wait_for, xdotool
from harness import MOTE, SAND_MODEL, SMALL_SCENE, Case, read, skip_all
from sheets import CLOTH, ELASTIC, LYING, sheet


class Window(Case):
    def setUp(self):
        super().setUp()
        self.server = self.enterContext(virtual_display())

    def open(self, *arguments):
        command = [MOTE, "control", *map(str, arguments), "--json"]
        self.process = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self.addCleanup(self.process.kill)
        wait_for(lambda: title() or self.process.poll() is not None, "the window")
        self.assertIsNone(self.process.poll())
        wait_for(lambda: len(body_pixels()) > 2000, "the body")
        xdotool("mousemove", 20, 300)

    def press(self, key, mode):
        xdotool("key", key)
        wait_for(lambda: title().endswith(f": {mode}"), mode)

    def quit(self, code=0):
        xdotool("key", "q")
        result = json.loads(self.process.communicate(timeout=120)[0])
        self.assertEqual(self.process.returncode, code)
        return result

    def lift(self):
        """Takes the body at its middle, and holds it 200 pixels higher."""
        before = body_pixels()
        x, y = np.median(before, axis=0).astype(int)
        xdotool("mousemove", x, y, "mousedown", 1, "mousemove", x, y - 100, "mousemove", x, y - 200)
        wait_for(lambda: "pulling" in title(), "the grip")
        wait_for(lambda: body_pixels()[:, 1].mean() < before[:, 1].mean() - 50, "the body to rise")
        return before

    def test_cloth_is_pulled_reset_and_recorded(self):
        self.open(CLOTH, LYING, "-o", "live.h5")
        before = self.lift()
        picture = screenshot()
        self.assertGreater(np.sum(picture[:, :, 2] > picture[:, :, 0] + 100), 40, "the band is not drawn")
        self.assertGreater(len(np.unique(picture[:, :, 0][tuple(body_pixels().T[::-1])])), 30, "no shading")
        xdotool("mouseup", 1)
        self.press("space", "paused, recording")
        xdotool("key", "r")
        wait_for(lambda: abs(body_pixels().mean(axis=0) - before.mean(axis=0)).max() < 8, "the reset")
        xdotool("key", "n", "n", "n")
        self.press("c", "paused")
        xdotool("key", "n")
        self.assertEqual(self.quit()["trajectories"], 2)

        position, force = read("live.h5", "position", "0000"), read("live.h5", "force", "0000")
        held = np.linalg.norm(force, axis=2).sum(axis=0) > 0
        self.assertTrue(5 < held.sum() < 30, held.sum())
        self.assertLess(np.linalg.norm(position[0, held].mean(axis=0)), 0.08, "it took another place than the middle")
        self.assertGreater(position[:, held, 1].max(), 0.1)
        self.assertEqual(len(read("live.h5", "position", "0001")), 4)
        np.testing.assert_array_equal(read("live.h5", "position", "0001")[0], position[0])

    def test_a_soft_body_is_lifted(self):
        Path("soft.toml").write_text(SMALL_SCENE.replace('"sand"', '"elastic"').replace("friction_angle", "#"))
        self.open(ELASTIC, "soft.toml")
        self.lift()
        self.assertFalse(self.quit()["diverged"])

    def test_dragging_elsewhere_moves_only_the_camera(self):
        self.open(CLOTH, LYING, "--paused", "-o", "live.h5")
        before = len(body_pixels())
        xdotool("mousemove", 30, 100, "mousedown", 1, "mousemove", 30, 150, "mousemove", 30, 250, "mouseup", 1)
        wait_for(lambda: len(body_pixels()) > 1.3 * before, "a view from above")
        before = len(body_pixels())
        xdotool("click", "--repeat", 3, 5)
        wait_for(lambda: len(body_pixels()) < 0.6 * before, "a view from further off")
        xdotool("key", "n")
        self.assertEqual(self.quit()["steps"], 1)
        self.assertFalse(read("live.h5", "force").any())

    def test_a_divergence_pauses(self):
        self.open(CLOTH, sheet(10, "[[body.force]]\nacceleration = [0, 1e9, 0]\nstart = 0.1"), "--paused")
        self.press("space", "diverged")
        self.press("r", "paused")
        self.press("space", "diverged")
        self.assertIn("diverged at frame 6", " ".join(self.quit(code=4)["warnings"]))

    def test_loose_particles_are_shown_and_the_recording_outlives_the_display(self):
        Path("sand.toml").write_text(SMALL_SCENE)
        self.open(SAND_MODEL, "sand.toml", "--paused", "-o", "live.h5")
        xdotool("key", "n", "n")
        self.press("c", "paused")
        self.server.terminate()
        self.process.communicate(timeout=120)
        with h5py.File("live.h5") as file:
            self.assertEqual(len(file["trajectories/0000/position"]), 3)

    def test_it_closes_after_its_frames(self):
        result = self.mote("control", CLOTH, sheet(6), "--frames", 5)
        self.assertEqual(result["steps"], 4)
        self.assertGreater(result["steps_per_second"], 0)

    def test_no_display(self):
        arguments = ["control", CLOTH, LYING, "-o", "live.h5"]
        self.refused(1, arguments, "does not answer", "--stdio", env=os.environ | {"DISPLAY": "no display"})
        self.refused(1, arguments, "DISPLAY is not set", env=os.environ | {"DISPLAY": ""})


if __name__ == "__main__":
    if MISSING:
        skip_all(f"needs {', '.join(MISSING)}")
    unittest.main()
