"""Text that nests without end, and names that XML cannot hold."""

import os
import unittest
from pathlib import Path
from xml.etree import ElementTree

from harness import SAND_MODEL, SMALL_SCENE, Case, read_safetensors, write_safetensors

DEEP = "[" * 200_000 + "]" * 200_000
DOTS = "a." * 200_000 + "a"


class Nesting(Case):
    def test_toml(self):
        inline = ("{" + "a." * 50 + "a = ") * 200 + "1" + "}" * 200
        lines = [
            f"{DOTS} = 1",
            f"[{DOTS}]",
            f"[[{DOTS}]]",
            '"a" . ' * 200_000 + "a = 1",
            f"a = {inline}",
            f"a = {DEEP}",
        ]
        lines += [f"a = {{ b = {text}, {DOTS} = 1 }}" for text in ('"""x""""', "'\\'", '"\\""', '"#"')]
        for line in lines:
            Path("deep.toml").write_text("# it's\n" + line)
            self.refused(3, ["info", "deep.toml"], "deep.toml:2", "64 levels")

    def test_dots_and_brackets_that_are_no_levels(self):
        angles = ", ".join(["30.5"] * 100)
        scene = SMALL_SCENE.replace("{ min = 25, max = 40 }", f"{{ choose = [{angles}] }} # {'.[' * 100}")
        Path("." * 100 + ".toml").write_text(scene)
        Path("study.toml").write_text(
            f'[[dataset]]\nname = "d"\nscene = "{"." * 100}.toml"\n[[model]]\nname = "m"\nfile = "sand"'
        )
        self.mote("study", "status", "study.toml", "-o", "out")

    def test_keys_that_a_study_gives_as_text(self):
        Path("scene.toml").write_text(SMALL_SCENE)
        for change in (f'set."{DOTS}" = 1', f'sweep = "{DOTS}"\nvalues = [1]'):
            Path("study.toml").write_text(
                f'[[dataset]]\nname = "d"\nscene = "scene.toml"\n{change}\n[[model]]\nname = "m"\nfile = "sand"'
            )
            self.refused(3, ["study", "status", "study.toml", "-o", "out"], "64 levels")

    def test_json(self):
        metadata, tensors = read_safetensors(SAND_MODEL)
        metadata.pop("checksum", None)
        for key in ("training", "spec", "scales", "domain"):
            write_safetensors("deep.safetensors", metadata | {key: f'{{"a": "\\"", "b": {DEEP}, "c": 1}}'}, tensors)
            self.refused(3, ["info", "deep.safetensors"], f"metadata '{key}'", "64 levels")
        header = f'{{"a": {{"shape": {DEEP}}}}}'.encode()
        Path("deep.safetensors").write_bytes(len(header).to_bytes(8, "little") + header)
        Path("deep.checkpoint").write_text(f'{{\n"settings": {DEEP}, "steps": 1}}')
        Path("deep.series").write_text(f'{{ /* " */ "files": {DEEP}}}')
        for name in ("deep.safetensors", "deep.checkpoint", "deep.series"):
            self.refused(3, ["info", name], name, "64 levels")
        Path("jobs.json").write_text(DEEP)
        self.refused(3, ["study", "job", "name", "-o", "."], "jobs.json", "64 levels")


class Names(Case):
    def test_a_pvd_of_any_name_is_xml_and_leads_to_its_frames(self):
        self.generate()
        with self.edit() as file:
            file[b"trajectories/0000/attributes/caf\xe9"] = file["trajectories/0000/mass"][()]
        names = [b"a\x01", b"a\x02", b"a\tb\nc", b"caf\xe9", "a\uffff".encode(), 'ü "&'.encode()]
        for name in map(os.fsdecode, names):
            self.assertEqual(self.call("export", "data.h5", "-o", name + ".pvd", errors="replace").returncode, 0)
            for index in (name + ".pvd", name + "_boundary.pvd"):
                for entry in ElementTree.parse(index).iter("DataSet"):
                    head = Path(entry.get("file")).read_bytes().partition(b"<AppendedData")[0]
                    ElementTree.fromstring(head + b"</VTKFile>")
        self.assertEqual(len(list(Path().glob("*_frames"))), len(names))
        self.assertTrue(Path('ü "&_frames').is_dir())


if __name__ == "__main__":
    unittest.main()
