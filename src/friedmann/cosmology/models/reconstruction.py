"""w(z) with no formula: the Gaussian process behind a smoothing spline, in the scale factor.

The prior is p(w | λ) ∝ exp[−∫ (d²w/da²)² da / 2λ²] (Wahba 1978). It leaves a straight line free, and
penalises every bend alike. In its principal components e_n,

    w(a) = w_p + w_slope (a_p − a) + w_rms Σ_n ξ_n e_n(a),   ξ_n ~ N(0, 1).

The hyperparameter w_rms ∝ λ is the rms departure from the line, and is sampled with the rest. The line, the
rms and the components are taken with the weight a⁴(1 − a), which is about where distances measure w. That
choice separates the parameters for the sampler, and leaves the prior of the bends as it is.
Before z = 3 the density is constant, since a line that is extrapolated would let it rule the early universe.
"""

from functools import cache

import numpy as np
from numpy.polynomial import Chebyshev, Legendre

from friedmann.arrays import Array, Values
from friedmann.cosmology.model import Model
from friedmann.cosmology.parts.dark_energy import DarkEnergy
from friedmann.parameters.priors import Gaussian, LogUniform, Prior, Uniform

# The components after these hold under 1% of the variance.
MODES = tuple(f"xi_{order}" for order in range(1, 7))
LAST_REDSHIFT = 3.0
PIVOT = 5 / 7  # about the mean of the weight: z = 0.4
_SPAN, _MOST_E_FOLDS = (1 / (1 + LAST_REDSHIFT), 1.0), np.log1p(LAST_REDSHIFT)
_DEGREE = 24


def components(a: Array) -> Array:
    """e_n(a), shape (len(a), modes)."""
    nodes, weights = np.polynomial.legendre.leggauss(2 * _DEGREE)
    nodes = np.interp(nodes, (-1, 1), _SPAN)
    weights *= nodes**4 * (1 - nodes)
    root = np.sqrt(weights / weights.sum())
    # These second derivatives are orthonormal, so their coefficients are independent under the prior.
    bends = [Legendre.basis(n, _SPAN).integ(2) * np.sqrt(2 * n + 1) for n in range(_DEGREE)]
    bends = [bend - Legendre.fit(nodes, bend(nodes), 1, _SPAN, w=root) for bend in bends]
    mixing, sizes, _ = np.linalg.svd([bend(nodes) * root for bend in bends], full_matrices=False)
    # Each is positive today, whatever signs the linear algebra chose.
    mixing *= np.sign([bend(1.0) for bend in bends] @ mixing) / np.linalg.norm(sizes)
    return np.asarray(np.column_stack([bend(a) for bend in bends]) @ mixing[:, : len(MODES)])


@cache
def _integrals() -> Array:
    """Chebyshev coefficients of ∫ e_n d ln(1+z) from today, shape (terms, modes)."""
    e_folds = np.interp(np.polynomial.chebyshev.chebpts1(2 * _DEGREE), (-1, 1), (0, _MOST_E_FOLDS))
    series = (Chebyshev.fit(e_folds, e, _DEGREE, (0, _MOST_E_FOLDS)) for e in components(np.exp(-e_folds)).T)
    return np.column_stack([each.integ(lbnd=0).coef for each in series])


class Spline:
    """The density over today's, exp[3 ∫ (1 + w) d ln(1+z)]. In the future only the line goes on."""

    arguments = ("z", "w_p", "w_slope", "w_rms", *MODES)

    def __call__(self, values: Values, **columns: Array) -> Array:
        e_folds = np.minimum(np.log1p(columns["z"]), _MOST_E_FOLDS)
        pivot, slope = values["w_p"][:, None], values["w_slope"][:, None]
        line = (1 + pivot + PIVOT * slope) * e_folds + slope * np.expm1(-e_folds)
        sizes = values["w_rms"][:, None] * np.column_stack([values[name] for name in MODES])
        unit = 2 * np.maximum(e_folds, 0) / _MOST_E_FOLDS - 1
        terms = np.polynomial.chebyshev.chebvander(unit, _DEGREE + 1) @ _integrals()
        bends = sizes @ terms.T if e_folds.ndim == 1 else np.einsum("nk,nmk->nm", sizes, terms)
        return np.asarray(np.exp(3 * (line + bends)))


_PRIORS: dict[str, Prior] = {
    "w_p": Uniform(-2, 0),
    "w_slope": Uniform(-4, 3),
    "w_rms": LogUniform(0.01, 0.5),
    **dict.fromkeys(MODES, Gaussian(0, 1)),
}
spline_w = Model.of(
    "spline-w",
    DarkEnergy(Spline(), breaks=(LAST_REDSHIFT,), perturbations="ppf"),
    defaults=_PRIORS,
    description="A reconstruction of w(z): a smoothing spline, with its stiffness marginalised.",
    labels={"w_p": r"w_\mathrm{p}", "w_slope": r"w_\mathrm{slope}", "w_rms": r"w_\mathrm{rms}"}
    | {name: rf"\xi_{name[3:]}" for name in MODES},
    citations=("Wahba1978",),
    title="Spline w(z)",
    latent=MODES,
)
