"""A point that has no physical spectra, and is reached from two that have."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from friedmann.arrays import Array
from friedmann.storage import fingerprint
from friedmann.theory.solver.request import Failure, Request, Spectrum, run


@dataclass(frozen=True, eq=False)
class Extrapolation(Request):
    """X − [X(mirror) − X], for every output X of the request. It takes two calls."""

    mirror: Request = field(kw_only=True)

    def key(self) -> str:
        return fingerprint(super().key(), self.mirror.key())


def extrapolation(origin: Request | Failure, mirror: Request | Failure) -> Extrapolation | Failure:
    if isinstance(origin, Failure):
        return origin
    return mirror if isinstance(mirror, Failure) else Extrapolation(**vars(origin), mirror=mirror)


def extrapolate(request: Extrapolation, time_limit: int) -> Spectrum | Failure:
    if isinstance(origin := run(request, time_limit), Failure):
        return origin
    if isinstance(mirror := run(request.mirror, time_limit), Failure):
        return mirror
    return Spectrum(
        2 * origin.d_ell - mirror.d_ell,
        {name: 2 * number - mirror.derived[name] for name, number in origin.derived.items()},
        _extrapolated_power(origin.arrays, mirror.arrays),
    )


def _extrapolated_power(origin: Mapping[str, Array], mirror: Mapping[str, Array]) -> dict[str, Array]:
    """The tables of native/power.c, at the origin's wavenumbers. Those of the power hold its logarithm."""
    if "power_k" not in origin:
        return {}
    from scipy.interpolate import CubicSpline

    k, own = origin["power_k"], mirror["power_k"]
    weights = CubicSpline(np.log(own), np.eye(len(own)))(np.log(k)).T
    return {name: 2 * table - mirror[name] @ weights for name, table in origin.items()} | {"power_k": k}
