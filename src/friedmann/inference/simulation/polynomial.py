"""Polynomials of the parameters, which stand in for a simulator's mean response."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, combinations_with_replacement

import numpy as np

from friedmann.arrays import Array, blocks

_HIGHEST_DEGREE = 6
_MOST_TERMS = 100
_POINTS_PER_TERM = 20


def whitening(covariance: Array, floor: float = 1e-12) -> Array:
    """W with Wᵀ C W = 1. Variances below `floor` times the largest are raised to it."""
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray(axes / np.sqrt(np.maximum(variances, floor * variances.max(initial=1e-100))))


def covariance(rows: Array) -> Array:
    return np.atleast_2d(np.cov(rows, rowvar=False))


@dataclass(frozen=True, eq=False)
class Polynomial:
    """A least-squares fit, in coordinates that are white over the points fitted.

    Attributes:
        explained, total: The covariances of the fitted values and of the outputs, over those `count` points.
    """

    centre: Array
    axes: Array
    degree: int
    coefficients: Array
    explained: Array
    total: Array
    count: int

    @classmethod
    def fit(cls, points: Array, outputs: Array, more: Iterable[tuple[Array, Array]] = ()) -> "Polynomial":
        """The highest degree that `points` (n, d) support, for `outputs` (n, m) and `more` such pairs."""
        count, dimension = points.shape
        centre, axes = points.mean(axis=0), whitening(covariance(points))
        most = min(max(_MOST_TERMS, math.comb(dimension + 2, 2)), count // _POINTS_PER_TERM)
        degree = max(
            n for n in range(1, _HIGHEST_DEGREE + 1) if n == 1 or math.comb(dimension + n, n) <= most
        )
        size = math.comb(dimension + degree, degree)
        gram, moments = np.zeros((size, size)), np.zeros((size, outputs.shape[1]))
        squares = np.zeros((outputs.shape[1],) * 2)
        for some, values in chain([(points, outputs)], more):
            squares += values.T @ values
            for rows in blocks(len(some)):
                terms = _monomials((some[rows] - centre) @ axes, degree)
                gram += terms @ terms.T
                moments += terms @ values[rows]
        count = round(gram[0, 0])
        level = np.outer(moments[0], moments[0]) / count
        coefficients = np.linalg.lstsq(gram, moments, rcond=1e-13)[0]
        explained, total = (moments.T @ coefficients - level) / count, (squares - level) / count
        return cls(centre, axes, degree, coefficients, explained, total, count)

    def __call__(self, points: Array) -> Array:
        values = np.empty((len(points), self.coefficients.shape[1]))
        for rows in blocks(len(points)):
            terms = _monomials((points[rows] - self.centre) @ self.axes, self.degree)
            values[rows] = terms.T @ self.coefficients
        return values


def _monomials(points: Array, degree: int) -> Array:
    """Shape (terms, n)."""
    columns = np.ascontiguousarray(points.T)
    powers = [p for n in range(degree + 1) for p in combinations_with_replacement(range(len(columns)), n)]
    row_of = {power: row for row, power in enumerate(powers)}
    terms = np.ones((len(powers), len(points)))
    for row, power in enumerate(powers[1:], 1):
        np.multiply(terms[row_of[power[:-1]]], columns[power[-1]], out=terms[row])
    return terms
