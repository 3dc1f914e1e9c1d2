"""The heats against the built-in solvers, at full accuracy and made cheaper."""

import re
import statistics
import tomllib
from dataclasses import asdict, dataclass, field
from itertools import product
from typing import Any

import numpy as np
from race_common import TEST_SEED, Track, measured, models_of, probe, scene_file, shipped, write

# A longer substep is accurate if its error is within this, or within SLACK times what twice the work changes.
ACCURATE, SLACK = 0.01, 1.25


@dataclass
class Variant:
    settings: dict[str, float] = field(default_factory=dict)  # of the solver's table
    soften: float = 1
    coarsen: float = 1
    cell_size: float = 2

    @property
    def same_physics(self) -> bool:
        return (self.soften, self.coarsen, self.cell_size) == (1, 1, 2)


def variants(solver: str) -> list[Variant]:
    """The solver that made the data, the same with about twice the work, and then all that is cheaper."""
    if solver == "mpm":
        grids = [(1, 3), (1, 4), (1.5, 1.5), (1.5, 2), (2, 1.25), (2, 1.6), (3, 1.25)]
        coarsest = [(2, 2), (2.5, 1.25), (2.5, 1.6), (3, 1.25), (3, 1.6), (4, 1.25)]
        cheap = dict.fromkeys([*product((1, 0.3, 0.1), grids), *product((0.3, 0.1, 0.03), coarsest)])
        longer = [Variant({"courant": courant}) for courant in (0.4, 0.2, 0.7, 0.85, 1)]
        return longer + [Variant({"courant": 0.8}, soften, *grid) for soften, grid in cheap]
    if solver == "sph":
        steps = [(0.5, 2e-4), (0.25, 2e-4)]
        loose = product((1, 1.1, 1.25, 1.5, 1.75, 2, 2.5, 3), ((0.7, 2e-3), (2, 0.03)))
        exact = [Variant({"courant": courant, "tolerance": tolerance}) for courant, tolerance in steps]
        return exact + [Variant({"courant": c, "tolerance": t}, coarsen=coarsen) for coarsen, (c, t) in loose]
    sweeps: list[dict[str, float]] = [{"iterations": 1}, {"substeps": 30, "iterations": 1}]
    sweeps += [{"substeps": substeps, "iterations": 1} for substeps in (20, 14)]
    fine = [Variant(), Variant({"iterations": 4}), *map(Variant, sweeps)]
    sweeps.append({"substeps": 8, "iterations": 1})
    return fine + [Variant(settings, coarsen=coarsen) for coarsen, settings in product((1.5, 2, 3), sweeps[2:])]


def solver_of(material: str) -> str:
    return {"sand": "mpm", "paste": "mpm", "water": "sph"}.get(material, "vbd")


def summary(result: Any) -> dict[str, Any]:
    return {"error": statistics.mean(result["errors"]), "seconds": result["seconds"], "diverged": result["diverged"]}


def run_solver(track: Track, material: str, variant: Variant, threads: int = 1) -> dict[str, Any]:
    solver, text = solver_of(material), scene_file(material).read_text()
    settings = variant.settings | ({"cell_size": variant.cell_size} if solver == "mpm" else {})
    text += f"\n[{solver}]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items())
    spacing = tomllib.loads(text)["spacing"] * variant.coarsen
    changes: list[object] = ["--seed", TEST_SEED, "--soften", variant.soften, "--threads", threads]
    if variant.coarsen > 1 and solver == "vbd":
        remeshed = f"spacing = {spacing}\n" + re.sub(r"(?m)^(spacing|m.._particles) = .*$", "", text)
        changes += ["--remeshed", write(track.folder / f"{material}-remeshed.toml", remeshed)]
    elif variant.coarsen > 1:
        text = f"boundary_spacing = {spacing}\n{text}"
        changes += ["--coarsen", variant.coarsen]
    scene = write(track.folder / f"{material}-variant.toml", text)
    result = probe(track.test_set(material), "--scene", scene, "--scenes", track.scenes, *changes)
    return summary(result) | {"variant": asdict(variant)}


def run_models(track: Track, material: str, threads: int = 1) -> dict[str, Any]:
    options = (track.test_set(material), "--scenes", track.scenes, "--threads", threads)
    return {name: summary(probe(*options, "--model", shipped(name))) for name in models_of(material)}


def training_seconds(name: str) -> float:
    """CPU time, over both stages where there are two."""
    training = measured("mote", "info", shipped(name), "--json")[0]["training"]
    return float(training["cpu_seconds"] + training.get("parent", {}).get("cpu_seconds", 0))


def duel(track: Track, material: str) -> dict[str, Any]:
    """The models against the solver and its best cheap settings, on all 60 new scenes.

    Every cheap setting is tried on the first few. Of those on the frontier, the two on either side of each model's cost
    then run on all, in turns with the models. The solver as it made the data is timed on all too.
    """
    first, whole = Track(track.out, 6), Track(track.out, 60)
    exact, *others = variants(solver_of(material))
    trials = [run_solver(first, material, variant) for variant in others if not variant.same_physics]
    best = frontier([{}, *trials])
    places = {
        sum(rival["seconds"] < model["seconds"] for rival in best) + side
        for model in run_models(first, material).values()
        for side in (-2, -1, 0, 1)
    }
    rivals, ours = [run_solver(whole, material, exact)], []
    for place in sorted(places & set(range(len(best)))):
        ours.append(run_models(whole, material))
        rivals.append(run_solver(whole, material, Variant(**best[place]["variant"])))
    models = ours[0]
    for name, model in models.items():
        model["seconds"] = statistics.median(run[name]["seconds"] for run in ours)
        model["times_as_fast"] = rivals[0]["seconds"] / model["seconds"]
        model["rival_error"] = error_at(rivals, model["seconds"])
    return {"models": models, "rivals": rivals}


def contest(track: Track, material: str) -> dict[str, Any]:
    """Our models are timed three times among the solvers, so that a change in the machine's pace reaches both."""
    rivals: list[Any] = []
    ours: list[Any] = []
    lineup = variants(solver_of(material))
    for place, variant in enumerate(lineup):
        if len(ours) <= 3 * place // len(lineup):
            ours.append(run_models(track, material))
        rivals.append(run_solver(track, material, variant))
    models = ours[0]
    for name, model in models.items():
        model["seconds"] = statistics.median(run[name]["seconds"] for run in ours)
        model["training_seconds"] = training_seconds(name)
    limit = max(ACCURATE, SLACK * rivals[1]["error"])
    accurate = [
        k
        for k, rival in enumerate(rivals)
        if lineup[k].same_physics and rival["error"] <= limit and not rival["diverged"]
    ]
    best = min(accurate, key=lambda k: rivals[k]["seconds"])
    return {
        "models": models,
        "rivals": rivals,
        "reference": rivals[best],
        "steps": tomllib.loads(scene_file(material).read_text())["frames"] - 1,
    }


def on_two_threads(track: Track, material: str) -> dict[str, Any]:
    """The models, and the solver at its largest accurate substep."""
    best = track.keep(f"solver-{material}", lambda: contest(track, material))["reference"]["variant"]
    return {"models": run_models(track, material, 2), "reference": run_solver(track, material, Variant(**best), 2)}


def frontier(rivals: list[Any]) -> list[Any]:
    """From the cheapest up, those that no cheaper one beats. The solver that made the data has no error to plot."""
    kept: list[Any] = []
    for rival in sorted(rivals[1:], key=lambda rival: rival["seconds"]):
        if not kept or rival["error"] < kept[-1]["error"]:
            kept.append(rival)
    return kept


def error_at(rivals: list[Any], seconds: float) -> float:
    """On the frontier, in logarithms. Below its cheapest point the solver is given that point's error."""
    costs, errors = np.log([(rival["seconds"], rival["error"]) for rival in frontier(rivals)]).T
    return float(np.exp(np.interp(np.log(seconds), costs, errors)))
