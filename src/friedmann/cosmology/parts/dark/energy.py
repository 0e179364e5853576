"""Dark energy as a fluid, with a sound speed in its rest frame (Hu 1998).

It may give dark matter the energy Q along dark matter's own velocity (Gavela et al. 2010), or exchange
momentum with it (Asghari et al. 2019).
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.dark.part import DarkPart, at_stake
from friedmann.cosmology.parts.dark.species import DARK_ENERGY, Medium, Species, equation_of_state, nothing
from friedmann.cosmology.parts.dark_energy import REDSHIFTS, DarkEnergy
from friedmann.cosmology.parts.field import ScalarField
from friedmann.cosmology.parts.history import History
from friedmann.cosmology.parts.lost import lost_prior
from friedmann.cosmology.parts.matter import POSITIVE
from friedmann.cosmology.parts.part import EVERYTHING, NoSpectra, Parameter, Prediction, value
from friedmann.parameters.priors import LogUniform, Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

# At which a fit asks, at every point, whether the fluid is sound.
TESTED_REDSHIFTS = np.expm1(np.linspace(0, 4, 17) ** 2)
CROSSES = "A fluid's perturbations need a positive density, and a w that does not cross −1"
_LEAST_INERTIA = 1e-8  # |1 + w|
_UNFELT = 1e-6  # of the total density


def _pressure(
    delta: Any, theta: Any, k: Any, aH: Any, rho: Any, w: Any, w_prime: Any, cs2: Any, aQ: Any
) -> Any:
    """δp/ρ."""
    return cs2 * delta + ((cs2 - w) * (3 * aH * (1 + w) + aQ / rho) + w_prime) * theta / k**2


# fmt: off
def equations(
    delta_de: Any, theta_de: Any, delta_c: Any, theta_c: Any, h_prime: Any, theta_total: Any, k: Any, aH: Any,
    rho: Any, rho_c: Any, w: Any, w_prime: Any, cs2: Any, aQ: Any, aQ_slopes: Any, aGamma: Any,
) -> dict[str, Any]:
    """`aQ_slopes` are the derivatives of aQ by ln H, ln ρ_c and ln ρ_de."""
    by_H, by_rho_c, by_rho_de = aQ_slopes
    a_delta_Q = by_H * (theta_total + h_prime / 2) / (3 * aH) + by_rho_c * delta_c + by_rho_de * delta_de
    pressure = _pressure(delta_de, theta_de, k, aH, rho, w, w_prime, cs2, aQ)
    drag = aGamma * (theta_de - theta_c)
    return {
        "delta_de": -(1 + w) * (theta_de + h_prime / 2) - 3 * aH * (pressure - w * delta_de)
            - (a_delta_Q - aQ * delta_de) / rho,
        "theta_de": -(1 - 3 * cs2) * aH * theta_de + k**2 * cs2 * delta_de / (1 + w)
            + (aQ * ((1 + cs2) * theta_de - theta_c) - drag) / ((1 + w) * rho),
        "delta_c": -theta_c - h_prime / 2 + (a_delta_Q - aQ * delta_c) / rho_c,
        "theta_c": -aH * theta_c + drag / rho_c,
    }
# fmt: on


def stress_energy(
    delta_de: Any, theta_de: Any, k: Any, aH: Any, rho: Any, w: Any, w_prime: Any, cs2: Any, aQ: Any
) -> dict[str, Any]:
    pressure = _pressure(delta_de, theta_de, k, aH, rho, w, w_prime, cs2, aQ)
    return {"delta_rho": rho * delta_de, "momentum": (1 + w) * rho * theta_de, "delta_p": rho * pressure}


@dataclass(frozen=True, eq=False)
class State:
    """The dark energy of N universes at M redshifts. Q is over H0, and flows into dark matter.

    `slopes` are the derivatives of Q by ln H, ln ρ_c and ln ρ_de, as far as δQ feels them.
    """

    rho: Array
    w: Array
    Q: Array | float = 0.0
    slopes: tuple[Array | float, ...] = (0.0, 0.0, 0.0)

    @property
    def crossing(self) -> Array:
        """Where a fluid fails, shape (N, M)."""
        inertia = np.where(abs(1 + self.w) > _LEAST_INERTIA, 1 + self.w, 0)
        leading = np.take_along_axis(inertia, abs(inertia).argmax(axis=1)[:, None], axis=1)
        return np.asarray(~((self.rho > 0) & (inertia * leading >= 0)))


def _without_transfer(model: "Model") -> History:
    return getattr(model.history, "bare", model.history)


def has_smooth_w(model: "Model") -> bool:
    """Whether the dark energy is no more than a density, whose w(z) does not jump."""
    history = _without_transfer(model)
    known = isinstance(history, DarkEnergy) and (history.perturbations == "ppf" or history.is_constant)
    return known and not (model.history.breaks or isinstance(history, ScalarField | DarkPart))


def state(universes: "Background", z: Array) -> State:
    if own := getattr(universes.model.history, "state", None):
        return cast(State, own(universes, z))
    return State(universes.dark_energy(z), equation_of_state(universes.dark_energy, z))


def background(medium: Medium, now: State) -> dict[str, Any]:
    """What the equations of the dark energy may take, from its state at the Medium's times."""
    scale, w = medium.given["a"] * medium.hubble, now.w[0]
    return {
        "rho": now.rho[0],
        "w": w,
        "w_prime": medium.prime(w) if np.ptp(w) > _LEAST_INERTIA else np.zeros(len(w)),
        "aQ": scale * np.ravel(now.Q),
        "aQ_slopes": np.array([scale * np.ravel(each) for each in now.slopes]),
    }


def fluid(medium: Medium) -> Species:
    universe = medium.universe
    if (now := state(universe, REDSHIFTS)).crossing.any():
        raise NoSpectra(CROSSES)
    given, model = background(medium, now), universe.model
    side = -1 if given["w"].min() < -1 - _LEAST_INERTIA else 1
    given["w"] = side * np.maximum(side * (1 + given["w"]), _LEAST_INERTIA) - 1
    given["cs2"] = value(universe, "cs2") if model.part(SoundSpeed) else 1.0
    exchange = value(universe, "Gamma_exchange") if model.part(MomentumExchange) else 0.0
    given["aGamma"] = medium.given["a"] * medium.hubble * exchange
    rho, variables, rate = given["rho"], ("delta_de", "theta_de"), medium.given["E"]
    share = np.maximum.accumulate((rho + (abs(np.ravel(now.Q)) + exchange) / rate) / rate**2)
    awake = share**2 / (share**2 + _UNFELT**2)
    return Species(
        DARK_ENERGY, variables, equations, stress_energy, nothing, rho, given["w"] * rho, given, awake
    )


class FluidProperty(DarkPart):
    """It makes the model's dark energy a fluid, in place of PPF."""

    changes = frozenset({"spectra"})
    leaves = EVERYTHING - {"spectra", "growth"}

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if not has_smooth_w(model) or _without_transfer(model).is_constant:
            return (
                f"{self.subject} is a property of a fluid, but the dark energy of {model.name} is a vacuum "
                f"or a field, or its w jumps. Start from a smooth w(z), as in wcdm+{self.subject}."
            )
        return super().refusal(prediction, model)

    def check(self, universes: "Background") -> list[str]:
        crossing = state(universes, TESTED_REDSHIFTS).crossing & at_stake(universes)[:, None]
        return lost_prior(crossing, TESTED_REDSHIFTS, f"{CROSSES}. That fails by z = {{}}", [])

    def limits(self, universes: "Background") -> dict[str, Array]:
        return {CROSSES: np.asarray(state(universes, TESTED_REDSHIFTS).crossing.any(axis=1))}

    def species(self, medium: Medium) -> Species:
        return fluid(medium)


@dataclass(frozen=True)
class SoundSpeed(FluidProperty):
    parameters = {
        "cs2": Parameter(
            r"c_\mathrm{s}^2", prior=LogUniform(1e-6, 1), standard=1.0, symbol="c_s²", allowed=(0, 1)
        )
    }
    citations = ("Hu1998",)

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        return {"log cs2": np.log(universes.given["cs2"] + 1e-7)}


@dataclass(frozen=True)
class MomentumExchange(FluidProperty):
    """The force Γ (u_de − u_c) on dark matter, with Γ in units of H0 times today's critical density."""

    couples = True
    parameters = {
        "Gamma_exchange": Parameter(
            r"\Gamma_\mathrm{exchange}",
            prior=Uniform(0, 5),
            standard=0.0,
            symbol="Γ_exchange",
            allowed=POSITIVE,
        )
    }
    citations = ("Asghari2019",)

    def check(self, universes: "Background") -> list[str]:
        unstable = (self._unstable(universes) & at_stake(universes))[:, None]
        return [*super().check(universes), *lost_prior(unstable, np.zeros(1), f"{_PHANTOM}. It is so", [])]

    def _unstable(self, universes: "Background") -> Array:
        phantom = (state(universes, TESTED_REDSHIFTS).w < -1 - _LEAST_INERTIA).any(axis=1)
        return np.asarray(phantom & (universes.given["Gamma_exchange"] > 0))

    def limits(self, universes: "Background") -> dict[str, Array]:
        return super().limits(universes) | {_PHANTOM: self._unstable(universes)}


_PHANTOM = "Momentum exchange is unstable where w < −1 (for a constant w, --prior w0=-1:0 avoids that)"
