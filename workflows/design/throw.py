"""Throws soft bodies so that they land, tumble and end on a mark, beside a gradient-free search on the true solver."""

import h5py
import numpy as np
from cases import ROOT, Case, Row, run
from numpy.typing import NDArray
from scipy.optimize import minimize

# No faster upwards, so that the body has landed within the first half of the scene.
BOUNDS = {"velocity.x": (-2.0, 2.0), "velocity.y": (-1.0, 1.5), "velocity.z": (-2.0, 2.0)}
ALLOWED = 0.1  # of the body's size


def race(case: Case, dropped: h5py.Group) -> Row:
    size = float(np.sum(dropped["mass"]) / dropped["attributes/density"][0]) ** (1 / 3)
    random = np.random.default_rng([case.seed, int(case.name)])
    distance, bearing = random.uniform(0.45, 0.7), random.uniform(0, 2 * np.pi)
    problem = ["--vary", "velocity", "--bounds", *(f"{name}={low}:{high}" for name, (low, high) in BOUNDS.items())]
    problem += ["--goal", f"center.x={distance * np.cos(bearing)}", f"center.z={distance * np.sin(bearing)}"]
    found = case.design(*problem, "--refine", 3)

    def squared_miss(velocity: NDArray[np.float64]) -> float:
        return case.solve("velocity=" + ",".join(map(str, velocity)), *problem)["loss"] ** 2

    options = {"f_target": (ALLOWED * size) ** 2, "maxfev": 60}
    rival = minimize(squared_miss, np.zeros(3), method="COBYQA", bounds=list(BOUNDS.values()), options=options)
    return {
        "size_m": size,
        "verified_percent": 100 * found["refinement"][0] / size,
        "refined_percent": 100 * found["verified"]["loss"] / size,
        "rounds": len(found["refinement"]) - 1,
        "rollouts": found["rollouts"],
        "gradients": found["gradients"],
        "seconds": found["seconds"],
        "solver_percent": 100 * np.sqrt(rival.fun) / size,
        "solver_rollouts": case.solver_rollouts,
        "solver_seconds": case.solver_seconds,
    }


if __name__ == "__main__":
    run(__doc__, "elastic", ROOT / "workflows/design/throw.toml", race)
