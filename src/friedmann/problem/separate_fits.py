"""The best fit to some of a Problem's data, and how many parameters those data measure."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.dataset import Dataset
from friedmann.inference.samplers.optimiser import maximise
from friedmann.parameters.priors import Gaussian
from friedmann.problem.problem import Problem

# Precisions, in units of the joint posterior's, of a Gaussian that ties each fit to the joint one. The loose
# one only ends flat valleys. The tight one keeps an emulator within a few σ of where it was trained.
_LOOSE, _TIGHT = 1e-4, 1 / 16
_STRAINED = 2.0  # σ from the joint fit, beyond which the tight one matters
_HELD = 1e8
_STEP = 0.1
_TOLERANCE = 0.01


@dataclass(frozen=True)
class SeparateFit:
    """The χ² of the data at their own best fit, and N_eff = tr[F (F + P)⁻¹] (Raveri & Hu 2019).

    F is the data's Fisher matrix and P the prior's precision, so a parameter that the prior holds counts 0.
    """

    chi2: float
    parameters: float
    point: Array


@dataclass(frozen=True, eq=False)
class SeparateFits:
    """Fits that start at the joint best fit `best`, in units of the joint posterior, of which `draws` are.

    `far` lets those that rest on the emulator leave its region too. `emulated` collects their points.
    """

    problem: Problem
    best: Array
    draws: Array
    far: bool = False
    emulated: list[Array] = field(default_factory=list, init=False)

    @property
    def strained(self) -> bool:
        """Whether a fit on the emulator may have been held back."""
        return any(np.linalg.norm(self._offsets(point)) > _STRAINED for point in self.emulated)

    @cached_property
    def _root(self) -> Array:
        covariance = np.atleast_2d(np.cov(self.draws.T))
        floor = 1e-9 * np.diag(covariance) + (1e-9 * self.best) ** 2 + 1e-60
        return np.linalg.cholesky(covariance + np.diag(floor))

    def joint(self, held: tuple[str, ...] = ()) -> SeparateFit:
        """The fit to all the data. The parameters `held` count as fixed at their best values."""
        stiffness = np.where(np.isin(self.problem.names, held), _HELD, 1)
        return self._at(self.problem, self.best, stiffness * self._gaussian_precision(()))

    def fit(self, datasets: tuple[Dataset, ...], released: tuple[str, ...] = ()) -> SeparateFit:
        """The fit to these datasets, without the Gaussian priors of the parameters `released`."""
        problem, space = replace(self.problem, datasets=datasets), self.problem.space
        if not space.names:
            return self._at(problem, self.best, np.empty(0))
        precision, tie = self._gaussian_precision(released), self._tie(problem)
        means = np.array([getattr(prior, "mean", 0.0) for prior in space.priors.values()])

        def log_prob_fn(points: Array) -> Array:
            offsets = self._offsets(points)
            inside, chi2 = np.isfinite(space.log_prior(points)), np.full(len(points), np.inf)
            if inside.any():
                chi2[inside] = problem.chi2(points[inside])
            return np.asarray(
                -(chi2 + (points - means) ** 2 @ precision + tie * (offsets**2).sum(axis=1)) / 2
            )

        rng = np.random.default_rng(0)
        point = maximise(log_prob_fn, self.best[None], self._root, space.bounds, _TOLERANCE, rng).points[0]
        if self._is_emulated(problem):
            self.emulated.append(point)
        return self._at(problem, point, precision)

    def _offsets(self, points: Array) -> Array:
        return np.linalg.solve(self._root, (points - self.best).T).T

    def _tie(self, problem: Problem) -> float:
        return _TIGHT if self._is_emulated(problem) and not self.far else _LOOSE

    def _is_emulated(self, problem: Problem) -> bool:
        return any(map(self.problem.needs_solver, problem.datasets))

    def _gaussian_precision(self, released: tuple[str, ...]) -> Array:
        priors = self.problem.space.priors.items()
        return np.array([p.sd**-2 if isinstance(p, Gaussian) and n not in released else 0 for n, p in priors])

    def _at(self, problem: Problem, point: Array, gaussian_precision: Array) -> SeparateFit:
        chi2 = float(problem.chi2(point[None])[0])
        if not problem.names:
            return SeparateFit(chi2, 0.0, point)
        low, high = problem.space.bounds
        precision = self._root.T * (gaussian_precision + 12 / (high - low) ** 2) @ self._root
        # By eigenvalues, since F + P is singular to rounding when the data are in the wrong units.
        strengths, axes = np.linalg.eigh(precision)
        whitening = axes / np.sqrt(np.maximum(strengths, 0) + self._tie(problem))
        gains = np.linalg.eigvalsh(whitening.T @ self._fisher(problem, point) @ whitening).clip(0)
        return SeparateFit(chi2, float(np.sum(gains / (1 + gains))), point)

    def _fisher(self, problem: Problem, point: Array) -> Array:
        """Half the Hessian of χ², by central differences that stay inside the priors' ranges."""
        single = np.eye(len(point))
        first, second = np.array([*combinations(range(len(point)), 2)], dtype=int).reshape(-1, 2).T
        steps = _STEP * np.vstack([single, single[first] + single[second]]) @ self._root.T
        margin, (low, high) = np.abs(steps).max(axis=0), problem.space.bounds
        centre = np.clip(point, low + margin, high - margin)
        chi2 = problem.chi2(np.vstack([centre + steps, centre - steps, centre]))
        curvatures = (chi2[:-1].reshape(2, -1).sum(axis=0) - 2 * chi2[-1]) / (2 * _STEP**2)
        fisher = np.diag(diagonal := curvatures[: len(point)])
        mixed = (curvatures[len(point) :] - diagonal[first] - diagonal[second]) / 2
        fisher[first, second] = fisher[second, first] = mixed
        # Where the model ends within a step, the data are taken to be as precise as the joint fit.
        return fisher if np.isfinite(fisher).all() else single
