import unittest
from pathlib import Path

import h5py
import numpy as np
from harness import Case
from learning_data import falling, importing, in_3d, said, trajectories, write_json
from numpy.testing import assert_allclose, assert_array_equal

IMPORT = importing("valid.h5")
SOLVER = {"solver": "SPH", "dx": 0.05, "dt": 0.0005, "write_every": 100, "bounds": [[0, 1], [0, 2]]}
STEP_FORCE = '''import jax.numpy as jnp
def force_fn(r: jax.Array, t: Optional[float] = None, **kwargs) -> jax.Array:
    """Pushes (both) ways."""
    return jnp.where(
        r[1] > 0.5,  # the middle
        jnp.array([-3.0, 0.0]),
        jnp.array([3.0, 0.0]),
    )
'''


def write(position, types=None, **metadata):
    write_json(**metadata)
    with h5py.File("valid.h5", "w") as file:
        file.create_dataset("00000/position", data=position, dtype="f4", compression="gzip")
        file["00000/particle_type"] = np.zeros(position.shape[1], "i4") if types is None else types


class LagrangeBench(Case):
    def test_periodic_positions_are_unwrapped(self):
        path = falling(side=20, frames=700) + np.arange(700)[:, None, None] * [0.01, 0]  # several blocks of chunks
        write(path % [1, 2], **SOLVER, periodic_boundary_conditions=[True, False, True])
        self.mote(*IMPORT)
        (found,) = trajectories()
        assert_allclose(found["position"], in_3d(path), atol=1e-5)
        assert_array_equal(found["periodic"], [1, 0, 0])
        assert_allclose([found["frame_dt"], found["spacing"], found["box"][0, 0]], [0.05, 0.05, 1], 1e-6)
        self.assertEqual(found["split"], "valid")

    def test_types_mean_what_their_solver_meant(self):
        run = falling(side=5)
        run[:, :5] = run[0, :5]
        write(run, [1, 1, 1, 2, 2] + [0] * 16 + [3, 3, -1, -1], **SOLVER)
        self.mote(*IMPORT)
        (found,) = trajectories()
        assert_array_equal(found["position"], in_3d(run[:, 5:23]))
        assert_array_equal(found["attributes/type"], [0] * 16 + [3, 3])
        self.assertEqual(found["boundary/position"].shape, (5, 3))
        write(run, [3] * 5 + [0] * 20, dt=0.1, sequence_length=7, bounds=[[0.1, 0.9]] * 2)
        self.assertIn("converted from DeepMind's", said(self.mote(*IMPORT)))
        (found,) = trajectories()
        assert_array_equal(found["position"], in_3d(run[:, 5:]))
        self.assertAlmostEqual(found["boundary/position"].max(), 0.9, 5)

    def test_published_cases_have_their_forces(self):
        for dimension in (2, 3):
            run = falling(dimension) + np.eye(dimension, dtype="f4")[1] / 2
            box = {"bounds": [[0, 1], [0, 2], [0, 1]][:dimension], "periodic_boundary_conditions": [True] * 3}
            write(run, **SOLVER | box, case="RPF", g_ext_magnitude=2)
            self.mote(*IMPORT)
            assert_array_equal(trajectories()[0]["force"], np.where(run[:-1, :, 1:2] > 1, [-2, 0, 0], [2, 0, 0]))
        write(falling(), **SOLVER, case="DB")
        self.mote(*IMPORT)
        assert_array_equal(trajectories()[0]["gravity"], [0, -1, 0])

    def test_a_force_file_is_compared_and_never_run(self):
        run = falling()
        write(run, **SOLVER)
        Path("force.py").write_text(STEP_FORCE)
        self.assertNotIn("force.py", said(self.mote(*IMPORT), "warnings"))
        assert_array_equal(trajectories()[0]["force"], np.where(run[:-1, :, 1:] > 0.5, [-3, 0, 0], [3, 0, 0]))
        Path("force.py").write_text("open('ran', 'w')\n" + STEP_FORCE.rstrip() + " * r[0]\n")
        self.assertRegex(said(self.mote(*IMPORT), "warnings"), "force.py.*--gravity")
        self.assertNotIn("force", trajectories()[0])
        self.assertFalse(Path("ran").exists())

    def test_bad_files(self):
        write(falling(), [0] * 15, **SOLVER)
        self.refused(3, IMPORT, "00000/particle_type: expected shape [16]")
        write(falling(), dt=1, periodic_boundary_conditions=[True, True])
        self.refused(3, IMPORT, "bounds: expected the periodic box")
        Path("metadata.json").unlink()
        self.refused(2, IMPORT, "--dt")


if __name__ == "__main__":
    unittest.main()
