"""Changes of coordinates that make a posterior more nearly Gaussian, fitted to weighted points.

A parameter that only its flat prior limits is Gaussian in Φ⁻¹(u), where u runs from 0 to 1 across the prior.
A product of parameters, a curved ridge in u, is straight in ln u. A sum of them is straight in u itself.
Among many parameters all three occur at once, and a shear takes out what the data tie together.
"""

from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array, blocks
from friedmann.inference.samplers.mixture import matrix_root, monomials
from friedmann.inference.weights import moments

PLAIN, PROBIT, LOG = range(3)
_EDGE = 1e-16
_LEAST_GAIN = 0.01  # in nats
_FURTHEST = 6  # in σ: a polynomial is not followed beyond
_ROWS_AT_ONCE = 1024


def _cumulative(x: Array) -> Array:
    """Pólya's (1949) approximation to Φ, from 4Φ(1 − Φ) = exp(−2x²/π).

    Any such curve serves. This one has a closed inverse, and spares a fit a quarter of a second for SciPy.
    """
    exponent = -np.minimum(2 / np.pi * x**2, 700)
    tail = np.exp(exponent) / (2 + 2 * np.sqrt(-np.expm1(exponent)))
    return np.asarray(np.where(x < 0, tail, 1 - tail))


def _probit(u: Array) -> Array:
    middle = np.abs(u - 0.5) < 0.25
    exponent = np.where(middle, np.log1p(-middle.astype(float) * (2 * u - 1) ** 2), np.log(4 * u * (1 - u)))
    return np.asarray(np.copysign(np.sqrt(-np.pi / 2 * exponent), u - 0.5))


def log_probit_prior(x: Array) -> Array:
    """ln of the density that a flat prior has after the probit: nearly the unit normal's."""
    exponent = -2 / np.pi * x**2 - 1e-30
    return np.asarray(exponent + np.log(exponent / np.expm1(exponent) / (2 * np.pi)) / 2)


@dataclass(frozen=True, eq=False)
class Warp:
    """Each coordinate under the transformation of its own kind."""

    kinds: Array

    def forward(self, points: Array) -> tuple[Array, Array]:
        """The new coordinates (N, d), and ln of their slopes (N, d)."""
        columns, log_slopes = points.T.copy(), np.zeros(points.T.shape)
        probit, log = self.kinds == PROBIT, self.kinds == LOG
        columns[probit] = _probit(np.clip(columns[probit], _EDGE, 1 - _EDGE))
        log_slopes[probit] = -log_probit_prior(columns[probit])
        columns[log] = np.log(np.maximum(columns[log], _EDGE))
        log_slopes[log] = -columns[log]
        return columns.T, log_slopes.T

    def back(self, points: Array) -> Array:
        columns, probit, log = points.T.copy(), self.kinds == PROBIT, self.kinds == LOG
        columns[probit] = _cumulative(columns[probit])
        columns[log] = np.exp(np.clip(columns[log], -700, 1))
        return columns.T


@dataclass(frozen=True, eq=False)
class Shear:
    """Each warped coordinate, less a quadratic in those before it in `order`. That keeps volumes.

    `mean` and `sd` standardise the quadratics' arguments, and `coefficients` has a row for each coordinate.
    """

    warp: Warp
    order: Array
    mean: Array
    sd: Array
    coefficients: Array

    def forward(self, points: Array) -> tuple[Array, Array]:
        warped, log_slopes = self.warp.forward(points)
        standard = _standard(points, self.mean, self.sd).T[self.order[:-1]]
        for rows in blocks(len(points), _ROWS_AT_ONCE):
            warped[rows] -= (self.coefficients @ monomials(standard[:, rows])).T
        return warped, log_slopes

    def back(self, points: Array) -> Array:
        columns, known = points.T.copy(), np.ones(points.T.shape)
        pairs = np.tril_indices(len(columns))
        for index, column in enumerate(self.order):
            form = np.zeros((len(columns), len(columns)))
            form[pairs] = self.coefficients[column]
            earlier = known[: index + 1]
            columns[column] += np.einsum("in,in->n", earlier, form[: index + 1, : index + 1] @ earlier)
            columns[column] = Warp(self.warp.kinds[[column]]).back(columns[column, :, None])[:, 0]
            known[index + 1 : index + 2] = _standard(columns[column], self.mean[column], self.sd[column])
        return columns.T


def _standard(points: Array, mean: Array, sd: Array) -> Array:
    return np.asarray(np.clip((points - mean) / sd, -_FURTHEST, _FURTHEST))


def _every_warp(points: Array, weights: Array, bounded: Array) -> tuple[Array, Array, Array]:
    """The kinds (3, d) open to each coordinate, the centred coordinates (N, 3d), and their mean ln slopes."""
    choices = np.outer([PLAIN, PROBIT, LOG], bounded)
    columns, log_slopes = Warp(choices.ravel()).forward(np.tile(points, 3))
    gains = weights @ log_slopes - _LEAST_GAIN * (choices.ravel() != PLAIN)
    return choices, columns - weights @ columns, gains


def fit_warp(points: Array, weights: Array, bounded: Array) -> Warp:
    """The warp under which one Gaussian gives the points the highest mean log-density."""
    dimension = len(bounded)
    choices, columns, gains = _every_warp(points, weights, bounded)
    covariance = columns.T * weights @ columns
    covariance += np.diag(1e-12 * np.diag(covariance) + 1e-28)

    def best_of(trials: Array) -> Array:
        chosen = trials * dimension + np.arange(dimension)
        volumes = np.linalg.slogdet(covariance[chosen[:, :, None], chosen[:, None]])[1] / 2
        return np.asarray(trials[(gains[chosen].sum(axis=1) - volumes).argmax()])

    # A ridge straightens only when all its parameters change together, so the choice starts from all alike.
    kinds = best_of(choices)
    for column in np.flatnonzero(bounded):
        kinds = best_of(np.where(np.arange(dimension) == column, choices, kinds))
    return Warp(kinds)


def fit_shear(points: Array, weights: Array, bounded: Array, size: float) -> Shear:
    """By least squares. A coordinate gets square terms only if `size` effective samples show their worth."""
    dimension, (mean, sd) = len(bounded), moments(points, weights)
    order = _loosest_first((points - mean) / np.where(bounded, 12**-0.5, 1), weights)
    if dimension * (dimension + 1) / 2 < size / 2:
        order = _sheet_last(order, _standard(points, mean, sd), weights)
    choices, columns, gains = _every_warp(points, weights, bounded)
    powers = monomials(_standard(points, mean, sd).T[order[:-1]]) * np.sqrt(weights)
    gram, overlaps = powers @ powers.T, powers @ (columns * np.sqrt(weights)[:, None])
    gram += 1e-8 * np.eye(len(gram))
    variances, (later, earlier) = weights @ columns**2 + 1e-60, np.tril_indices(dimension)
    kinds, coefficients = np.zeros(dimension, dtype=int), np.zeros((dimension, len(gram)))
    for index, column in enumerate(order):
        own, best = column + dimension * np.arange(3), -np.inf
        for terms in map(np.flatnonzero, ((later <= index) & (earlier == 0), later <= index)):
            if len(terms) > max(size / 4, index + 1):
                continue
            fitted = np.linalg.solve(gram[np.ix_(terms, terms)], overlaps[np.ix_(terms, own)])
            left = variances[own] - (fitted * overlaps[np.ix_(terms, own)]).sum(axis=0)
            scores = gains[own] - np.log(np.maximum(left, 1e-12 * variances[own])) / 2 - 2 * len(terms) / size
            if scores.max() > best:
                best, kinds[column] = scores.max(), choices[scores.argmax(), column]
                coefficients[column, terms] = fitted[:, scores.argmax()]
    return Shear(Warp(kinds), order, mean, sd, coefficients)


def _loosest_first(offsets: Array, weights: Array) -> Array:
    """An order of the columns in which each is, of those up to it, the best determined by the others."""
    root = matrix_root(offsets.T * weights @ offsets)
    left, tightest = list(range(len(root))), []
    while left:
        tightest.append(left.pop(np.diag(np.linalg.inv(root[left] @ root[left].T)).argmax()))
    return np.array(tightest[::-1])


def _sheet_last(order: Array, standard: Array, weights: Array) -> Array:
    """On a thin, curved sheet one column is a quadratic in the others, which no correlation shows."""
    powers = monomials(standard.T) * np.sqrt(weights)
    gram, (later, earlier) = powers @ powers.T + 1e-8 * np.eye(len(powers)), np.tril_indices(len(order) + 1)
    unexplained = []
    for column in order + 1:
        own, terms = column * (column + 1) // 2, (later != column) & (earlier != column)
        fitted = np.linalg.solve(gram[np.ix_(terms, terms)], gram[terms, own])
        unexplained.append(1 - gram[own, terms] @ fitted / gram[own, own])
    best = int(np.argmin(unexplained))
    return (
        np.append(np.delete(order, best), order[best]) if unexplained[best] < unexplained[-1] / 4 else order
    )
