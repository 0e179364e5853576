"""The paper's distance, by CLASS itself."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.cmb.theory import AUTHORS
from friedmann.cosmology.models.catalogue import finite_temperature
from friedmann.errors import InputError
from friedmann.studies.finite_temperature.design import Point
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.request import ELL, Spectrum
from friedmann.theory.solver.settings import Settings
from friedmann.theory.spectra import requests


@dataclass(frozen=True, eq=False)
class Distance:
    """The Euclidean norm, over ℓ = 2 to 2508, of lensed D_ℓ^TT less `target`, in μK²."""

    target: Array
    solver: Solver
    settings: Settings = AUTHORS

    def __call__(self, points: Sequence[Point]) -> Array:
        """NaN where CLASS fails."""
        return np.asarray(np.linalg.norm(self.residuals(points), axis=1))

    def residuals(self, points: Sequence[Point]) -> Array:
        """Shape (points, ℓ), with NaN where CLASS fails."""
        asked = [
            request for point in points for request in requests(finite_temperature, point, self.settings)
        ]
        failed = np.full(len(ELL), np.nan)
        spectra = [each.tt if isinstance(each, Spectrum) else failed for each in self.solver.solve(asked)]
        return np.asarray(spectra - self.target)

    def slopes(self, point: Point, steps: Point, central: bool) -> dict[str, Array]:
        """∂D_ℓ/∂p by differences. The other side stands in for one that fails."""

        def one_sided(signs: Sequence[int]) -> Array:
            moves = [(name, sign * step) for sign in signs for name, step in steps.items()]
            here, *there = self.residuals([point, *({**point, n: point[n] + move} for n, move in moves)])
            ratios = [(values - here) / move for values, (_, move) in zip(there, moves, strict=True)]
            return np.reshape(ratios, (len(signs), len(steps), -1))

        sides = one_sided((1, -1) if central else (1,))
        if not central and np.isnan(sides).any():
            sides = np.concatenate([sides, one_sided((-1,))])
        if np.isnan(sides).all(axis=0).any():
            raise InputError(
                f"The study needs spectra near {dict(point)}. {self.solver.failures[-1].reason}."
            )
        return dict(zip(steps, np.nanmean(sides, axis=0), strict=True))
