"""A user's own measurements, checked and made into a dataset."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.cosmology.standard import STANDARD
from friedmann.datasets.candles import Candles
from friedmann.datasets.distances import Distances, described, lenses
from friedmann.datasets.gaussian import (
    BAO_QUANTITIES,
    AcousticScales,
    GaussianData,
    HubbleRates,
    Provenance,
    bao_value,
    rough_distances,
)
from friedmann.datasets.growth import GROWTH, GROWTH_RATE, Clustering, GrowthRates, fiducial_product
from friedmann.datasets.noise import Noise, correlated_noise
from friedmann.datasets.scatter import ScatteredCandles
from friedmann.datasets.supernovae import Supernovae, compress, rough_modulus
from friedmann.datasets.user.names import DISTANCE_KINDS, quantity_named
from friedmann.errors import InputError, unknown_name
from friedmann.parameters.priors import Uniform
from friedmann.storage import fingerprint
from friedmann.tables.cells import to_number
from friedmann.tables.files import MOST_ROWS
from friedmann.tables.units import RATE
from friedmann.theory.requirements import HIGHEST_LATE_Z

QUANTITY_CHOICES = "DM, DH, DV or DA (each over r_d), an inverse such as rd/DV, DM/DH, H*rd, theta or fsigma8"
UNITS = {"H": RATE, "magnitude": "mag", "H*rd": "km/s", "theta": "deg"}
# Distances in Mpc, and not over r_d, would be larger than this.
_LARGEST_BAO = 200
# In magnitudes. Quasars scatter by 1.5 about the Hubble diagram, and placeholders such as 0 and −99 by more.
_FURTHEST_CANDLE = 10
# In dex: the relations in use scatter by 0.2 to 0.5.
_WIDEST_SCATTER = 2


def rough_value(quantities: Array, z: Array) -> Array:
    """H, fσ8 or BAO quantities in a usual ΛCDM, enough to tell what a number can be."""
    across, along = (SPEED_OF_LIGHT / 1e4 * distance for distance in rough_distances(z))
    rough = np.where(quantities == "H", 70 / rough_distances(z)[1], 0.9 / (2 + z))
    rough = np.where(quantities == GROWTH_RATE, 0.8, rough)
    for name in BAO_QUANTITIES.keys() & set(quantities.tolist()):
        rough = np.where(quantities == name, bao_value(name, z, across, along), rough)
    return rough


def is_placeholder(values: Array) -> bool:
    """Whether all the values are one number, as those of a planned survey may be."""
    return len(values) > 1 and not np.ptp(values)


@dataclass(frozen=True)
class Origin:
    """Where measurements were read: `place` names a row, and `matrix` the covariance, in messages."""

    source: Provenance
    place: Callable[[int], str]
    matrix: str

    def require(self, holds: Array, column: Array, what: str, rule: str) -> None:
        if not holds.all():
            row = int(np.argmin(holds))
            raise InputError(f"{self.place(row)}: {what} is {column[row]:g}, but {rule}.")


def _origin(name: str | Origin) -> Origin:
    return (
        name if isinstance(name, Origin) else Origin(Provenance(name), lambda i: f"{name}, row {i + 1}", name)
    )


def _unit(given: object) -> str:
    return str(getattr(given, "unit", None) or "").replace("redshift", "").replace("mag(AB)", "")


def _array(given: Any, what: str, origin: Origin, unit: str = "") -> Array:
    """Numbers in `unit`, with NaN for whatever is masked."""
    try:
        mask = getattr(given, "mask", False)
        if hasattr(given, "isna"):
            given, mask = given.to_numpy(dtype=float, na_value=np.nan), False
        numbers = np.where(mask, np.nan, np.asarray(getattr(given, "unmasked", given), dtype=float))
        if _unit(given) == "%":
            raise ValueError("give it in the unit of the values, and not in %")
        return np.asarray(numbers * given.unit.to(unit)) if _unit(given) else numbers
    except (TypeError, ValueError) as error:
        raise InputError(f"{origin.source.name}: cannot read {what} as numbers: {error}.") from error


def _column(given: ArrayLike, what: str, size: int, origin: Origin, unit: str = "") -> Array:
    column = _array(given, what, origin, unit)
    column = np.full(size, column) if column.ndim == 0 else column
    if column.shape != (size,):
        raise InputError(f"{origin.source.name}: {what} has shape {column.shape}, not ({size},).")
    origin.require(np.isfinite(column), column, what, "it must be a finite number, and not masked")
    return column


def _checked(
    z: ArrayLike,
    value: ArrayLike,
    sigma: ArrayLike | None,
    covariance: ArrayLike | None,
    origin: Origin,
    unit: str = "",
) -> tuple[Array, Array, Noise]:
    name, size = origin.source.name, _array(z, "z", origin).size
    if not 0 < size <= MOST_ROWS:
        raise InputError(f"{name} has {size:,} rows; a table must have from 1 to {MOST_ROWS:,}.")
    stated, given = [_unit(value), _unit(covariance if sigma is None else sigma)], value
    z, value = _column(z, "z", size, origin), _column(value, "the value", size, origin, unit)
    if stated[0] and not stated[1] and not np.isclose(getattr(given, "unit").to(unit), 1):  # noqa: B009
        raise InputError(
            f"{name}: the values are in {stated[0]}, but the errors have no unit. Give them one."
        )
    origin.require((z >= 0) & (z <= HIGHEST_LATE_Z), z, "z", f"it must lie between 0 and {HIGHEST_LATE_Z}")
    if sigma is not None and covariance is None:
        errors = _column(sigma, "the error", size, origin, unit)
        origin.require(errors > 0, errors, "the error", "it must be positive")
        return z, value, Noise(errors)
    if covariance is None or sigma is not None:
        raise InputError(f"{name} needs either sigma or the total covariance, and not both.")
    matrix = _array(covariance, "the covariance", origin, f"({unit})2" if unit else "")
    if matrix.shape != (size, size):
        raise InputError(f"{origin.matrix}: the covariance has shape {matrix.shape}, not ({size}, {size}).")
    return z, value, correlated_noise(matrix, origin.matrix)


def hubble_data(
    z: ArrayLike,
    value: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    covariance: ArrayLike | None = None,
    name: str | Origin = "H(z)",
) -> HubbleRates:
    """Measurements of H(z) in km/s/Mpc, with independent errors `sigma` or a total covariance."""
    origin = _origin(name)
    z, value, noise = _checked(z, value, sigma, covariance, origin, "km s-1 Mpc-1")
    # A noisy measurement may fall below zero, but a placeholder such as -99 does so by far more.
    origin.require(value > -3 * noise.sigma, value, "H", "it must be positive")
    return HubbleRates(origin.source, z, value, noise, np.full(len(z), "H"))


def bao_data(
    z: ArrayLike,
    value: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    quantity: str | Sequence[str],
    covariance: ArrayLike | None = None,
    name: str | Origin = "BAO",
) -> GaussianData:
    """BAO, each in the quantity that was measured. `quantity` names it for all rows, or for each.

    It is "DM", "DH", "DV" or "DA" (each over r_d), an inverse such as "rd/DV", "DM/DH", "DH/DM", "H*rd"
    (km/s), "theta" (r_d/D_M in degrees), or "fsigma8" where that was fitted together with the distances.
    """
    origin = _origin(name)
    texts = [quantity] if isinstance(quantity, str) else [str(text) for text in quantity]
    named = [found.name if (found := quantity_named(text)) and not found.is_scaled else "" for text in texts]
    for row in (row for row, each in enumerate(named) if each in ("", GROWTH_RATE)):
        raise InputError(f"{origin.place(row)}: the quantity {texts[row]!r} is not {QUANTITY_CHOICES}.")
    unit = UNITS.get(named[0], "") if len(set(named)) == 1 else ""
    z, value, noise = _checked(z, value, sigma, covariance, origin, unit)
    origin.require(z > 0, z, "z", "it must be positive")
    quantities = np.array(named * len(z) if isinstance(quantity, str) else named)
    if len(quantities) != len(z):
        raise InputError(f"{origin.source.name} has {len(z)} redshifts, but {len(texts)} quantities.")
    is_growth = quantities == GROWTH
    origin.require(value > -3 * noise.sigma * is_growth, value, "the value", "it must be positive")
    rule = f"a distance over r_d lies between 0 and {_LARGEST_BAO}"
    origin.require((value < _LARGEST_BAO) | (quantities == "H*rd"), value, "the value", rule)
    return (Clustering if is_growth.any() else AcousticScales)(origin.source, z, value, noise, quantities)


def growth_data(
    z: ArrayLike,
    value: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    quantity: str | Sequence[str] = GROWTH,
    fiducial: ArrayLike | None = None,
    covariance: ArrayLike | None = None,
    name: str | Origin = "fσ8",
) -> GrowthRates:
    """Measurements of fσ8(z), with the Alcock-Paczynski correction where `fiducial` is given.

    `quantity` is "f" for the growth rate itself, which takes no correction: for all rows, or for each.
    `fiducial` is the Ω_m of the flat ΛCDM that each survey assumed, or its H D_A in km/s; NaN for none.
    """
    origin = _origin(name)
    z, value, noise = _checked(z, value, sigma, covariance, origin)
    origin.require(value > -3 * noise.sigma, value, "the value", "it must be positive")
    quantities = np.array([quantity] * len(z) if isinstance(quantity, str) else quantity)
    if quantities.shape != z.shape or not set(quantities) <= {GROWTH, GROWTH_RATE}:
        raise InputError(
            f'{origin.source.name}: quantity must be "{GROWTH}" or "f", for all rows or for each.'
        )
    products = None
    if fiducial is not None:
        given = _array(fiducial, "the fiducial cosmology", origin, "km/s")
        if given.shape not in ((), z.shape):
            raise InputError(f"{origin.source.name}: fiducial has shape {given.shape}, not {z.shape}.")
        given = np.where((z > 0) & (quantities == GROWTH), given, np.nan)
        products = np.where(given > 1, given, fiducial_product(z, given.clip(0, 1)))
        ratio = products / fiducial_product(z.clip(1e-9), 0.3)
        wrong = (given <= 0) | (ratio < 0.5) | (ratio > 2)
        rule = "it must be Ω_m, or H D_A in km/s, or NaN for a row that has none"
        origin.require(~wrong, given, "the fiducial value", rule)
    return GrowthRates(origin.source, z, value, noise, quantities, products)


def supernova_data(
    z: ArrayLike,
    value: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    z_hel: ArrayLike | None = None,
    covariance: ArrayLike | None = None,
    scatter: float | str = 0.0,
    names: Sequence[str] = (),
    name: str | Origin = "supernovae",
) -> Supernovae | ScatteredCandles:
    """Standardised magnitudes or distance moduli, whose common offset is integrated out.

    Args:
        z: The redshift of the Hubble diagram. The heliocentric `z_hel` defaults to it.
        scatter: An intrinsic scatter in magnitudes, added in quadrature, or a name under which it is fitted.
        names: The supernovae, so that a sample that shares some is refused.
    """
    origin = _origin(name)
    z, value, noise = _checked(z, value, sigma, covariance, origin, "mag")
    origin.require(z > 0, z, "z", "it must be positive")
    z_hel = z if z_hel is None else _column(z_hel, "z_hel", len(z), origin)
    origin.require(np.abs(z_hel - z) < 0.02 * (1 + z), z_hel, "z_hel", "it must be close to z")
    if z.min() == z.max():
        raise InputError(
            f"{origin.source.name}: supernovae at a single redshift say nothing of the expansion."
        )
    offsets = value - rough_modulus(z)
    near = np.abs(offsets - np.median(offsets)) < _FURTHEST_CANDLE
    rule = f"that is over {_FURTHEST_CANDLE} magnitudes off the Hubble diagram. Remove any placeholder"
    origin.require(near | is_placeholder(value), value, "the magnitude", rule)
    if len(names) not in (0, len(z)):
        raise InputError(f"{origin.source.name} has {len(z)} redshifts, but {len(names)} names.")
    fixed = _fixed_scatter(str(scatter), origin)
    if fixed and covariance is None:
        noise = Noise(np.hypot(noise.sigma, fixed))
    elif fixed:
        total = _array(covariance, "the covariance", origin, "mag2") + fixed**2 * np.eye(len(z))
        noise = correlated_noise(total, origin.matrix)
    digest = fingerprint("supernovae", z, z_hel, value, noise.sigma, noise.digest)
    form, labels = compress(z, z_hel, value, np.full(len(z), np.nan), noise), [str(each) for each in names]
    candles = Supernovae(origin.source, digest, form, lambda: noise, lambda: labels)
    return candles if fixed is not None else ScatteredCandles(candles, str(scatter))


def distance_data(
    z: ArrayLike,
    value: ArrayLike,
    sigma: ArrayLike | None = None,
    *,
    kind: str,
    z_source: ArrayLike | None = None,
    covariance: ArrayLike | None = None,
    name: str | Origin = "distances",
) -> Distances:
    """Distances in Mpc, with Gaussian errors.

    `kind` is "luminosity" for D_L of light, "sirens" for that of gravitational waves, "angular" for D_A, or
    "time-delays" for D_Δt of lenses at `z` with sources at `z_source`.
    """
    origin, is_planned = _origin(name), not np.ndim(value) and np.ndim(z)
    if kind not in DISTANCE_KINDS:
        raise unknown_name("kind", kind, DISTANCE_KINDS)
    z, value, noise = _checked(z, value, sigma, covariance, origin, "Mpc")
    origin.require(z > 0, z, "z", "it must be positive")
    if (z_source is None) == (kind == "time-delays"):
        raise InputError(f"{origin.source.name}: time delays need z_source, and no other distances take it.")
    across, sources = rough_distances(z)[0], np.full(len(z), np.nan)
    usual = SPEED_OF_LIGHT / 70 * across * (1 / (1 + z) if kind == "angular" else 1 + z)
    if z_source is not None:
        sources = _column(z_source, "z_source", len(z), origin)
        origin.require((z < sources) & (sources <= HIGHEST_LATE_Z), sources, "z_source", "it must exceed z")
        usual /= (1 + z) * (1 - across / rough_distances(sources)[0])
    near = (np.abs(np.log(np.abs(value / usual) + 1e-9)) < np.log(4)) & (value > 0)
    near |= np.abs(value - usual) < 5 * noise.sigma
    rule = "that is over 4 times off ΛCDM's. Check the row, the kind, and that the unit is Mpc"
    origin.require(near | is_placeholder(value) | bool(is_planned), value, "the distance", rule)
    kinds, source = np.full(len(z), DISTANCE_KINDS[kind]), replace(origin.source, objects=lenses(z, sources))
    return Distances(source, z, value, noise, np.array(described(kinds, sources)), kinds, sources)


def candle_data(
    z: ArrayLike,
    value: ArrayLike,
    sigma: ArrayLike,
    *,
    x: ArrayLike,
    x_sigma: ArrayLike,
    x_is_flux: bool = False,
    deconvolve: bool | None = None,
    label: str = "",
    name: str | Origin = "candles",
) -> Candles:
    """Candles with log₁₀ L = intercept + slope x, and a scatter about that. All three are fitted.

    Args:
        value: log₁₀ of the flux F in cgs units, where L = 4π D_L² F.
        x_is_flux: Whether x is log₁₀ of a flux too, which the relation takes as a luminosity.
        deconvolve: Whether to correct for errors that widen the spread of x. Say so where that matters.
        label: An ending for the parameters' names, as in slope_LABEL.
    """
    origin = _origin(name)
    z, value, noise = _checked(z, value, sigma, None, origin)
    x, x_sigma = _column(x, "x", len(z), origin), _column(x_sigma, "the error of x", len(z), origin)
    origin.require(z > 0, z, "z", "it must be positive")
    origin.require(x_sigma >= 0, x_sigma, "the error of x", "it cannot be negative")
    for what, column in (("log F", value), ("x", x)):
        rule = "that is over 10 from the median. Give logarithms, and remove any placeholder"
        origin.require(np.abs(column - np.median(column)) < 10, column, what, rule)
    if label and not f"_{label}".isidentifier():
        raise InputError(f"{origin.source.name}: a label has letters, digits and _ alone, unlike {label!r}.")
    data = Candles(origin.source, z, value, noise.sigma, x, x_sigma, np.nan * z, 0 * z, {}, x_is_flux)
    if 0 < np.ptp(value) < 1e-3 or data.rough_fit[2] > 0.75 * _WIDEST_SCATTER:
        raise InputError(
            f"{origin.source.name} follows no linear relation. Give log₁₀ of the flux, and of x."
        )
    if deconvolve is None and data.dilution > 1:
        raise InputError(
            f"{origin.source.name}: the errors of x flatten the slope by about {data.dilution:.1f}σ, and so "
            "bias the distances. Set deconvolve=True to correct that, or False to fit as most papers do."
        )
    data = data.deconvolved() if deconvolve else data
    # The priors are wide, and hold the fit whatever the units are.
    intercept, slope = round(data.rough_fit[0]), round(data.rough_fit[1])
    reach = round(5 + 4 * abs(np.mean(x) + 57 * x_is_flux))
    priors = (
        Uniform(intercept - reach, intercept + reach),
        Uniform(slope - 3, slope + 3),
        Uniform(0, _WIDEST_SCATTER),
    )
    names = (term + f"_{label}" * bool(label) for term in ("intercept", "slope", "scatter"))
    return replace(data, priors=dict(zip(names, priors, strict=True)))


def _fixed_scatter(scatter: str, origin: Origin) -> float | None:
    """The number, or None for the name of a parameter."""
    number = to_number(scatter)
    is_name = scatter.isidentifier() and scatter not in (*STANDARD, "True", "False", "None", "none", "z")
    if not (is_name if number is None else 0 <= number < np.inf):
        raise InputError(
            f"{origin.source.name}: scatter is {scatter}, but must be in magnitudes, or a new parameter's "
            "name such as sigma_int."
        )
    return number
