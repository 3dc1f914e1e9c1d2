"""Installs a build, with a copy of the libraries that it needs. `./run install PREFIX` calls it.

The copy is a conda environment in PREFIX/lib/mote/env with the very packages that mote was built against, so the
installation outlives the checkout and its cache. It has no compiler, and nothing activates it.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

Package = dict[str, Any]

BINARIES = ["bin/mote", "bin/mote-torch", "bin/mote-window", "lib/libmote.so"]
FOR_PYTHON = ["python", "pip", "numpy", "scipy", "h5py", "matplotlib-base", "openmm", "pdbfixer"]


def fail(message: str) -> None:
    sys.exit(f"run: install: {message}")


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if done.returncode != 0:
        fail(f"{Path(command[0]).name} failed:\n{done.stdout[-4000:]}")
    return done.stdout


def needed_packages(build: Path, environment: Path) -> list[Package]:
    """Those that hold a library which the binaries load, those for Python, and all that they depend on."""
    records = [json.loads(path.read_text()) for path in environment.glob("conda-meta/*.json")]
    packages = {record["name"]: record for record in records}
    listing = output_of("ldd", *(build / name for name in BINARIES))
    loaded = {os.path.relpath(path, environment) for path in re.findall(r"=> (/.*) \(0x", listing)}
    waiting = [*FOR_PYTHON, *(name for name, record in packages.items() if loaded.intersection(record["files"]))]
    needed: dict[str, Package] = {}
    while waiting:
        if (name := waiting.pop()) in packages and name not in needed:
            needed[name] = packages[name]
            waiting += [re.split(r"[ =<>!\[]", spec)[0] for spec in packages[name]["depends"]]
    return [needed[name] for name in sorted(needed)]


def make_environment(installer: str, folder: Path, packages: list[Package]) -> None:
    """One that is whole and has these packages is kept, with whatever its user has added."""
    listing = "@EXPLICIT\n" + "".join(f"{package['url']}#{package['md5']}\n" for package in packages)
    stamp = folder / ".complete"
    if stamp.exists() and stamp.read_text() == f"{folder}\n{listing}":
        return
    print(f"run: putting {len(packages)} packages into {folder}", file=sys.stderr)
    # An environment records its path, so it cannot be made elsewhere first. The old one waits in case this fails.
    old = folder.with_name("env.old")
    if stamp.exists():
        shutil.rmtree(old, ignore_errors=True)
        folder.rename(old)
    shutil.rmtree(folder, ignore_errors=True)
    try:
        with tempfile.NamedTemporaryFile("w", suffix=".txt") as file:
            file.write(listing)
            file.flush()
            output_of(installer, "create", "--yes", "--prefix", folder, "--file", file.name)
        stamp.write_text(f"{folder}\n{listing}")
    finally:
        shutil.rmtree(old if stamp.exists() else folder, ignore_errors=True)
        if old.exists() and not folder.exists():
            old.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--installer", required=True, help="micromamba, mamba or conda")
    parser.add_argument("prefix", type=Path)
    options = parser.parse_args()
    prefix = options.prefix.expanduser().resolve()
    try:
        (prefix / "lib/mote").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        fail(f"{prefix}: cannot be written: {error.strerror}; name a folder of your own, such as ~/.local")

    make_environment(options.installer, prefix / "lib/mote/env", needed_packages(options.build, Path(sys.prefix)))
    output_of("cmake", "--install", options.build, "--prefix", prefix)
    print(f"installed {prefix / 'bin/mote'}; with {prefix / 'bin'} on PATH, try: mote doctor")


if __name__ == "__main__":
    main()
