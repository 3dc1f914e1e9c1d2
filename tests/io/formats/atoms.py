"""What the tests of molecular formats share: a small moving molecule, and a way to import it."""

import h5py
import mdtraj
import numpy as np
from harness import Case, read
from molecules import STRUCTURE

NATIVE = mdtraj.load(str(STRUCTURE))
ATOMS = NATIVE.n_atoms


def wander(frames=5, step=0.01):
    """Positions in nm."""
    moves = np.random.default_rng(1).normal(0, step, (frames, ATOMS, 3))
    return (NATIVE.xyz + 1 + moves.cumsum(axis=0)).astype("f4")


def trajectory(xyz, time=None, lengths=None, angles=(90, 90, 90)):
    cell = {}
    if lengths is not None:
        cell = {
            "unitcell_lengths": np.broadcast_to(lengths, (len(xyz), 3)),
            "unitcell_angles": np.broadcast_to(angles, (len(xyz), 3)),
        }
    return mdtraj.Trajectory(xyz, NATIVE.top, time=time, **cell)


class AtomsCase(Case):
    def load(self, *arguments):
        """Imports to data.h5, and returns the notes and warnings as one text."""
        result = self.mote("import", *arguments, "-o", "data.h5", "--force")
        self.warnings = "\n".join(result["warnings"])
        return "\n".join(result["notes"] + result["warnings"])

    def refuse(self, path, *parts, code=3):
        self.refused(code, ("import", path, "-o", "refused.h5", *(("--dt", 1) if code == 3 else ())), *parts)

    def expect(self, array, values, tolerance=1e-5):
        np.testing.assert_allclose(read("data.h5", array), values, atol=tolerance)

    def labels(self, array):
        return [label.decode() for label in read("data.h5", f"molecule/{array}")]

    def stored(self, name):
        """Whether the trajectory has an array, or else the value of an attribute."""
        with h5py.File("data.h5") as file:
            group = next(iter(file["trajectories"].values()))
            return group.attrs.get(name, name in group)
