"""Other processes, permissions, odd paths and locales change nothing, and equal runs give equal outputs."""

import ctypes
import os
import shlex
import shutil
import subprocess
import time
import unittest
from pathlib import Path

from harness import MOTE, ROOT
from writers import ALL, WriterCase, content, leftovers, outputs

ODD = "Größe 1,5 'μm' 砂 %s"


def obey_permissions():
    """Takes from root, for the program about to start, the capabilities that let it past a file's mode."""
    drop_from_bounding_set, override, read_and_search = 24, 1, 2
    for capability in (override, read_and_search):
        ctypes.CDLL(None).prctl(drop_from_bounding_set, capability, 0, 0, 0)


def german(folder):
    """Variables for a locale with a decimal comma, built in the folder. None if that cannot be done here."""
    folder.mkdir()
    build = [shutil.which("localedef") or "false", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"]
    if subprocess.run(build, capture_output=True).returncode != 0:
        return None
    return {"LOCPATH": str(folder), "LC_ALL": "de_DE.UTF-8", "LANG": "de_DE.UTF-8"}


class Surroundings(WriterCase):
    def test_a_blank_openmp_registration_of_a_killed_process_does_not_stop_the_next_with_its_number(self):
        def registration(process):
            return Path(f"/dev/shm/__KMP_REGISTERED_LIB_{process}_{os.getuid()}")

        with subprocess.Popen(
            [MOTE, "info", "sand"],
            env={name: value for name, value in os.environ.items() if not name.startswith("KMP_")},
            preexec_fn=lambda: registration(os.getpid()).write_bytes(bytes(1024)),
            stdout=subprocess.DEVNULL,
        ) as process:
            self.addCleanup(registration(process.pid).unlink, missing_ok=True)
            self.assertEqual(process.wait(), 0)

    def test_every_verb_repeats_itself_in_an_odd_folder_and_locale_from_read_only_inputs(self):
        locale = german(Path("locales").resolve())
        with self.subTest("a decimal comma"):
            if locale is None:
                self.skipTest("localedef cannot build de_DE")
            point = subprocess.run(["locale", "decimal_point"], env=os.environ | locale, capture_output=True).stdout
            self.assertEqual(point, b",\n")
        shutil.copytree("in", f"{ODD}/in")
        for path in [*Path(ODD, "in").iterdir(), Path(ODD, "in")]:
            path.chmod(0o555 if path.is_dir() else 0o444)
        self.addCleanup(Path(ODD, "in").resolve().chmod, 0o755)
        strange = {"env": os.environ | (locale or {}), "preexec_fn": obey_permissions}
        self.refused(1, ["generate", "in/scene.toml", "-o", f"{ODD}/in/a.h5"], "a.h5: cannot be written", **strange)

        for name, (base, ending, _) in ALL.items():
            with self.subTest(name):
                plain = [*shlex.split(f"{base} {ending}"), "--threads", "2"]
                self.succeed(plain)
                self.succeed(
                    [f"{ODD}/{word}" if word.startswith(("in/", "out/")) else word for word in plain], **strange
                )
                self.assertTrue(outputs() and outputs() == outputs(f"{ODD}/out"))
                self.assertEqual(leftovers("."), [])
            for folder in ("out", f"{ODD}/out"):
                shutil.rmtree(folder, ignore_errors=True)
        self.assertTrue(content(Path(ODD, "in/data.h5")) == content(Path("in/data.h5")))

    def test_an_output_is_written_through_its_link_and_keeps_its_permissions(self):
        Path("scratch").mkdir()
        Path("link.h5").symlink_to("scratch/a.h5")
        self.mote("import", "in/data.h5", "-o", "link.h5")
        Path("scratch/a.h5").chmod(0o600)
        self.mote("import", "in/data.h5", "-o", "link.h5", "--frames", 2, "--force")
        self.assertEqual(self.mote("info", "scratch/a.h5")["frames"]["max"], 2)
        self.assertEqual((Path("link.h5").is_symlink(), Path("link.h5").stat().st_mode & 0o777), (True, 0o600))
        self.refused(2, ["train", "in/data.h5", "-o", "a" * 232 + ".safetensors"], "at most 200 bytes")

    def test_a_second_writer_is_refused_while_the_first_runs(self):
        molecule = ["md", "alanine", ROOT / "workflows/alanine", "-o", "out/a.dcd"]
        training = ["train", "in/data.h5", "-o", "out/a.safetensors"]
        for first, second in (
            ([*molecule, "--time", "1us"], [*molecule, "--time", "1ps"]),
            ([*training, "--minutes", "5"], [*training, "--steps", "1"]),
            (
                ["generate", "in/scene.toml", "-o", "out/a.h5", "--count", "5000"],
                ["rollout", "sand", "in/data.h5", "-o", "out/../out/a.h5"],
            ),
        ):
            with subprocess.Popen([MOTE, *first, "--quiet", "--threads", "1"], stdout=subprocess.DEVNULL) as process:
                try:
                    while not list(Path("out").glob(".*.lock")) and process.poll() is None:
                        time.sleep(0.01)
                    done = self.call(*second, "--force")
                    self.assertIsNone(process.poll())
                finally:
                    process.terminate()
            self.assertEqual(done.returncode, 2, done.stderr)
            self.assertIn("another process is writing", done.stderr)
            self.succeed([*second, "--force"])
            self.assertEqual(leftovers(), [])

    def test_of_writers_that_start_together_one_wins_and_the_output_is_its_own(self):
        def generate(seed, output):
            return ["generate", "in/scene.toml", "--frames", "2", "--seed", str(seed), "-o", output, "--quiet"]

        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        for attempt in range(3):
            processes = [subprocess.Popen([MOTE, *generate(seed, f"out/{attempt}.h5")], **quiet) for seed in range(4)]
            codes = [process.wait() for process in processes]
            self.assertEqual(sorted(codes), [0, 2, 2, 2])
            self.succeed([*generate(codes.index(0), "alone.h5"), "--force"])
            self.assertTrue(Path(f"out/{attempt}.h5").read_bytes() == Path("alone.h5").read_bytes())
        self.assertEqual(leftovers(), [])


if __name__ == "__main__":
    unittest.main()
