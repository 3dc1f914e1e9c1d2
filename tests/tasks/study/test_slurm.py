"""Studies on a real Slurm."""

import os
import re
import signal
import subprocess
import time
import unittest
from pathlib import Path
from unittest import mock

from cluster import cancel_all, cluster, is_installed, queue, slurm
from harness import skip_all
from studies import FRICTION, SHIPPED, StudyCase, attempts, states, table, trained, trainers, wait_for

ODD = 'it\'s "100%j" $(touch run) #1'


def setUpModule():
    unittest.enterModuleContext(cluster())


def partition(state):
    slurm("scontrol", "update", "PartitionName=main", f"State={state}")


def drain():
    wait_for(lambda: time.sleep(0.2) or not queue(), "the end of all jobs")


class Slurm(StudyCase):
    def setUp(self):
        super().setUp()
        partition("UP")
        self.addCleanup(cancel_all)

    def task_of(self, name, folder="out"):
        (job,) = (job for job in self.study("status", folder=folder)["jobs"] if job["name"] == name)
        self.assertEqual(job["status"], "queued")
        return job["detail"].removeprefix("as ")

    def test_a_cancelled_task_is_resumed_and_the_table_is_that_of_a_local_run(self):
        self.write(FRICTION + SHIPPED + trained())
        partition("DOWN")  # it takes jobs but starts none
        first = self.study("run", "--slurm", folder=ODD)
        self.assertEqual((first["submitted"], first["queued"]), (11, 11))
        self.assertEqual(self.study("run", "--slurm", folder=ODD)["submitted"], 0)
        self.assertEqual(len(queue()), 12)  # with the one that collects
        slurm("scancel", self.task_of("generate-friction-30", ODD))
        partition("UP")
        drain()

        left = {
            name: state for name, state in states(self.study("collect", folder=ODD, code=1)).items() if state != "done"
        }
        names = ["generate-friction-30", "evaluate-shipped-on-friction-30", "evaluate-new-on-friction-30"]
        self.assertEqual(left, dict.fromkeys(names, "missing"))
        self.assertEqual(self.study("run", "--slurm", folder=ODD)["submitted"], 3)
        drain()
        self.assertEqual(list(attempts(ODD).values()), [1] * 11)
        self.study("run", folder="local")
        self.assertEqual(len(table("local")), 6)
        self.assertEqual(table(ODD), table("local"))
        self.assertEqual(list(Path().rglob("run")), [])
        self.assertIn("done", Path(ODD, "slurm/generate_1_0.log").read_text())

    def test_jobs_that_can_never_start_are_pointed_out(self):
        self.write(FRICTION + SHIPPED)
        self.study("run", "--slurm", "--cpus", 64)
        wait_for(lambda: any("PartitionConfig" in text for text in self.study("status")["warnings"]), "a warning", 30)

    def test_a_queued_job_waits_for_an_input_that_is_submitted_again(self):
        self.write(FRICTION.replace("15, 30, ", "") + SHIPPED)
        partition("DOWN")
        self.study("run", "--slurm")
        generate = self.task_of("generate-friction-50")
        slurm("scancel", self.task_of("evaluate-shipped-on-friction-50"))
        evaluate, _ = self.study("run", "--slurm")["slurm_ids"]
        self.assertIn(f"afterany:{generate}", slurm("squeue", "--noheader", f"--jobs={evaluate}", "--format=%E"))
        slurm("scancel", generate)
        self.assertEqual(self.study("run", "--slurm")["submitted"], 2)
        local = self.start()
        partition("UP")
        local.communicate()
        self.assertEqual(local.returncode, 0)
        self.assertEqual(list(attempts().values()), [1, 1])
        self.assertIn("done", Path("out/slurm/generate_6_0.log").read_text())

    def test_resources_and_odd_text_reach_slurm_as_written(self):
        text = ODD + " \\"
        self.write(
            FRICTION + SHIPPED + f"[slurm]\nmemory = '1G'\noptions = ['''--comment={text}''']\ngenerate.cpus = 2"
        )
        options = ["--slurm", "--partition", "other", "--account", ODD, "--time", "1:30:00", "--jobs", 1]
        scripts = self.study("run", *options, "--gpus", 2, "--dry-run")["scripts"]
        self.assertIn("#SBATCH --gres=gpu:2\n", Path(scripts[0]).read_text())
        self.assertEqual(queue(), [])
        self.assertIn("submitted", self.study("run", *options, "--gpus", 2, code=1)["error"])  # the node has none

        slurm("scontrol", "update", "PartitionName=other", "State=DOWN")
        generate = self.study("run", *options)["slurm_ids"][0]
        seen = slurm("squeue", "--noheader", f"--jobs={generate}", "--format=%i|%P|%a|%l|%C|%m|%k")
        self.assertEqual(seen.split("|"), [f"{generate}_[0-2%1]", "other", ODD, "1:30:00", "2", "1G", text])

    def test_the_environment_neither_overrides_the_study_nor_hides_its_jobs(self):
        self.write(FRICTION + SHIPPED + "[slurm]\naccount = 'ours'\npartition = 'main'\ntime = '7'\nmemory = '1G'")
        partition("DOWN")
        theirs = {"ACCOUNT": "theirs", "PARTITION": "other", "TIMELIMIT": "9", "MEM_PER_CPU": "5", "JOB_NAME": "x"}
        theirs |= {"ARRAY_INX": "0-8", "WAIT": "1"}
        variables = {f"SBATCH_{name}": value for name, value in theirs.items()} | {"SQUEUE_PARTITION": "other"}
        with mock.patch.dict(os.environ, variables):
            self.assertEqual(self.study("run", "--slurm")["queued"], 6)
            self.study("run", "--slurm", "--dry-run", folder="by hand")
            slurm("bash", "by hand/slurm/submit.sh")
            self.assertEqual(self.study("run", "--slurm", folder="by hand")["submitted"], 0)
        seen = slurm("squeue", "--noheader", "--array", "--format=%a|%P|%l|%m").split()
        self.assertEqual(seen, ["ours|main|7:00|1G"] * 14)

    def test_memory_and_gpus_are_for_all_ranks_on_however_many_nodes(self):
        self.write(trained(more="ranks = 2", evaluate="training") + "[slurm]\nmemory = '3G'")
        script = self.study("run", "--slurm", "--dry-run", "--gpus", 2, "--cpus", 4)["scripts"][1]
        self.assertEqual(
            re.findall("--(?:mem|gres|gpus).*", Path(script).read_text()), ["--mem-per-cpu=384M", "--gpus=2"]
        )
        partition("DOWN")
        with mock.patch.dict(os.environ, SBATCH_MEM_PER_NODE="5"):
            self.study("run", "--slurm")
        job = slurm("scontrol", "show", "job", self.task_of("train-new"))
        self.assertRegex(job, "(?s)TRES=cpu=2,mem=3G.*MinMemoryCPU=1.50G|TRES=cpu=2,mem=3G.*MinMemoryCPU=1536M")

    def meet_the_time_limit(self, ranks):
        self.write(trained(120, f"ranks = {ranks}", "training").replace("validations = 2", "validations = 8"))
        partition("DOWN")
        self.study("run", "--slurm", "--time", "10")
        task = self.task_of("train-new")
        partition("UP")

        # The trainers are held until Slurm's own warning has reached them, which comes within 30 s of the new limit.
        held = wait_for(trainers, "training")
        self.assertEqual(len(held), ranks)
        for trainer in held:
            os.kill(trainer, signal.SIGSTOP)
        slurm("scontrol", "update", f"JobId={task}", "TimeLimit=2")
        status = Path(f"/proc/{held[0]}/status")
        wait_for(
            lambda: "ShdPnd:\t0000000000004000" in status.read_text() or "(stopped)" not in status.read_text(),
            "SIGTERM",
        )
        for trainer in held:
            os.kill(trainer, signal.SIGCONT)
        wait_for(lambda: "JobState=PENDING" in slurm("scontrol", "show", "job", task), "the return to the queue")
        slurm("scontrol", "update", f"JobId={task}", "TimeLimit=10")
        drain()

        self.assertEqual(attempts(), {"generate-training": 1, "train-new": 2, "evaluate-new-on-training": 1})
        log = Path("out/jobs/train-new.log").read_text()
        self.assertEqual((log.count("stopped after"), log.count("starts from the beginning")), (1, 1))
        self.assertEqual(table()[0]["updates"], "120")
        self.assertEqual(self.mote("info", "out/models/new.safetensors")["training"]["ranks"], ranks)

    def test_training_saves_at_the_time_limit_and_goes_on(self):
        self.meet_the_time_limit(1)

    def test_so_do_two_ranks_under_srun(self):
        if subprocess.run(["srun", "--mpi=pmix", "true"], capture_output=True, check=False).returncode != 0:
            self.skipTest("this Slurm cannot load PMIx; Debian's needs libpmix-dev")
        self.meet_the_time_limit(2)


if __name__ == "__main__":
    if not is_installed():
        skip_all("Slurm and MUNGE are not installed")
    unittest.main()
