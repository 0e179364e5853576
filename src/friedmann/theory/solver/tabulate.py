"""From one universe of a model to its tables, or the reason why CLASS could not carry them."""

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import Background
from friedmann.cosmology.primordial import primordial_ratio
from friedmann.theory.solver.tables import LAST_NEEDED_K, LOG_A, LOG_K, Component, FieldTable, Primordial
from friedmann.usercode.faults import watching

_REDSHIFTS = np.expm1(-LOG_A)
_LAST_SCATTERING = 14_000  # Mpc, roughly: a feature at k shows at ℓ = k times this
_REFINEMENTS = (1, 2, 4, 10)
_MOST_HALVINGS, _MOST_FIELD_VALUES = 24, 20_000


class NoTable(Exception):
    """The message says why."""


def require_visible(background: Background) -> None:
    """Refuse a closed universe in which light from last scattering has passed the opposite pole."""
    curvature = float(background.values["Omega_k"][0])
    if curvature < 0 and np.sqrt(-curvature) * background.comoving_distance(np.array([1e5]))[0, 0] >= np.pi:
        raise NoTable(
            "Last scattering lies at or beyond the antipode of this closed universe, where CLASS has no "
            "spectra. Raise Omega_k or omega_cdm"
        )


def component(background: Background, conserved_pressure: bool) -> Component | None:
    """The dark energy, unless it is a cosmological constant."""
    from scipy.interpolate import CubicSpline

    density, fluids = background.dark_energy(_REDSHIFTS)[0], background.fluids(_REDSHIFTS)[0]
    if not np.isfinite(density).all():
        first = _REDSHIFTS[~np.isfinite(density)].min()
        raise NoTable(f"The dark-energy density must be finite up to z = 1e14, and is not at z = {first:.2g}")
    if not np.isfinite(background.e(_REDSHIFTS)).all():
        raise NoTable("H² is not positive at all times")
    if np.ptp(density) <= 1e-12:
        return None
    coarse = CubicSpline(LOG_A[1::2], density[1::2])(LOG_A[2::2])
    error = abs(coarse - density[2::2]) / (fluids + abs(density))[2::2]
    if error.max() > 5e-3:
        where = _REDSHIFTS[2::2][error.argmax()]
        raise NoTable(f"The dark-energy density jumps near z = {where:.2g}, so it has no pressure: smooth it")
    if background.model.perturbations == "ppf":
        return Component(density, "ppf")
    return Component(density, "conserved" if conserved_pressure else "vacuum")


def field(background: Background) -> FieldTable:
    """The potential along the path and a little beyond, in steps that are halved until they serve."""
    from scipy.interpolate import CubicSpline

    with watching() as faults:
        solved = background.field()
    start, (low, high), today = solved.start[0], solved.span[0], solved.density(np.zeros(1))[0, 0]
    if not np.isfinite([start, low, high, today]).all():
        raise NoTable(faults[0] if faults else "The field has no solution that closes today's budget")
    # Many potentials end at φ = 0, so the margins keep to their side of it.
    margins = 0.02 * np.minimum(high - low, np.abs([low, high])) + 1e-4 * (high - low < 1e-4)
    phi = np.linspace(low - margins[0], high + margins[1], 401)
    for _ in range(_MOST_HALVINGS):
        middles = (phi[1:] + phi[:-1]) / 2
        potential, between = solved.potential(phi)[0], solved.potential(middles)[0]
        if len(lost := np.append(phi[~np.isfinite(potential)], middles[~np.isfinite(between)])):
            raise NoTable(f"The potential is not finite at phi = {lost[0]:.4g}, near the field")
        rough = abs(CubicSpline(phi, potential)(middles) - between) > 1e-7 * (1 + abs(between))
        if not rough.any():
            return FieldTable(phi, potential, float(start), float(today))
        if len(phi := np.union1d(phi, middles[rough])) > _MOST_FIELD_VALUES:
            break
    raise NoTable("The potential jumps or is too rough to have the second derivative that perturbations need")


def primordial(background: Background, ell_max: int) -> tuple[Primordial | None, int]:
    """The ratio to the power law, if there is one, and how much finer the multipoles must be for it."""
    if background.model.primordial is None:
        return None, 1
    k = np.exp(LOG_K)
    ratio = np.array(primordial_ratio(background, k)[0])
    if len(faulty := np.flatnonzero(~(np.isfinite(ratio) & (ratio >= 0)))):
        first = faulty[0]
        if k[first] < LAST_NEEDED_K:
            raise NoTable(
                f"The primordial spectrum is {'negative' if ratio[first] < 0 else 'not finite'} at k = "
                f"{k[first]:.3g}/Mpc. CLASS needs it from {k[0]:.0e} to {LAST_NEEDED_K:.0f}/Mpc"
            )
        ratio[first:] = ratio[first - 1]  # a formula need not hold so far beyond the CMB
    if (ratio == 1).all():
        return None, 1
    by_ell = primordial_ratio(background, np.arange(2, ell_max + 1) / _LAST_SCATTERING)[0]
    errors = {factor: _interpolation_error(by_ell, factor) for factor in _REFINEMENTS}
    if not errors[_REFINEMENTS[-1]] < 3:
        raise NoTable(
            "The primordial spectrum jumps, or has features narrower than about 0.001/Mpc: smooth it"
        )
    return Primordial(ratio), next((f for f in errors if errors[f] < 0.02), _REFINEMENTS[-1])


def _interpolation_error(ratio: Array, factor: int) -> float:
    """The χ², under cosmic variance, of interpolating between the multipoles of `options.finer(factor)`."""
    from scipy.interpolate import make_interp_spline

    ell, nodes = np.arange(2, len(ratio) + 2), [2]
    while (following := nodes[-1] + min(max(int(0.12 / factor * nodes[-1]), 1), 40 // factor)) <= ell[-1]:
        nodes.append(following)
    inside = slice(nodes[-6] - 1)  # a spline is poor near its end
    error = make_interp_spline(nodes, ratio[np.subtract(nodes, 2)], k=5)(ell[inside]) - ratio[inside]
    return float((ell[inside] + 0.5) @ error**2 / np.median(ratio) ** 2)
