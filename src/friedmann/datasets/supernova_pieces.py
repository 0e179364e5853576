"""A longer quadratic form for supernovae, for distances with kinks that one polynomial cannot follow."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.numerics.quadrature import chebyshev_nodes, interpolation_matrix, to_coefficients
from friedmann.datasets.noise import Noise

# The farthest supernovae keep their own distances: they are few, and span half of the range.
_FARTHEST = 32
_NODES_PER_PIECE, _LONGEST_PIECE = 10, 0.3  # in ln(1+z)


def _cuts(low: float, high: float, kinked: bool) -> Array:
    """The starts of pieces. Beyond a kink s has a term in 1/x, so a piece must be short for its x."""
    cuts = [low]
    while cuts[-1] < high:
        cuts.append(cuts[-1] + (min(_LONGEST_PIECE, 0.6 * cuts[-1]) if kinked else _LONGEST_PIECE))
    return np.asarray(low + (np.array(cuts[:-1]) - low) * (high - low) / (cuts[-1] - low))


@dataclass(frozen=True, eq=False)
class Pieces:
    """χ² = |s response − observed|², for the smooth part s of the magnitude at `nodes`.

    Between a model's fixed breaks s is interpolated, unless a piece has fewer supernovae than nodes.

    Attributes:
        tails: Shape (nodes, 2 × pieces): to the last two Chebyshev coefficients of each interpolated piece.
        response: If M_B is a parameter, has further rows: for a shift of each calibrator, and then for M_B.
    """

    nodes: Array
    tails: Array
    response: Array
    observed: Array

    @classmethod
    def of(cls, z: Array, flow: Array, data: Array, noise: Noise, level: Array, breaks: Array) -> Self:
        """`data` are the magnitudes less what is known, `level` is `compress`'s, and `breaks` are ln(1+z)."""
        x, blocks, nodes, interpolated = np.log1p(z), [], list[Array](), []
        low, high = x[flow].min(), np.sort(x[flow])[-min(_FARTHEST, flow.sum())]
        ends = np.unique([low, high, *breaks[(breaks > low) & (breaks < high)]])
        cuts = (_cuts(a, b, kinked=(breaks <= a).any()) for a, b in pairwise(ends))
        for start, end in pairwise([*(cut for each in cuts for cut in each), high, np.inf]):
            rows = np.flatnonzero(flow & (x >= start) & (x < end))
            own, place = np.unique(z[rows], return_inverse=True)
            if len(own) > _NODES_PER_PIECE and end < np.inf:
                interpolated.append(sum(map(len, nodes)))
                own = np.expm1(start + (end - start) * chebyshev_nodes(_NODES_PER_PIECE))
                weights = interpolation_matrix(_NODES_PER_PIECE, (x[rows] - start) / (end - start))
            else:
                weights = np.eye(len(own))[:, place]
            nodes.append(own)
            blocks.append(np.zeros((len(own), len(z))))
            blocks[-1][:, rows] = weights
        tails = np.zeros((sum(map(len, nodes)), len(interpolated), 2))
        for piece, first in enumerate(interpolated):
            tails[first : first + _NODES_PER_PIECE, piece] = to_coefficients(_NODES_PER_PIECE)[:, -2:]
        if not level.any():
            blocks += [np.flatnonzero(~flow)[:, None] == np.arange(len(z)), np.ones((1, len(z)))]
        whitened = noise.whiten(np.vstack([*blocks, data]))
        whitened -= np.outer(whitened @ level, level)
        # The triangle of a QR decomposition keeps every inner product of the design and the data.
        triangle = np.asarray(np.linalg.qr(whitened.T, mode="r")).T
        return cls(np.concatenate(nodes), tails.reshape(len(tails), -1), triangle[:-1], triangle[-1])

    def chi2(self, smooth: Array) -> Array:
        residuals = smooth @ self.response - self.observed
        return np.asarray(np.einsum("ij,ij->i", residuals, residuals))

    def tail(self, smooth: Array) -> Array:
        """What bounds the error of interpolation, in magnitudes."""
        return np.asarray(np.abs(smooth[:, : len(self.tails)] @ self.tails).max(axis=1, initial=0))
