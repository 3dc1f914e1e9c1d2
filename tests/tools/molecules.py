"""What the tests of molecules share."""

import shutil
from pathlib import Path

import numpy as np
import openmm
from harness import ROOT
from openmm import app, unit

ALANINE = ROOT / "workflows/alanine"
MODEL = ROOT / "data/models/alanine.safetensors"
STRUCTURE = ALANINE / "structure.pdb"


def load_system(folder=ALANINE):
    return openmm.XmlSerializer.deserialize(Path(folder, "system.xml").read_text())


def copy_folder(name, system=None):
    shutil.copytree(ALANINE, name)
    if system:
        Path(name, "system.xml").write_text(openmm.XmlSerializer.serialize(system))
    return Path(name)


def force_of(system, kind):
    return next(force for force in system.getForces() if isinstance(force, kind))


def make_context(system, integrator=None, platform="Reference", structure=STRUCTURE):
    integrator = integrator or openmm.VerletIntegrator(0.001)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))
    context.setPositions(app.PDBFile(str(structure)).positions)
    return context


def wrapped(frames):
    """An MDTraj trajectory with each atom put into its frame's box."""
    cut = frames[:]
    cut.xyz = (frames.xyz @ np.linalg.inv(frames.unitcell_vectors)) % 1 @ frames.unitcell_vectors
    return cut


def plain(quantity):
    return quantity.value_in_unit_system(unit.md_unit_system)


def potential(context):
    return plain(context.getState(getEnergy=True).getPotentialEnergy())


def positions(context):
    return plain(context.getState(getPositions=True).getPositions(asNumpy=True))
