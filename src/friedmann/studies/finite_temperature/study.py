"""The stages of the study, in order.

Every stage is deterministic, and all that is slow is kept: spectra in the solver's cache, and scans and
networks in the work folder. So a run resumes by starting again from the top.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.models.catalogue import finite_temperature
from friedmann.networks.ablation import Ablation, ablate
from friedmann.networks.optimise import Optimum, anneal, minimise_bfgs
from friedmann.networks.recipe import Recipe
from friedmann.networks.surrogate import SURROGATE_RECIPE, Replicates, Surrogate, fit_surrogate, replicate
from friedmann.studies.finite_temperature import published
from friedmann.studies.finite_temperature.design import FIDUCIAL, FREE, NAMES, Point, Size, box_around
from friedmann.studies.finite_temperature.distance import Distance
from friedmann.studies.finite_temperature.minima import (
    AS_PUBLISHED,
    VARIANTS,
    Minimum,
    Variant,
    locate,
    rounded,
    smooth_minimum,
    true_minima,
    variant_minima,
)
from friedmann.studies.finite_temperature.scan import ScanPoints, scan_with_emulator, scan_with_solver
from friedmann.studies.finite_temperature.stages import Stages
from friedmann.theory.emulator.box import Emulator


@dataclass(frozen=True)
class Verified:
    """A point with the distance that a surrogate predicts there, and the one that CLASS gives."""

    point: Point
    predicted: float
    actual: float


@dataclass(frozen=True, eq=False)
class Results:
    """Integer keys are numbers of free parameters. `appendix` holds D_ℓ^TT by the parameter that was set."""

    size: Size
    distance: Distance
    emulator: Emulator
    smooth_minima: Mapping[int, float]
    variants: Mapping[str, Variant]
    populations: Mapping[int, ScanPoints]
    solver_scan: ScanPoints
    surrogates: Mapping[int, Surrogate]
    searches: Mapping[tuple[int, str], Optimum]
    optima: Mapping[tuple[int, str], Verified]
    paper_optima: Mapping[tuple[int, str], Verified]
    replicates: Replicates
    global_ablation: Ablation
    local_ablation: Ablation
    appendix: Mapping[str, Array]
    seconds: Mapping[str, Mapping[str, float]]

    @property
    def minima(self) -> Mapping[int, Minimum]:
        return self.variants[AS_PUBLISHED].minima

    @property
    def scatter(self) -> float:
        """CLASS less the smooth emulator, at fresh points: the rms norm over ℓ, in μK²."""
        return self.emulator.error


def run_study(
    distance: Distance,
    size: Size,
    solver_axes: Mapping[str, Array],
    is_planck: bool,
    seed: int,
    stage: Stages,
) -> Results:
    """`solver_axes` is the grid to scan with CLASS itself. If it is empty, a small one is chosen."""
    work, target = stage.folder, distance.target
    with stage("Emulator"):
        emulator = Emulator.train(
            finite_temperature,
            box_around(locate(distance)),
            settings=distance.settings,
            solver=distance.solver,
            calls=size.emulator_calls,
            fresh=size.fresh_calls,
        )
    with stage("True minima"):
        smooth = {count: smooth_minimum(emulator, target, free) for count, free in FREE.items()}
        variants = {AS_PUBLISHED: true_minima(distance, emulator, size.least_squares_calls)}
        lcdm = variants[AS_PUBLISHED].minima[6].point
    with stage("Grid scans"):
        populations = {n: scan_with_emulator(emulator, target, lcdm, size.grids[n], work) for n in (8, 7)}
        combined = populations[8] + populations[7]
    with stage("Scan with CLASS"):
        near = {"Omega_Lambda3": np.linspace(-0.004, 0.004, 3), "H0": lcdm["H0"] + np.linspace(-0.2, 0.2, 3)}
        solver_scan = scan_with_solver(distance, solver_axes or near, lcdm)

    def table(count: int) -> tuple[Array, Array]:
        best = populations[count].best(size.best)
        return best.points[:, -count:], best.distances

    with stage("Surrogates"):
        recipe = _recipe(size.surrogate_epochs)
        surrogates = {
            n: fit_surrogate(*table(n), recipe, seed=seed, checkpoint=work / f"surrogate-{n}") for n in (8, 7)
        }
    with stage("BFGS and annealing"):
        searches = {(n, "BFGS"): minimise_bfgs(surrogates[n]) for n in (8, 7)}
        for n in (8, 7):
            searches[n, "annealing"] = anneal(surrogates[n], steps=size.annealing_steps, seed=seed)
        claims = {key: (found.value, _full_point(found.point)) for key, found in searches.items()}
        optima = _verified(distance, claims)
        paper_optima = _verified(distance, published.OPTIMA) if is_planck else {}
    with stage("Replicates"):
        recipe = _recipe(size.replicate_epochs)
        replicates = replicate(
            *table(8), recipe, count=size.replicates, seed=seed, checkpoint=work / "replicates"
        )

    def ablation(of: ScanPoints, epochs: int, folds: int | None, file: str) -> Ablation:
        options: dict[str, Any] = {"names": NAMES, "folds": folds, "seed": seed, "checkpoint": work / file}
        return ablate(of.points, of.distances, _recipe(epochs), **options)

    with stage("Global ablation"):
        global_ablation = ablation(combined, size.global_epochs, None, "global-ablation")
    with stage("Local ablation"):
        local_ablation = ablation(
            combined.best(size.local_points), size.local_epochs, size.folds, "local-ablation"
        )
    with stage("Other treatments of the terms"):
        for name in VARIANTS:
            variants[name] = variant_minima(name, distance, emulator, lcdm, size.least_squares_calls)
    with stage("Appendix A"):
        rivals = "Omega_Lambda3", "Omega_k"
        points = [{**published.APPENDIX_POINT, name: published.APPENDIX_AMOUNT} for name in rivals]
        spectra = distance.residuals([published.APPENDIX_POINT, *points]) + target
    return Results(
        size=size,
        distance=distance,
        emulator=emulator,
        smooth_minima={count: least for count, (_, least) in smooth.items()},
        variants=variants,
        populations=populations,
        solver_scan=solver_scan,
        surrogates=surrogates,
        searches=searches,
        optima=optima,
        paper_optima=paper_optima,
        replicates=replicates,
        global_ablation=global_ablation,
        local_ablation=local_ablation,
        appendix=dict(zip(("neither", *rivals), spectra, strict=True)),
        seconds=stage.seconds,
    )


def _recipe(epochs: int) -> Recipe:
    return replace(SURROGATE_RECIPE, epochs=epochs)


def _full_point(values: Array) -> Point:
    return rounded(FIDUCIAL | dict(zip(FREE[len(values)], values.tolist(), strict=True)))


def _verified(
    distance: Distance, claims: Mapping[tuple[int, str], tuple[float, Point]]
) -> dict[tuple[int, str], Verified]:
    actual = dict(zip(claims, distance([point for _, point in claims.values()]).tolist(), strict=True))
    return {key: Verified(point, predicted, actual[key]) for key, (predicted, point) in claims.items()}
