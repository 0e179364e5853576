"""The part that sets the expansion history, and its plainest form: all of H²/H0²."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.parts.part import EVERYTHING, Parameter, Part, Prediction
from friedmann.parameters.priors import Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

# Arguments that the background supplies: the redshift, the density of matter and radiation at z in units of
# today's critical density, what the budget leaves for dark energy today, and radiation today.
SUPPLIED = ("z", "fluids", "Omega_de", "Omega_r")
# Names that bring their label and prior to any history that takes them. Typical values give Λ.
CUSTOMARY = {
    "w0": Parameter("w_0", prior=Uniform(-3, 1), typical=-1.0, aliases=("w", "w0_fld")),
    "wa": Parameter("w_a", prior=Uniform(-3, 2), typical=0.0, aliases=("wa_fld",)),
    "Omega_Lambda2": Parameter(r"\Omega_{\Lambda_2}", prior=Uniform(-5e-6, 5e-6), typical=0.0),
    "Omega_Lambda3": Parameter(r"\Omega_{\Lambda_3}", prior=Uniform(-0.1, 0.1), typical=0.0),
}
WITHOUT_PERTURBATIONS = (
    "Late-time data need no perturbations, and nor do planck-distance and planck-early if H(z) is standard "
    "before recombination. For early dark energy with perturbations, use axion-ede or a potential."
)
LATE_REDSHIFTS = np.expm1(np.linspace(0.02, 1.45, 32))
_EARLY_REDSHIFTS = np.geomspace(4, 1e9, 40)


class Explicit(Protocol):
    """A function of named values of shape (N,), and of `z` and `fluids` of shape (M,) or (N, M)."""

    @property
    def arguments(self) -> tuple[str, ...]: ...

    def __call__(self, values: Values, **columns: Array) -> Array: ...


class Solution(Protocol):
    """An equation solved for a batch of universes, as far as it has been asked."""

    def __call__(self, rows: Array, z: Array) -> Array:
        """The model's function (R, M) in some rows (R,), at redshifts (M,) or (R, M)."""


class Equation(Protocol):
    """A history that must be solved, once for each batch."""

    @property
    def arguments(self) -> tuple[str, ...]: ...

    def solve(self, values: Values, breaks: Array, fine_grid: bool) -> Solution:
        """`breaks` and `fine_grid` are those of the Background."""


@dataclass(frozen=True)
class History(Part):
    """Every model has one. It closes today's budget, and gives H(z).

    Attributes:
        function: All of H²/H0² or the dark energy's density, as the subclass says.
        supplied: The arguments of `function` that come from the background, and so are not parameters.
        breaks: The redshifts of its steps and kinks, as numbers or as names of parameters.
    """

    function: Explicit | Equation
    supplied: tuple[str, ...] = SUPPLIED
    breaks: tuple[float | str, ...] = ()

    role = "history"
    changes = EVERYTHING
    is_constant: ClassVar[bool] = False

    @property
    def arguments(self) -> tuple[str, ...]:
        return tuple(name for name in self.function.arguments if name not in self.supplied)

    def is_given(self, name: str) -> bool:
        """Whether the function takes this from the background."""
        return name in self.function.arguments and name in self.supplied

    @property
    def is_solved(self) -> bool:
        """Whether the function is an Equation."""
        return hasattr(self.function, "solve")

    @property
    def has_budget(self) -> bool:
        """Whether the densities today are known, and add up to one."""
        return True

    @property
    def is_flat(self) -> bool:
        """Whether it writes H² itself, and leaves curvature out of that."""
        return False

    @property
    def allows_additions(self) -> bool:
        """Whether it holds beside any fluids. Otherwise it knows only matter, radiation and neutrinos."""
        return not (self.is_solved and self.is_given("fluids"))

    def dark_energy(self, universes: "Background", z: Array) -> Array:
        """All but fluids and curvature at z, in units of today's critical density."""
        raise NotImplementedError

    def exchanged(self, universes: "Background", z: Array) -> Array | float:
        """The part of `dark_energy` that is really dark matter, beyond today's density times (1+z)³."""
        return 0.0

    def e2(self, universes: "Background", z: Array) -> Array:
        """H²/H0², as a new array."""
        raise NotImplementedError

    def outline(self, universes: "Background") -> dict[str, Array]:
        z = np.append(LATE_REDSHIFTS, _EARLY_REDSHIFTS) if universes.has_radiation else LATE_REDSHIFTS
        return {"ln H": np.log(universes.e(z))}


@dataclass(frozen=True)
class Expansion(History):
    """All of H²/H0². It has standard matter and radiation only if the function takes `fluids`."""

    @property
    def has_budget(self) -> bool:
        return self.is_given("fluids") or self.is_given("Omega_de")

    @property
    def is_flat(self) -> bool:
        return self.has_budget and "Omega_k" not in self.function.arguments

    @property
    def allows_additions(self) -> bool:
        return False

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction in ("horizon", "compressed", "abundances", "spectra") and not self.is_given("fluids"):
            return (
                f"The model {model.name} gives all of H², with no radiation or baryons, so it has no CMB "
                "spectra and cannot be fitted to early-time data. Write it as a dark-energy density, or "
                "with the argument `fluids`."
            )
        if prediction == "spectra":
            return unknown_perturbations(model)
        if prediction == "growth" and not (self.has_budget or "Omega_m" in model.arguments_for({"growth"})):
            return (
                model.gravity.refusal(prediction, model)
                or f"Growth needs the density of matter, but {model.name} has no parameter Omega_m."
            )
        return ""

    def dark_energy(self, universes: "Background", z: Array) -> Array:
        curvature = universes.values["Omega_k"][:, None] * (1 + z) ** 2
        return np.asarray(universes.history(z)[1] - universes.fluids(z) - curvature)

    def e2(self, universes: "Background", z: Array) -> Array:
        return np.array(universes.history(z)[1], dtype=float, order="C")


def unknown_perturbations(model: "Model") -> str:
    return (
        f"{model.name} has no CMB spectra: its perturbations do not follow from H(z), as with modified "
        "gravity or interactions. If it is standard matter and radiation plus a dark-energy density, write "
        f"that density with @friedmann.dark_energy. {WITHOUT_PERTURBATIONS}"
    )
