"""Cumulative integrals of many functions at once: spectral between known breaks, adaptive if that fails."""

from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import chebyshev

from friedmann.arrays import Array
from friedmann.cosmology.numerics.adaptive import FIRST_PANELS, Integrand, Panels
from friedmann.threads import one_blas_thread

_FEWEST_NODES = 12
_FINE_PANELS = 512
# The outer nodes lie this share inside a piece, so that a step at its end is seen from the right side.
_INSET = 1e-5


def chebyshev_nodes(count: int, inset: float = 0.0) -> Array:
    """Chebyshev-Lobatto nodes on [inset, 1 − inset], ascending."""
    return np.asarray(0.5 + (0.5 - inset) * chebyshev.chebpts2(count))


@lru_cache
def to_coefficients(count: int, inset: float = 0.0) -> Array:
    """Shape (count, count): from values at `chebyshev_nodes` to the Chebyshev series on [0, 1]."""
    with one_blas_thread():  # what is cached must have the same bits in every process, whoever asks first
        return np.linalg.inv(chebyshev.chebvander(2 * chebyshev_nodes(count, inset) - 1, count - 1)).T


def interpolation_matrix(count: int, positions: Array) -> Array:
    """Shape (count, len(positions)): from values at `chebyshev_nodes(count)` to positions in [0, 1]."""
    return np.asarray(to_coefficients(count) @ chebyshev.chebvander(2 * positions - 1, count - 1).T)


@lru_cache
def _rule(count: int) -> tuple[Array, Array, Array]:
    """The nodes, and the matrices from values to the series' tail and to the series of the integral."""
    series = to_coefficients(count, _INSET)
    tail = np.ascontiguousarray(series[:, -4 if count > 20 else -2 :])
    return chebyshev_nodes(count, _INSET), tail, chebyshev.chebint(series.T, lbnd=-1, scl=0.5).T


@lru_cache(maxsize=64)
def _integration_matrix(count: int, edges: bytes, x: bytes) -> Array:
    """Shape (pieces × count, M): from values at all the nodes to the integrals up to x."""
    ends = np.frombuffer(edges)
    widths = np.diff(ends)[:, None]
    positions = np.clip((np.frombuffer(x) - ends[:-1, None]) / widths, 0, 1)
    with one_blas_thread():
        blocks = _rule(count)[2] @ chebyshev.chebvander(2 * positions - 1, count).transpose(0, 2, 1)
    return np.asarray(blocks * (widths * (positions > 0))[:, None]).reshape(-1, positions.shape[1])


def _clenshaw(series: Array, t: Array) -> Array:
    """Σ series[k] T_k(t), for a series (terms, R) and t (M, R)."""
    twice, later, last, spare = 2 * t, np.zeros(t.shape), np.zeros(t.shape), np.empty(t.shape)
    for term in series[:0:-1]:
        np.multiply(twice, last, out=spare)
        spare -= later
        spare += term
        later, last, spare = last, spare, later
    return np.asarray(series[0] + t * last - later)


def piece_edges(low: float, high: float, breaks: Array) -> Array:
    """`low`, the breaks between, and `high`. All rows share breaks (K,), but not breaks (N, K)."""
    if not breaks.size:
        return np.array([low, high])
    if breaks.ndim == 1:
        return np.array([low, *np.unique(breaks[(breaks > low) & (breaks < high)]), high])
    inside = ((breaks > low) & (breaks < high)).any(axis=0)
    if not inside.any():
        return np.array([low, high])
    ends = np.broadcast_to([low, high], (len(breaks), 2))
    return np.sort(np.hstack([ends, np.clip(np.nan_to_num(breaks[:, inside]), low, high)]), axis=1)


class _Series:
    """A Chebyshev series on each piece of some rows."""

    def __init__(self, integrand: Integrand, rows: Array | None, edges: Array, count: int) -> None:
        self.edges, self.count = edges if rows is None or edges.ndim == 1 else edges[rows], count
        nodes = self.edges[..., :-1, None] + np.diff(self.edges)[..., None] * _rule(count)[0]
        self.values = integrand(rows, nodes.reshape(*nodes.shape[:-2], -1))

    def tail(self) -> Array:
        """The largest of each row's last coefficients, which bounds the error of its integrals."""
        tails = _rule(self.count)[1].T @ self.values.reshape(-1, self.count).T
        return np.asarray(np.abs(tails).max(axis=0).reshape(len(self.values), -1).max(axis=1))

    def __call__(self, x: Array, indices: Array | None) -> Array:
        values = self.values if indices is None else self.values[indices]
        if self.edges.ndim == x.ndim == 1:
            return np.asarray(values @ _integration_matrix(self.count, self.edges.tobytes(), x.tobytes()))
        edges = self.edges if indices is None or self.edges.ndim == 1 else self.edges[indices]
        edges = np.broadcast_to(edges, (len(values), edges.shape[-1])).T
        x = np.atleast_2d(x).T
        total = np.zeros((len(x), len(values)))
        for piece, (low, high) in enumerate(pairwise(edges)):
            own = values[:, piece * self.count : (piece + 1) * self.count]
            series = (_rule(self.count)[2].T @ own.T) * (high - low)
            beyond = (x >= high).all(axis=1)
            within = ~beyond & (x > low).any(axis=1)
            total[beyond] += series.sum(axis=0)
            t = np.clip((x[within] - low) * (2 / np.maximum(high - low, 1e-300)) - 1, -1, 1)
            total[within] += _clenshaw(series, t)
        return np.asarray(total.T + 0 * values.sum(axis=1, keepdims=True))


class Antiderivative:
    """∫ from the first edge to any x up to the last, for each row of an integrand.

    Rows whose series has not converged get three times the nodes, and then adaptive panels.

    Args:
        edges: From `piece_edges`.
        nodes: About how many nodes the whole range gets at first.
        tolerance: For the series' last terms, as a share of the integrand at its ends, or of `floor`.
        fine_grid: Use adaptive panels on a fine grid for every row.
    """

    def __init__(
        self,
        integrand: Integrand,
        edges: Array,
        nodes: int = 40,
        tolerance: float = 3e-8,
        floor: float = 1e-300,
        fine_grid: bool = False,
    ) -> None:
        pieces = edges.shape[-1] - 1
        count = nodes if pieces == 1 else max(_FEWEST_NODES, round(nodes * pieces**-0.7))
        self._integrand, self._edges, self._fine_grid = integrand, edges, fine_grid
        self._first = _Series(integrand, None, edges, count)
        values = self._first.values
        self._scale = np.maximum(np.maximum(np.abs(values[:, 0]), np.abs(values[:, -1])), floor)
        self._allowed, tail = tolerance * self._scale, self._first.tail()
        self.finite: Array = np.isfinite(tail)
        self.rough: Array = self.finite & ((tail > self._allowed) | fine_grid)

    @cached_property
    def _refinements(self) -> list[tuple[Array, _Series | Panels]]:
        """Better integrals for the rough rows, each with every row's place in it, or −1."""
        rows, parts = np.flatnonzero(self.rough), []

        def keep(part: _Series | Panels, final: Array) -> None:
            indices = np.full(len(self.rough), -1)
            indices[rows[final]] = np.flatnonzero(final)
            parts.append((indices, part))

        if len(rows) and not self._fine_grid:
            series = _Series(self._integrand, rows, self._edges, 3 * self._first.count)
            still = series.tail() > self._allowed[rows]
            keep(series, ~still)
            rows = rows[still]
        if len(rows):
            low, high = self._edges.flat[0], self._edges.flat[-1]
            scale = np.maximum(self._scale[rows], np.median(np.abs(self._first.values[rows]), axis=1))
            panels = _FINE_PANELS if self._fine_grid else FIRST_PANELS
            keep(Panels(self._integrand, rows, low, high, scale, panels), np.ones(len(rows), dtype=bool))
        return parts

    def __call__(self, x: Array, rows: Array | None = None) -> Array:
        """Shape (R, M) for x of shape (M,) or (R, M). Beyond the edges the integrand counts as zero."""
        x = np.ascontiguousarray(x, dtype=float)
        total = self._first(x, rows)
        for indices, part in self._refinements:
            own = indices if rows is None else indices[rows]
            if (some := own >= 0).any():
                total[some] = part(x if x.ndim == 1 else x[some], own[some])
        return total

    @property
    def first(self) -> Array:
        """The integrand just inside the first edge, shape (N,)."""
        return np.asarray(self._first.values[:, 0])

    @property
    def total(self) -> Array:
        """The integral over the whole range, shape (N,)."""
        return np.asarray(self(np.array([self._edges.flat[-1]]))[:, 0])


class SomeRows:
    """Some rows of an Antiderivative, which share its work."""

    def __init__(self, whole: "Antiderivative | SomeRows", rows: Array) -> None:
        self._whole, self._rows = whole, np.arange(len(whole.finite))[rows]
        self.finite: Array = whole.finite[rows]
        self.rough: Array = whole.rough[rows]

    def __call__(self, x: Array, rows: Array | None = None) -> Array:
        return self._whole(x, self._rows if rows is None else self._rows[rows])
