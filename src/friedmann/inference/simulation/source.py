"""A target's simulator, with a count of the draws that fail."""

import math
from collections.abc import Callable

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.inference.simulation.region import TrainingRegion, from_unit
from friedmann.inference.simulation.simulator import BatchedSimulator
from friedmann.inference.target import Target
from friedmann.usercode.faults import describe_exception

LONGEST_DATA = 2000
_BATCH = 2**15
_TRIAL = 1000
_SMALLEST_SUCCESS = 0.01
# Squares of larger numbers overflow.
_LARGEST = 1e150


class SimulationSource:
    """Draws simulations, and replaces those that fail. A failure counts as data unlike any observed."""

    def __init__(self, target: Target, rng: np.random.Generator) -> None:
        if target.simulate is None or target.observed is None:
            raise InputError("The neural methods need data that can be simulated. Use the method 'exact'.")
        if not target.space.dimension:
            raise InputError("Every parameter is fixed, so a network has nothing to learn.")
        if len(target.observed) > LONGEST_DATA:
            raise InputError(
                f"The neural methods take up to {LONGEST_DATA:,} numbers per dataset, "
                f"not {len(target.observed):,}. Bin the data, or use the method 'exact'."
            )
        self.space, self.observed, self.length = target.space, target.observed, len(target.observed)
        self.rng, self._simulate = rng, target.simulate
        self.drawn = self.failed = 0

    def draw(
        self, region: TrainingRegion, count: int, advance: Callable[[float], None] = lambda _: None
    ) -> tuple[Array, Array]:
        """`count` points of the region, in the unit cube, and their data."""
        unit, data = np.empty((count, self.space.dimension)), np.empty((count, self.length))
        done = tried = 0
        while done < count:
            if tried >= _TRIAL and done < _SMALLEST_SUCCESS * tried:
                raise InputError(f"{tried - done:,} of {tried:,} simulations failed.{self._causes()}")
            size = min(math.ceil((count - done) * (tried + 1) / (done + 1)), _BATCH if done else _TRIAL)
            points = region.sample(self.rng, size)
            rows, good = self._run(points)
            found = min(int(good.sum()), count - done)
            unit[done : done + found], data[done : done + found] = points[good][:found], rows[good][:found]
            done, tried = done + found, tried + size
            advance(found)
        return unit, data

    def twins(self, unit: Array) -> tuple[Array, Array]:
        """Two sets of data at the same few points, which differ by noise alone."""
        unit = unit[: max(min(len(unit) // 20, 4000), 200, 4 * self.length)]
        (first, good), (second, also_good) = self._run(unit), self._run(unit)
        if (good & also_good).sum() < 20:
            raise InputError(f"Too many simulations fail to measure their noise.{self._causes()}")
        return first[good & also_good], second[good & also_good]

    def _run(self, unit: Array) -> tuple[Array, Array]:
        rows = self._simulate(from_unit(self.space, unit), self.rng)
        good = np.asarray((np.abs(rows) < _LARGEST).all(axis=1))
        self.drawn, self.failed = self.drawn + len(unit), self.failed + int((~good).sum())
        return rows, good

    def _causes(self) -> str:
        if isinstance(self._simulate, BatchedSimulator) and self._simulate.last_error is not None:
            return f" Some raised an error, the last being {describe_exception(self._simulate.last_error)}."
        return " They gave values that are not finite."

    @property
    def remarks(self) -> tuple[str, ...]:
        if not self.failed:
            return ()
        return (
            f"{self.failed:,} of {self.drawn:,} simulations failed.{self._causes()} "
            "The posterior is that of parameters whose simulation succeeds.",
        )

    @property
    def details(self) -> dict[str, int]:
        return {"simulations": self.drawn, "failed_simulations": self.failed}
