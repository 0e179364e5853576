"""One universe, as a user's likelihood, derived quantity or history sees it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT, Background
from friedmann.cosmology.kinematics import histories
from friedmann.cosmology.numerics.quadrature import chebyshev_nodes, to_coefficients
from friedmann.errors import InputError, unknown_name
from friedmann.theory.predictions import Predictions
from friedmann.theory.requirements import CARRIERS, HIGHEST_LATE_Z, Windows
from friedmann.usercode.faults import record

LUMINOSITY = {carrier: partial(Predictions.luminosity_distance, carrier=carrier) for carrier in CARRIERS}
_DEGREES, _TOLERANCE = [np.arange(count)[:, None] * 1.0 for count in (24, 48)], 1e-7


def _history(name: str, predictions: Predictions, z: Array) -> Array:
    if name not in (found := histories(predictions, z)):
        raise InputError(f"universe.{name} needs a model with Omega_m.")
    return found[name]


# What needs no line of sight, and so has a future.
_LOCAL: dict[str, Callable[[Predictions, Array], Array]] = {"E": Background.e}
_LOCAL |= {name: partial(_history, name) for name in ("q", "jerk", "snap", "w")}


class PowerRequest(NamedTuple):
    k: tuple[float, ...]
    z: tuple[float, ...]
    nonlinear: bool
    of: str


@dataclass
class Batch:
    """Universes that are visited one by one. What the first asks for is computed for all of them at once.

    Attributes:
        windows: For each spectrum, the multipoles that the likelihood uses, and their windows.
        powers: For each request of P(k, z), the name of its output.
        undefined: Whether a NaN was handed out since this was last cleared.
    """

    predictions: Predictions
    windows: dict[str, tuple[Array, Windows]] = field(default_factory=dict)
    powers: dict[PowerRequest, str] = field(default_factory=dict)
    undefined: bool = False
    _known: dict[tuple[Any, bytes], Array] = field(default_factory=dict)
    _series: dict[tuple[Any, float], tuple[Array, list[list[float]]]] = field(default_factory=dict)
    _first_row: int | None = None
    future: ClassVar[bool] = False

    def at(self, function: Callable[[Predictions, Array], Array], row: int, z: ArrayLike) -> Any:
        z = np.asarray(z, dtype=float)
        key = function, z.tobytes()
        self._first_row = row if self._first_row is None else self._first_row
        if key not in self._known:
            if min(z.ravel().tolist()) < 0 and not (self.future and function in _LOCAL.values()):
                self._refuse("A likelihood asked for z < 0, but redshifts cannot be negative")
                return self._handed(np.full(z.shape, np.nan))
            # Redshifts that depend on the parameters differ from one universe to the next.
            if row != self._first_row:
                return self._handed(self._alone(function, row, z.ravel()).reshape(z.shape))
            self._known[key] = function(self.predictions, z.ravel())
        return self._handed(self._known[key][row].reshape(z.shape).copy())

    def _refuse(self, fault: str) -> None:
        """A redshift that depends on a parameter may be negative in a far tail of its prior."""
        record(fault)

    def _alone(self, function: Callable[[Predictions, Array], Array], row: int, z: Array) -> Array:
        """At one universe's own redshifts: from the batch's Chebyshev series, where those have converged."""
        listed = z.tolist()  # on so few numbers Python's min and max are the faster
        end = 2.0 ** math.frexp(math.log1p(max(*listed, 0)))[1]
        if (function, end) not in self._series:
            nodes = np.expm1(end * chebyshev_nodes(_DEGREES[-1].size))
            series = function(self.predictions, nodes) @ to_coefficients(len(nodes))
            tails = [np.abs(series[:, len(each) - 3 :]).max(axis=1) / _TOLERANCE for each in _DEGREES]
            self._series[function, end] = series, np.transpose(tails).tolist()
        series, smallest = self._series[function, end]
        if min(listed) >= 0 and not self.predictions.fine_grid:
            angles = np.arccos(np.log1p(z) * (2 / end) - 1)
            for degrees, least in zip(_DEGREES, smallest[row], strict=True):
                if least < abs(series[row, 0]):
                    answer: Array = series[row, : len(degrees)].dot(np.cos(degrees * angles))
                    if min(answer.tolist()) > least:
                        return answer
        return function(self.predictions[np.array([row])], z)[0]  # type: ignore[no-any-return]

    def scale(self, name: str, row: int) -> Any:
        """H0, or hrd."""
        given = self.predictions.given
        if name not in given and not (name == "hrd" and given.keys() & {"omega_cdm", "r_d"}):
            raise InputError(self._missing(name))
        return self._handed((self.predictions.hrd if name == "hrd" else given[name])[row])

    def _missing(self, name: str) -> str:
        return f"A likelihood uses {name} at some points only. Add {name} to its arguments."

    def growth(self, row: int, z: ArrayLike) -> Any:
        return self.at(Predictions.f_sigma8, row, z)

    def spectrum(self, name: str, row: int, ell: Array) -> Any:
        known, windows = self.windows.get(name, (np.zeros(1), None))
        columns = np.searchsorted(known, ell).clip(max=len(known) - 1)
        if windows is None or (known[columns] != ell).any():
            raise InputError(f"A likelihood must ask for the same multipoles of {name} at every point.")
        return self._handed(self.predictions.band_powers(windows)[row, columns])

    def power(self, row: int, asked: PowerRequest) -> Array:
        if asked not in self.powers:
            raise InputError("universe.P serves likelihoods, at the same k (in 1/Mpc) and z at every point.")
        return np.asarray(self._handed(np.exp(self.predictions.output(self.powers[asked])[row])))

    def _handed(self, answer: Array) -> Any:
        self.undefined |= math.isnan(np.add.reduce(answer, None) if answer.ndim else answer)
        return answer[()]


class Fitted(Batch):
    """For derived quantities and histories. They bring no parameter into a fit, and may look ahead."""

    future = True

    def universes(self) -> Array:
        return np.array([Universe(self, row) for row in range(len(self.predictions))], dtype=object)

    def at(self, function: Callable[[Predictions, Array], Array], row: int, z: ArrayLike) -> Any:
        if not self.predictions.has_radiation and np.max(z) > HIGHEST_LATE_Z:
            raise InputError(f"Beyond z = {HIGHEST_LATE_Z} a fit needs radiation. Add data such as bbn.")
        return super().at(function, row, z)

    def _refuse(self, fault: str) -> None:
        """The future has no distances."""

    def _missing(self, name: str) -> str:
        return f"This fit does not determine {name}. Add data that do, or use universe.E, or fix H0."

    def growth(self, row: int, z: ArrayLike) -> Any:
        if not ("sigma8" in self.predictions.given or self.predictions.boltzmann):
            raise InputError("This fit does not determine fσ8. Add growth data, such as gold-2018.")
        if row == 0:
            self.predictions.model.require("growth")
        return super().growth(row, z)

    def spectrum(self, name: str, row: int, ell: Array) -> Any:
        raise InputError("Only a likelihood can ask for universe.D_ell. Use friedmann.spectrum.")


@dataclass(frozen=True)
class Universe:
    """The predictions at one point. Each method takes a redshift or multipole, or an array of them."""

    _batch: Batch
    _row: int

    def E(self, z: ArrayLike) -> Any:
        """H/H0."""
        return self._batch.at(Background.e, self._row, z)

    def H(self, z: ArrayLike) -> Any:
        """In km/s/Mpc."""
        return self._batch.scale("H0", self._row) * self.E(z)

    def q(self, z: ArrayLike) -> Any:
        """The deceleration. Ḣ = −(1 + q) H²."""
        return self._batch.at(_LOCAL["q"], self._row, z)

    def jerk(self, z: ArrayLike) -> Any:
        """(d³a/dt³)/(aH³)."""
        return self._batch.at(_LOCAL["jerk"], self._row, z)

    def snap(self, z: ArrayLike) -> Any:
        """(d⁴a/dt⁴)/(aH⁴)."""
        return self._batch.at(_LOCAL["snap"], self._row, z)

    def w(self, z: ArrayLike) -> Any:
        """The dark energy's equation of state."""
        return self._batch.at(_LOCAL["w"], self._row, z)

    def D_H(self, z: ArrayLike) -> Any:
        """The Hubble distance c/H, in Mpc."""
        return SPEED_OF_LIGHT / self.H(z)

    def D_C(self, z: ArrayLike) -> Any:
        """The comoving distance along the line of sight, in Mpc."""
        return self._in_mpc(Background.comoving_distance, z)

    def D_M(self, z: ArrayLike) -> Any:
        """The transverse comoving distance, in Mpc."""
        return self._in_mpc(Background.transverse_distance, z)

    def D_A(self, z: ArrayLike, z_source: ArrayLike | None = None) -> Any:
        """The angular diameter distance in Mpc: to z, or from a lens at z to a source behind it."""
        if z_source is None:
            return self.D_M(z) / np.add(1, z)
        between, hubble = (
            self.D_C(z_source) - self.D_C(z),
            SPEED_OF_LIGHT / self._batch.scale("H0", self._row),
        )
        if curvature := self._batch.predictions.values["Omega_k"][self._row]:
            between = between * np.sinc(np.sqrt(0j - curvature) * between / (np.pi * hubble)).real
        return between / np.add(1, z_source)

    def D_L(self, z: ArrayLike, carrier: str = "light") -> Any:
        """The luminosity distance in Mpc, of "light", "supernovae" or "gravitational waves"."""
        if carrier not in CARRIERS:
            raise unknown_name("carrier", carrier, CARRIERS)
        return self._in_mpc(LUMINOSITY[carrier], z)

    @property
    def r_d(self) -> Any:
        """The sound horizon at the drag epoch, in Mpc."""
        return 100 * self._batch.scale("hrd", self._row) / self._batch.scale("H0", self._row)

    def f_sigma8(self, z: ArrayLike) -> Any:
        """The linear growth rate times σ8(z)."""
        return self._batch.growth(self._row, z)

    def D_ell(self, spectrum: str, ell: ArrayLike) -> Any:
        """Lensed ℓ(ℓ+1) C_ℓ/2π in μK² of TT, TE, EE or BB; or for PP, [L(L+1)]² C_L^φφ/2π."""
        return self._batch.spectrum(spectrum, self._row, np.asarray(ell))

    def P(self, k: ArrayLike, z: ArrayLike = 0.0, *, nonlinear: bool = False, of: str = "matter") -> Any:
        """As `friedmann.matter_power`, without feedback. The shape is that of z, and then that of k."""
        asked = PowerRequest(tuple(np.ravel(k).tolist()), tuple(np.ravel(z).tolist()), nonlinear, of)
        return self._batch.power(self._row, asked).reshape(np.shape(z) + np.shape(k))[()]

    def _in_mpc(self, function: Callable[[Predictions, Array], Array], z: ArrayLike) -> Any:
        return SPEED_OF_LIGHT / self._batch.scale("H0", self._row) * self._batch.at(function, self._row, z)
