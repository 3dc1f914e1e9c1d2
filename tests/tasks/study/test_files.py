"""Study files: what they expand to, and what is refused before anything runs."""

import shutil
import subprocess
import tomllib
import unittest
from pathlib import Path

from harness import MOTE, ROOT, SAND_MODEL, SMALL_SCENE
from studies import FRICTION, SHIPPED, StudyCase, states, trained

RUN = ["study", "run", "study.toml", "-o", "out"]
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def dataset(more="", scene="scene.toml"):
    return f'[[dataset]]\nname = "friction"\nscene = "{scene}"\ncount = 2\n{more}\n'


class Expanding(StudyCase):
    def test_changes_reach_the_scene_file(self):
        Path("meshes").mkdir()
        Path('meshes/a "b".obj').write_text(TETRAHEDRON)
        changes = """
unset = "obstacle.width"
set.material.friction_angle.max = 44
set.gravity.1 = -3
set.obstacle.0.width = { choose = [1, 2] }
set.obstacle.1 = { shape = "mesh", file = 'meshes/a "b".obj', scale = 0.05 }
scale = { "body.size" = 3, spacing = 2 }
"""
        self.write(dataset(changes) + SHIPPED)
        self.study("run", "--dry-run")
        expected = tomllib.loads(SMALL_SCENE) | {"gravity": [0, -3, 0], "spacing": 0.04}
        expected["material"]["friction_angle"]["max"] = 44
        expected["body"][0]["size"] = [0.3, 0.3, {"min": 0.24, "max": 0.36}]
        expected["obstacle"][0]["width"] = {"choose": [1, 2]}
        expected["obstacle"].append({"shape": "mesh", "file": str(Path('meshes/a "b".obj').resolve()), "scale": 0.05})
        self.assertEqual(tomllib.loads(Path("out/data/friction.toml").read_text()), expected)
        self.assertEqual(list(Path("out").rglob("*.h5")), [])

        self.study("run")
        Path('meshes/a "b".obj').write_text(TETRAHEDRON.replace("v 0 1 0", "v 0 2 0"))
        self.assertEqual(self.study("status")["stale"], 2)

    def test_horizons_share_one_simulation(self):
        self.write(dataset('sweep = "frames"\nvalues = [5, 20, 10]') + SHIPPED)
        generate, *evaluations = (job["command"] for job in self.study("status")["jobs"])
        self.assertIn("--frames 20", generate)
        self.assertEqual(
            [command.split("--frames ")[1] for command in evaluations], ["5 --json", "20 --json", "10 --json"]
        )

    def test_names_that_differ_only_in_odd_letters_get_their_own_files(self):
        self.write(
            dataset('axis = "a"\npoint = [{ value = "../x", seed = 1 }, { value = "..?X", seed = 2 }]') + SHIPPED
        )
        outputs = {Path(job["output"]) for job in self.study("status")["jobs"]}
        self.assertEqual((len(outputs), {path.parent.parent for path in outputs}), (4, {Path("out").resolve()}))

    def test_the_shipped_studies_expand_and_have_a_reference(self):
        files = sorted(ROOT.glob("workflows/studies/*.toml"))
        names = {"ablation", "density", "forces", "geometry", "materials", "mechanics", "timescale"}
        self.assertEqual({file.stem for file in files}, names)
        for file in [*files, ROOT / "examples/study.toml"]:
            with self.subTest(file.name):
                result = self.mote("study", "run", file, "-o", file.stem, "--dry-run", "--slurm")
                self.assertEqual(set(states(result).values()), {"missing"})
                for script in result["scripts"]:
                    subprocess.run(["bash", "-n", script], check=True)
                if file.stem == "mechanics":  # it varies only the seed
                    continue
                study = tomllib.loads(file.read_text())
                references = {data["name"] for data in study["dataset"] if "reference" in data}
                for model in study["model"]:
                    tested = [model["evaluate"]] if isinstance(model["evaluate"], str) else model["evaluate"]
                    self.assertTrue("reference" in model or references & set(tested), model["name"])


class Refusing(StudyCase):
    def refuse(self, text, *parts):
        with self.subTest(parts[0]):
            self.write(text)
            self.refused(3, RUN, "study.toml:", *parts)

    def test_pairs_that_do_not_fit(self):
        self.generate("reduced.h5")
        with self.edit("reduced.h5") as file:
            file.attrs["units"] = "reduced"
        water = 'unset = "material.friction_angle"\nset.material.kind = "water"'
        self.refuse(dataset("stride = 2") + trained(), "a step (frame_dt) of 0.01", "found 0.02", "'friction'")
        for model in (SHIPPED, trained()):
            self.refuse(dataset(scene=ROOT / "examples/column_2d.toml") + model, "3D data")
            self.refuse(dataset(water) + model, "the attribute 'friction_angle'")
            self.refuse('[[dataset]]\nname = "friction"\nfile = "reduced.h5"' + model, "units 'si'")
        solid = 'count = 4\nunset = "material.friction_angle"\nset.material.kind = "elastic"'
        self.refuse(dataset() + trained().replace("count = 4", solid), "a topology")
        mixed = trained().replace('train = "training"', 'train = ["training", "friction"]')
        self.refuse(dataset("set.frame_dt = 0.005") + mixed, "train: ", "found 0.005")
        self.refuse(dataset("frames = 3\nstride = 4") + SHIPPED, "too few frames")

    def test_bad_scenes_settings_and_models(self):
        self.refuse(
            dataset("set.material.fricton_angle = 3") + SHIPPED, "as changed: material.fricton", "friction_angle"
        )
        self.refuse(FRICTION.replace("50]", "500]") + SHIPPED, "friction_angle", "found 500")
        self.refuse(dataset('unset = "spacin"') + SHIPPED, "found 'spacin'", "spacing")
        self.refuse(dataset("set.body.3.drop = 1") + SHIPPED, "body.3.drop", "count from 0")
        self.refuse(dataset('scale.spacing = "2"') + SHIPPED, "expected a factor")
        self.refuse(FRICTION + trained().replace("lanes", "lane"), "lane: unknown setting", "lanes")
        self.refuse(FRICTION + SHIPPED.replace(str(SAND_MODEL), "scene.toml"), "model[0].file")
        Path("scene.toml").write_text(SMALL_SCENE.replace("drop", "dorp"))
        self.refuse(dataset() + SHIPPED, "scene.toml:13: body[0].dorp")

    def test_mistakes_in_the_study_file(self):
        self.refuse(FRICTION, "[[model]]")
        self.refuse(FRICTION + FRICTION + SHIPPED, "'friction' again")
        self.refuse(FRICTION.replace("values", "valeus") + SHIPPED, "valeus: unknown setting", "values")
        self.refuse(FRICTION.replace("50]", "30.0]") + SHIPPED, "found 30 twice")
        self.refuse(FRICTION + SHIPPED.replace('"friction"', '"fiction"'), "found 'fiction'", "friction")
        self.refuse(FRICTION + SHIPPED + "seeds = [1]", "seeds: has no effect")
        self.refuse(FRICTION + trained(more="seeds = [1.5]"), "found 1.5")
        self.refuse(FRICTION + trained(more='axis = "a"\nvalues = [1, 2]'), "the same model for each")
        self.refuse(FRICTION + trained(evaluate="training"), "a model that uses 'friction: 15'")
        self.refuse(FRICTION + SHIPPED + '[slurm]\ntime = "2h"', "slurm.time", "H:MM:SS")
        self.refuse(FRICTION + SHIPPED + '[slurm]\naccount = "a\\nb"', "slurm.account", "one line")

    def test_mistakes_on_the_command_line(self):
        self.write(FRICTION + SHIPPED)
        self.refused(2, ["study", "colect", *RUN[2:]], "collect")
        self.refused(2, [*RUN, "--time", "5"], "--slurm")
        self.refused(2, [*RUN, "--slurm", "--dry-run", "--partition", "a\nb"], "--partition")
        self.refused(2, [*RUN, "--slurm", "--dry-run", "--memory", "4 GB"], "4G")
        self.refused(2, [*RUN[:-1], "scene.toml"], "expected a folder")
        self.refused(1, ["study", "collect", *RUN[2:]], "run")
        self.generate("out/data/friction.h5")
        self.write(
            dataset() + '[[dataset]]\nname = "b"\nfile = "out/data/friction.h5"' + SHIPPED.replace("evaluate", "#")
        )
        self.refused(2, [*RUN, "--force"], "also an input")

    def test_without_slurm_nothing_counts_as_queued(self):
        self.write(FRICTION + SHIPPED)
        done = self.call(*RUN, "--slurm", executable=shutil.which(MOTE), env={"PATH": ""})
        self.assertEqual(done.returncode, 1)
        self.assertIn("sbatch", done.stderr)
        self.assertEqual(self.study("status")["missing"], 6)


if __name__ == "__main__":
    unittest.main()
