"""One call of CLASS as plain data, so that it can be cached and sent anywhere without the user's code."""

import re
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from os import environ, getpid
from typing import Literal

import numpy as np

from friedmann.arrays import Array
from friedmann.cmb.build import PROGRAM, ensure_built, recipe
from friedmann.storage import fingerprint

ELL = np.arange(2, 2509)
SPECTRA = ("TT", "TE", "EE")
DERIVED = ("r_drag", "theta_star", "z_reio", "sigma8")
# From CLASS's first instant, a = 1e-14, to today, in steps that shrink from 0.055 to 0.0034.
LOG_A = -2 * np.sinh(np.linspace(np.arcsinh(7 * np.log(10)), 0, 2048))
# Raise this when `run` changes what a request means, so that cached results are not reused.
_FORMAT = 1
_REFUSED = 3


@dataclass(frozen=True, eq=False)
class Component:
    """Dark energy: its density at `LOG_A` in units of today's critical density, negative if need be.

    `ppf` has the pressure that conservation demands and PPF perturbations. `conserved` has that pressure
    and no perturbations. `vacuum` has p = −ρ and no perturbations.
    """

    density: Array
    kind: Literal["ppf", "conserved", "vacuum"]

    def table(self) -> Array:
        """Rows of ln a, ρ, p and dp/dln a, less whatever constant is left to CLASS's Λ."""
        from scipy.interpolate import make_interp_spline

        density = self.density
        spline = make_interp_spline(LOG_A, density, k=5)
        slope = spline(LOG_A, 1)
        if self.kind == "vacuum":
            return np.column_stack([LOG_A, density, -density, -slope])
        if self.kind == "ppf":
            # PPF feels only ρ + p, but CLASS divides by ρ: a constant keeps it away from zero.
            low, high = density.min(), density.max()
            density = density + (1 - low if high >= -low else -1 - high)
        return np.column_stack([LOG_A, density, -density - slope / 3, -slope - spline(LOG_A, 2) / 3])


@dataclass(frozen=True, eq=False)
class Request:
    """CLASS's settings, the extra component if any, and the temperature (K) that scales the spectra."""

    settings: Mapping[str, float | str]
    component: Component | None
    temperature: float

    def key(self) -> str:
        """A fingerprint of all that determines the result."""
        table = None
        if self.component is not None:
            # Seven digits of the density, so that two ways to write one model share their spectra.
            mantissa, exponent = np.frexp(
                np.where(abs(self.component.density) < 1e-30, 0, self.component.density)
            )
            table = self.component.kind, np.ldexp(mantissa.astype(np.float32).astype(float), exponent)
        return fingerprint(_FORMAT, recipe(), dict(self.settings), table, self.temperature)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Lensed D_ℓ = ℓ(ℓ+1) C_ℓ / 2π in μK² at `ELL`, a row for each of `SPECTRA`.

    `derived` holds r_drag (Mpc), z_reio, sigma8 (NaN for linear spectra), and theta_star: 100 θ* as CLASS
    defines it, which is 0.3% above Planck's.
    """

    d_ell: Array
    derived: Mapping[str, float]

    def __post_init__(self) -> None:
        # Sums round by the layout in memory, and a fresh spectrum must give the bits of a cached one.
        object.__setattr__(self, "d_ell", np.ascontiguousarray(self.d_ell))

    @property
    def tt(self) -> Array:
        return np.asarray(self.d_ell[0])

    @property
    def te(self) -> Array:
        return np.asarray(self.d_ell[1])

    @property
    def ee(self) -> Array:
        return np.asarray(self.d_ell[2])


@dataclass(frozen=True)
class Failure:
    """Why a point has no spectrum. A refusal would be repeated; a crash or a timeout might not."""

    reason: str
    refused: bool


def run(request: Request, time_limit: int) -> Spectrum | Failure:
    """Run CLASS in a process of its own, on one thread, for at most `time_limit` processor seconds."""
    folder = ensure_built()
    component = request.component
    table = np.empty((0, 4)) if component is None else component.table()
    kind = 0 if component is None else 2 if component.kind == "ppf" else 1
    arguments = [
        getpid(),
        time_limit,
        kind,
        len(table),
        *(x for pair in request.settings.items() for x in pair),
    ]
    done = subprocess.run(
        [folder / PROGRAM, *map(str, arguments)],
        input=table.tobytes(),
        capture_output=True,
        cwd=folder,
        env={**environ, "OMP_NUM_THREADS": "1"},
    )
    if done.returncode == _REFUSED:
        # CLASS lists the whole chain of calls; the cause comes last.
        cause = re.split(r"is true; |=>", done.stderr.decode(errors="replace"))[-1]
        lasting = not re.search("could not (allocate|reallocate|open)", cause)
        return Failure(f"CLASS: {' '.join(cause.split())}", refused=lasting)
    if done.returncode == -signal.SIGXCPU:
        return Failure(f"CLASS ran past its limit of {time_limit} processor seconds", refused=False)
    if done.returncode:
        return Failure(f"CLASS crashed with status {done.returncode}", refused=False)
    numbers = np.frombuffer(done.stdout)
    c_ell = numbers[len(DERIVED) :].reshape(-1, len(SPECTRA))[: len(ELL)].T
    if not (np.isfinite(c_ell).all() and (c_ell[[0, 2]] > 0).all()):
        return Failure("CLASS gave spectra that are not finite and positive", refused=True)
    d_ell = c_ell * ELL * (ELL + 1) / (2 * np.pi) * (1e6 * request.temperature) ** 2
    return Spectrum(d_ell, dict(zip(DERIVED, numbers.tolist(), strict=False)))
