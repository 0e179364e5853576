"""Numbers rounded to the digits that their errors support."""

import math


def rounded(value: float, *errors: float, digits: int = 3) -> tuple[list[str], int]:
    """The value and its errors to `digits` of the smallest error, and a power of ten common to all."""
    numbers = (value, *errors)
    smallest = min((error for error in errors if error > 0), default=0.0)
    if not smallest or not all(map(math.isfinite, numbers)):
        return [f"{number:.6g}" for number in numbers], 0
    last = _power(f"{smallest:.{digits - 1}e}") - digits + 1
    first = _power(f"{max(map(abs, numbers)):e}")
    power = first if first < -3 or last > 0 else 0
    decimals = min(max(power - last, 0), 12)
    return [f"{number / 10.0**power:z.{decimals}f}" for number in numbers], power


def _power(scientific: str) -> int:
    return int(scientific.partition("e")[2])


def plus_minus(value: float, error: float, digits: int = 3) -> str:
    """Such as 68.46 ± 3.14, or (1.23 ± 3.45)e-7."""
    (middle, width), power = rounded(value, error, digits=digits)
    return f"({middle} ± {width})e{power}" if power else f"{middle} ± {width}"


def with_noise(value: float | None, error: float | None) -> str | None:
    """A figure such as ln Z with its Monte Carlo error, which deserves one digit only."""
    if value is None:
        return None
    return plus_minus(value, error, digits=1) if error else f"{value:.2f}"
