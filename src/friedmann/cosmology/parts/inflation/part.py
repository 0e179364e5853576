"""An inflaton in place of the power law.

The solver is given the exact spectra. A fit's many points take the few numbers at the pivot from a table of
exact ones over the prior, and are solved one by one only where the table's error is too large.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.numerics.interpolant import Interpolant
from friedmann.cosmology.parts.inflation import rolling
from friedmann.cosmology.parts.inflation.modes import AT_PIVOT, at_pivot, powers
from friedmann.cosmology.parts.inflation.reheating import Reheating, after_reheating
from friedmann.cosmology.parts.inflation.rolling import FAULTS, FEWEST_EFOLDS, MOST_EFOLDS, Inflaton, Rolling
from friedmann.cosmology.parts.lost import lost_prior
from friedmann.cosmology.parts.part import (
    EVERYTHING,
    Call,
    Defaults,
    Fit,
    NoSpectra,
    Parameter,
    Part,
    Prediction,
    value,
)
from friedmann.cosmology.parts.primordial import PIVOT, PowerLaw, Running, reshape
from friedmann.cosmology.parts.tensors import Tensors, add_tensors
from friedmann.errors import InputError
from friedmann.parameters.priors import Gaussian
from friedmann.parameters.space import ParameterSpace
from friedmann.usercode.faults import watching

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

# The errors allowed in the table: for what a likelihood needs, and for what is reported.
_ROUGH = {"ln r": 0.02, "ln H": 0.03, "ln rho_end": 0.06, "fault": 0.0}
_PRECISE = _ROUGH | {"n_s": 5e-5, "alpha_s": 2e-5, "ln r": 1e-3, "n_t": 2e-5, "ln H": 0.01}
_ALLOWED = [np.array([each.get(name, np.inf) for name in AT_PIVOT]) for each in (_ROUGH, _PRECISE)]
# The e-folds after the pivot at which the modes for the solver cross: from k = 2e-6 to 50/Mpc.
_FEW_MODES, _MANY_MODES = np.arange(-100, 71) / 10, np.arange(-1000, 701) / 100
_SMOOTH = 1e-5  # the fourth difference of ln P between the few


@dataclass(frozen=True)
class Inflation(Part):
    """The spectra of scalars and tensors that a potential gives. `logA` sets its height.

    Attributes:
        ranges: In a fit, those of the inflaton's parameters and N*.
    """

    inflaton: Inflaton
    ranges: tuple[tuple[float, float], ...] = field(default=(), compare=False)

    scratch = ("ranges",)
    role = PowerLaw.role
    changes = frozenset({"spectra", "tensors"})
    leaves = EVERYTHING
    parameters = {"logA": PowerLaw.parameters["logA"]}
    derives = {
        name: Parameter(each.label)
        for name, each in {**PowerLaw.parameters, **Running.parameters, **Tensors.parameters}.items()
        if name != "logA"
    } | {"n_t": Parameter(r"n_\mathrm{t}")}
    suffix = "inflation"

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.inflaton.arguments

    @property
    def statement(self) -> str:
        return "The primordial spectra solve the inflaton's exact mode equations, with the pivot at 0.05/Mpc."

    def wants(self, fit: Fit) -> Defaults:
        unseen = {} if "spectra" in fit.predictions else {"logA": self.parameters["logA"].typical}
        return super().wants(fit) | unseen

    def require_room(self, model: "Model") -> None:
        for name in sorted(self.derives.keys() & model.defaults.keys() - {*model.arguments_for(EVERYTHING)}):
            raise InputError(f"An inflaton gives {name}, so {model.name} cannot set it too.")

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        if prediction in self.changes and "n_s" in model.arguments_for({"spectra"}):
            return f"In {model.name} the inflaton gives n_s, so no function can take it as a parameter."
        return ""

    def within(self, space: ParameterSpace) -> "Inflation":
        ranges = {"N_star": (FEWEST_EFOLDS, MOST_EFOLDS)} | {n: (x, x) for n, x in space.fixed.items()}
        for name, p in space.priors.items():
            ranges[name] = (
                (p.mean - 5 * p.sd, p.mean + 5 * p.sd) if isinstance(p, Gaussian) else (p.low, p.high)
            )
        names = (*self.arguments, "N_star")
        return replace(self, ranges=tuple(ranges[name] for name in names) if {*names} <= {*ranges} else ())

    @cached_property
    def _table(self) -> Interpolant | None:
        def solved(points: Array) -> Array:
            return self._exact(points[:, :-1])(points[:, -1])

        table = Interpolant.of(solved, np.array(self.ranges).T, _ALLOWED[1]) if self.ranges else None
        # What little of such a prior inflates lies between the nodes.
        return table if table and not table.values[..., -1].all() else None

    @cached_property
    def _only_rolling(self) -> Rolling:
        return self.inflaton.roll(dict(zip(self.arguments, np.array(self.ranges)[:, :1], strict=False)), 1)

    def _roll(self, points: Array) -> tuple[Rolling, Array]:
        """The rolling of each distinct point of the inflaton's parameters, and each point's row in it."""
        distinct, rows = np.unique(points, axis=0, return_inverse=True)
        if self.ranges and len(distinct) == 1 and (np.array(self.ranges)[:-1] == distinct.T).all():
            return self._only_rolling, rows
        return self.inflaton.roll(dict(zip(self.arguments, distinct.T, strict=True)), len(distinct)), rows

    def _exact(self, points: Array) -> Callable[[Array], Array]:
        return partial(at_pivot, *self._roll(points))

    def _points(self, values: Values) -> Array:
        return np.reshape(
            [values[name] for name in self.arguments], (len(self.arguments), len(values["logA"]))
        ).T

    @lru_cache(maxsize=2)  # noqa: B019 (a batch is asked several times in a row)
    def state(self, universes: "Background", precise: bool = False) -> dict[str, Array]:
        """AT_PIVOT and N_star, each of shape (N,). All but the fault are NaN where there is one."""
        points, state = self._points(universes.given), np.empty((len(universes), len(AT_PIVOT) + 1))
        unknown = np.ones(len(universes), dtype=bool)
        with np.errstate(all="ignore"):
            if table := self._table:
                errors = []

                def interpolated(n_star: Array) -> Array:
                    found, error = table(np.column_stack([points, n_star]))
                    errors.append(error)
                    return found

                state = _with_efolds(universes, interpolated)
                lost = np.all([error[:, -1] == 0 for error in errors], axis=0) & (state[:, -2] > 0)
                unknown = ~(lost | (errors[-1] <= _ALLOWED[precise]).all(axis=1))
            if unknown.any():
                state[unknown] = _with_efolds(universes[unknown], self._exact(points[unknown]))
        return dict(zip((*AT_PIVOT, "N_star"), state.T, strict=True))

    def derived(self, universes: "Background") -> dict[str, Array]:
        given = universes.given.keys()
        if not ({"logA", *self.arguments} <= given and given & {"N_star", "log10_T_reh"}):
            return {}
        state = self.state(universes, True)
        state = state | {"r": np.exp(state["ln r"])}
        return {name: state[name] for name in (*self.derives, "N_star")}

    def track(self, values: Mapping[str, float], n_star: Array) -> Array:
        """Rows of N*, n_s and r, at these values of the inflaton's parameters."""
        with np.errstate(all="ignore"):
            found = self._exact(np.tile([values[name] for name in self.arguments], (len(n_star), 1)))(n_star)
        return np.array([n_star, found[:, 0], np.exp(found[:, 2])])

    def limits(self, universes: "Background") -> dict[str, Array]:
        faults = self.state(universes)["fault"]
        return {reason: faults == number for number, reason in enumerate(FAULTS) if number}

    def check(self, universes: "Background") -> list[str]:
        with watching() as raised:
            lost = self.limits(universes)
        cause = max(lost, key=lambda reason: lost[reason].sum())
        finding = f"{cause}. So {universes.model.name} has no spectra"
        remarks = lost_prior(np.any([*lost.values()], axis=0)[:, None], np.zeros(1), finding, raised)
        shape = self._shape(universes.given)
        for name in self.inflaton.potential.arguments[1:]:
            other = self._shape({**universes.given, name: np.roll(universes.given[name], 1)})
            if (
                np.ptp(change := (other - shape)[np.isfinite(other - shape).all(axis=1)], axis=1).max(
                    initial=0
                )
                < 1e-12
                < abs(change).max(initial=0)
            ):
                raise InputError(f"{name} only scales the potential, whose height logA sets. Remove it.")
        return remarks

    def _shape(self, values: Values) -> Array:
        """ln|V| at a few values of the field."""
        own, count = {name: values[name] for name in self.arguments}, len(values["logA"])
        phi = self.inflaton.places(own, count)[0][:, None] * np.linspace(0.13, 1.1, 16)
        return np.asarray(np.log(abs(self.inflaton.height(own, np.arange(count), phi))))

    def outline(self, universes: "Background") -> dict[str, Array]:
        shape = self._shape(universes.values)
        return super().outline(universes) | {"ln V": np.nan_to_num(shape - shape[:, :1], posinf=0, neginf=0)}

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        state = self.state(universes)
        return {"n_s": state["tilt"], "alpha_s": state["running"], "r": np.exp(state["ln r"])}

    def prepare(self, universe: "Background", call: Call) -> None:
        rolled = self._roll(self._points(universe.given))
        found = _with_efolds(universe, partial(at_pivot, *rolled))
        state = dict(zip((*AT_PIVOT, "N_star"), found[0].tolist(), strict=True))
        for crossings in (_FEW_MODES, _MANY_MODES):
            *spectra, faults = powers(*rolled, found[:, -1], crossings)
            if fault := int(state["fault"] or faults[0]):
                raise NoSpectra(FAULTS[fault])
            log_k, scalar, tensor = (each[0] - each[0, crossings == 0] for each in spectra)
            if smooth := crossings is _FEW_MODES and abs(np.diff(scalar, 4)).max() < _SMOOTH:
                break
        scalar, tensor = np.exp(scalar - (state["tilt"] - 1) * log_k), np.exp(tensor - state["n_t"] * log_k)
        log_k += np.log(PIVOT)
        call.settings |= {"ln_A_s_1e10": value(universe, "logA"), "n_s": state["tilt"]}
        add_tensors(call, float(np.exp(state["ln r"])), state["n_t"], np.column_stack([log_k, tensor]))
        if smooth:
            call.tables["primordial"] = np.column_stack([log_k, scalar])
        else:
            from scipy.interpolate import CubicSpline

            spline = CubicSpline(log_k, scalar)
            reshape(call, lambda k: spline(np.clip(np.log(k), log_k[0], log_k[-1])))


def _with_efolds(universes: "Background", at_efolds: Callable[[Array], Array]) -> Array:
    """The columns AT_PIVOT and N*, which is given or follows from reheating."""
    given, hot = universes.given, np.zeros(len(universes), dtype=bool)
    if universes.model.part(Reheating):
        # H* and ρ_end change slowly with N*, so each round gains two digits.
        n_star = wanted = np.full(len(universes), 30.0)
        for _ in range(3):
            wanted, reheating = after_reheating(given, *at_efolds(n_star).T[4:6])
            n_star = np.where(np.isnan(wanted), n_star, np.clip(wanted, FEWEST_EFOLDS, MOST_EFOLDS))
        hot = reheating < -0.01
    else:
        wanted = given["N_star"]
        n_star = np.clip(wanted, FEWEST_EFOLDS, MOST_EFOLDS)
    state = np.column_stack([at_efolds(n_star), n_star])
    faults = state[:, -2].round()
    faults = np.select([faults != 0, hot, wanted != n_star], [faults, rolling.HOT, rolling.OUTSIDE])
    state[faults != 0] = np.nan
    state[:, -2] = faults
    return state
