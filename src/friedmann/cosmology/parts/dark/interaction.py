"""Dark energy that gives dark matter the energy Q: ρ̇_c + 3Hρ_c = Q, and ρ̇_de + 3H(1 + w)ρ_de = −Q.

The transfer is along dark matter's velocity, so dark matter feels no force. A vacuum is then uniform in dark
matter's frame, whatever Q is (Wands, De-Santiago and Wang 2012). A fluid has the equations of `energy`.
"""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.dark import energy
from friedmann.cosmology.parts.dark.advice import avoiding
from friedmann.cosmology.parts.dark.energy import CROSSES, TESTED_REDSHIFTS, State
from friedmann.cosmology.parts.dark.part import (
    DarkPart,
    at_stake,
    dark_matter_at_recombination,
    exchange_outline,
    with_baryons,
)
from friedmann.cosmology.parts.dark.species import DARK_ENERGY, EARLIEST, Medium, Species, equation_of_state
from friedmann.cosmology.parts.dark.transfer import RATE_TAKES, SolvedTransfer, Transfer
from friedmann.cosmology.parts.dark_energy import REDSHIFTS, DarkEnergy
from friedmann.cosmology.parts.history import Explicit
from friedmann.cosmology.parts.part import Clustering, Defaults, Fit, NoSpectra, Prediction
from friedmann.errors import InputError
from friedmann.usercode.functions import UserFunction

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

APPARENT = "Omega_m and omega_cdm are today's densities; w(z) includes the matter that was exchanged."
_NEGATIVE = "The dark matter's density must be positive at all times"
_DOOM = "The fluid's perturbations blow up where Q/(1 + w) is positive and exceeds 3Hρ_de/2"
_GRADIENT = (
    "With δH in δQ, the fluid's small scales are unstable where −∂Q/∂H exceeds 3(ρ + p) of all species, as "
    "when the coupling is strong and little matter is left (delta_H=False is a model without this)"
)
_NUDGE, _NOTABLE = 1e-5, 0.01


def vacuum_equations(delta_c: Any, theta_c: Any, h_prime: Any, rho_c: Any, aQ: Any) -> dict[str, Any]:
    return {"delta_c": -theta_c - h_prime / 2 - aQ / rho_c * delta_c}


@dataclass(frozen=True)
class Interaction(DarkPart, DarkEnergy):
    """`function` gives the dark energy together with the dark matter beyond today's density times (1+z)³.

    Attributes:
        bare: The dark energy without the transfer, which has its w(z).
        rate: Q/H0.
        delta_H: Whether δQ has the perturbation of H, (θ_T + h′/2)/3a, as covariance demands.
        density: The dark energy's own density over today's, if `function` is a closed form.
    """

    bare: DarkEnergy = field(kw_only=True)
    rate: UserFunction = field(kw_only=True)
    delta_H: bool = True
    density: Explicit | None = None

    couples = True
    suffix = "Q"
    citations = ("Gavela2010", "Wands2012")

    @classmethod
    def of(cls, bare: Any, rate: UserFunction, delta_H: bool, name: str) -> "Interaction":
        plain = isinstance(bare, DarkEnergy) and bare.allows_additions and not isinstance(bare, DarkPart)
        if not plain or bare.is_given("fluids") or bare.perturbations == "unknown":
            raise InputError(
                f"An interaction needs dark energy with a w(z) of its own, which {name} lacks. Start from "
                "lcdm, a density or a w(z). For a field, give @friedmann.potential a coupling=."
            )
        if "fluids" in rate.arguments:
            raise InputError(
                f"Q cannot take `fluids`, which it alters. Write it with {', '.join(RATE_TAKES)}."
            )
        supplied = (*bare.supplied, *RATE_TAKES)
        return cls(Transfer(bare, rate), supplied, bare.breaks, "ppf", bare=bare, rate=rate, delta_H=delta_H)

    @property
    def statement(self) -> str:
        if self.bare.is_constant:
            return "The vacuum exchanges energy with geodesic dark matter."
        form = (
            "includes the perturbation of H, as covariance demands"
            if self.delta_H
            else "leaves out the perturbation of H"
        )
        return f"The transfer Q is along the dark matter's velocity, and δQ in synchronous gauge {form}."

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction == "spectra" and self.breaks and not self.bare.is_constant:
            return f"{model.name} has no CMB spectra: an interacting fluid needs a smooth w(z)."
        return super().refusal(prediction, model)

    def wants(self, fit: Fit) -> Defaults:
        wanted = super().wants(fit)
        return (
            with_baryons(wanted, fit)
            if "growth" in fit.predictions or "rho_c" in self.rate.arguments
            else wanted
        )

    def outline(self, universes: "Background") -> dict[str, Array]:
        return super().outline(universes) | exchange_outline(universes)

    def exchanged(self, universes: "Background", z: Array) -> Array:
        if self.density:
            return np.asarray(self.dark_energy(universes, z) - self._own_density(universes, z))
        solution, rows = universes.solution
        return cast(SolvedTransfer, solution).parts(rows, z)[1]

    def _own_density(self, universes: "Background", z: Array) -> Array:
        if self.density:
            return np.asarray(universes.values["Omega_de"][:, None] * self.density(universes.values, z=z))
        solution, rows = universes.solution
        return cast(SolvedTransfer, solution).parts(rows, z)[0]

    def state(self, universes: "Background", z: Array) -> State:
        rho = self._own_density(universes, z)
        columns = dict(zip(RATE_TAKES, (universes.e(z), universes.dark_matter(z), rho), strict=True))

        def rate(**changed: Array) -> Array:
            return self.rate(universes.values, z=z, **columns | changed)

        if self.bare.is_constant:
            return State(rho, np.full(rho.shape, -1.0), rate())
        felt = set(self.rate.arguments) - (set() if self.delta_H else {"E"})
        slopes = tuple(
            (rate(**{name: each * (1 + _NUDGE)}) - rate(**{name: each * (1 - _NUDGE)})) / (2 * _NUDGE)
            if name in felt
            else 0.0
            for name, each in columns.items()
        )
        alone = replace(universes, model=universes.model.having(self.bare))
        return State(rho, equation_of_state(alone.dark_energy, z), rate(), slopes)

    def _inertia(self, universes: "Background", z: Array, now: State) -> tuple[Array, Array]:
        """ρ + p of matter, and of all with the term by which δH stiffens or softens the fluid."""
        matter = universes.cold_matter(z) * (1 + z) ** 3
        return matter, matter + (1 + now.w) * now.rho + now.slopes[0] / (3 * universes.e(z))

    def _faults(self, universes: "Background", z: Array) -> dict[str, Array]:
        faults = {_NEGATIVE: ~(universes.dark_matter(z) > 0)}
        if self.bare.is_constant:
            return faults
        now = self.state(universes, z)
        doom = (now.Q * (1 + now.w) >= 0) & (abs(now.Q) > 1.5 * abs(1 + now.w) * universes.e(z) * now.rho)
        return faults | {
            CROSSES: now.crossing,
            _DOOM: doom,
            _GRADIENT: self._inertia(universes, z, now)[1] <= 0,
        }

    def clustering(self, universes: "Background", z: Array) -> Clustering:
        """Well inside its sound horizon the fluid stays smooth, and carries off δQ as momentum."""
        now, flow = self.state(universes, z), universes.e(z) * universes.dark_matter(z)
        sound = np.where(np.any(list(self.limits(universes).values()), axis=0), np.nan, 1)[:, None]
        if self.bare.is_constant:
            return Clustering(sound, now.Q / flow)
        (by_H, by_rho_c, _), (matter, inertia) = now.slopes, self._inertia(universes, z, now)
        kept = (matter + (1 + now.w) * now.rho) / inertia
        return Clustering(sound - by_H * matter / (3 * inertia * flow), (now.Q - kept * by_rho_c) / flow)

    def limits(self, universes: "Background") -> dict[str, Array]:
        z = TESTED_REDSHIFTS if universes.has_radiation else TESTED_REDSHIFTS[:10]
        return {why: np.asarray(where.any(axis=1)) for why, where in self._faults(universes, z).items()}

    def _is_proportional_to_h0(self, universes: "Background") -> bool:
        values, columns = universes.values, dict.fromkeys(("z", *RATE_TAKES), np.array([0.3, 1.4]))
        once, twice = (self.rate(values | {"H0": times * values["H0"]}, **columns) for times in (1, 2))
        return bool(once.any() and np.allclose(twice, 2 * once, atol=0))

    def check(self, universes: "Background") -> list[str]:
        if "H0" in self.rate.arguments and self._is_proportional_to_h0(universes):
            raise InputError(
                f"The transfer of {universes.model.name} is proportional to H0, but it must be Q/H0. Where "
                "the paper has H, write E alone."
            )
        if not (possible := at_stake(universes)).any():
            return []
        limits = self.limits(universes)
        if (doomed := limits.get(_DOOM, ~possible)[possible]).mean() > _NOTABLE:
            raise InputError(
                f"{_DOOM}, as it does in {doomed.mean():.0%} of the prior of {universes.model.name}. "
                + avoiding(doomed, {name: universes.given[name][possible] for name in self.arguments})
            )
        lost = {why: share for why, where in limits.items() if (share := (where & possible).mean())}
        if (np.any(list(limits.values()), axis=0) | ~possible).all():
            raise InputError(
                f"{max(lost, key=lost.__getitem__, default=CROSSES)}. That leaves none of the prior."
            )
        return [f"{why}. That gives {share:.1%} of the prior zero likelihood." for why, share in lost.items()]

    def species(self, medium: Medium) -> Species:
        for why, where in self._faults(medium.universe, REDSHIFTS[REDSHIFTS < EARLIEST]).items():
            if where.any():
                raise NoSpectra(why)
        if not self.bare.is_constant:
            return energy.fluid(medium)
        given = energy.background(medium, self.state(medium.universe, REDSHIFTS))
        return Species(DARK_ENERGY, (), vacuum_equations, rho=given["rho"], p=-given["rho"], given=given)

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        return dark_matter_at_recombination(universes)
