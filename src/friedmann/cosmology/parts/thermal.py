"""The thermal history: primordial helium, the constants that govern recombination, and reionisation."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.lost import lost_prior
from friedmann.cosmology.parts.part import (
    EVERYTHING,
    Call,
    NoSpectra,
    Parameter,
    Part,
    Prediction,
    StandardPart,
    value,
)
from friedmann.cosmology.parts.resolution import resolve
from friedmann.parameters.priors import Uniform
from friedmann.usercode.faults import watching
from friedmann.usercode.functions import UserFunction

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

_TRANSITION = 50.0  # the redshift below which m_e and alpha_em have today's values
_RECOMBINATION = np.geomspace(500, 3000, 12)
_CONSTANTS_AT = np.expm1(np.linspace(0, np.log(1e5), 1153))  # before that all is ionised
_IONISED_AT = np.linspace(0, 48, 961)
_RANGES = {"m_e": (0.7, 1.3), "alpha_em": (0.9, 1.1)}
_THOMSON = 0.06916  # c σ_T ρ_crit / (m_H H0), over h
_HELIUM_MASS = 3.9715  # over hydrogen's
# ln(1+z) at the drag epoch and at last scattering, as scripts/calibrate_thermal_history.py prints them: on
# δY and δY², and on ln m_e, its square, ln α, its square, and their product.
_HELIUM_SHIFTS = np.array([[0.0344, 0.04214], [0.04048, 0.05026]])
_CONSTANT_SHIFTS = np.array(
    [[0.00035, 9e-05, 0.02722, 0.30348, -0.04258], [0.00076, 0.00063, 0.01629, 0.28041, -0.08936]]
)


def bbn_helium(universes: "Background") -> Array:
    """PRIMAT's mass fraction, to 0.0002 for ω_b in 0.015:0.03 and N_eff in 2:5."""
    values = universes.values
    extra = values["N_eff"] - 3.044
    return np.asarray(
        0.2456 + 0.0097 * np.log(values["omega_b"] / 0.02237) + extra * (0.01343 - 8.5e-4 * extra)
    )


def _unknown_to_summaries(what: str, prediction: Prediction, model: "Model") -> str:
    data = {"compressed": "The CMB's compressed data", "abundances": "Abundances from nucleosynthesis"}
    if prediction not in data:
        return ""
    return (
        f"{data[prediction]} assume the standard {what}, which {model.name} changes. Fit the spectra in "
        "their place (--data planck), or late-time data alone."
    )


@dataclass(frozen=True)
class StandardHelium(StandardPart):
    """That of standard nucleosynthesis at ω_b and N_eff, from PRIMAT's table."""

    role = "helium"
    changes = frozenset({"spectra"})

    def limits(self, universes: "Background") -> dict[str, Array]:
        omega_b, n_eff = universes.values["omega_b"], universes.values["N_eff"]
        outside = (omega_b < 0.005) | (omega_b > 0.04) | (n_eff < 0.05) | (n_eff > 10.04)
        return {"The table of primordial helium needs omega_b in 0.005:0.04 and N_eff in 0.05:10": outside}


@dataclass(frozen=True)
class Helium(Part):
    """The mass fraction of helium, free of nucleosynthesis."""

    role = "helium"
    changes = frozenset({"horizon", "spectra"})
    leaves = frozenset({"distances", "growth"})
    matter_power = "nonlinear"
    parameters = {
        "Y_He": Parameter(
            r"Y_\mathrm{He}", prior=Uniform(0.1, 0.4), symbol="Y_He", allowed=(0.05, 0.45), aliases=("YHe",)
        )
    }

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        return _unknown_to_summaries("helium", prediction, model) or super().refusal(prediction, model)

    def outline(self, universes: "Background") -> dict[str, Array]:
        return {"Y_He": (universes.values["Y_He"] - bbn_helium(universes))[:, None]}

    def recombination(self, universes: "Background") -> Array:
        excess = universes.values["Y_He"] - bbn_helium(universes)
        return np.vstack([0 * excess, _HELIUM_SHIFTS @ [excess, excess**2]])

    def prepare(self, universe: "Background", call: Call) -> None:
        call.settings["YHe"] = value(universe, "Y_He")


class Constants(Part):
    """The electron's mass and the fine-structure constant, over today's (Hart and Chluba 2018).

    Atomic energies scale as α² m_e, and Thomson's cross-section as α²/m_e². Helium stays standard.
    """

    role = "constants"
    matter_power = "nonlinear"
    citations = ("Hart2018",)

    def ratios(self, universes: "Background", z: Array) -> Array:
        """m_e and α, shape (2, N, M)."""
        raise NotImplementedError

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        return _unknown_to_summaries("constants", prediction, model) or super().refusal(prediction, model)

    def outline(self, universes: "Background") -> dict[str, Array]:
        return dict(zip(_RANGES, np.log(self.ratios(universes, _RECOMBINATION)), strict=True))

    def recombination(self, universes: "Background") -> Array:
        mass, alpha = np.log(self.ratios(universes, np.array([1080.0]))[..., 0])
        terms = [mass, mass**2, alpha, alpha**2, mass * alpha]
        return np.vstack([mass + 2 * alpha, _CONSTANT_SHIFTS @ terms])

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        """The peaks keep their shape if both densities scale as the atomic energies."""
        mass, alpha = self.ratios(universes, np.array([1080.0]))[..., 0]
        return {name: universes.values[name] / (mass * alpha**2) for name in ("omega_b", "omega_cdm")}

    def prepare(self, universe: "Background", call: Call) -> None:
        mass, alpha = self.ratios(universe, _RECOMBINATION[:1]).ravel().tolist()
        call.settings |= {
            "varying_fundamental_constants": "instantaneous",
            "varying_me": mass,
            "varying_alpha": alpha,
            "varying_transition_redshift": _TRANSITION,
            "bbn_alpha_sensitivity": 0,
        }


@dataclass(frozen=True)
class EarlyConstants(Constants):
    """Other values before z = 50."""

    changes = frozenset({"horizon", "spectra"})
    leaves = frozenset({"distances", "growth"})
    parameters = {
        "m_e": Parameter(
            r"m_\mathrm{e}/m_\mathrm{e,0}",
            prior=Uniform(0.8, 1.2),
            standard=1.0,
            symbol="mₑ",
            listed=False,
            allowed=_RANGES["m_e"],
        ),
        "alpha_em": Parameter(
            r"\alpha/\alpha_0",
            prior=Uniform(0.95, 1.05),
            standard=1.0,
            symbol="α_em",
            listed=False,
            allowed=_RANGES["alpha_em"],
        ),
    }

    def ratios(self, universes: "Background", z: Array) -> Array:
        early = [universes.values.get(name, np.ones(len(universes))) for name in self.parameters]
        return np.where(z > _TRANSITION, np.array(early)[..., None], 1.0)


@dataclass(frozen=True)
class VaryingConstants(Constants):
    """Functions of z. Only the solver then knows when recombination happens."""

    m_e: UserFunction | None
    alpha_em: UserFunction | None

    changes = frozenset({"spectra"})
    leaves = frozenset({"distances", "growth"})
    suffix = "varying constants"

    @property
    def arguments(self) -> tuple[str, ...]:
        functions = filter(None, (self.m_e, self.alpha_em))
        return tuple(dict.fromkeys(name for function in functions for name in function.arguments[1:]))

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction == "horizon":
            return f"Where constants vary with z, as in {model.name}, only CMB spectra give r_d and θ*."
        return super().refusal(prediction, model)

    def ratios(self, universes: "Background", z: Array) -> Array:
        ones = np.ones((len(universes), len(z)))
        return np.array([f(universes.values, z=z) if f else ones for f in (self.m_e, self.alpha_em)])

    def _outside(self, universes: "Background", z: Array) -> Array:
        low, high = np.array(list(_RANGES.values())).T[..., None, None]
        ratios = self.ratios(universes, z)
        return np.asarray(~((ratios >= low) & (ratios <= high)).all(axis=0))

    def check(self, universes: "Background") -> list[str]:
        with watching() as faults:
            outside = self._outside(universes, _CONSTANTS_AT[::8])
        return lost_prior(outside, _CONSTANTS_AT[::8], f"{_IN_RANGE}, and is not at z = {{}}", faults)

    def limits(self, universes: "Background") -> dict[str, Array]:
        return {_IN_RANGE: np.asarray(self._outside(universes, _CONSTANTS_AT[::96]).any(axis=1))}

    def prepare(self, universe: "Background", call: Call) -> None:
        if self._outside(universe, _CONSTANTS_AT).any():
            raise NoSpectra(_IN_RANGE)
        ratios = self.ratios(universe, _CONSTANTS_AT)[:, 0]
        resolve(
            lambda z: self.ratios(universe, z)[:, 0],
            _CONSTANTS_AT[::2],
            # Between recombination and reionisation hardly an electron is free, so a step does no harm.
            allowed=lambda z, ratio: np.where((z > 20) & (z < 150), np.inf, 2e-4),
            refusal=lambda z: f"The constants jump near z = {z:.3g}: smooth them",
        )
        super().prepare(universe, call)
        call.tables["constants"] = np.column_stack([np.log1p(_CONSTANTS_AT), *ratios])


_IN_RANGE = "Up to z = 1e5, m_e over today's must be in 0.7:1.3 and alpha_em in 0.9:1.1"
_TAU = Parameter(r"\tau", prior=Uniform(0.01, 0.8), typical=0.05430138, aliases=("tau_reio",))


@dataclass(frozen=True)
class OpticalDepth(StandardPart):
    """Reionisation as CAMB's step in (1+z)^(3/2), of width 0.5 in z, at the redshift that gives τ."""

    role = "reionisation"
    changes = frozenset({"spectra"})
    matter_power = "unchanged"
    parameters = {"tau": _TAU}

    def limits(self, universes: "Background") -> dict[str, Array]:
        return {"tau must be positive": universes.values["tau"] <= 0}

    def prepare(self, universe: "Background", call: Call) -> None:
        call.settings["tau_reio"] = value(universe, "tau")


@dataclass(frozen=True)
class Reionisation(Part):
    """The ionised fraction Q(z) of hydrogen, with which helium loses its first electron.

    Helium loses its second at z = 3.5, and τ = c σ_T ∫ n_H x_e dz/((1+z) H) is derived.
    """

    fraction: UserFunction

    role = "reionisation"
    changes = frozenset({"spectra"})
    leaves = EVERYTHING
    matter_power = "unchanged"
    derives = {"tau": _TAU}
    suffix = "Q(z)"

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.fraction.arguments[1:]

    def _invalid(self, universes: "Background", z: Array) -> Array:
        fraction = self.fraction(universes.values, z=z)
        low, high = np.where(z == 0, 0.5, -1e-6), np.where(z == z[-1], 1e-3, 1 + 1e-6)
        return np.asarray(~((fraction >= low) & (fraction <= high)))

    def check(self, universes: "Background") -> list[str]:
        with watching() as faults:
            invalid = self._invalid(universes, _IONISED_AT[::4])
        return lost_prior(invalid, _IONISED_AT[::4], f"{_FRACTION}. That fails at z = {{}}", faults)

    def limits(self, universes: "Background") -> dict[str, Array]:
        return {_FRACTION: np.asarray(self._invalid(universes, _IONISED_AT[::40]).any(axis=1))}

    def outline(self, universes: "Background") -> dict[str, Array]:
        return {"Q(z)": self.fraction(universes.values, z=_IONISED_AT[::8])}

    def _depths(self, universes: "Background") -> Array:
        """dτ at every fourth node, shape (N, M)."""
        z, values = _IONISED_AT[::4], universes.values
        helium = (values["Y_He"] if universes.model.part(Helium) else bbn_helium(universes))[:, None]
        second = helium / (_HELIUM_MASS * (1 - helium))
        electrons = self.fraction(values, z=z) * (1 + second) + second * (1 + np.tanh((3.5 - z) / 0.5)) / 2
        scale = _THOMSON * (100 * values["omega_b"] / values["H0"])[:, None] * (1 - helium) * z[1]
        depths = scale * electrons * (1 + z) ** 2 / universes.e(z)
        depths[:, 0] /= 2
        if constants := universes.model.part(Constants):
            mass, alpha = constants.ratios(universes, z)
            depths *= (alpha / mass) ** 2
        return np.asarray(depths)

    def derived(self, universes: "Background") -> dict[str, Array]:
        return {"tau": self._depths(universes).sum(axis=1)}

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        return {"tau": universes.derived["tau"]}

    def prepare(self, universe: "Background", call: Call) -> None:
        if self._invalid(universe, _IONISED_AT).any():
            raise NoSpectra(_FRACTION)
        fraction = self.fraction(universe.values, z=_IONISED_AT)[0]
        # The sources' times must follow its outline. Halving then tells a small jump from a harmless kink.
        for error, step in ((0.02, np.inf), (1e-3, 1e-3)):
            resolve(
                lambda z: self.fraction(universe.values, z=z)[0],
                _IONISED_AT[::4],
                allowed=error,
                refusal=lambda z: f"The ionised fraction jumps near z = {z:.2g}: smooth it over Δz = 0.2",
                finest=step,
            )
        last = np.flatnonzero(fraction >= 0.5)[-1]
        midpoint = np.interp(0.5, fraction[[last + 1, last]], _IONISED_AT[[last + 1, last]])
        call.settings["z_reio"] = min(float(midpoint), 45.0)
        call.tables["ionised_fraction"] = np.column_stack([_IONISED_AT, fraction])


_FRACTION = "The ionised fraction must lie in 0:1, exceed a half today, and be below 0.001 at z = 48"
