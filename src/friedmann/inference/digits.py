"""Numbers as papers quote them: to the digits that their errors support, and p-values in σ."""

import math
from statistics import NormalDist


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


def bound(value: float, width: float, digits: int = 2) -> str:
    """A limit or a best fit to these digits of the posterior's width, such as 0.079 or 1.2e-7."""
    (text, _), power = rounded(value, width, digits=digits)
    return f"{text}e{power}" if power else text


def percent(share: float) -> str:
    """Such as 0.031%, 73% or 100%."""
    if share < 1e-4:
        return "under 0.01%"
    return "over 99%" if 0.99 < share < 1 else f"{float(f'{100 * share:.2g}'):g}%"


def log_p_of_chi2(chi2: float, freedom: int) -> float:
    """ln of the chance of a χ² this large, by the finite series of Abramowitz & Stegun 26.4.4 and 26.4.5.

    SciPy's underflows beyond 37σ, and importing it would add a tenth to the time of a late-time fit.
    """
    if not 0 < (half := chi2 / 2) < math.inf:
        return 0.0 if half <= 0 else -half
    powers = (term + freedom % 2 / 2 for term in range(freedom // 2))
    terms = [power * math.log(half) - half - math.lgamma(power + 1) for power in powers]
    terms += [_log_p_of_sigmas(math.sqrt(chi2))] * (freedom % 2)
    top = max(terms)
    return min(top + math.log(math.fsum(math.exp(term - top) for term in terms)), 0.0)


def _log_p_of_sigmas(sigmas: float) -> float:
    if sigmas < 37:
        return math.log(p_value_of_sigmas(sigmas))
    square = sigmas * sigmas
    return -square / 2 - math.log(sigmas * math.sqrt(math.pi / 2)) - 1 / square


def sigmas_of_log_p(log_p: float) -> float:
    """The two-sided Gaussian equivalent of a p-value, from its logarithm."""
    if log_p > -680:
        return abs(NormalDist().inv_cdf(math.exp(log_p) / 2))
    return math.sqrt(-2 * log_p - math.log(min(-math.pi * log_p, 1e300)))


def sigmas_of_chi2(chi2: float, freedom: int) -> float:
    return sigmas_of_log_p(log_p_of_chi2(chi2, freedom))


def p_value_of_sigmas(sigmas: float) -> float:
    return math.erfc(sigmas / math.sqrt(2))
