"""How matter clusters: δ̈ + 2Hδ̇ = 4πG μ ρ_m δ, with μ = G_eff/G."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.growth import growth
from friedmann.cosmology.parts.history import LATE_REDSHIFTS, SUPPLIED
from friedmann.cosmology.parts.lost import lost_prior
from friedmann.cosmology.parts.part import EVERYTHING, Parameter, Part, Prediction, StandardPart
from friedmann.errors import InputError
from friedmann.parameters.priors import Uniform
from friedmann.usercode.faults import watching
from friedmann.usercode.functions import UserFunction

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

# A law of gravity may also take H²/H0², and the density of all but fluids and curvature.
_SUPPLIED = (*SUPPLIED, "E2", "rho_de")
_REDSHIFTS = np.expm1(np.linspace(0, 4.6, 93))


class Gravity(Part):
    """Every model has one. `law` is μ, or with `gives_rate` the growth rate f itself."""

    role = "gravity"
    changes = frozenset({"growth"})
    gives_rate: ClassVar[bool] = False

    def law(self, universes: "Background", z: Array) -> Array:
        """Shape (N, M), or one that broadcasts to it."""
        return np.ones((1, 1))

    def outline(self, universes: "Background") -> dict[str, Array]:
        return {"ln fσ8": np.log(np.prod(growth(universes, LATE_REDSHIFTS), axis=0))}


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


class ModifiedGravity(Gravity):
    """A law that CLASS does not know."""

    leaves = EVERYTHING - {"growth", "spectra"}

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction != "spectra":
            return super().refusal(prediction, model)
        return (
            f"{model.name} has no CMB spectra: they are computed in general relativity, and would not feel "
            "its law of gravity. Use planck-early or planck-distance in their place."
        )

    def check(self, universes: "Background") -> list[str]:
        law = f"{'f' if self.gives_rate else 'μ'}(z) of {universes.model.name}"
        with watching() as faults:
            broken = ~np.isfinite(self.law(universes, _REDSHIFTS))
            diverges = ~np.isfinite(growth(universes, np.zeros(1))[1]) & ~broken.any(axis=1, keepdims=True)
        return [
            *lost_prior(broken, _REDSHIFTS, f"{law} is not finite at z = {{}}", faults),
            *lost_prior(
                diverges, np.zeros(1), f"{law} is not finite, or has a pole, before z = {{}}", faults
            ),
        ]


@dataclass(frozen=True)
class Coupling(ModifiedGravity):
    """μ as a function of z."""

    mu: UserFunction

    suffix = "μ(z)"

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(name for name in self.mu.arguments if name not in _SUPPLIED)

    def law(self, universes: "Background", z: Array) -> Array:
        supplied = {"E2": universes.e2, "fluids": universes.fluids.__call__, "rho_de": universes.dark_energy}
        columns = {name: of(z) for name, of in supplied.items() if name in self.mu.arguments}
        return self.mu(universes.values, z=z, **columns)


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


@dataclass(frozen=True)
class LateCoupling(GravityTest):
    """μ = 1 + μ0 Ω_de(z)/Ω_de(0) (Simpson et al. 2013)."""

    parameters = {"mu0": Parameter(r"\mu_0", prior=Uniform(-3, 3), standard=0.0, symbol="μ₀")}
    citations = ("Simpson2013",)

    def law(self, universes: "Background", z: Array) -> Array:
        strength = universes.values["mu0"] / universes.values["Omega_de"]
        return np.asarray(1 + strength[:, None] * universes.dark_energy(z) / universes.e2(z))


@dataclass(frozen=True)
class GrowthIndex(GravityTest):
    """f = Ω_m(z)^γ (Linder 2005)."""

    parameters = {"gamma": Parameter(r"\gamma", prior=Uniform(0, 1.5), symbol="γ")}
    citations = ("Linder2005",)
    gives_rate = True

    def law(self, universes: "Background", z: Array) -> Array:
        matter = universes.values["Omega_m"][:, None] * (1 + z) ** 3 / universes.e2(z)
        return np.asarray(matter ** universes.values["gamma"][:, None])
