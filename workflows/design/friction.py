"""Finds the friction angle of new sand scenes from their last frame alone, beside Brent's method on the true solver.

With `--study coverage` or `refined_coverage` it counts instead how often the interval holds the true angle.
"""

from typing import Any

import h5py
import numpy as np
from cases import ROOT, Case, Row, run
from scipy.optimize import minimize_scalar

LOW, HIGH = 20.0, 45.0


def pose(case: Case, truth: h5py.Group) -> tuple[float, float, list[object]]:
    """The true angle, a start 12 degrees off, and the options that ask for the angle of the shuffled deposit."""
    angle = float(truth["attributes/friction_angle"][0])
    deposit = case.folder / f"deposit_{case.name}.csv"
    shuffled = np.random.default_rng(0).permutation(truth["position"][-1])
    np.savetxt(deposit, shuffled, delimiter=",", header="x,y,z", comments="")
    start = angle + 12 if angle < (LOW + HIGH) / 2 else angle - 12
    return angle, start, ["--vary", "friction_angle", "--target", deposit]


def interval_row(angle: float, found: dict[str, Any]) -> Row:
    low, high = found["interval"]["friction_angle"]
    return {
        "true_angle": angle,
        "miss_degrees": abs(found["estimate"]["friction_angle"] - angle),
        "holds_truth": float(low <= angle <= high),
        "width_degrees": high - low,
        "undetermined": len(found["undetermined"]),
        "rollouts": found["rollouts"],
        "interval_rollouts": found["interval_search"]["rollouts"],
        "interval_solver_rollouts": found["interval_search"]["solver_rollouts"],
        "added_time_percent": 100 * found["interval_search"]["seconds"] / found["seconds"],
    }


def coverage(case: Case, truth: h5py.Group, *options: object) -> Row:
    angle, start, problem = pose(case, truth)
    return interval_row(angle, case.design(*problem, "--start", f"friction_angle={start}", "--starts", 1, *options))


def refined_coverage(case: Case, truth: h5py.Group) -> Row:
    return coverage(case, truth, "--refine", 2)


def race(case: Case, truth: h5py.Group) -> Row:
    angle, start, problem = pose(case, truth)
    found = case.design(*problem, "--start", f"friction_angle={start}", "--starts", 1, "--verify")
    estimate = found["estimate"]["friction_angle"]
    refined = case.design(*problem, "--start", f"friction_angle={estimate}", "--iterations", 0, "--refine", 2)
    rival = minimize_scalar(
        lambda value: case.solve(f"friction_angle={value}", *problem)["loss"] ** 2,
        bounds=(LOW, HIGH),
        method="bounded",
        options={"xatol": 2},
    )
    return {
        "true_angle": angle,
        "miss_degrees": abs(estimate - angle),
        "runout_percent": 100 * abs(found["verified"]["runout"] / found["target"]["runout"] - 1),
        "rollouts": found["rollouts"],
        "gradients": found["gradients"],
        "seconds": found["seconds"],
        "refined_miss": abs(refined["estimate"]["friction_angle"] - angle),
        "refined_percent": 100 * abs(refined["verified"]["runout"] / refined["target"]["runout"] - 1),
        "refining_seconds": refined["seconds"],
        "solver_miss": abs(rival.x - angle),
        "solver_rollouts": case.solver_rollouts,
        "solver_seconds": case.solver_seconds,
    }


if __name__ == "__main__":
    run(__doc__, "sand", ROOT / "workflows/sand/scene.toml", race, coverage, refined_coverage)
