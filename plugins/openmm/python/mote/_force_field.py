"""The force field that a request names, and the System that it gives."""

import re
from pathlib import Path
from typing import Any

import openmm
from openmm import app, unit
from openmm.app.internal.customgbforces import GBSAOBC2Force

from mote._refusal import BAD_INPUT, USAGE, Refusal

FORCE_FIELDS = {"amber14": "amber14-all.xml", "amber19": "amber19-all.xml"}
CONSTRAINTS = {"none": None, "hbonds": app.HBonds, "allbonds": app.AllBonds}


def load_force_field(names: list[str], solvent: str) -> app.ForceField:
    files = [FORCE_FIELDS.get(name, name) for name in names or ["amber14"]]
    bundled = Path(app.__file__).parent / "data"
    for index, name in enumerate(files):
        if not Path(name).is_file() and not name.endswith(".xml"):
            files[index] = name = name + ".xml"
        if Path(name).is_file():
            if re.search(rb"<\s*(\w*Script|Include)|\x00", Path(name).read_bytes()):
                problem = f"{name}: expected a force field of data alone, in UTF-8, found a script or an include"
                raise Refusal(problem, "name each file, or build the System yourself and pass --system", BAD_INPUT)
        elif not (bundled / name).is_file():
            known = "amber14, amber19, amber99sbildn"
            raise Refusal(
                f"--force-field: found no file '{name}'", f"give a path, or one of OpenMM's, such as {known}", USAGE
            )
    try:
        return app.ForceField(*files, *([] if solvent in ("obc2", "none") else [f"implicit/{solvent}.xml"]))
    except Exception as error:
        raise Refusal(
            f"--force-field: {error}", "check the file against OpenMM's force field format", BAD_INPUT
        ) from error


def create_system(topology: app.Topology, force_field: app.ForceField, request: dict[str, Any]) -> openmm.System:
    constraints, mass = CONSTRAINTS[request["constraints"]], request["hydrogen_mass"] * unit.dalton
    system = force_field.createSystem(topology, constraints=constraints, hydrogenMass=mass)
    if request["solvent"] == "obc2":  # the energy of implicit/obc2.xml, from a force that is six times faster
        nonbonded = next(force for force in system.getForces() if isinstance(force, openmm.NonbondedForce))
        nonbonded.setReactionFieldDielectric(1)
        solvent = openmm.GBSAOBCForce()
        solvent.setSolventDielectric(78.5)
        for index, (radius, scale) in enumerate(GBSAOBC2Force.getStandardParameters(topology)):
            solvent.addParticle(nonbonded.getParticleParameters(index)[0], radius, scale)
        system.addForce(solvent)
    if sum(isinstance(force, openmm.GBSAOBCForce | openmm.CustomGBForce) for force in system.getForces()) > 1:
        problem = "expected one implicit solvent, found one from --solvent and one from --force-field"
        raise Refusal(problem, "leave the file out, or pass --solvent none", USAGE)
    if any(system.getParticleMass(i) < 0.5 * unit.dalton for i in range(system.getNumParticles())):
        raise Refusal(
            f"--hydrogen-mass: {mass} leaves an atom with almost no mass", "3 is usual, and 4 the most", USAGE
        )
    return system
