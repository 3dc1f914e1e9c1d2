"""Verbs that are killed, or meet a full disk: each output is the old one or the new one, and long jobs go on."""

import os
import random
import shlex
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from harness import MOTE, ROOT
from writers import EXPORTS, QUICK, SLOW, STEPS, WriterCase, content, leftovers, outputs, restore

KILLS = 20


def with_fault(**settings):
    chosen = {f"FAULT_{name}": str(value) for name, value in settings.items()}
    preload = f"{os.environ.get('LD_PRELOAD', '')} {os.environ['FAULT_SHIM']}"
    return os.environ | chosen | {"LD_PRELOAD": preload, "FAULT_FOLDER": str(Path("out").resolve())}


def words(*parts):
    return [*shlex.split(" ".join(parts)), "--threads", "1", "--quiet"]


class FaultCase(WriterCase):
    def setUp(self):
        super().setUp()
        self.random = random.Random(0)

    def measure(self, command):
        """Runs it undisturbed, and returns its seconds and the number of its operations on files."""
        Path("operations").write_bytes(b"")
        start = time.monotonic()
        self.succeed(command, env=with_fault(LOG=Path("operations").resolve()))
        return time.monotonic() - start, Path("operations").stat().st_size

    def moments(self, seconds, operations, count=KILLS):
        """Times and operations by turns. The last operations, where outputs take their names, are always among them."""
        chosen = [operations, max(operations - 1, 1), *self.random.choices(range(1, operations + 1), k=count // 2 - 2)]
        self.random.shuffle(chosen)
        return [moment for operation in chosen for moment in (self.random.uniform(0, seconds), operation)]

    def kill(self, command, moment):
        """Ends the command and what it has started, and returns its exit code."""
        options = {"env": with_fault(KILL=moment) if isinstance(moment, int) else None, "start_new_session": True}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([MOTE, *command], stdin=subprocess.PIPE, text=True, **options, **quiet) as process:
            try:
                process.communicate(STEPS, timeout=None if isinstance(moment, int) else moment)
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
        return process.returncode

    def fill_disk(self, command, operation):
        done = self.call(*command, input=STEPS, env=with_fault(FULL=operation))
        self.assertIn(done.returncode, (0, 1), done.stderr)
        if done.returncode == 1:
            self.assertRegex(done.stderr, r"error: .*out/.*: cannot be written(.|\n)*hint: ")
        return done.returncode

    def strike(self, table):
        for name, (base, first, second) in table.items():
            with self.subTest(name):
                self.strike_one(words(base, first), words(base, second, "--force"))
            for folder in ("out", "old"):
                shutil.rmtree(folder, ignore_errors=True)

    def strike_one(self, first, second):
        self.succeed(first)
        shutil.copytree("out", "old")
        old = outputs()
        seconds, operations = self.measure(second)
        new = outputs()
        self.assertEqual(old.keys(), new.keys())
        self.assertTrue(old != new or "a.html" in old)

        for operation in {1, self.random.randint(1, operations), max(operations // 2, 1)}:
            restore("old")
            code = self.fill_disk(second, operation)
            self.assertTrue(outputs() == (old if code else new), f"with the disk full from operation {operation}")
            self.assertEqual((code if operation == 1 else 1, leftovers()), (1, []))

        codes = []
        for moment in self.moments(seconds, operations):
            restore("old")
            codes.append(self.kill(second, moment))
            found = outputs()
            for name in old:
                self.assertTrue(found.get(name) in (old[name], new[name]), f"{name}, killed at {moment}")
        self.assertGreaterEqual(codes.count(-signal.SIGKILL), KILLS // 2)

        self.succeed(second)
        self.assertTrue(outputs() == new)
        self.assertEqual(leftovers(), [])


class Quick(FaultCase):
    def test_outputs_are_old_or_new(self):
        self.strike(QUICK)

    def test_exports_are_old_or_new(self):
        self.strike(EXPORTS)

    def test_a_result_that_cannot_be_printed_is_a_failure(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([MOTE, "info", "sand", "--json"], stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertIn("standard output", done.stderr)


class Slow(FaultCase):
    def test_outputs_are_old_or_new(self):
        self.strike(SLOW)


class Resumed(FaultCase):
    def test_training_ends_with_the_same_weights(self):
        train = words("train in/data.h5 -o out/a.safetensors --config in/train.toml --steps 60 --resume --force")
        self.succeed(train)
        whole = outputs()
        shutil.rmtree("out")
        with subprocess.Popen([MOTE, *train], stdout=subprocess.DEVNULL) as process:
            while not Path("out/a.log.csv").exists() and process.poll() is None:
                time.sleep(0.002)
            process.terminate()
        self.assertEqual(process.returncode, 75)
        shutil.copytree("out", "start")
        seconds, operations = self.measure(train)
        restore("start")
        self.assertEqual(self.fill_disk(train, 1), 1)
        for moment in self.moments(seconds, operations, 8):
            if self.kill(train, moment) == 0:
                restore("start")  # it finished early
            outputs()  # each file must parse
        self.succeed(train)
        self.assertEqual(leftovers(), [])
        self.assertTrue(outputs() == whole)

    def test_dynamics_ends_with_the_same_frames(self):
        def dynamics(length):
            return words(
                f"md alanine '{ROOT}/workflows/alanine' -o out/a.dcd --interval 160fs --resume --time {length}"
            )

        def files():
            return [Path("out", name).read_bytes() for name in ("a.dcd", "a.dcd.log.csv", "a.dcd.checkpoint")]

        seconds, operations = self.measure(dynamics("16ps"))
        whole = files()
        for stage in range(4):
            shutil.rmtree("out")
            if stage > 0:
                self.succeed(dynamics(f"{4 * stage}ps"))
            self.assertEqual(self.fill_disk(dynamics("16ps"), 1 + 2 * stage), 1)
            for moment in self.moments(seconds, operations, 6):
                self.kill(dynamics("16ps"), moment)
            self.succeed(dynamics("16ps"))
            self.assertTrue(files()[:2] == whole[:2], stage)
            self.assertEqual(leftovers(), [])

    def test_a_study_ends_with_the_same_data_and_errors(self):
        Path("study.toml").write_text(
            '[[dataset]]\nname = "d"\nscene = "in/scene.toml"\ncount = 1\nframes = 3\n'
            'sweep = "material.friction_angle"\nvalues = [25, 35]\n'
            '[[model]]\nname = "m"\nfile = "sand"\nevaluate = "d"\n'
        )
        study = words("study run study.toml -o out --jobs 1")

        def results():
            rows = [line.split(",") for line in Path("out/results.csv").read_text().splitlines()]
            return [row[rows[0].index("relative_error")] for row in rows], content(Path("out/data"))

        seconds, _ = self.measure(study)
        whole = results()
        for _ in range(KILLS // 4):
            shutil.rmtree("out")
            self.call(*study, env=with_fault(FULL=self.random.randint(1, 12)))
            for moment in self.moments(seconds / 2, 12, 4):
                self.kill(study, moment)
            self.succeed(study)
            self.assertTrue(results() == whole)


if __name__ == "__main__":
    unittest.main()
