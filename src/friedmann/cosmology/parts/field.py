"""A canonical scalar field, with perturbations of its own. `histories/field.py` solves for its motion."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.kinematics import derivatives
from friedmann.cosmology.parts.dark_energy import DarkEnergy
from friedmann.cosmology.parts.history import CUSTOMARY
from friedmann.cosmology.parts.part import EVERYTHING, Call, NoSpectra, Parameter
from friedmann.cosmology.parts.resolution import Resolved, resolve
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior
from friedmann.usercode.faults import watching

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.histories.field import Field, Potential, SolvedField

_FROZEN, _MOST_MATTER = 1e-9, 0.5


@dataclass(frozen=True)
class ScalarField(DarkEnergy):
    function: "Potential"

    @property
    def allows_additions(self) -> bool:
        return False

    @property
    def derives(self) -> dict[str, Parameter]:  # type: ignore[override]
        own = self.function.beside_lambda or {"w0", "wa"} & {*self.arguments}
        return {} if own else {name: CUSTOMARY[name] for name in ("w0", "wa")}

    def derived(self, universes: "Background") -> dict[str, Array]:
        """w and −dw/da today: the tangent, and no fit to w(z)."""
        if not self.derives:
            return {}
        density, first, second, _ = derivatives(universes.dark_energy, np.zeros(1))[..., 0]
        return {"w0": first / density / 3 - 1, "wa": (second / density - (first / density) ** 2) / 3}

    def field(self, universes: "Background") -> "Field":
        solution, rows = universes.solution
        return cast("SolvedField", solution).field(rows)

    def limits(self, universes: "Background") -> dict[str, Array]:
        return {}  # a field starts frozen

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        """An early field's perturbations grow while it leaves a hilltop, as a power of its first slope."""
        if not self.function.peak:
            return super().emulator_inputs(universes)
        solution, rows = universes.solution
        return {"first slope": np.log(abs(cast("SolvedField", solution).first_slope[rows]))}

    def prepare(self, universe: "Background", call: Call) -> None:
        """Rows of φ, V, V′ and V″, and where the field rests at a = 1e-14, with its density today."""
        from scipy.interpolate import make_interp_spline

        with watching() as faults:
            solved = self.field(universe)
        start, today = solved.start[0], solved.density(np.zeros(1))[0, 0]
        if not np.isfinite([start, *solved.span[0], today]).all():
            raise NoSpectra(faults[0] if faults else "The field has no solution that closes today's budget")
        phi, potential, _ = _along_the_path(solved)
        spline = make_interp_spline(phi, potential, k=5)
        call.tables["potential"] = np.column_stack([phi, potential, spline(phi, 1), spline(phi, 2)])
        call.tables["field"] = np.array([[start, today]])
        call.settings["background_Nloga"] = 20_000  # it may oscillate many times in an e-fold

    def check(self, universes: "Background") -> list[str]:
        self._require_shaping(universes)
        self._require_thawing(universes)
        self._require_domination(universes)
        return []

    def _require_shaping(self, universes: "Background") -> None:
        """A parameter that only scales a V whose height is adjusted. The solver's rounding would hide it."""
        model, potential = universes.model, self.function
        if potential.beside_lambda and not potential.peak:
            return
        elsewhere = {*model.standard, *model.arguments_for(EVERYTHING, without=self)}
        elsewhere |= set(potential.peak.arguments if potential.peak else ())

        def shape(values: Values, steps: Array) -> Array:
            start = potential.start(values)[:, None]
            return np.asarray(potential.shape(values, phi=start + steps) / potential.shape(values, phi=start))

        def acts(name: str, count: int, nodes: int) -> bool:
            values = {each: column[:count] for each, column in universes.values.items()}
            swapped = values | {name: np.roll(values[name], 1)}
            steps = np.sinh(np.linspace(-8, 8, nodes)) / 150
            return not np.allclose(shape(values, steps), shape(swapped, steps), 1e-10, 0, equal_nan=True)

        for name in self.arguments:
            sampled = name not in elsewhere and np.ptp(universes.values[name]) > 0
            if sampled and not (acts(name, 4, 16) or acts(name, 64, 2048)):
                raise InputError(
                    f"The parameter {name} of {model.name} changes nothing: it only scales V, whose height "
                    "is adjusted for you. Remove it or fix it; or, to sample V's height, use "
                    "beside_lambda=True."
                )

    def _require_thawing(self, universes: "Background") -> None:
        """A field that is Λ whatever its parameters are. One that the user holds at its Λ limit may pass."""
        model = universes.model
        free = [name for name in self.arguments if isinstance(model.defaults.get(name), Prior)]
        if any(np.ptp(universes.given[name]) == 0 for name in free):
            return
        today, early = self.field(universes).density(np.array([0, 1e12])).T
        if np.all(np.abs(early - today) <= _FROZEN):
            raise InputError(
                f"The field of {model.name} never thaws anywhere in the prior, so it is only a cosmological "
                "constant. V′ is zero or tiny where it starts: put it on a slope with phi_i=, or steepen V."
            )

    def _require_domination(self, universes: "Background") -> None:
        """A field that runs away still has solutions with little dark energy, which no data allow."""
        values = universes.values
        if np.ptp(values["Omega_m"]) == 0 or (values["Omega_m"] < _MOST_MATTER).any():
            return
        given = {name: values[name] for name in self.arguments}
        given["Omega_m"] = np.full(len(universes), _MOST_MATTER)
        with watching() as faults:
            solved = np.isfinite(replace(universes, given=given).e2(np.zeros(1))).any()
        if faults and not solved:
            raise InputError(f"{faults[0]}. Nowhere in the prior does it reach half of today's density.")


def _along_the_path(solved: "Field") -> Resolved:
    """V along the path and a little beyond."""
    low, high = solved.span[0]
    # Many potentials end at φ = 0, so the margins keep to their side of it.
    margins = 0.02 * np.minimum(high - low, np.abs([low, high])) + 1e-4 * (high - low < 1e-4)
    return resolve(
        lambda phi: solved.potential(phi)[0],
        np.linspace(low - margins[0], high + margins[1], 401),
        allowed=lambda phi, potential: 1e-7 * (1 + abs(potential)),
        refusal=lambda phi: (
            f"The potential jumps or is not finite at phi = {phi:.4g}, near the field: smooth it"
        ),
        finest=lambda phi: 1e-7 * abs(phi) + 1e-20,  # a tracker starts as near to a pole as it likes
    )
