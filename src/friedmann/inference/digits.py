"""Numbers rounded to the digits that their errors support."""

import math


def rounded(value: float, *errors: float) -> tuple[list[str], int]:
    """The value and its errors to two digits of the smallest error, and a power of ten common to all."""
    numbers = (value, *errors)
    smallest = min((error for error in errors if error > 0), default=0.0)
    if not smallest or not all(map(math.isfinite, numbers)):
        return [f"{number:.6g}" for number in numbers], 0
    last = _power(f"{smallest:.1e}") - 1
    first = _power(f"{max(map(abs, numbers)):e}")
    power = first if first < -3 or last > 1 else 0
    decimals = min(max(power - last, 0), 12)
    return [f"{number / 10.0**power:z.{decimals}f}" for number in numbers], power


def _power(scientific: str) -> int:
    return int(scientific.partition("e")[2])


def plus_minus(value: float, error: float) -> str:
    """Such as 68.5 ± 3.1, or (1.2 ± 3.4)e-7."""
    (middle, width), power = rounded(value, error)
    return f"({middle} ± {width})e{power}" if power else f"{middle} ± {width}"
