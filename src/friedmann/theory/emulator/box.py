"""Spectra anywhere in a box of parameters, learnt from a few hundred calls of CLASS."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import load_model
from friedmann.errors import InputError
from friedmann.gaussian_process.kriging import Kriging
from friedmann.storage import load_arrays, save_arrays
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.request import SPECTRA, Spectrum
from friedmann.theory.solver.settings import DEFAULT, Settings
from friedmann.theory.spectra import solve

_FORMAT = 1
_COMPONENTS = 40
_BLOCK = 8192


@dataclass(frozen=True, eq=False)
class Emulator:
    """Lensed TT, TE and EE as a function of the parameters in `box`.

    Two things make the function nearly flat. The acoustic angle, which moves the peaks, is a coordinate of
    its own, and the amplitude A_s e^(−2τ) is divided out. Kriging learns the rest's principal components.

    Attributes:
        box: The range of each parameter that varies. Points outside it are refused.
        fixed: The values of those that were held.
        errors: The Euclidean norm over ℓ of emulator less CLASS, in μK², at points that it was not trained
            on: a row for each point, and columns TT, TE, EE.
        rejected: How many of the points drawn had no spectrum.
        origin: The name of the model and the solver's settings.
    """

    box: Mapping[str, tuple[float, float]]
    fixed: Mapping[str, float]
    errors: Array
    rejected: int
    angle: Array
    components: Array
    kriging: Kriging
    origin: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        ranges = ", ".join(f"{name} = {low:g}:{high:g}" for name, (low, high) in self.box.items())
        return f"<Emulator of TT, TE and EE for {ranges}>"

    @classmethod
    def train(
        cls,
        model: Model | str,
        box: Mapping[str, tuple[float, float]],
        fixed: Mapping[str, float] | None = None,
        *,
        settings: Settings = DEFAULT,
        solver: Solver | None = None,
        calls: int = 160,
        fresh: int = 16,
        seed: int = 0,
    ) -> "Emulator":
        """Train on `calls` points and measure the error on `fresh` others, drawn evenly from the box.

        More calls with the same box and seed reuse the spectra of fewer.
        """
        from scipy.stats import qmc

        model = load_model(model)
        if not box:
            raise InputError("An emulator's box needs the range of at least one parameter.")
        if twice := box.keys() & (fixed or {}).keys():
            raise InputError(f"{min(twice)} has both a range and a fixed value. Give one.")
        needed = _quadratic(np.zeros((1, len(box)))).shape[1] + 1
        if calls < needed or fresh < 1:
            raise InputError(f"An emulator of {len(box)} parameters needs {needed} calls, and a fresh one.")
        low, high = np.array(list(box.values()), dtype=float).T
        if not (low < high).all():
            raise InputError("Every range of an emulator's box needs its lower end first, and some width.")
        sobol = qmc.Sobol(len(box), rng=seed).random_base2(int(np.ceil(np.log2(calls))))[:calls]
        # The arcsine law puts more points near the faces, where interpolation is hardest.
        unit = np.vstack(
            [np.sin(np.pi / 2 * sobol) ** 2, np.random.default_rng(seed).random((fresh, len(box)))]
        )
        points = low + (high - low) * unit
        held = {name: np.full(len(points), value) for name, value in (fixed or {}).items()}
        results = solve(model, held | dict(zip(box, points.T, strict=True)), settings, solver)
        solved = {row: result for row, result in enumerate(results) if isinstance(result, Spectrum)}
        training, testing = [row for row in solved if row < calls], [row for row in solved if row >= calls]
        if len(training) < needed or not testing:
            reason = next(result.reason for result in results if not isinstance(result, Spectrum))
            raise InputError(
                f"Only {len(solved)} of {len(results)} points in the box have spectra. {reason}."
            )
        emulator = cls.fit(box, fixed or {}, points[training], [solved[row] for row in training])
        predicted = emulator.spectra(dict(zip(box, points[testing].T, strict=True)))
        errors = np.linalg.norm(predicted - [solved[row].d_ell[: len(SPECTRA)] for row in testing], axis=-1)
        origin = {"model": model.name, **asdict(settings)}
        return replace(emulator, origin=origin, errors=errors, rejected=len(results) - len(solved))

    @classmethod
    def fit(
        cls,
        box: Mapping[str, tuple[float, float]],
        fixed: Mapping[str, float],
        points: Array,
        solved: list[Spectrum],
    ) -> "Emulator":
        """Learn from spectra that are already known at `points` (N, len(box)). No error is measured."""
        scaled = _scaled(box, points)
        angles = np.log([spectrum.derived["theta_star"] for spectrum in solved])
        angle = np.linalg.lstsq(_quadratic(scaled), angles)[0]
        flat = np.stack([spectrum.d_ell[: len(SPECTRA)] for spectrum in solved], axis=1)
        flat /= _amplitude(box, points)[:, None]
        # Polarisation is scaled up to the temperature's size, so that it too has a say in the fit.
        sizes = np.linalg.norm(flat, axis=(1, 2), keepdims=True)
        directions = np.linalg.svd(flat, full_matrices=False)[2][:, :_COMPONENTS]
        weights = np.hstack(list(flat @ directions.mT * (sizes[0] / sizes) ** 0.5))
        kriging = Kriging.fit(np.column_stack([scaled, _quadratic(scaled) @ angle]), weights)
        components = directions * (sizes / sizes[0]) ** 0.5
        return cls(dict(box), dict(fixed), np.empty((0, len(SPECTRA))), 0, angle, components, kriging)

    @property
    def error(self) -> float:
        """The rms of the TT column of `errors`: the most that a `distance` is off by, in the mean."""
        return float(np.sqrt(np.mean(self.errors[:, 0] ** 2)))

    def spectra(self, values: Values | Mapping[str, float]) -> Array:
        """D_ℓ in μK², shape (N, 3, len(ELL)): 60 kB a point."""
        weights = np.concatenate(list(self._weights(values, self.kriging)))
        by_spectrum = weights.reshape(len(weights), *self.components.shape[:2]).swapaxes(0, 1)
        return np.asarray((by_spectrum @ self.components).swapaxes(0, 1))

    def distance(self, values: Values | Mapping[str, float], target: Array) -> Array:
        """The Euclidean norm over ℓ of D_ℓ^TT less `target`, in μK², shape (N,). No spectrum is formed."""
        directions = self.components[0]
        columns = slice(len(directions))
        kriging = replace(
            self.kriging, weights=self.kriging.weights[:, columns], mean=self.kriging.mean[columns]
        )
        inside = directions @ target
        outside = np.sum((target - inside @ directions) ** 2)
        squares = [((weights - inside) ** 2).sum(axis=1) for weights in self._weights(values, kriging)]
        return np.asarray(np.sqrt(np.concatenate(squares) + outside))

    def save(self, path: Path | str) -> None:
        arrays = {"errors": self.errors, "angle": self.angle, "components": self.components}
        header = {"emulator": _FORMAT, "box": self.box, "fixed": self.fixed, "rejected": self.rejected}
        save_arrays(Path(path), arrays | self.kriging.arrays(), header | {"origin": self.origin})

    @classmethod
    def load(cls, path: Path | str) -> "Emulator":
        arrays, header = load_arrays(Path(path))
        if header.get("emulator") != _FORMAT:
            raise InputError(f"{path} is not a spectrum emulator of format {_FORMAT}.")
        errors, angle, components = (arrays.pop(name) for name in ("errors", "angle", "components"))
        box = {name: (low, high) for name, (low, high) in header["box"].items()}
        return cls(
            box,
            header["fixed"],
            errors,
            header["rejected"],
            angle,
            components,
            Kriging(**arrays),
            header.get("origin", {}),
        )

    def _weights(self, values: Values | Mapping[str, float], kriging: Kriging) -> Iterator[Array]:
        points = self._points(values)
        for block in np.array_split(points, len(points) // _BLOCK + 1):
            scaled = _scaled(self.box, block)
            weights = kriging(np.column_stack([scaled, _quadratic(scaled) @ self.angle]))
            yield weights * _amplitude(self.box, block)[:, None]

    def _points(self, values: Values | Mapping[str, float]) -> Array:
        if missing := [name for name in self.box if name not in values]:
            raise InputError(f"The emulator needs a value for {', '.join(missing)}.")
        ranges = {name: (value, value) for name, value in self.fixed.items()} | dict(self.box)
        for name, given in values.items():
            if name not in ranges:
                raise InputError(f"The emulator was not trained with {name}, only with {', '.join(ranges)}.")
            low, high = ranges[name]
            column, rounding = np.atleast_1d(given), 1e-9 * (high - low)
            outside = ~((column >= low - rounding) & (column <= high + rounding))
            if outside.any():
                raise InputError(
                    f"{name} = {column[outside][0]:g} is outside {low:g}:{high:g}, where the emulator was "
                    "trained. It does not extrapolate."
                )
        return np.column_stack(np.broadcast_arrays(*(np.atleast_1d(values[name]) for name in self.box)))


def _scaled(box: Mapping[str, tuple[float, float]], points: Array) -> Array:
    low, high = np.array(list(box.values())).T
    return np.asarray((2 * points - low - high) / (high - low))


def _quadratic(scaled: Array) -> Array:
    pairs = itertools.combinations_with_replacement([np.ones(len(scaled)), *scaled.T], 2)
    return np.array([first * second for first, second in pairs]).T


def _amplitude(box: Mapping[str, tuple[float, float]], points: Array) -> Array:
    """A_s e^(−2τ), as far as it varies."""
    return np.asarray(np.exp(points @ np.array([{"logA": 1.0, "tau": -2.0}.get(name, 0.0) for name in box])))
