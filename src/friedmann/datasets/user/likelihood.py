"""A user's own likelihood, written as a Python function for one point."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.models.loading import load_model
from friedmann.cosmology.standard import STANDARD
from friedmann.datasets.dataset import Metadata, Panel
from friedmann.datasets.user.asked_spectra import single_multipoles
from friedmann.datasets.user.probe import Probe
from friedmann.errors import InputError
from friedmann.parameters.priors import Prior
from friedmann.storage import fingerprint
from friedmann.theory import Predictions, Requirements, Windows
from friedmann.theory.derived import DERIVED, quantity
from friedmann.theory.requirements import CARRIERS, HIGHEST_LATE_Z
from friedmann.theory.universe import Batch, Universe
from friedmann.usercode.faults import blamed_on, record, record_exception, watching
from friedmann.usercode.functions import UserFunction, require_repeatable
from friedmann.usercode.identity import hold

_EARLY = ("omega_b", "omega_cdm", "N_eff", "m_nu")
# The function is tried near this universe, to learn what it asks for.
_TYPICAL = {"H0": 70, "Omega_m": 0.3, "hrd": 100, "omega_b": 0.0224, "w0": -1, "N_eff": 3.044, "m_nu": 0.06}
_TYPICAL |= {"sigma8": 0.81, "theta_star": 1.041, "r_star": 144.4, "z_star": 1090, "z_reio": 7.7}
_PROBES = 16
# Where H0 cancels, as in D_M/r_d, it is not sampled, and any value serves.
_ANY_H0 = 70.0


@dataclass(frozen=True, eq=False)
class Likelihood:
    """A dataset whose χ² is −2 ln L of a function. Make one with `likelihood`."""

    function: UserFunction
    priors: Mapping[str, Prior]
    points: int

    def __repr__(self) -> str:
        return repr(self.facts)

    def _scores(self, batch: Batch, known: Callable[[str], Array | None]) -> Array:
        """ln L of each universe of the batch."""
        function, columns = self.function, {}
        for name in function.arguments:
            if name != "universe" and (column := known(name)) is not None:
                columns[name] = column
            elif name != "universe" and name not in function.defaults:
                raise InputError(self._missing(name))
        scores = np.full(len(batch.predictions), np.nan)
        # A universe that does not exist has no distances, which is no fault of the function's.
        exists = np.all([batch.predictions.physical, *map(np.isfinite, columns.values())], axis=0)
        hold(function.function)
        with blamed_on(function.name):
            for row in np.flatnonzero(exists).tolist():
                arguments: dict[str, Any] = {name: column[row] for name, column in columns.items()}
                if "universe" in function.arguments:
                    arguments["universe"] = Universe(batch, row)
                batch.undefined = False
                scores[row] = self._score(arguments, batch)
        return scores

    def _missing(self, name: str) -> str:
        if name in DERIVED:
            return f"{self.function.name} takes {name}, which this model and these data do not give."
        return (
            f"{self.function.name} takes {name}, which is no parameter of this fit. Give it a prior: "
            f"@friedmann.likelihood({name}=friedmann.Uniform(LOW, HIGH))."
        )

    def _score(self, arguments: dict[str, Any], batch: Batch) -> float:
        name = self.function.name
        try:
            score = np.asarray(self.function.function(**arguments))
        except InputError:
            raise
        except Exception as error:
            if batch.undefined:
                return np.nan
            if not (isinstance(error, ArithmeticError) or (type(error) is ValueError and _is_math(error))):
                raise
            record_exception(name, error)
            return np.nan
        if score.size != 1 or score.dtype.kind not in "iuf":
            raise InputError(f"{name} must return ln L as one number, not {str(score)[:60]}.")
        if not (score < np.inf or batch.undefined):
            record(f"{name} returned {score.item()} for ln L")
        return float(score.item())

    def chi2(self, predictions: Predictions) -> Array:
        scaled = predictions
        if "H0" not in predictions.given and self.facts.requirements.r_d:
            scaled = replace(predictions, given={**predictions.given, "H0": np.full(len(scaled), _ANY_H0)})
        batch = Batch(
            scaled, self._windows, {asked: each.name for asked, (each, _) in self._probed.outputs.items()}
        )
        return -2 * self._scores(batch, lambda name: quantity(predictions, name))

    def panels(self, predictions: Predictions) -> list[Panel]:
        return []

    def _probe(self, h0_factor: float) -> tuple[Probe, Array]:
        """The function at a fixed set of ΛCDM universes, with H0 times `h0_factor`."""
        rng = np.random.default_rng(0)
        values = {name: value * rng.uniform(0.97, 1.03, _PROBES) for name, value in _TYPICAL.items()}
        values["H0"] *= h0_factor
        probe = Probe(Predictions(load_model("lcdm"), values))

        def known(name: str) -> Array | None:
            column = np.full(_PROBES, 0.12) if name == "omega_cdm" else quantity(probe.predictions, name)
            prior = self.priors.get(name, STANDARD[name].default if name in STANDARD else None)
            if (column is None or name in self.priors) and (prior or name not in self.function.defaults):
                unit = rng.uniform(0.05, 0.95, _PROBES)
                return prior.from_unit(unit) if isinstance(prior, Prior) else unit
            return column

        with np.errstate(all="ignore"), watching():
            return probe, self._scores(probe, known)

    @cached_property
    def _probed(self) -> Probe:
        return self._probe(1)[0]

    @cached_property
    def _windows(self) -> dict[str, tuple[Array, Windows]]:
        asked = {name: np.array(sorted(ell)) for name, ell in self._probed.multipoles.items()}
        return {name: (ell, single_multipoles(name, ell)) for name, ell in asked.items()}

    def _requirements(self, scores: Array) -> Requirements:
        probe, arguments = self._probed, set(self.function.arguments) - self.priors.keys()
        # An argument with a default, such as r_d=147, is given the prediction only if the fit has one anyway.
        derived = (arguments - self.function.defaults.keys()) & DERIVED.keys()
        scale = "H0" in probe.used
        if scale and "hrd" in probe.used and len(set(scores[np.isfinite(scores)])) > 2:
            scale = not np.allclose(scores, self._probe(1.3)[1], rtol=1e-9, atol=1e-9, equal_nan=True)
        own = Requirements(
            z_max=min(probe.z_max, HIGHEST_LATE_Z),
            H0=scale or "H0" in self.function.arguments,
            r_d="hrd" in {*probe.used, *self.function.arguments},
            early=probe.z_max > HIGHEST_LATE_Z or any(name in self.function.arguments for name in _EARLY),
            growth="growth" in probe.used,
            windows=tuple(windows for _, windows in self._windows.values()),
            outputs=tuple(output for output, _ in probe.outputs.values()),
            further=frozenset("nonlinear" for asked in probe.outputs if asked.nonlinear),
            carriers=tuple(carrier for carrier in CARRIERS if carrier in probe.used),
        )
        return Requirements.union([own, *(DERIVED[name].requirements for name in derived)])

    @cached_property
    def facts(self) -> Metadata:
        scores = self._probe(1)[1]
        require_repeatable(self.function.name, scores, self._probe(1)[1])
        # Equal scores show data that would count twice. `data_identity` tells whether anything has changed.
        code = self.function.name
        with suppress(AttributeError):
            code += repr(self.function.function.__code__.co_names)
        return Metadata(
            self.function.name,
            self.points,
            fingerprint(code, self.function.arguments, [f"{score:.7g}" for score in scores]),
            log_normalisation=0.0,
            degrees_of_freedom=None,
            requirements=self._requirements(scores),
            parameters=self.priors,
            remarks=(f"For {self.function.name}, χ² is −2 ln L, and the goodness of fit is not checked.",),
        )


def _is_math(error: Exception) -> bool:
    """Whether the module `math` refused an argument, in the words of any Python since 3.11."""
    return str(error).startswith(("math domain", "expected a"))


def likelihood(function: Callable[..., Any] | None = None, /, *, points: int = 1, **priors: Prior) -> Any:
    """Make a dataset from a function that returns ln L at one point.

    The function takes, by name, any parameters of the fit, derived quantities such as `sigma8` or
    `theta_star`, and `universe`, a `Universe`. Each keyword gives a parameter of its own a prior. `points`
    is the number of measurements, for the BIC.
    """

    def decorate(function: Callable[..., Any]) -> Likelihood:
        wrapped = UserFunction(function)
        for name, prior in priors.items():
            if not isinstance(prior, Prior):
                raise InputError(f"{name} of {wrapped.name} needs a prior, such as Uniform(0, 1).")
            if name not in wrapped.arguments:
                raise InputError(f"{name} is declared, but {wrapped.name} does not take it.")
        if not (isinstance(points, int) and points > 0):
            raise InputError(f"points of {wrapped.name} must be a positive integer, not {points!r}.")
        return Likelihood(wrapped, priors, points)

    return decorate if function is None else decorate(function)
