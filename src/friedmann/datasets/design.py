"""The design of some data: all that a network depends on, which is everything but the measured values."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, cast

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.dataset import Dataset, Simulated
from friedmann.errors import InputError

# Tables print redshifts and errors to few digits.
_Z_TOLERANCE, _SIGMA_TOLERANCE, _FIDUCIAL_TOLERANCE = 6e-4, 0.01, 1e-3
_COMPRESSION = ("known", "projection")


class SimulatedDataset(Dataset, Simulated, Protocol):
    """What networks and mocks need. Data may say more of themselves, by which a network then knows them:
    `z`, `sigma` and `quantities` for each point, their `noise`, and the `form` of a linear summary.
    """


@dataclass(frozen=True, eq=False)
class Design:
    """One or more datasets side by side.

    Attributes:
        parts: For each dataset its `name`, number of `points`, and the `quantities` measured. One that does
            not describe its noise is known by its `log_normalisation` and `z_max`, and `own_summary` marks
            one whose summary is code.
        arrays: `z` and `sigma` of all the points, unless no dataset gives them. For dataset i also
            `covariance.i`, or for supernovae `known.i` and `projection.i`, which compress with it.
            `priors` are the means of Gaussian priors on derived quantities, and `fiducial` is what growth
            surveys assumed for H D_A, or 1.
        summaries: By dataset, the code that summarises it. No file holds this.
    """

    parts: Sequence[Mapping[str, Any]]
    arrays: dict[str, Array]
    summaries: Mapping[int, Callable[[Array], Array]] = field(default_factory=dict)

    @classmethod
    def of(cls, datasets: Sequence[Dataset], priors: Sequence[Dataset] = ()) -> Self:
        """`priors` are data that follow the others, and are the same for every dataset of a batch."""
        known, parts, arrays, summaries = simulable(datasets), [], dict[str, Array](), {}
        for index, dataset in enumerate(known):
            facts, measured = dataset.facts, dataset.measured[None]
            quantities = list(map(str, getattr(dataset, "quantities", [""] * measured.size)))
            part = {"name": facts.name, "points": measured.size, "quantities": quantities}
            form = getattr(dataset, "form", None)
            if isinstance(form, Mapping) and form.keys() >= set(_COMPRESSION):
                arrays |= {f"{name}.{index}": form[name] for name in _COMPRESSION}
                parts.append(part)
                continue
            noise = getattr(dataset, "noise", None)
            if noise is None or not hasattr(noise, "whitening"):
                part |= {"log_normalisation": facts.log_normalisation, "z_max": facts.requirements.z_max}
            elif noise.whitening is not None:
                root = np.linalg.inv(noise.whitening)
                arrays[f"covariance.{index}"] = root @ root.T
            if not np.array_equal(dataset.summarise(measured), measured):
                part["own_summary"], summaries[index] = True, dataset.summarise
            parts.append(part)
        if any(hasattr(dataset, "z") for dataset in known):
            arrays |= {name: np.concatenate([_column(d, name) for d in known]) for name in ("z", "sigma")}
        if any(getattr(dataset, "fiducial", None) is not None for dataset in known):
            fiducials = np.concatenate([_column(dataset, "fiducial") for dataset in known])
            arrays["fiducial"] = np.where(fiducials > 0, fiducials, 1.0)
        if priors:
            arrays["priors"] = np.concatenate([prior.measured for prior in simulable(priors)])
        return cls(parts, arrays, summaries)

    @classmethod
    def plain(cls, name: str, points: int) -> Self:
        """The numbers that a user's simulator returns."""
        return cls([{"name": name, "points": points, "quantities": [""] * points}], {})

    @property
    def name(self) -> str:
        return ", ".join(part["name"] for part in self.parts)

    @property
    def quantities(self) -> Array:
        return np.array([quantity for part in self.parts for quantity in part["quantities"]])

    @property
    def points(self) -> int:
        return sum(part["points"] for part in self.parts)

    def summarise(self, measurements: Array) -> Array:
        """From (N, points) to the summaries that the datasets simulate."""
        parts = np.split(measurements, np.cumsum([part["points"] for part in self.parts])[:-1], axis=1)
        for index, part in enumerate(parts):
            if f"projection.{index}" in self.arrays:
                parts[index] = (part - self.arrays[f"known.{index}"]) @ self.arrays[f"projection.{index}"]
            elif index in self.summaries:
                parts[index] = self.summaries[index](part)
            elif self.parts[index].get("own_summary"):
                name = self.parts[index]["name"]
                raise InputError(
                    f"{name} has a summary of its own, which is code. Give the dataset as --data."
                )
        if "priors" in self.arrays:
            parts.append(np.tile(self.arrays["priors"], (len(measurements), 1)))
        return np.hstack(parts)

    def order(self, source: str, z: Array, sigma: Array | None, quantities: Array | None) -> Array:
        """Which of these points stands at each place of the design. Any that differ are refused."""
        if "z" not in self.arrays:
            raise self._mismatch(source, "it has redshifts, and the network takes plain numbers")
        if len(z) != self.points:
            raise self._mismatch(source, f"it has {len(z):,} points, not {self.points:,}")
        ours, our_sigma, order = self.arrays["z"], self.arrays["sigma"], np.arange(len(z))
        tied = order[:0]
        # Redshifts closer than the tolerance may have been swapped too.
        swapped = (z != ours).any() and (np.sort(z) == np.sort(ours)).all()
        if swapped or _fault(ours, our_sigma, self.quantities, z, sigma, quantities):
            keys = [(our_sigma, sigma), (ours, z), (self.quantities, quantities)]
            given = [pair for pair in keys if pair[1] is not None]
            slots, theirs = np.lexsort([pair[0] for pair in given]), [np.asarray(pair[1]) for pair in given]
            order[slots] = np.lexsort(theirs)
            alike = _repeats([key[order[slots]] for key in theirs])
            tied = slots[1:][alike & ~_repeats([our_sigma[slots], self.quantities[slots]])]
        z, sigma, quantities = (None if a is None else a[order] for a in (z, sigma, quantities))  # type: ignore[assignment]
        if fault := _fault(ours, our_sigma, self.quantities, z, sigma, quantities):
            raise self._mismatch(source, fault)
        if len(tied):
            raise InputError(
                f"{source} is in another order than {self.name}, and nothing says which of its two points at "
                f"z = {z[tied[0]]:g} is which. Keep the order of `friedmann data show`."
            )
        return order

    def measured(self, datasets: Sequence[Dataset]) -> Array:
        """The measurements of datasets that have this design, covariance included."""
        theirs = Design.of(datasets)
        order = np.arange(self.points)
        if "z" in theirs.arrays:
            order = self.order(theirs.name, theirs.arrays["z"], theirs.arrays["sigma"], theirs.quantities)
        elif "z" in self.arrays or theirs.points != self.points:
            raise self._mismatch(theirs.name, "it has other points")
        if not _alike(self.parts, theirs.parts):
            raise self._mismatch(theirs.name, "its errors or redshifts differ")
        assumed = [design.arrays.get("fiducial", np.ones(self.points)) for design in (self, theirs)]
        if not np.allclose(assumed[0], assumed[1][order], rtol=_FIDUCIAL_TOLERANCE):
            raise self._mismatch(theirs.name, "its fiducial cosmology differs")
        ours = {name: a for name, a in self.arrays.items() if "." in name}
        if ours.keys() != theirs.arrays.keys() - {"z", "sigma", "fiducial"}:
            raise self._mismatch(theirs.name, "its covariance differs")
        if (ours or theirs.summaries) and (order != np.arange(len(order))).any():
            raise self._mismatch(theirs.name, "its correlated points are in another order")
        for name, array in ours.items():
            other = theirs.arrays[name]
            scale = np.sqrt(np.outer(np.diag(array), np.diag(array))) if "covariance" in name else 0.1
            if other.shape != array.shape or (np.abs(other - array) > 2 * _SIGMA_TOLERANCE * scale).any():
                raise self._mismatch(theirs.name, "its covariance differs")
        return np.asarray(np.concatenate([dataset.measured for dataset in simulable(datasets)])[order])

    def _mismatch(self, source: str, fault: str) -> InputError:
        return InputError(
            f"{source} does not match {self.name}, for which the network was trained: {fault}. "
            "Train a network on these data."
        )


def simulable(datasets: Sequence[Dataset]) -> list[SimulatedDataset]:
    for dataset in datasets:
        if not isinstance(dataset, Simulated):
            hint = " Use planck-distance." if dataset.facts.requirements.solver else ""
            raise InputError(f"{dataset.facts.name} cannot be simulated, as networks and mocks need.{hint}")
    return cast(list[SimulatedDataset], list(datasets))


def _column(dataset: SimulatedDataset, name: str) -> Array:
    """A number for each point; ones, if the dataset does not give them."""
    column = np.asarray(getattr(dataset, name, None))
    return column if column.shape == dataset.measured.shape else np.ones(dataset.measured.shape)


def _alike(ours: Sequence[Mapping[str, Any]], theirs: Sequence[Mapping[str, Any]]) -> bool:
    """Whether the datasets that do not describe their noise agree in what is known of them."""
    first, second = ([part for part in parts if "z_max" in part] for parts in (ours, theirs))
    return len(first) == len(second) and all(
        math.isclose(a["log_normalisation"], b["log_normalisation"], abs_tol=_SIGMA_TOLERANCE * a["points"])
        and math.isclose(a["z_max"], b["z_max"], abs_tol=_Z_TOLERANCE)
        and a.get("own_summary") == b.get("own_summary")
        for a, b in zip(first, second, strict=True)
    )


def _repeats(columns: Sequence[Array]) -> Array:
    """Whether each row but the first equals the one before it."""
    return np.asarray(np.all([column[1:] == column[:-1] for column in columns], axis=0))


def _fault(
    z: Array, sigma: Array, quantities: Array, their_z: Array, their_sigma: Array | None, theirs: Array | None
) -> str:
    """The first difference between two lists of points, or nothing."""
    if len(rows := np.flatnonzero(np.abs(their_z - z) > _Z_TOLERANCE)):
        return f"it has z = {their_z[rows[0]]:g} in place of {z[rows[0]]:g}"
    if theirs is not None and len(rows := np.flatnonzero(theirs != quantities)):
        return f"at z = {z[rows[0]]:g} it measures {theirs[rows[0]]}, not {quantities[rows[0]]}"
    if their_sigma is not None and len(
        rows := np.flatnonzero(np.abs(their_sigma / sigma - 1) > _SIGMA_TOLERANCE)
    ):
        row = rows[0]
        return f"its total error at z = {z[row]:g} is {their_sigma[row]:g}, not {sigma[row]:.4g}"
    return ""
