"""Distances on equally spaced grids: large ones through the emulator, and small ones with CLASS."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError, unknown_name
from friedmann.parameters.assignments import parse_assignments
from friedmann.storage import cached_arrays, fingerprint
from friedmann.studies.finite_temperature.design import NAMES, SCAN_HALF_WIDTHS, Point
from friedmann.studies.finite_temperature.distance import Distance
from friedmann.theory.emulator.box import Emulator

MOST_SOLVER_POINTS = 10_000
_SPECTRA_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class ScanPoints:
    """`points` has a column for each of NAMES."""

    points: Array
    distances: Array

    def best(self, count: int) -> "ScanPoints":
        order = np.argsort(self.distances, kind="stable")[:count]
        return ScanPoints(self.points[order], self.distances[order])

    def __add__(self, other: "ScanPoints") -> "ScanPoints":
        return ScanPoints(
            np.vstack([self.points, other.points]), np.hstack([self.distances, other.distances])
        )

    def statistics(self) -> dict[str, float]:
        """The rows of the paper's Table 2."""
        least, first, median, third, most = np.percentile(self.distances, [0, 25, 50, 75, 100]).tolist()
        return {
            "size": len(self.distances),
            "minimum": least,
            "first quartile": first,
            "median": median,
            "mean": float(self.distances.mean()),
            "third quartile": third,
            "maximum": most,
        }


def _grid(axes: Mapping[str, Array], centre: Point) -> Array:
    mesh = np.meshgrid(*(axes.get(name, [centre[name]]) for name in NAMES), indexing="ij")
    return np.stack(mesh, axis=-1).reshape(-1, len(NAMES))


def scan_with_emulator(
    emulator: Emulator, target: Array, centre: Point, counts: Sequence[int], folder: Path
) -> ScanPoints:
    """Scan `counts` values of each of NAMES around `centre`, moved if need be to fit the emulator's box."""
    axes = {}
    for name, count in zip(NAMES, counts, strict=True):
        (low, high), half = emulator.box[name], SCAN_HALF_WIDTHS[name] * (count > 1)
        axes[name] = np.clip(centre[name], low + half, high - half) + np.linspace(-half, half, count)
    points = _grid(axes, centre)
    stored = cached_arrays(
        folder / f"scan-{fingerprint(axes, target)[:16]}.safetensors",
        lambda: {"distances": emulator.distance(dict(zip(NAMES, points.T, strict=True)), target)},
    )
    return ScanPoints(points, stored["distances"])


def read_axes(specs: Sequence[str]) -> dict[str, Array]:
    """The values along each axis, from texts such as "H0=67:68:3"."""
    ranges: dict[str, tuple[float, float, int]] = {}
    for name, values in parse_assignments(specs, "P=LOW:HIGH:COUNT").items():
        spec = f"{name}={values}"
        try:
            first, last, number = values.split(":")
            low, high, count = float(first), float(last), int(number)
        except ValueError:
            raise InputError(f"Cannot read {spec!r}: write P=LOW:HIGH:COUNT, such as H0=67:68:3.") from None
        if name not in NAMES:
            raise unknown_name("parameter", name, NAMES)
        if not (-math.inf < low < high < math.inf and count >= 2):
            raise InputError(f"The scan {spec!r} needs its lower end first, and at least 2 values.")
        ranges[name] = low, high, count
    if (total := math.prod(count for *_, count in ranges.values())) > MOST_SOLVER_POINTS:
        raise InputError(
            f"That scan takes {total:,} calls of CLASS, and the limit is {MOST_SOLVER_POINTS:,}."
        )
    return {name: np.linspace(*values) for name, values in ranges.items()}


def scan_with_solver(distance: Distance, axes: Mapping[str, Array], centre: Point) -> ScanPoints:
    """Scan `axes` with the other parameters at `centre`. The distance is NaN where CLASS fails."""
    points = _grid(axes, centre)
    blocks = np.array_split(points, len(points) // _SPECTRA_AT_ONCE + 1)
    found = [distance([dict(zip(NAMES, row.tolist(), strict=True)) for row in block]) for block in blocks]
    return ScanPoints(points, np.concatenate(found))


def emulated_where_possible(emulator: Emulator, target: Array, points: Array) -> Array:
    """The emulator's distances, with NaN outside its box."""
    low, high = np.array([emulator.box[name] for name in NAMES]).T
    inside, distances = ((points >= low) & (points <= high)).all(axis=1), np.full(len(points), np.nan)
    if inside.any():
        distances[inside] = emulator.distance(dict(zip(NAMES, points[inside].T, strict=True)), target)
    return distances
