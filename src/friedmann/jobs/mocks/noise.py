"""The Gaussian noise of any dataset that can simulate itself, learnt from its `simulate` alone.

With one seed, mocks of different universes share their noise, so their difference is the signal. The noise
itself follows from regressing mocks on the unit normals of that seed. That is exact if the dataset draws them
row by row, and otherwise a Monte Carlo estimate.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np

from friedmann.arrays import Array, blocks
from friedmann.datasets.cmb.likelihood import CMBLikelihood, GaussianShape, IndependentBands
from friedmann.datasets.dataset import Metadata, Panel
from friedmann.datasets.design import SimulatedDataset, simulable
from friedmann.datasets.noise import Noise, correlated_noise
from friedmann.datasets.varying_noise import VaryingNoise
from friedmann.errors import InputError
from friedmann.inference.samplers.mocks import Response
from friedmann.inference.simulation.source import LONGEST_DATA
from friedmann.parameters.space import lattice
from friedmann.problem.problem import Problem
from friedmann.storage import fingerprint
from friedmann.theory import Predictions

_BATCH, _MOST_DRAWS, _PROBES = 1024, 2**18, 64
_ROUNDING = 1e-9
_SLOPE_STEP = 0.1  # of a band's error: tabulated likelihoods are rough on smaller scales


class MockNoise:
    """One dataset's noise, as found at the point `origin` of a Problem.

    Attributes:
        observed: The dataset's summary in units of the noise, less that of `origin`.
        error: The relative Monte Carlo error of those units; 0 where they are exact.
    """

    def __init__(self, dataset: SimulatedDataset, problem: Problem, origin: Array) -> None:
        self.dataset, name = dataset, dataset.facts.name
        summary = dataset.summarise(dataset.measured[None])[0]
        if len(summary) > LONGEST_DATA:
            raise InputError(f"Mocks take up to {LONGEST_DATA:,} numbers from a dataset. Bin {name}.")
        self._copies: Callable[[int], Predictions] = lambda n: problem.predictions(np.tile(origin, (n, 1)))
        mean, covariance, self.error = self._moments(len(summary))
        self._noise = correlated_noise(covariance, f"The mocks of {name}")
        self.observed = self._noise.whiten(summary - mean)
        self._at_origin = cache(lambda count: self._mocks(self._copies(count)))
        self._require_gaussian(problem)

    def _mocks(self, predictions: Predictions, seed: int = 0) -> Array:
        return self.dataset.simulate(predictions, np.random.default_rng(seed))

    def _moments(self, length: int) -> tuple[Array, Array, float]:
        widths = dict.fromkeys([length, min(self.dataset.facts.points, LONGEST_DATA)])
        for width in widths:
            copies = self._copies(max(_BATCH, 2 * width))
            mocks = self._mocks(copies)
            normals = np.random.default_rng(0).standard_normal((len(mocks), width))
            centred, deviations = normals - normals.mean(axis=0), mocks - mocks.mean(axis=0)
            colouring = np.linalg.solve(centred.T @ centred, centred.T @ deviations)
            if ((deviations - centred @ colouring).var(axis=0) < _ROUNDING * mocks.var(axis=0)).all():
                covariance = colouring.T @ colouring
                sigma = np.sqrt(np.diag(covariance))
                covariance[np.abs(covariance) < _ROUNDING * np.outer(sigma, sigma)] = 0
                return (mocks - normals @ colouring).mean(axis=0), covariance, 0.0
        seeds, centre = range(_MOST_DRAWS // len(mocks)), mocks.mean(axis=0)
        shift, products = np.zeros(length), np.zeros((length, length))
        for seed in seeds:
            deviations = self._mocks(copies, seed) - centre
            shift += deviations.mean(axis=0) / len(seeds)
            products += deviations.T @ deviations / len(mocks) / len(seeds)
        return centre + shift, products - np.outer(shift, shift), (length / _MOST_DRAWS) ** 0.5

    def signal(self, predictions: Predictions) -> Array:
        """The summary without noise, in the terms of `observed`."""
        count = len(predictions)
        at_origin = self._at_origin(count if self.error else count + -count % _BATCH)[:count]
        return self._noise.whiten(self._mocks(predictions) - at_origin)

    def _require_gaussian(self, problem: Problem) -> None:
        """The noise must be the same everywhere, and χ² must be that of this noise."""
        space, name = problem.space, self.dataset.facts.name
        points = space.from_unit(lattice(_PROBES, space.dimension))
        probes, origin = problem.predictions(points), self._copies(len(points))
        with np.errstate(all="ignore"):
            signal = self.signal(probes)
            again = self._noise.whiten(self._mocks(probes, 1) - self._mocks(origin, 1))
            ours, base = ((self.observed - signal) ** 2).sum(axis=1), (self.observed**2).sum()
            theirs = self.dataset.chi2(probes) - self.dataset.chi2(origin)
        rows = probes.physical & np.isfinite(ours + theirs)
        if (np.abs(again - signal) > 1e-6 * (1 + np.abs(signal)))[rows].any():
            fault = "its noise changes with the parameters, or does not all come from `rng`"
        elif rows.any() and np.median((np.abs(ours - base - theirs) / (ours + base + 1))[rows]) > 0.02:
            fault = "its χ² is not that of the Gaussian noise in its simulations"
        else:
            return
        raise InputError(f"Mocks need Gaussian noise of a fixed size, which {name} lacks: {fault}.")


class StabilisedNoise:
    """Noise whose variance v depends on the parameters, in variables whose noise does not.

    They are (m − m₀)/√v for the means, and the signed root of v₀/v − 1 − ln(v₀/v), where 0 marks `origin`.
    Their squares add up to the χ² that mocks have on average, so the Fisher matrix and the posterior without
    noise are exact. Their noise is Gaussian as far as the data measure the variance well.
    """

    error = 0.0

    def __init__(self, dataset: VaryingNoise, problem: Problem, origin: Array) -> None:
        self.dataset = dataset
        ((self._mean, self._variance),) = dataset.moments(problem.predictions(origin[None]))
        self._axes = [np.linalg.qr((dataset.shapes / self._variance**power).T).Q for power in (0.5, 1)]
        normals = (dataset.measured - self._mean) / np.sqrt(self._variance)
        self.observed = self._projected(normals, (normals**2 - 1) / np.sqrt(2))[0]

    def _projected(self, of_means: Array, of_variances: Array) -> Array:
        return np.hstack([of_means @ self._axes[0], of_variances @ self._axes[1]])

    def signal(self, predictions: Predictions) -> Array:
        parts = []
        for means, variances in self.dataset.moments(predictions):
            ratio = self._variance / variances
            root = np.copysign(np.sqrt(np.abs(ratio - 1 - np.log(ratio))), 1 - ratio)
            parts.append(self._projected((means - self._mean) / np.sqrt(variances), root))
        return np.concatenate(parts)


def _widths(part: IndependentBands) -> Array:
    """Of each band's likelihood: the mean of its two errors, or the upper one if zero cuts off the other."""
    peak = np.concatenate([each.measured for each in part.bands])
    steps, widths = np.concatenate([each.sigma for each in part.bands]), []
    for band, axis in enumerate(np.eye(len(peak))):
        shifts = np.linspace(max(-5 * steps[band], -0.999 * peak[band]), 8 * steps[band], 400)
        chi2 = part.shape.chi2(peak + shifts[:, None] * axis)
        low, high = shifts[chi2 < chi2.min() + 1][[0, -1]]
        widths.append(high - shifts[chi2.argmin()] if low == shifts[0] else (high - low) / 2)
    return np.array(widths)


class BandNoise:
    """The noise of CMB band powers, with the likelihood's own covariance.

    A part that is not Gaussian, such as Planck's below ℓ = 30, is mocked as independent Gaussian bands with
    its widths. Its `observed` then gives χ² the true slope at `origin`, so the data keep their best fit.
    """

    error = 0.0

    def __init__(self, dataset: CMBLikelihood, problem: Problem, origin: Array) -> None:
        self.dataset, predictions = dataset, problem.predictions(origin[None])
        self._origins, self._noises, observed = [], [], []
        for part in dataset.parts:
            centre, shape = self._band_powers(part, predictions)[0], part.shape
            if isinstance(shape, GaussianShape):
                noise = shape.noise
                observed.append(noise.whiten(shape.measured - centre))
            else:
                noise = Noise(_widths(part))
                steps = _SLOPE_STEP * np.minimum(noise.sigma, abs(centre))
                slopes = (shape.chi2(centre + np.diag(steps)) - shape.chi2(centre - np.diag(steps))) / (
                    2 * steps
                )
                observed.append(-noise.sigma / 2 * slopes)
            self._origins.append(centre)
            self._noises.append(noise)
        self.observed = np.concatenate(observed)

    @staticmethod
    def _band_powers(part: IndependentBands, predictions: Predictions) -> Array:
        return np.hstack([each.model(predictions.band_powers, predictions.values) for each in part.bands])

    def signal(self, predictions: Predictions) -> Array:
        parts = zip(self.dataset.parts, self._origins, self._noises, strict=True)
        return np.hstack([noise.whiten(self._band_powers(p, predictions) - at) for p, at, noise in parts])


AnyNoise: TypeAlias = MockNoise | StabilisedNoise | BandNoise


@dataclass(frozen=True)
class NoiseFree:
    """The dataset that reads just as its noise's origin predicts. Its posterior is where mocks fit best."""

    noise: AnyNoise

    @property
    def facts(self) -> Metadata:
        facts = self.noise.dataset.facts
        return replace(facts, fingerprint=fingerprint(facts.fingerprint, self.noise.observed))

    def chi2(self, predictions: Predictions) -> Array:
        return np.asarray((self.noise.signal(predictions) ** 2).sum(axis=1))

    def panels(self, predictions: Predictions) -> list[Panel]:
        return []


def excess(noise: AnyNoise, predictions: Predictions) -> float:
    """The data's own χ² less that in the noise's variables, for one universe."""
    return float(
        noise.dataset.chi2(predictions)[0] - ((noise.observed - noise.signal(predictions)) ** 2).sum()
    )


def mock_noises(problem: Problem, origin: Array) -> list[AnyNoise]:
    return [
        BandNoise(each, problem, origin)
        if isinstance(each, CMBLikelihood)
        else StabilisedNoise(each, problem, origin)
        if isinstance(each, VaryingNoise)
        else MockNoise(simulable([each])[0], problem, origin)
        for each in problem.datasets
    ]


def response_of(problem: Problem, noises: Sequence[AnyNoise]) -> Response:
    """From points to these datasets' signals, side by side. It is 0 at their origin."""

    def batch(points: Array) -> Array:
        predictions = problem.predictions(points)
        signals = np.hstack([noise.signal(predictions) for noise in noises])
        return np.where(predictions.physical[:, None], signals, np.nan)

    def response(points: Array) -> Array:
        with np.errstate(all="ignore"):
            return np.concatenate([batch(points[rows]) for rows in blocks(len(points), _BATCH)])

    return response
