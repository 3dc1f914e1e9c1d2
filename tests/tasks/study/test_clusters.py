"""Studies on several clusters, against a stand-in: Slurm's --clusters needs an accounting database."""

import json
import os
import sys
import unittest
from pathlib import Path
from unittest import mock

from studies import FRICTION, SHIPPED, StudyCase

# sbatch takes the least busy of the clusters named, and each cluster numbers its own jobs.
STAND_IN = """\
import json, os, sys
from pathlib import Path

store = Path(__file__).with_name("jobs.json")
jobs = json.loads(store.read_text())
options = dict(word[2:].partition("=")[::2] for word in sys.argv if word.startswith("--"))
named = options.get("clusters", os.environ.get("SLURM_CLUSTERS"))
held = {name: [job for job in jobs if job["cluster"] == name] for name in (named or "local").split(",")}
if sys.argv[0].endswith("sbatch"):
    cluster = min(held, key=lambda name: len(held[name]))
    jobs.append(options | {"cluster": cluster, "id": len(held[cluster]) + 1, "state": "PENDING"})
    store.write_text(json.dumps(jobs))
    print(f"{jobs[-1]['id']};{cluster}" if named else jobs[-1]["id"])
else:
    for cluster, own in held.items():
        if named:
            print("CLUSTER:", cluster)
        for job in own:
            if job["state"] in options.get("states", job["state"]):
                for task in range(int(job.get("array", "0-0")[2:]) + 1):
                    print(f"{job['job-name']}:{job['id']}_{task} None")
"""


class Clusters(StudyCase):
    def setUp(self):
        super().setUp()
        Path("bin").mkdir()
        for name in ("sbatch", "squeue"):
            Path("bin", name).write_text(f"#!{sys.executable} -S\n{STAND_IN}")
            Path("bin", name).chmod(0o755)
        self.store = Path("bin/jobs.json")
        self.store.write_text("[]")
        self.enterContext(mock.patch.dict(os.environ, PATH=f"{Path('bin').absolute()}:{os.environ['PATH']}"))

    def jobs(self):
        return json.loads(self.store.read_text())

    def on(self, clusters):
        self.write(FRICTION + SHIPPED + f"[slurm]\noptions = ['--clusters={clusters}']")

    def test_jobs_stay_together_and_are_found_again(self):
        self.on("east,west")
        self.assertEqual(self.study("run", "--slurm")["queued"], 6)
        self.assertEqual(self.study("run", "--slurm")["submitted"], 0)
        self.assertEqual([job["cluster"] for job in self.jobs()], ["east"] * 3)

        self.store.write_text(json.dumps(self.jobs()[:1]))  # the evaluations are cancelled
        self.on("west")
        self.refused(1, ["study", "run", "study.toml", "-o", "out", "--slurm"], "east", "scancel")
        self.on("west,east")
        self.assertEqual(self.study("run", "--slurm")["submitted"], 3)
        self.assertEqual({job["cluster"] for job in self.jobs()}, {"east"})

    def test_the_cluster_of_the_environment_is_remembered(self):
        self.write(FRICTION + SHIPPED)
        with mock.patch.dict(os.environ, SLURM_CLUSTERS="east"):
            self.study("run", "--slurm")
        self.assertEqual(self.study("status")["queued"], 6)
        self.study("run", "--slurm", folder="here")
        with mock.patch.dict(os.environ, SLURM_CLUSTERS="west"):
            self.assertEqual(self.study("status", folder="here")["queued"], 6)

    def test_a_job_is_held_in_every_state_before_its_end(self):
        self.write(FRICTION + SHIPPED)
        self.study("run", "--slurm")
        for state in ("COMPLETING", "REQUEUED", "REQUEUE_HOLD", "STOPPED", "STAGE_OUT"):
            self.store.write_text(json.dumps([job | {"state": state} for job in self.jobs()]))
            self.assertEqual(self.study("run", "--slurm")["submitted"], 0)

    def test_options_that_would_lose_the_jobs(self):
        for table in ("options = ['--job-name=mine']", "train.options = ['--clusters=east']"):
            self.write(FRICTION + SHIPPED + "[slurm]\n" + table)
            self.refused(3, ["study", "run", "study.toml", "-o", "out", "--slurm"], table.split("'")[1].split("=")[0])


if __name__ == "__main__":
    unittest.main()
