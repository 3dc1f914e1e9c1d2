"""What tells a user about mote: help, doctor, completion, and the names of shipped files."""

import re
import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

import numpy as np
import openmm
from harness import MOTE, ROOT, SAND_MODEL, SMALL_SCENE, Case, read
from mote.openmm import LearnedIntegrator


class Help(Case):
    def test_every_verb_has_an_example_that_uses_its_own_options(self):
        verbs = re.findall(r"^  ([a-z]+) ", self.call("--help").stdout.split("SUBCOMMANDS")[1], re.MULTILINE)
        self.assertLessEqual({"generate", "study", "doctor", "completion"}, set(verbs))
        for verb in verbs:
            options, example = self.call(verb, "--help").stdout.split(f"Example: mote {verb} ")
            for word in shlex.split(example):
                if word.startswith("--"):
                    self.assertRegex(options, rf"{word}\b")

    def test_the_version_is_the_same_everywhere(self):
        version = self.call("--version").stdout.removeprefix("mote ").strip()
        self.assertIn(f"project(mote VERSION {version} ", (ROOT / "CMakeLists.txt").read_text())
        self.assertIn(f"  version: {version}\n", (ROOT / "tools/package/recipe.yaml").read_text())

    def test_doctor_reports_what_other_programs_find(self):
        report = self.mote("doctor")
        self.assertEqual(report["problems"], [])
        self.assertEqual(report["libraries"]["OpenMM"], openmm.Platform.getOpenMMVersion())
        self.assertLessEqual({"HDF5", "VTK", "LibTorch", "MPI"}, report["libraries"].keys())
        self.assertLessEqual({"Reference", "CPU"}, set(report["openmm_platforms"]))
        self.assertEqual(report["models"], sorted(path.stem for path in (ROOT / "data/models").iterdir()))
        self.assertEqual(report["simd"], self.mote("info", "sand")["simd"])
        self.assertIn("devices", report["gpu"])

    def test_doctor_names_each_missing_part(self):
        alone = shutil.copy(shutil.which(MOTE), Path.cwd())
        done = subprocess.run([alone, "doctor"], capture_output=True, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertEqual(
            re.findall(r"^problem: (.*?):", done.stdout, re.MULTILINE),
            ["training and design", "the window of control", "Python", "the shipped models"],
        )


class Completion(Case):
    CASES = (
        ("ev", ["evaluate"]),
        ("train data.h5 --res", ["--resume"]),
        ("rollout --force --threads 2 wat", ["water", "water-fast"]),
        ("rollout sand --split t", ["test", "train"]),
        ("rollout sand d", ["data.h5"]),
        ("study st", ["status"]),
    )

    def check(self, shell, offered):
        if not shutil.which(shell):
            self.skipTest(f"no {shell}")
        Path("data.h5").touch()
        Path("_mote").write_text(self.call("completion", shell).stdout)
        for line, expected in self.CASES:
            output = subprocess.run([shell, "-c", offered(line)], capture_output=True, text=True, check=True).stdout
            self.assertEqual(sorted(row.split("\t")[0] for row in output.splitlines()), expected, line)

    def test_bash(self):
        show = 'COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _mote; printf "%s\\n" "${COMPREPLY[@]}"'
        self.check("bash", lambda line: f". ./_mote; COMP_WORDS=(mote {line}); {show}")

    def test_zsh(self):
        """Outside a terminal, two functions stand in for the shell's matching."""
        match = "compadd() { shift; print -l -- ${(M)@:#$words[-1]*} }; _files() { print -l -- $words[-1]*(N) }"
        call = "CURRENT=$#words; fpath=(.); autoload _mote; _mote | grep ."
        self.check("zsh", lambda line: f"{match}; words=(mote {line}); {call}")

    def test_fish(self):
        self.check("fish", lambda line: f"source _mote; complete -C 'mote {line}' | grep '^{line.split()[-1]}'")


class ShippedNames(Case):
    def test_a_name_means_the_shipped_file(self):
        for name, model, scene in (("a.h5", "sand", "sand"), ("b.h5", SAND_MODEL, ROOT / "workflows/sand/scene.toml")):
            self.mote("rollout", model, scene, "-o", name, "--frames", 3)
        np.testing.assert_array_equal(read("a.h5", "position"), read("b.h5", "position"))
        self.assertEqual(LearnedIntegrator("alanine", 300, 2).getStepSize()._value, 0.016)
        self.refused(3, ["rollout", "snad", "a.h5", "-o", "c.h5"], "snad", "did you mean 'sand'?")
        self.refused(3, ["generate", "watre", "-o", "c.h5"], "did you mean 'water'?")

    def test_the_user_s_own_files_come_first(self):
        shutil.copy(ROOT / "data/models/paste.safetensors", "sand")
        self.assertIn("yield_stress", self.mote("info", "sand")["attributes"])
        Path("water").mkdir()
        Path("water/scene.toml").write_text(SMALL_SCENE)
        self.mote("generate", "water", "-o", "a.h5")
        self.assertEqual(len(read("a.h5", "position")), 12)


if __name__ == "__main__":
    unittest.main()
