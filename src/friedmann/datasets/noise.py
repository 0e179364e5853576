"""Gaussian errors, independent or correlated."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.storage import fingerprint

MOST_CORRELATED_ROWS = 5000
# In correlation coefficients: published matrices are asymmetric by their rounding.
_ASYMMETRY = 1e-3
# A row that the others fix to this share of its error repeats them, and what is left is rounding.
_SMALLEST_PIVOT = 1e-6
_SMALL_MATRIX = 100


@dataclass(frozen=True, eq=False)
class Noise:
    """Errors with covariance C.

    Attributes:
        sigma: The root of C's diagonal.
        whitening: The lower triangular W with WᵀW = C⁻¹, or None for independent errors.
        digest: A hash of C as it was given. The last bits of W differ between machines.
    """

    sigma: Array
    whitening: Array | None = None
    digest: str = ""

    def marginal(self, kept: Array) -> "Noise":
        """The errors of the rows where `kept` is true, whatever the others are."""
        if self.whitening is None:
            return Noise(self.sigma[kept])
        root = self._colouring[:, kept]
        whitening = correlated_noise(root.T @ root, "The rows that are kept").whitening
        # A CMB likelihood needs a matrix even for one band.
        whitening = np.diag(1 / self.sigma[kept]) if whitening is None else whitening
        return Noise(self.sigma[kept], whitening, fingerprint(self.digest, np.flatnonzero(kept)))

    def whiten(self, residuals: Array) -> Array:
        """Rows of residuals as independent unit normals."""
        return np.asarray(residuals / self.sigma if self.whitening is None else residuals @ self.whitening.T)

    def weigh(self, whitened: Array) -> Array:
        """The transpose of `whiten`: rows v such that v·r = whitened·whiten(r)."""
        return np.asarray(whitened / self.sigma if self.whitening is None else whitened @ self.whitening)

    @cached_property
    def _colouring(self) -> Array:
        return np.diag(self.sigma) if self.whitening is None else _invert_triangle(self.whitening).T

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        normal = rng.standard_normal((count, len(self.sigma)))
        return normal * self.sigma if self.whitening is None else normal @ self._colouring

    def error_of(self, rows: Array, weights: Array) -> Array:
        """The standard deviations of Σ_k weights[i, k] × measurement[rows[i, k]], over distinct rows."""
        if self.whitening is None:
            return np.asarray(np.linalg.norm(weights * self.sigma[rows], axis=1))
        return np.asarray(np.linalg.norm(np.einsum("ik,jik->ij", weights, self._colouring[:, rows]), axis=1))

    @property
    def log_normalisation(self) -> float:
        """−½ ln det(2πC)."""
        pivots = 1 / self.sigma if self.whitening is None else np.diag(self.whitening)
        return float(np.log(pivots / np.sqrt(2 * np.pi)).sum())


def require_dense_size(rows: int, origin: str) -> None:
    if rows > MOST_CORRELATED_ROWS:
        raise InputError(
            f"{origin}: a covariance may have at most {MOST_CORRELATED_ROWS:,} rows, not {rows:,}."
        )


def correlated_noise(covariance: Array, origin: str) -> Noise:
    """Check and factorise a square matrix. `origin` names it in messages."""
    require_dense_size(len(covariance), origin)
    if not np.isfinite(covariance).all():
        row, column = np.argwhere(~np.isfinite(covariance))[0]
        entry = covariance[row, column]
        raise InputError(f"{origin}: the covariance holds {entry} in row {row + 1}, column {column + 1}.")
    variance = np.diag(covariance)
    if (variance <= 0).any():
        row = int(np.argmin(variance))
        raise InputError(
            f"{origin}: the covariance is not positive definite: "
            f"row {row + 1} has variance {variance[row]:g}."
        )
    sigma = np.sqrt(variance)
    if np.count_nonzero(covariance) == len(sigma):
        return Noise(sigma)
    correlation = covariance / np.outer(sigma, sigma)
    asymmetry = correlation - correlation.T
    if asymmetry.max() > _ASYMMETRY:
        row, column = np.argwhere(abs(asymmetry) > _ASYMMETRY)[0] + 1
        raise InputError(f"{origin}: the covariance is not symmetric, as in row {row}, column {column}.")
    try:
        factor = np.linalg.cholesky(correlation - asymmetry / 2)
    except np.linalg.LinAlgError:
        factor = None
    if factor is None or np.diag(factor).min() < _SMALLEST_PIVOT:
        raise InputError(f"{origin}: the covariance is not positive definite.")
    return Noise(sigma, _invert_triangle(factor) / sigma, fingerprint(covariance))


def _invert_triangle(factor: Array) -> Array:
    """Of a lower triangle, by halves. To import SciPy's routine would take longer."""
    if len(factor) <= _SMALL_MATRIX:
        return np.tril(np.linalg.inv(factor))
    inverse, half = np.zeros(factor.shape), len(factor) // 2
    first = inverse[:half, :half] = _invert_triangle(factor[:half, :half])
    last = inverse[half:, half:] = _invert_triangle(factor[half:, half:])
    inverse[half:, :half] = -(last @ factor[half:, :half] @ first)
    return inverse
