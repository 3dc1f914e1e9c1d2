"""`control --stdio`, driven as another program would."""

import json
import os
import signal
import subprocess
import sys
import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import MOTE, ROOT, SAND_MODEL, SMALL_SCENE, Case, read
from sheets import CLOTH, sheet


class Lines(Case):
    def start(self, *arguments):
        command = [MOTE, "control", *map(str, arguments), "--stdio", "--quiet", "--threads", "1"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = self.enterContext(subprocess.Popen(command, **pipes))

    def send(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())

    def ask(self, command, ok=True, **arguments):
        reply = self.send(json.dumps({"command": command, **arguments}).encode())
        self.assertEqual(reply["ok"], ok, reply)
        return reply

    def state(self, name="position"):
        return np.array(self.ask("state")[name], np.float32)

    def test_a_force_gives_its_impulse(self):
        for stepper, tolerance in ([], 0.05), (["--solver"], 0.01):
            self.start(CLOTH, sheet(8, floor=False), *stepper)
            scene = self.ask("describe", id="first")
            self.assertEqual((scene["id"], scene["particles"], scene["corners"]), ("first", 64, [0, 7, 56, 63]))
            reply = self.ask("step", count=10, particles=[27, 36, 27], forces=[[0.01, 0, 0]] * 3)
            self.assertEqual((reply["frame"], reply["time"]), (10, 0.2))
            momentum, weight = scene["mass"] @ self.state("velocity"), 9.81 * sum(scene["mass"])
            np.testing.assert_allclose(momentum[:2], [0.03 * 0.2, -weight * 0.2], rtol=tolerance)

    def test_a_grip_lifts_the_body_and_comes_to_rest(self):
        for stepper in [], ["--solver"]:
            self.start(CLOTH, sheet(8), *stepper)
            for particle in 0, 1:  # their patches overlap
                self.ask("grab", particle=particle)
                self.ask("drag", particle=particle, to=[0, 0.5, 0.03 * particle])
            self.ask("step", count=150)
            self.assertLess(np.linalg.norm(self.state()[0] - [0, 0.5, 0]), 0.1)
            self.assertGreater(self.state()[:, 1].min(), 0.05)
            self.assertLess(np.linalg.norm(self.state("velocity")[0]), 0.5)
            self.ask("release")
            self.ask("step", count=50)
            self.assertLess(self.state()[:, 1].max(), 0.15)

    def test_a_wild_drag_is_bounded(self):
        self.start(CLOTH, sheet(8, "[[body.pin]]\nto = [0, 1, 1]"), "-o", "live.h5")
        self.ask("grab", particle=63)
        for sign in 1, -1, 1:
            self.ask("drag", particle=63, to=[sign * 1e18, 1e18, 0])
            self.ask("step", count=20)
        self.ask("quit")
        pull = np.linalg.norm(read("live.h5", "force").sum(axis=1), axis=1).max()
        self.assertTrue(1 < pull / (9.81 * read("live.h5", "mass").sum()) <= 3, pull)

    def test_untouched_it_is_rollout_or_generate(self):
        script = "[[body.handle]]\nto = [0, 1, 0]\nvelocity = [0, 0.4, 0]\n[[body.force]]\nacceleration = [2, 0, 0]"
        scene = sheet(
            8,
            script
            + '\n[[obstacle]]\nshape = "sphere"\nradius = 0.05\ncenter = [0.2, 0.05, 0]\nvelocity = [-0.5, 0, 0]',
        )
        self.mote("generate", scene, "-o", "solver.h5")
        self.mote("rollout", CLOTH, scene, "-o", "model.h5")
        self.mote("rollout", CLOTH, "solver.h5", "-o", "stored.h5")
        for arguments, expected in (
            ([scene], "model.h5"),
            ([scene, "--solver"], "solver.h5"),
            (["solver.h5"], "stored.h5"),
        ):
            self.start(CLOTH, *arguments)
            for _ in range(2):
                self.assertEqual(self.ask("reset")["frame"], 0)
                self.ask("step", count=9)
                np.testing.assert_array_equal(self.state(), read(expected, "position")[9])

    def test_takes_replay_check_and_train(self):
        ball = '[[obstacle]]\nshape = "sphere"\nradius = 0.05\ncenter = [0.5, 0.1, 0]\nvelocity = [-0.2, 0, 0]'
        self.start(CLOTH, sheet(8, ball), "-o", "live.h5")
        self.ask("grab", particle=0)
        self.ask("drag", particle=0, to=[0, 0.3, 0])
        self.ask("step", count=12.0)
        self.assertFalse(self.ask("record", on=False)["recording"])
        self.ask("step", count=3)
        self.ask("record", on=True)
        self.ask("step", count=8)
        last = self.state()
        self.ask("reset")  # with no step after it, so no take
        self.ask("quit")

        with h5py.File("live.h5") as file:
            self.assertEqual([len(take["position"]) for take in file["trajectories"].values()], [13, 9])
        np.testing.assert_array_equal(read("live.h5", "position", "0001")[-1], last)
        walls = [read("live.h5", "boundary/position", name)[0] for name in ("0000", "0001")]
        self.assertAlmostEqual((walls[0] - walls[1]).max(), 0.2 * 15 * 0.02, places=5)
        self.mote("rollout", CLOTH, "live.h5", "-o", "again.h5", "--split", "all")
        np.testing.assert_allclose(read("again.h5", "position", "0001")[-1], last, atol=1e-4)
        self.mote("check", "live.h5")
        self.mote("train", "live.h5", "-o", "model.safetensors", "--steps", 2, "--threads", 1)

    def test_bad_lines_change_nothing(self):
        self.start(CLOTH, sheet(6, "[[body.pin]]\nto = [0, 1, 0]"))
        self.ask("step")
        before = self.state()
        for line, words in {
            b"step": "expected JSON",
            b'{"command": "st\xff"}': "expected JSON",
            b"[" * 100_000: "nested",
            b"[1]": "expected an object, found a list of 1",
            b"{}": "command: expected a word",
            b'{"command": "stepp"}': "'step'",
            b'{"command": "step", "cuont": 2}': "'count'",
            b'{"command": "step", "count": -1}': "found -1",
            b'{"command": "step", "count": 1.5}': "found 1.5",
            b'{"command": "step", "id": []}': "id: expected",
            b'{"command": "step", "particles": [1]}': "a list of 1, one for each particle, found nothing",
            b'{"command": "step", "forces": [[0, 1, 0]]}': "a list of 36",
            b'{"command": "step", "particles": [1], "forces": [[0, 1]]}': "3 numbers",
            b'{"command": "step", "particles": [1], "forces": [[0, "1", 0]]}': "expected numbers",
            b'{"command": "step", "particles": [1], "forces": [[0, 1e99, 0]]}': "overflow",
            b'{"command": "state", "particles": [4294967297]}': "from 0 to 35",
            b'{"command": "grab", "particle": 0}': "prescribes",
            b'{"command": "drag", "particle": 5, "to": [0, 0, 0]}': "grab it first",
            b'{"command": "release", "particle": 5}': "grab it first",
            b'{"command": "record", "on": true}': "-o FILE",
        }.items():
            reply = self.send(line)
            self.assertEqual((reply["ok"], reply["frame"]), (False, 1), line[:80])
            self.assertIn(words, reply["error"] + reply["hint"])
        np.testing.assert_array_equal(self.state(), before)
        self.assertEqual(self.send(b'\r\n\xef\xbb\xbf{"command": "step"}\r')["frame"], 2)

    def test_a_divergence_waits_for_a_reset(self):
        self.start(CLOTH, sheet(6), "-o", "live.h5")
        self.ask("step", count=2)
        before = self.state()
        self.assertIn("diverged at frame 3", self.ask("step", False, particles=[3], forces=[[0, 1e15, 0]])["error"])
        self.assertTrue(self.ask("step", False)["diverged"])
        np.testing.assert_array_equal(self.state(), before)
        self.ask("reset")
        self.ask("step")
        self.ask("quit")
        self.assertEqual(self.process.wait(), 0)
        with h5py.File("live.h5") as file:
            self.assertEqual(["diverged" in take.attrs for take in file["trajectories"].values()], [True, False])

    def test_every_ending_keeps_the_recording(self):
        def stop_listening():
            self.process.stdout.close()
            os.write(self.process.stdin.fileno(), b'{"command": "state"}\n')

        def interrupt_a_long_step():
            os.write(self.process.stdin.fileno(), b'{"command": "state"}\n{"command": "step", "count": 1000000000}\n')
            self.process.stdout.readline()
            self.process.send_signal(signal.SIGINT)

        signals = [lambda s=s: self.process.send_signal(s) for s in (signal.SIGTERM, signal.SIGHUP)]
        for end in lambda: self.process.stdin.close(), stop_listening, interrupt_a_long_step, *signals:
            self.start(CLOTH, sheet(6), "-o", "live.h5")
            self.ask("step", count=3)
            end()
            self.assertEqual(self.process.wait(timeout=120), 0)
            self.assertGreaterEqual(len(read("live.h5", "position")), 4)
            os.remove("live.h5")

    def test_loose_particles_and_a_last_line_without_its_end(self):
        Path("sand.toml").write_text(SMALL_SCENE)
        lines = [{"command": "grab", "particle": 0}, {"command": "drag", "particle": 0, "to": [0, 0.3, 0]}]
        lines += [{"command": "step", "count": 10}, {"command": "state"}]
        done = self.call(
            "control", SAND_MODEL, "sand.toml", "--stdio", "--json", input="\n".join(map(json.dumps, lines))
        )
        self.assertGreater(json.loads(done.stdout.splitlines()[3])["position"][0][1], 0.06)

    def test_mistakes_on_the_command_line(self):
        control = ["control", CLOTH, sheet(6), "--stdio"]
        self.mote("generate", "sheet.toml", "-o", "data.h5", "--frames", 2)
        self.refused(2, [*control, "-o", "data.h5"], "already exists")
        self.refused(2, [*control, "--paused"], "--paused")
        self.refused(2, [*control, "--trajectory", "0000"], "applies to a dataset")
        self.refused(2, ["control", CLOTH, "data.h5", "--stdio", "--solver"], "a dataset has no solver")
        self.refused(3, ["control", SAND_MODEL, "sheet.toml", "--stdio"], "friction_angle")

    def test_the_example(self):
        path = os.pathsep.join([os.path.dirname(MOTE), os.environ["PATH"]])
        subprocess.run(
            [sys.executable, ROOT / "examples/wave_cloth.py", "waved.h5"], env=os.environ | {"PATH": path}, check=True
        )
        self.assertAlmostEqual(read("waved.h5", "position")[-1, 0, 1], 0.55, delta=0.1)


if __name__ == "__main__":
    unittest.main()
