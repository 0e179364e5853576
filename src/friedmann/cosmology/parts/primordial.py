"""The primordial spectrum: P(k) = A_s (k/k_p)^(n_s − 1 + α_s ln(k/k_p)/2), times any function of k."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.lost import lost_prior
from friedmann.cosmology.parts.part import EVERYTHING, Call, NoSpectra, Parameter, Part, StandardPart, value
from friedmann.cosmology.parts.resolution import resolve
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior, Uniform
from friedmann.usercode.faults import watching
from friedmann.usercode.functions import UserFunction

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

PIVOT = 0.05  # 1/Mpc
# In 1/Mpc: finely where the spectra feel it, and then as far as HMcode's smallest haloes do.
LAST_NEEDED_K = 10.0
LOG_K = np.append(
    np.arange(np.log(3e-6), np.log(LAST_NEEDED_K), 1e-3), np.arange(np.log(1.01 * LAST_NEEDED_K), 14, 0.02)
)
_CHECKED = np.geomspace(3e-6, LAST_NEEDED_K, 701)
_OUTLINED = np.geomspace(3e-5, 1, 96)
_LAST_SCATTERING = 14_000  # Mpc, roughly: a feature at k shows at ℓ = k times this
_REFINEMENTS = (1, 2, 4, 10)
# Where the non-linear correction matters, 15 to a decade.
_NONLINEAR_LOG_K = np.linspace(np.log(2e-3), np.log(7), 54)


@dataclass(frozen=True)
class PowerLaw(StandardPart):
    role = "primordial spectrum"
    changes = frozenset({"spectra"})
    parameters = {
        "logA": Parameter(
            r"\ln(10^{10} A_\mathrm{s})", prior=Uniform(1.61, 3.91), typical=3.044726, aliases=("A_s", "As")
        ),
        "n_s": Parameter(r"n_\mathrm{s}", prior=Uniform(0.8, 1.2), typical=0.9658923, aliases=("ns",)),
    }

    def require_valid(self, settings: Mapping[str, Prior | float], model: "Model") -> None:
        if isinstance(amplitude := settings.get("logA"), float) and 0 < amplitude < 1e-6:
            raise InputError(
                f"logA is ln(10¹⁰ A_s): for A_s = {amplitude:g} it is {np.log(1e10 * amplitude):.3f}."
            )

    def outline(self, universes: "Background") -> dict[str, Array]:
        values = universes.values
        amplitude = values["logA"] if "logA" in values else 2 * np.log(values["S8"])
        return {"ln P(k)": amplitude[:, None] + (values["n_s"][:, None] - 1) * np.log(_OUTLINED / PIVOT)}

    def limits(self, universes: "Background") -> dict[str, Array]:
        return {"S8 must be positive": universes.given["S8"] <= 0} if "S8" in universes.given else {}

    def prepare(self, universe: "Background", call: Call) -> None:
        call.settings |= {"ln_A_s_1e10": value(universe, "logA", 3.0), "n_s": value(universe, "n_s")}
        if "S8" in universe.given:
            call.tables["sigma8"] = sigma8_from_s8(universe)[:, None]


def sigma8_from_s8(universes: "Background") -> Array:
    """Where S8 is a parameter in place of logA."""
    return np.asarray(universes.given["S8"] / np.sqrt(universes.values["Omega_m"] / 0.3))


@dataclass(frozen=True)
class Running(StandardPart):
    role = "running"
    changes = frozenset({"spectra"})
    parameters = {
        "alpha_s": Parameter(
            r"\mathrm{d}n_\mathrm{s}/\mathrm{d}\ln k",
            prior=Uniform(-1, 1),
            standard=0.0,
            symbol="αₛ",
            listed=False,
            aliases=("nrun",),
        )
    }

    def outline(self, universes: "Background") -> dict[str, Array]:
        running = universes.values.get("alpha_s", np.zeros(len(universes)))
        return {"ln P(k)": running[:, None] / 2 * np.log(_OUTLINED / PIVOT) ** 2}

    def prepare(self, universe: "Background", call: Call) -> None:
        call.settings["alpha_s"] = value(universe, "alpha_s", 0.0)


@dataclass(frozen=True)
class PrimordialFeature(Part):
    """P(k) over the power law, as a function of k in 1/Mpc."""

    function: UserFunction

    changes = frozenset({"spectra"})
    leaves = EVERYTHING
    reads = frozenset({"logA", "n_s"})
    suffix = "P(k)"

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.function.arguments[1:]

    def ratio(self, universes: "Background", k: Array) -> Array:
        """Shape (N, K)."""
        return self.function(universes.values, k=k)

    def check(self, universes: "Background") -> list[str]:
        with watching() as faults:
            ratio = self.ratio(universes, _CHECKED)
        fault = "is negative" if np.isfinite(ratio).all() else "is negative or not finite"
        finding = f"The primordial P(k) of {universes.model.name} {fault} at k = {{}} /Mpc"
        return lost_prior(~((ratio >= 0) & (ratio < np.inf)), _CHECKED, finding, faults)

    def outline(self, universes: "Background") -> dict[str, Array]:
        return {"ln P(k)": np.log(np.maximum(self.ratio(universes, _OUTLINED), 1e-30))}

    def prepare(self, universe: "Background", call: Call) -> None:
        reshape(call, lambda k: self.ratio(universe, k)[0])


def reshape(call: Call, factor: Callable[[Array], Array]) -> None:
    """Multiply the call's primordial spectrum by a function of k, and have CLASS resolve the product."""

    def total(k: Array) -> Array:
        return np.asarray(factor(k) * np.interp(np.log(k), *call.tables.get("primordial", np.ones((1, 2))).T))

    k = np.exp(LOG_K)
    ratio = total(k)
    if len(faulty := np.flatnonzero(~(np.isfinite(ratio) & (ratio >= 0)))):
        first = faulty[0]
        if k[first] < LAST_NEEDED_K:
            raise NoSpectra(
                f"The primordial spectrum is {'negative' if ratio[first] < 0 else 'not finite'} at k = "
                f"{k[first]:.3g}/Mpc. CLASS needs it from {k[0]:.0e} to {LAST_NEEDED_K:.0f}/Mpc"
            )
        ratio[first:] = ratio[first - 1]  # a formula need not hold so far beyond the CMB
    if (ratio == 1).all():
        return
    by_ell = total(np.arange(2, call.ell_max + 1) / _LAST_SCATTERING)
    errors = {factor: _interpolation_error(by_ell, factor) for factor in _REFINEMENTS}
    if not errors[_REFINEMENTS[-1]] < 3:
        raise NoSpectra(
            "The primordial spectrum jumps, or has features narrower than about 0.001/Mpc: smooth it"
        )
    call.tables["primordial"] = np.column_stack([LOG_K, ratio])
    call.settings |= _finer(next((f for f in errors if errors[f] < 0.02), _REFINEMENTS[-1])) | _denser(ratio)


def _finer(factor: int) -> dict[str, float]:
    """CLASS's settings for multipoles that are `factor` times closer."""
    if factor == 1:
        return {"k_per_decade_primordial": 100}
    return {
        "l_linstep": 40 // factor,
        "l_logstep": 1 + 0.12 / factor,
        "q_linstep": 0.35,
        "k_per_decade_primordial": 100 * factor,
        "k_per_decade_for_pk": 15,
    }


def _denser(ratio: Array) -> dict[str, float]:
    """CLASS's wavenumbers for P(k), whose logarithm it interpolates."""
    from scipy.ndimage import gaussian_filter1d

    # As in native/tables.c, each wavenumber takes the mean around it, and the deepest troughs do not count.
    log_mean = np.log(gaussian_filter1d(ratio, 60) + 1e-3)
    misfit = resolve(
        lambda log_k: np.interp(log_k, LOG_K, log_mean),
        _NONLINEAR_LOG_K,
        allowed=0.25,
        refusal=lambda log_k: (
            f"The primordial spectrum changes abruptly near k = {np.exp(log_k):.2g}/Mpc, where the "
            "non-linear correction cannot follow it: smooth it over a factor of two in k"
        ),
    ).misfit
    if misfit > 0.12:
        return {"k_per_decade_for_pk": 30, "nonlinear_min_k_max": 6}
    return {"k_per_decade_for_pk": 15} if misfit > 2e-3 else {}


def _interpolation_error(ratio: Array, factor: int) -> float:
    """The χ², under cosmic variance, of interpolating between the multipoles of `_finer(factor)`."""
    from scipy.interpolate import make_interp_spline

    ell, nodes = np.arange(2, len(ratio) + 2), [2]
    while (following := nodes[-1] + min(max(int(0.12 / factor * nodes[-1]), 1), 40 // factor)) <= ell[-1]:
        nodes.append(following)
    inside = slice(nodes[-6] - 1)  # a spline is poor near its end
    error = make_interp_spline(nodes, ratio[np.subtract(nodes, 2)], k=5)(ell[inside]) - ratio[inside]
    return float((ell[inside] + 0.5) @ error**2 / np.median(ratio) ** 2)
