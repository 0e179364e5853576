"""Dark matter of which a fraction decays into free-streaming radiation (Poulin et al. 2016):

ρ̇ = −3Hρ − Γρ,   ρ̇_dr = −4Hρ_dr + Γρ.
"""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.fluids import Addition
from friedmann.cosmology.parts.dark.part import dark_matter_at_recombination, exchange_outline, with_baryons
from friedmann.cosmology.parts.part import EVERYTHING, Call, Defaults, Fit, Parameter, Part, Prediction, value
from friedmann.parameters.priors import Uniform

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

_LIGHT, _PLANCK_H0 = 299792.458, 67.4  # km/s, km/s/Mpc
# ln(1+z) = sinh(u), in even steps of u, from today to z = 1e7.
_STEPS, _LAST = 64, np.arcsinh(16.0)
_U = np.linspace(0, _LAST, _STEPS + 1)
_ONE_PLUS_Z = np.exp(np.sinh(_U))
_NEAR_FUTURE = -2.0  # in steps
_TOLERANCE, _MOST_ITERATIONS = 1e-8, 40


@cache
def _since_the_start() -> Array:
    """The matrix that takes a function at `_U` to its integrals from there to the last node."""
    from scipy.interpolate import make_interp_spline

    integrals = make_interp_spline(_U, np.eye(len(_U)), k=5).antiderivative()(_U)
    return np.asarray((integrals[-1] - integrals).T)


class _Decayed:
    """The decay in a batch. The age depends on what has decayed, so the two are iterated together."""

    def __init__(self, plain: "Background") -> None:
        self._plain = plain

    def cold(self, rows: Array, z: Array) -> Array:
        return np.asarray(_interpolate(self._solution[0], rows, z) * (1 + z) ** 3)

    def radiation(self, rows: Array, z: Array) -> Array:
        return np.asarray(_interpolate(self._solution[1], rows, z) * (1 + z) ** 4)

    @cached_property
    def _solution(self) -> Array:
        """Shape (2, 2, N, nodes): ρa³ beyond stable matter's, and ρ_dr a⁴, with their changes a step."""
        plain, z, today = self._plain, _ONE_PLUS_Z - 1, np.zeros(1)
        given = {"f_decay": np.ones(1), "H0": np.full(1, _PLANCK_H0), **plain.given}
        share, rate, H0 = (given[name][:, None] for name in ("f_decay", "Gamma_decay", "H0"))
        stated, e2 = plain.dark_matter(today), plain.e2(z)
        dark_energy = plain.dark_energy(z) / plain.values["Omega_de"][:, None]
        cold = radiation = np.zeros_like(e2)
        for _ in range(_MOST_ITERATIONS):
            added = (cold + radiation * _ONE_PLUS_Z) * _ONE_PLUS_Z**3
            hubble = H0 * np.sqrt(e2 + added - added[:, :1] * dark_energy)
            decays = rate * np.cosh(_U) / hubble  # Γ |dt/du|
            survivors = share * np.exp(-decays @ _since_the_start())
            # Omega_m is today's density, but omega_cdm is all that there would be without decay.
            left = 1 - share + survivors
            initial = stated if plain.has_radiation else stated / left[:, :1]
            loss, before = initial * survivors * decays, cold
            cold, radiation = initial * left - stated, (loss / _ONE_PLUS_Z) @ _since_the_start()
            if not (unsettled := abs(cold - before).max(axis=1) > _TOLERANCE).any():
                break
        step = _LAST / _STEPS
        solution = np.array([[cold, step * loss], [radiation, -step * loss / _ONE_PLUS_Z]])
        solution[:, :, unsettled] = np.nan
        return solution


def _interpolate(table: Array, rows: Array, z: Array) -> Array:
    """Hermite's cubic through values and changes at `_U`. It is held before the start."""
    place = np.minimum(np.arcsinh(np.log1p(z)) * (_STEPS / _LAST), _STEPS)
    node = np.clip(np.nan_to_num(place), 0, _STEPS - 1).astype(int)
    u, first = np.where(place > _NEAR_FUTURE, place - node, np.nan), rows[:, None] * len(_U) + node
    (left, right), (leaving, arriving) = ((each.take(first), each.take(first + 1)) for each in table)
    third = leaving + arriving - 2 * (right - left)
    return np.asarray(left + u * (leaving + u * (right - left - leaving - third + u * third)))


@dataclass(frozen=True)
class Decay(Part):
    """The fraction `f_decay` decays at the rate `Gamma_decay`, so its lifetime is 977.8 Gyr/Γ."""

    role = "dark matter"
    changes = EVERYTHING
    parameters = {
        "f_decay": Parameter(
            r"f_\mathrm{decay}", prior=Uniform(0, 1), standard=1.0, symbol="f_decay", allowed=(0, 1)
        ),
        "Gamma_decay": Parameter(
            r"\Gamma_\mathrm{decay}",
            "km/s/Mpc",
            Uniform(0, 50),
            standard=0.0,
            symbol="Γ_decay",
            allowed=(0, 1e7),
            aliases=("Gamma_dcdm",),
        ),
    }
    citations = ("Poulin2016",)

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction == "growth" and model.gravity.gives_rate:
            return f"A growth index holds for cold, conserved matter, which {model.name} does not have."
        return ""

    def wants(self, fit: Fit) -> Defaults:
        # Data that do not measure H0 see only Γ/H0.
        return with_baryons(super().wants(fit), fit) | {"H0": _PLANCK_H0}

    def addition(self, plain: "Background") -> Addition | None:
        if "Gamma_decay" not in plain.given:
            return None
        decayed = _Decayed(plain)
        return Addition(cold=decayed.cold, other=decayed.radiation)

    def outline(self, universes: "Background") -> dict[str, Array]:
        return exchange_outline(universes)

    def prepare(self, universe: "Background", call: Call) -> None:
        share, rate, omega = (value(universe, name) for name in ("f_decay", "Gamma_decay", "omega_cdm"))
        if not share * rate:
            return
        assert universe.added
        initial = share * omega / (value(universe, "H0") / 100) ** 2
        own = replace(universe.added, additions=universe.added.additions[-1:])  # dark matter comes last
        call.settings["omega_cdm"] = (1 - share) * omega
        call.tables["decay"] = np.array([[initial, initial + own(np.zeros(1))[0, 0], rate / _LIGHT]])

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        return dark_matter_at_recombination(universes)
