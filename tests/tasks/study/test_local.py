"""Running, resuming and collecting on this machine."""

import json
import os
import shutil
import signal
import subprocess
import unittest
from pathlib import Path

import numpy as np
from harness import MOTE, SAND_MODEL, SMALL_SCENE, read, read_safetensors, write_safetensors
from studies import FRICTION, SHIPPED, StudyCase, attempts, states, table, trained, trainers, wait_for

LONG = 120  # updates, so that there is time to interrupt


class Running(StudyCase):
    def test_the_table_is_what_the_verbs_give_by_hand(self):
        self.write(FRICTION + SHIPPED)
        self.assertEqual(self.study("status")["missing"], 6)
        self.assertFalse(Path("out").exists())
        self.assertEqual(self.study("run", "--jobs", 2)["done"], 6)
        Path("hand.toml").write_text(SMALL_SCENE.replace("{ min = 25, max = 40 }", "50"))
        self.mote("generate", "hand.toml", "-o", "hand.h5", "--count", 2, "--seed", 1, "--split", "test")
        by_hand, rows = self.mote("evaluate", SAND_MODEL, "hand.h5"), table()
        self.assertEqual([(row["value"], row["diverged"]) for row in rows], [("15", "0"), ("30", "0"), ("50", "0")])
        self.assertAlmostEqual(float(rows[2]["relative_error"]), by_hand["relative_error"])
        self.assertAlmostEqual(float(rows[2]["baseline_error"]), by_hand["baseline"]["relative_error"])
        high = by_hand["relative_error"] + 12.7062047 * by_hand["standard_error"]  # Student's t for 2 values
        self.assertAlmostEqual(float(rows[2]["error_high"]), high, 6)

        Path("out/data/friction-50.h5").unlink()
        command = Path("out/jobs/generate-friction-50.log").read_text().splitlines()[0].removeprefix("$ ")
        subprocess.run(command, shell=True, cwd="out", check=True, capture_output=True)
        np.testing.assert_array_equal(read("out/data/friction-50.h5", "position"), read("hand.h5", "position"))

    def test_only_what_is_missing_or_stale_runs_again(self):
        shutil.copy(SAND_MODEL, "model.safetensors")
        text = FRICTION + SHIPPED.replace(str(SAND_MODEL), "model.safetensors")
        self.write(text)
        self.study("run")
        first = table()
        Path("out").rename("moved")
        self.write("# A comment changes nothing.\n" + text)
        self.assertEqual(self.study("run", folder="moved")["started"], 0)
        Path("moved").rename("out")

        Path("out/evaluations/shipped-on-friction-15.json").write_text('{"relative_error": 0}')
        Path("out/evaluations/shipped-on-friction-30.json").unlink()
        with open("out/data/friction-50.h5", "r+b") as file:
            file.seek(5000)
            file.write(b"damage")
        self.assertEqual(
            list(states(self.study("status")).values()), ["done", "stale", "done", "missing", "stale", "stale"]
        )
        self.study("collect", code=1)
        self.assertEqual([row["relative_error"] for row in table()], ["", "", ""])
        self.assertEqual(self.study("run")["started"], 3)  # the same data comes back, so its evaluation stands
        self.assertEqual(table(), first)

        self.write(text.replace("50]", "50, 60]"))
        self.assertEqual(self.study("run")["started"], 2)
        Path("out/jobs/generate-friction-60.json").write_text("{")
        self.assertEqual(self.study("run")["started"], 1)
        write_safetensors("model.safetensors", *read_safetensors(SAND_MODEL))  # other bytes
        self.assertEqual(self.study("status")["stale"], 4)
        Path("scene.toml").write_text(SMALL_SCENE.replace("drop = 0.01", "drop = 0.02"))
        self.assertEqual(self.study("status")["stale"], 8)

    def test_a_failure_stops_only_what_needs_it(self):
        self.write(FRICTION + SHIPPED)
        Path("out/data/friction-30.h5").mkdir(parents=True)
        self.refused(2, ["study", "run", "study.toml", "-o", "out"], "not of a study", "--force")
        result = self.study("run", "--force", code=1)
        self.assertEqual(list(states(result).values()), ["done", "done", "failed", "missing", "done", "done"])
        self.assertIn("found a folder", result["jobs"][2]["detail"])
        self.assertEqual([row["status"] for row in table()], ["done", "missing", "done"])
        Path("out/data/friction-30.h5").rmdir()
        self.assertEqual(self.study("run")["started"], 2)
        self.assertEqual(self.study("run", "--force")["started"], 6)

    def test_diverged_rollouts_are_a_result(self):
        self.generate(count=2)
        with self.edit() as file:
            file["trajectories/0001/velocity"][0, 0] = [0, 1e6, 0]
        self.write('[[dataset]]\nname = "friction"\nfile = "data.h5"\nsplit = "all"' + SHIPPED)
        self.assertEqual(self.study("run")["diverged"], 1)
        self.assertEqual([(row["diverged"], row["trajectories"]) for row in table()], [("1", "2")])
        self.assertEqual(self.study("run")["started"], 0)

    def test_seeds_are_pooled_and_strides_are_paired(self):
        axis = 'axis = "step"\nvalues = [1, 2]\n'
        text = trained(more=axis + "seeds = [3, 4]", evaluate="test")
        text = text.replace("count = 4", f'count = 4\nsweep = "stride"\n{axis}')
        points = "reference = 1\npoint = [{ value = 1 }, { value = 2, stride = 2 }]"
        self.write(
            text + f'[[dataset]]\nname = "test"\nscene = "scene.toml"\ncount = 3\nframes = 9\naxis = "step"\n{points}'
        )
        result = self.study("run")
        verbs = [name.split("-")[0] for name in states(result)]
        self.assertEqual([verbs.count(verb) for verb in ("generate", "import", "train", "evaluate")], [2, 2, 4, 4])
        self.assertEqual(read("out/data/test-2.thinned.h5", "position").shape[0], 5)
        self.assertEqual(
            [(row["value"], row["seed"]) for row in table()], [("1", "3"), ("1", "4"), ("2", "3"), ("2", "4")]
        )

        runs = [json.loads(Path(f"out/evaluations/new-2-seed{seed}-on-test-2.json").read_text()) for seed in (3, 4)]
        errors = np.array([[trial["relative_error"] for trial in run["per_trajectory"]] for run in runs])
        one, two = result["summary"]
        self.assertAlmostEqual(two["relative_error"], errors.mean())
        self.assertAlmostEqual(two["ratio"], errors.mean() / one["relative_error"])
        self.assertAlmostEqual(two["seed_spread"], errors.mean(1).std(ddof=1))
        parts = np.array([errors.mean(1).var(ddof=1) / 2, errors.mean(0).var(ddof=1) / 3])
        freedom = parts.sum() ** 2 / np.sum(parts**2 / [1, 2])
        # With t = sqrt(freedom) tan(a), Student's density is in proportion to cos(a)^(freedom - 1).
        angles = (np.arange(100_000) + 0.5) * np.pi / 200_000
        weights = np.cos(angles) ** (freedom - 1)
        inside = np.tan(angles) * np.sqrt(freedom * parts.sum()) < two["error_high"] - errors.mean()
        self.assertAlmostEqual(weights[inside].sum() / weights.sum(), 0.95, 3)

    def test_two_runs_share_the_work(self):
        self.write(FRICTION + SHIPPED)
        results = [json.loads(run.communicate()[0]) for run in [self.start("--jobs", "1"), self.start("--jobs", "1")]]
        self.assertEqual([result["done"] for result in results], [6, 6])
        self.assertEqual(list(attempts().values()), [1] * 6)

    def test_ranks_start_under_mpirun(self):
        self.write(trained(more="ranks = 2", evaluate="training"))
        self.study("run")
        self.assertEqual(self.mote("info", "out/models/new.safetensors")["training"]["ranks"], 2)


class Stopping(StudyCase):
    def interrupt(self, number):
        """Signals a run while it trains. The trainer is held meanwhile, so that it cannot finish first."""
        self.write(trained(LONG, evaluate="training").replace("validations = 2", "validations = 8"))
        run = self.start("--threads", "1")
        (trainer,) = wait_for(trainers, "training")
        os.kill(trainer, signal.SIGSTOP)
        try:
            self.assertEqual(states(self.study("status"))["train-new"], "running")
            run.send_signal(number)
            wait_for(lambda: "ShdPnd:\t0000000000004000" in Path(f"/proc/{trainer}/status").read_text(), "SIGTERM")
        finally:
            os.kill(trainer, signal.SIGCONT)
        run.communicate()
        wait_for(lambda: self.study("status")["running"] == 0, "the end of training")
        self.assertEqual(self.study("status")["jobs"][1]["detail"], "stopped; it will resume")
        return run.returncode

    def test_training_saves_and_resumes(self):
        self.assertEqual(self.interrupt(signal.SIGINT), 75)
        self.assertEqual(self.study("run")["started"], 2)
        self.assertEqual(Path("out/jobs/train-new.log").read_text().count("starts from the beginning"), 1)
        again = [MOTE, "train", "data/training.h5", "--config", "models/new.toml", "-o", "../unbroken.safetensors"]
        subprocess.run([*again, "--threads", "1"], cwd="out", check=True, capture_output=True)
        resumed, unbroken = (read_safetensors(f"{name}.safetensors")[1] for name in ("out/models/new", "unbroken"))
        np.testing.assert_equal(resumed, unbroken)

    def test_a_killed_run_leaves_nothing_running_and_new_settings_start_afresh(self):
        self.assertEqual(self.interrupt(signal.SIGKILL), -signal.SIGKILL)
        litter = Path("out/models/.new.safetensors.123.partial")
        litter.touch()
        self.write(trained(2, evaluate="training"))
        self.study("run")
        self.assertEqual(table()[0]["updates"], "2")
        self.assertFalse(litter.exists())


if __name__ == "__main__":
    unittest.main()
