import shutil
import subprocess
import unittest
from pathlib import Path

from harness import ROOT, Case


class RunScript(Case):
    def test_without_an_installer_it_says_how_to_get_one(self):
        tools = Path("bin").resolve()
        tools.mkdir()
        for name in ("bash", "dirname", "mkdir", "sha256sum", "nproc"):
            (tools / name).symlink_to(shutil.which(name))
        environment = {"PATH": str(tools), "HOME": str(Path.cwd()), "MOTE_BUILD": str(Path.cwd() / "build")}
        done = subprocess.run([ROOT / "run", "demo"], env=environment, capture_output=True, text=True, check=False)
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("micromamba-installation", done.stderr)


if __name__ == "__main__":
    unittest.main()
