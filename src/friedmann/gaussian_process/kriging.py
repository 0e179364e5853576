"""A smooth function learnt from a few hundred expensive values: Gaussian-process regression.

The kernel is exp(−½ Σ_j (Δx_j / ℓ_j)²). Long lengths ℓ_j make it a polynomial of low degree in x_j, so it
spends its points on the directions that need them. The lengths and the noise minimise the leave-one-out
error (Rasmussen & Williams 2006, section 5.4.2), which all outputs share: give them in comparable units.
"""

from dataclasses import dataclass, fields

import numpy as np

from friedmann.arrays import Array, blocks
from friedmann.inference.weights import moments
from friedmann.threads import one_blas_thread

_LOG_LENGTHS = np.log(0.7), np.log(500.0)  # in units of the points' own spread
_LOG_NOISE = np.log(1e-11), np.log(1e-2)
_BLOCK = 1024
_NEGLIGIBLE = 0.005  # the rms norm of what compression drops


@dataclass(frozen=True, eq=False)
class Kriging:
    """The fitted function. `nodes` are the training points, less `centre`, over `lengths`.

    `noise` is a variance relative to the kernel's: one for all nodes, or one for each.
    """

    centre: Array
    lengths: Array
    noise: Array
    nodes: Array
    mean: Array
    weights: Array
    signal: Array
    """The squared norm of the error where the kernel leaves a variance of one, as leaving out measures it."""

    @classmethod
    def fit(
        cls, points: Array, outputs: Array, importance: Array | None = None, noisiness: Array | float = 1.0
    ) -> "Kriging":
        """Learn `outputs` (n, m) as a function of `points` (n, d).

        `importance` weighs each point's squared error, and `noisiness` multiplies its noise.
        """
        from scipy.optimize import minimize

        importance = np.ones(len(points)) if importance is None else importance
        centre, spread = moments(points, importance / importance.sum())
        spread = np.where(np.ptp(points, axis=0) > 0, spread, 1.0)
        standard, mean = (points - centre) / spread, np.average(outputs, 0, np.ones(len(points)) / noisiness)
        with one_blas_thread():
            left, singular, _ = np.linalg.svd(outputs - mean, full_matrices=False)
            rotated = left * singular / max(singular[0], np.finfo(float).tiny)
            bounds = [_LOG_LENGTHS] * points.shape[1] + [_LOG_NOISE]
            starts = (np.log([size] * points.shape[1] + [noise]) for size, noise in ((5, 1e-6), (30, 1e-9)))
            data, stop = (standard, rotated, importance[:, None], noisiness), {"maxiter": 40, "ftol": 1e-4}
            found = [minimize(_loss, start, data, jac=True, bounds=bounds, options=stop) for start in starts]
            best = np.exp(min(found, key=lambda result: result.fun).x)
            nodes, noise = standard / best[:-1], best[-1:] * noisiness
            covariance = kernel(nodes, nodes) + noise * np.eye(len(nodes))
            weights = np.linalg.solve(covariance, outputs - mean)
            variances = 1 / np.diag(np.linalg.inv(covariance))
        signal = importance @ ((weights**2).sum(axis=1) * variances**2) / (importance @ variances)
        return cls(centre, spread * best[:-1], noise, nodes, mean, weights, np.array([signal]))

    def __call__(self, points: Array) -> Array:
        """The outputs (n, m) at `points` (n, d)."""
        result = np.empty((len(points), len(self.mean)))
        for rows in blocks(len(points), _BLOCK):
            result[rows] = self._basis(points[rows]) @ self.weights + self.mean
        return result

    def expected_error(self, points: Array) -> Array:
        """An estimate of the norm of the error at each point. It grows away from the training points."""
        variance = np.maximum(1 - (self._explained(points) ** 2).sum(axis=0), 0) + self.noise.min()
        return np.asarray(np.sqrt(self.signal * variance))

    def left_out_errors(self) -> Array:
        """The norm of the error at each training point, as the other points predict it."""
        return np.asarray(np.linalg.norm(self.weights, axis=1) / np.diag(np.linalg.inv(self._covariance())))

    def least_known(self, candidates: Array, count: int, importance: Array | float = 1.0) -> list[int]:
        """The indices of `count` candidates, each the least known once those before it are."""
        scaled = (candidates - self.centre) / self.lengths
        explained = self._explained(candidates)
        variance = 1 - (explained**2).sum(axis=0)
        chosen: list[int] = []
        for _ in range(min(count, len(candidates))):
            index = int(np.argmax(variance * importance))
            row = kernel(scaled[[index]], scaled)[0] - explained[:, index] @ explained
            row /= np.sqrt(max(variance[index], 0) + self.noise.min())
            explained, variance = np.vstack([explained, row]), variance - row**2
            variance[index] = -np.inf
            chosen.append(index)
        return chosen

    def arrays(self) -> dict[str, Array]:
        """What `Kriging(**arrays)` needs."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def _basis(self, points: Array) -> Array:
        return kernel((points - self.centre) / self.lengths, self.nodes)

    def _covariance(self) -> Array:
        return np.asarray(kernel(self.nodes, self.nodes) + self.noise * np.eye(len(self.nodes)))

    def _explained(self, points: Array) -> Array:
        """Columns whose squared norm is the share of each point's variance that the nodes explain."""
        return np.linalg.solve(np.linalg.cholesky(self._covariance()), self._basis(points).T)


def principal_axes(outputs: Array) -> Array:
    """Orthonormal rows that span the variation of outputs (n, m), given in units of their errors."""
    _, singular, axes = np.linalg.svd(outputs - outputs.mean(axis=0), full_matrices=False)
    lost = np.sqrt(np.cumsum(singular[::-1] ** 2)[::-1] / len(outputs))
    return np.asarray(axes[: max(np.count_nonzero(lost > _NEGLIGIBLE), 1)])


def kernel(first: Array, second: Array) -> Array:
    # −½ |a − b|² as one product, which spares two passes over the result.
    left = np.column_stack([first, -0.5 * np.vecdot(first, first), np.ones(len(first))])
    right = np.column_stack([second, np.ones(len(second)), -0.5 * np.vecdot(second, second)])
    exponent: Array = left @ right.T
    np.exp(exponent, out=exponent)
    return exponent


def _loss(
    logs: Array, points: Array, outputs: Array, importance: Array, noisiness: Array | float
) -> tuple[float, Array]:
    """ln of the summed squares of the leave-one-out errors, and its gradient in ln ℓ_j and ln noise."""
    nodes, noise = points / np.exp(logs[:-1]), np.exp(logs[-1]) * noisiness
    covariance = kernel(nodes, nodes)
    inverse = np.linalg.inv(covariance + noise * np.eye(len(nodes)))
    weights, diagonal = inverse @ outputs, np.diag(inverse)[:, None]
    errors = weights / diagonal
    squares = importance * (errors**2).sum(axis=1, keepdims=True)
    total = squares.sum() + np.finfo(float).tiny
    by_entry = 2 * inverse @ (squares / diagonal * inverse - importance * errors / diagonal @ weights.T)
    weighted = by_entry * covariance
    by_length = [np.vdot(weighted, (column[:, None] - column) ** 2) for column in nodes.T]
    return float(np.log(total)), np.array([*by_length, np.sum(noise * np.diag(by_entry))]) / total
