"""Laws of gravity. With Φ_E and Ψ_E the potentials that Einstein's equations give for the same matter,

    Ψ = μ Ψ_E,   Φ = (2Σ − μ) Φ_E.

So matter clusters as δ̈ + 2Hδ̇ = 4πG μ ρ_m δ, and light is bent by Σ times Einstein's Φ + Ψ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.growth import TYPICAL_K, growth
from friedmann.cosmology.parts import gravity_tables
from friedmann.cosmology.parts.dark.part import DarkPart
from friedmann.cosmology.parts.dark_energy import DarkEnergy
from friedmann.cosmology.parts.history import LATE_REDSHIFTS, SUPPLIED
from friedmann.cosmology.parts.lost import lost_prior
from friedmann.cosmology.parts.part import (
    EVERYTHING,
    Call,
    Defaults,
    Fit,
    Parameter,
    Part,
    Prediction,
    StandardPart,
)
from friedmann.errors import InputError
from friedmann.parameters.priors import Uniform
from friedmann.parameters.space import Constraint
from friedmann.usercode.faults import watching
from friedmann.usercode.functions import UserFunction

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

# A law of gravity may also take H²/H0², and the dark energy's density.
_SUPPLIED = (*SUPPLIED, "E2", "rho_de")
_REDSHIFTS = np.expm1(np.linspace(0, 4.6, 93))
_SCALES = gravity_tables.SCALES[:, None]
HALO_MODEL = (
    "CMB lensing has HMcode's non-linear correction for this law's linear spectrum, with haloes that "
    "collapse as in general relativity, and no screening."
)


class Gravity(Part):
    """Every model has one. Its functions take k in 1/Mpc, in any shape that broadcasts to their (N, M)."""

    role = "gravity"
    changes = frozenset({"growth"})
    gives_rate: ClassVar[bool] = False

    @property
    def depends_on_scale(self) -> bool:
        return False

    @property
    def statement(self) -> str:
        return self.depends_on_scale * "Since growth depends on scale, fσ8 is dσ8/dln a."

    def law(self, universes: "Background", z: Array, k: Array = TYPICAL_K) -> Array:
        """μ, or with `gives_rate` the growth rate f itself. Shape (N, M), or one that broadcasts to it."""
        return np.ones((1, 1))

    def lensing(self, universes: "Background", z: Array, k: Array = TYPICAL_K) -> Array:
        """Σ, in a model that has spectra. The power of the Weyl potential goes with its square."""
        if universes.model.part(LateLensing):
            return _late(universes, z, "Sigma0")
        return np.ones((1, 1))

    def growth_outline(self, universes: "Background") -> dict[str, Array]:
        return {"ln fσ8": np.log(np.prod(growth(universes, LATE_REDSHIFTS), axis=0))}

    def outline(self, universes: "Background") -> dict[str, Array]:
        return {}


@dataclass(frozen=True)
class GeneralRelativity(Gravity, StandardPart):
    """Dark energy does not cluster, and μ = 1."""


@dataclass(frozen=True)
class UnknownGravity(Gravity, StandardPart):
    """That of a model which states only H(z)."""

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        return (prediction == "growth") * (
            f"The growth of structure in {model.name} does not follow from its H(z), as with modified "
            "gravity or interactions. If its matter is conserved and G_eff/G depends on z alone, state it "
            "with model.with_gravity(mu): `lambda z: 1` is general relativity. Else leave out the growth "
            "data."
        )


class InSpectra(Part):
    """A part that hands CLASS the model's μ and Σ."""

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction != "spectra":
            return super().refusal(prediction, model)
        if any(isinstance(part, DarkPart) or part.role == "dark matter" for part in model.parts):
            return (
                f"{model.name} has no CMB spectra: μ and Σ are solved only beside standard dark matter and "
                "dark energy. Leave out the law of gravity, or the part of the dark sector."
            )
        history = model.history
        if isinstance(history, DarkEnergy) and history.perturbations == "none" and not history.is_constant:
            return (
                f"{model.name} has no CMB spectra: μ and Σ need a dark energy that conserves energy, and one "
                'without perturbations does not. Give it perturbations="ppf".'
            )
        return ""

    def check(self, universes: "Background") -> list[str]:
        return [HALO_MODEL] if _with_spectra(universes) and "S8" not in universes.given else []

    def outline(self, universes: "Background") -> dict[str, Array]:
        if not _with_spectra(universes) or self is not _solved_by(universes.model):
            return {}
        gravity, zero = universes.model.gravity, np.zeros((len(universes), len(_REDSHIFTS[::4])))
        return {
            name: np.hstack([zero + function(universes, _REDSHIFTS[::4], k) - 1 for k in _SCALES])
            for name, function in (("μ", gravity.law), ("Σ", gravity.lensing))
        }

    def limits(self, universes: "Background") -> dict[str, Array]:
        return gravity_tables.limits(universes) if self is _solved_by(universes.model) else {}

    def prepare(self, universe: "Background", call: Call) -> None:
        if self is _solved_by(universe.model):
            gravity_tables.prepare(universe, call)


def _solved_by(model: "Model") -> Part | None:
    """Where mu0 and Sigma0 are both present, the first speaks for the two."""
    return model.part(InSpectra)


def _with_spectra(universes: "Background") -> bool:
    return universes.has_radiation and not universes.given.keys().isdisjoint({"logA", "S8"})


class ModifiedGravity(Gravity):
    """A law for matter. Unless it says how light is bent too, it has no spectra."""

    leaves = EVERYTHING - {"growth", "spectra"}

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction != "spectra":
            return super().refusal(prediction, model)
        return (
            f"{model.name} has no CMB spectra: its law of gravity does not say how light is bent. State both "
            "μ and Σ with with_gravity(mu, Sigma), or use planck-early or planck-distance in their place."
        )

    def check(self, universes: "Background") -> list[str]:
        law = f"{'f' if self.gives_rate else 'μ'}(z) of {universes.model.name}"
        with watching() as faults:
            broken = ~np.isfinite(self.law(universes, _REDSHIFTS))
            diverges = np.zeros((1, 1), bool)
            if not universes.model.refusal("growth"):
                diverges = ~np.isfinite(growth(universes, np.zeros(1))[1]) & ~broken.any(
                    axis=1, keepdims=True
                )
        return [
            *lost_prior(broken, _REDSHIFTS, f"{law} is not finite at z = {{}}", faults),
            *lost_prior(
                diverges, np.zeros(1), f"{law} is not finite, or has a pole, before z = {{}}", faults
            ),
        ]


class CompleteGravity(InSpectra, ModifiedGravity):
    """A law for matter and for light."""

    changes = frozenset({"growth", "spectra"})

    def check(self, universes: "Background") -> list[str]:
        remarks = ModifiedGravity.check(self, universes) + super().check(universes)
        if not _with_spectra(universes):
            return remarks
        with watching() as faults:
            broken = ~np.isfinite(self.lensing(universes, _REDSHIFTS))
        finding = f"Σ(z) of {universes.model.name} is not finite at z = {{}}"
        return remarks + lost_prior(broken, _REDSHIFTS, finding, faults)


def _dark_energy(universes: "Background", z: Array) -> Array:
    """Its own density, without any dark matter that it has exchanged."""
    return np.asarray(universes.dark_energy(z) - universes.model.history.exchanged(universes, z))


@dataclass(frozen=True)
class Law:
    """A user's μ or Σ. `k` is the wavenumber, unless the user declared a parameter of that name."""

    function: UserFunction
    takes_wavenumber: bool = False

    @property
    def arguments(self) -> tuple[str, ...]:
        supplied = (*_SUPPLIED, "k") if self.takes_wavenumber else _SUPPLIED
        own = tuple(name for name in self.function.arguments if name not in supplied)
        # Surveys measure wavenumbers in h/Mpc.
        return (*own, "H0") if self.takes_wavenumber else own

    def __call__(self, universes: "Background", z: Array, k: Array) -> Array:
        supplied: dict[str, Callable[[Array], Array]] = {"E2": universes.e2, "fluids": universes.fluids}
        supplied["rho_de"] = partial(_dark_energy, universes)
        columns = {name: of(z) for name, of in supplied.items() if name in self.function.arguments}
        if self.takes_wavenumber:
            columns["k"] = k * np.ones(z.shape)
        return self.function(universes.values, z=z, **columns)


@dataclass(frozen=True)
class Coupling(ModifiedGravity):
    """μ as a function."""

    mu: Law

    suffix = "μ(z)"

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.mu.arguments

    @property
    def depends_on_scale(self) -> bool:
        return self.mu.takes_wavenumber

    def law(self, universes: "Background", z: Array, k: Array = TYPICAL_K) -> Array:
        return self.mu(universes, z, k)


@dataclass(frozen=True)
class CouplingAndLensing(CompleteGravity, Coupling):
    """μ and Σ as functions."""

    Sigma: Law

    suffix = "μ, Σ"
    citations = ("Hojjati2011",)

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.mu.arguments + self.Sigma.arguments))

    @property
    def depends_on_scale(self) -> bool:
        return self.mu.takes_wavenumber or self.Sigma.takes_wavenumber

    def wants(self, fit: Fit) -> Defaults:
        return dict.fromkeys(self.arguments if "spectra" in fit.predictions else self.mu.arguments)

    def lensing(self, universes: "Background", z: Array, k: Array = TYPICAL_K) -> Array:
        return self.Sigma(universes, z, k)


class GravityTest(ModifiedGravity):
    """A standard departure from general relativity, which a prior or a value switches on."""

    def require_room(self, model: "Model") -> None:
        name = next(iter(self.parameters))
        if isinstance(model.gravity, GravityTest):
            raise InputError("gamma and mu0 are two ways to describe the same growth. Set one of them.")
        if isinstance(model.gravity, ModifiedGravity):
            raise InputError(f"{model.name} has a law of gravity of its own, so {name} cannot be set too.")
        if isinstance(model.gravity, UnknownGravity):
            raise InputError(
                f"{name} measures a departure from general relativity, but the growth of {model.name} does "
                "not follow from its H(z). If its matter is conserved, state its law with model.with_gravity."
            )


def _late(universes: "Background", z: Array, name: str) -> Array:
    strength = universes.values[name] / universes.values["Omega_de"]
    return np.asarray(1 + strength[:, None] * _dark_energy(universes, z) / universes.e2(z))


def _regular(part: Part, fit: Fit) -> tuple[Constraint, ...]:
    """DESI's cut, which keeps μ below 2Σ today."""
    if "spectra" not in fit.predictions or part is not _solved_by(fit.model):
        return ()
    if not isinstance(part, LateCoupling):
        return (Constraint("Sigma0 > -0.5", UserFunction(lambda Sigma0: Sigma0 > -0.5)),)
    if not fit.model.part(LateLensing):
        return (Constraint("mu0 < 1", UserFunction(lambda mu0: mu0 < 1)),)
    return (Constraint("mu0 < 2 Sigma0 + 1", UserFunction(lambda mu0, Sigma0: mu0 < 2 * Sigma0 + 1)),)


@dataclass(frozen=True)
class LateCoupling(CompleteGravity, GravityTest):
    """μ = 1 + μ0 Ω_de(z)/Ω_de(0) (Simpson et al. 2013)."""

    parameters = {"mu0": Parameter(r"\mu_0", prior=Uniform(-3, 3), standard=0.0, symbol="μ₀")}
    citations = ("Simpson2013",)

    def law(self, universes: "Background", z: Array, k: Array = TYPICAL_K) -> Array:
        return _late(universes, z, "mu0")

    def cuts(self, fit: Fit) -> tuple[Constraint, ...]:
        return _regular(self, fit)


@dataclass(frozen=True)
class LateLensing(InSpectra):
    """Σ = 1 + Σ0 Ω_de(z)/Ω_de(0) (Simpson et al. 2013)."""

    changes = frozenset({"spectra"})
    leaves = EVERYTHING - changes
    parameters = {"Sigma0": Parameter(r"\Sigma_0", prior=Uniform(-3, 3), standard=0.0, symbol="Σ₀")}
    citations = ("Simpson2013",)

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction == "spectra" and not isinstance(model.gravity, GeneralRelativity | LateCoupling):
            return f"Sigma0 goes with mu0 or general relativity, but {model.name} has another law of gravity."
        return super().refusal(prediction, model)

    def cuts(self, fit: Fit) -> tuple[Constraint, ...]:
        return _regular(self, fit)


@dataclass(frozen=True)
class GrowthIndex(GravityTest):
    """f = Ω_m(z)^γ (Linder 2005)."""

    parameters = {"gamma": Parameter(r"\gamma", prior=Uniform(0, 1.5), symbol="γ")}
    citations = ("Linder2005",)
    gives_rate = True

    def law(self, universes: "Background", z: Array, k: Array = TYPICAL_K) -> Array:
        matter = universes.values["Omega_m"][:, None] * (1 + z) ** 3 / universes.e2(z)
        return np.asarray(matter ** universes.values["gamma"][:, None])
