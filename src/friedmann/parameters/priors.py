"""One-dimensional priors, and how they are typed."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import TypeAlias

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError

# To import SciPy's would take longer than a fit spends in these.
_quantile, _erfc = (np.vectorize(each, otypes=[float]) for each in (NormalDist().inv_cdf, math.erfc))


def _require_range(low: float, high: float) -> None:
    if not math.isfinite(high - low):
        raise InputError(f"The prior range {low:g}:{high:g} must be finite.")
    if low >= high:
        raise InputError(f"The prior range {low:g}:{high:g} is empty: its lower end must come first.")


@dataclass(frozen=True)
class Uniform:
    """p(x) = 1 / (high − low) between the two ends."""

    low: float
    high: float

    def __post_init__(self) -> None:
        _require_range(self.low, self.high)

    def __str__(self) -> str:
        return f"{float(self.low)}:{float(self.high)}"

    def log_density(self, x: Array) -> Array:
        return np.where((x >= self.low) & (x <= self.high), -math.log(self.high - self.low), -np.inf)

    def from_unit(self, unit: Array) -> Array:
        return np.clip(self.low + (self.high - self.low) * unit, self.low, self.high)

    def to_unit(self, x: Array) -> Array:
        return (x - self.low) / (self.high - self.low)


@dataclass(frozen=True)
class LogUniform:
    """p(x) = 1 / (x ln(high / low)) between two positive ends."""

    low: float
    high: float

    def __post_init__(self) -> None:
        _require_range(self.low, self.high)
        if self.low <= 0:
            raise InputError(f"A log-uniform prior needs a positive lower end, not {self.low:g}.")

    def __str__(self) -> str:
        return f"log:{float(self.low)}:{float(self.high)}"

    def log_density(self, x: Array) -> Array:
        inside = np.clip(x, self.low, self.high)
        return np.where(inside == x, -np.log(inside * math.log(self.high / self.low)), -np.inf)

    def from_unit(self, unit: Array) -> Array:
        return np.clip(self.low * np.power(self.high / self.low, unit), self.low, self.high)

    def to_unit(self, x: Array) -> Array:
        return np.asarray(np.log(x / self.low) / math.log(self.high / self.low))


@dataclass(frozen=True)
class Gaussian:
    """A normal distribution with this mean and standard deviation."""

    mean: float
    sd: float

    low = -math.inf
    high = math.inf

    def __post_init__(self) -> None:
        if not (math.isfinite(self.mean) and 0 < self.sd < math.inf):
            raise InputError(f"The Gaussian prior {self} needs a finite mean and a positive width.")

    def __str__(self) -> str:
        return f"{float(self.mean)}+-{float(self.sd)}"

    def log_density(self, x: Array) -> Array:
        return -0.5 * ((x - self.mean) / self.sd) ** 2 - math.log(self.sd * math.sqrt(2 * math.pi))

    def from_unit(self, unit: Array) -> Array:
        return np.asarray(self.mean + self.sd * _quantile(np.clip(unit, 1e-300, 1 - 1e-16)))

    def to_unit(self, x: Array) -> Array:
        return np.asarray(_erfc((self.mean - x) / (self.sd * math.sqrt(2))) / 2)


Prior: TypeAlias = Uniform | LogUniform | Gaussian


def parse_number(text: str) -> float:
    """A finite number as typed, or as pasted from a paper with a real minus sign."""
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"{text.strip()!r} is not a finite number.")
    return number


def parse_prior(text: str) -> Prior:
    """Read LOW:HIGH, log:LOW:HIGH or MEAN+-SD: the inverse of `str(prior)`."""
    match text.strip().replace("±", "+-").replace("+/-", "+-").split(":"):
        case ["log", low, high]:
            return LogUniform(parse_number(low), parse_number(high))
        case [low, high]:
            return Uniform(parse_number(low), parse_number(high))
        case [normal] if "+-" in normal:
            mean, _, sd = normal.partition("+-")
            return Gaussian(parse_number(mean), parse_number(sd))
    raise InputError(f"Cannot read the prior {text!r}: write LOW:HIGH, log:LOW:HIGH or MEAN+-SD.")


def gaussians(priors: Mapping[str, Prior]) -> dict[str, Gaussian]:
    return {name: prior for name, prior in priors.items() if isinstance(prior, Gaussian)}


def gaussian_chi2(priors: Mapping[str, Prior], values: Mapping[str, float]) -> float:
    """What Gaussian priors add to χ² at these values. Wherever χ² is compared, they count as data."""
    return sum(((values[n] - p.mean) / p.sd) ** 2 for n, p in gaussians(priors).items() if n in values)
