"""One call of CLASS as plain data, so that it can be cached and sent anywhere without the user's code."""

import re
import signal
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain
from os import getpid

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.storage import fingerprint
from friedmann.theory.requirements import SPECTRUM_NAMES
from friedmann.theory.solver.build import PROGRAM, SHA256, ensure_built
from friedmann.theory.solver.tables import Component, FieldTable, Primordial

ELL = np.arange(2, 2509)
SPECTRA = ("TT", "TE", "EE")
DERIVED = ("r_drag", "theta_star", "z_reio", "sigma8")
FORMAT = 2
"""Raised whenever a change here or in `native` alters the result of a request: it empties the cache."""
_REFUSED = 3
_KINDS = {"vacuum": 1, "conserved": 1, "ppf": 2}


@dataclass(frozen=True, eq=False)
class Request:
    """CLASS's settings, the model's tables, and the temperature (K) that scales the spectra."""

    settings: Mapping[str, float | str]
    component: Component | None
    temperature: float
    ell_max: int = 2508
    field: FieldTable | None = None
    primordial: Primordial | None = None

    def key(self) -> str:
        """A fingerprint of all that determines the result."""
        present = [part and part.identity() for part in (self.component, self.field, self.primordial)]
        return fingerprint(FORMAT, SHA256, dict(self.settings), present, self.temperature, self.ell_max)

    def tables(self) -> Array:
        """The numbers that native/tables.c reads."""
        parts = self.component, self.field, self.primordial
        rows = [np.empty((0, 4)) if part is None else part.table() for part in parts]
        field = (self.field.start, self.field.today) if self.field else (0.0, 0.0)
        header = [_KINDS[self.component.kind] if self.component else 0, *field]
        return np.concatenate([header, *(np.append(len(each), each) for each in rows)])


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Lensed spectra from ℓ = 2, a row of `d_ell` for each of TT, TE, EE, BB and PP.

    The first four are D_ℓ = ℓ(ℓ+1) C_ℓ / 2π in μK², and PP is [L(L+1)]² C_L^φφ / 2π. `derived` holds r_drag
    (Mpc), z_reio, sigma8, and theta_star, which is 100 θ* as Planck defines it.
    """

    d_ell: Array
    derived: Mapping[str, float]

    def __post_init__(self) -> None:
        # Sums round by the layout in memory, and a fresh spectrum must give the bits of a cached one.
        object.__setattr__(self, "d_ell", np.ascontiguousarray(self.d_ell))

    def __repr__(self) -> str:
        derived = "".join(f", {name} = {value:.6g}" for name, value in self.derived.items())
        return f"Spectrum({' '.join(self.by_name)} to ℓ = {self.ell[-1]}{derived})"

    def up_to(self, ell_max: int) -> "Spectrum":
        return Spectrum(self.d_ell[:, : ell_max - 1], self.derived)

    @property
    def ell(self) -> Array:
        return np.arange(2, self.d_ell.shape[1] + 2)

    @property
    def by_name(self) -> dict[str, Array]:
        return dict(zip(SPECTRUM_NAMES, self.d_ell, strict=False))

    @property
    def tt(self) -> Array:
        return self.by_name["TT"]

    @property
    def te(self) -> Array:
        return self.by_name["TE"]

    @property
    def ee(self) -> Array:
        return self.by_name["EE"]

    @property
    def bb(self) -> Array:
        return self.by_name["BB"]

    @property
    def pp(self) -> Array:
        return self.by_name["PP"]


@dataclass(frozen=True)
class Failure:
    """Why a point has no spectrum. A refusal would be repeated; a crash or a timeout might not."""

    reason: str
    refused: bool


def run(request: Request, time_limit: int) -> Spectrum | Failure:
    """Run CLASS in a process of its own, on one thread, for at most `time_limit` processor seconds."""
    folder = ensure_built()
    rebuild = f"Delete {folder} to have it built again"
    arguments = [getpid(), time_limit, request.ell_max, *chain(*request.settings.items())]
    try:
        done = subprocess.run(
            [folder / PROGRAM, *map(str, arguments)],
            input=request.tables().tobytes(),
            capture_output=True,
            cwd=folder,
        )
    except OSError as error:
        raise InputError(
            f"Cannot start CLASS: {error.strerror}. {rebuild}, or name another cache in FRIEDMANN_CACHE."
        ) from error
    if done.returncode:
        errors = done.stderr.decode(errors="replace")
        if done.returncode == _REFUSED and "could not open" in errors:
            raise InputError(f"CLASS cannot read its own data tables. {rebuild}.")
        return _failure(done.returncode, errors, time_limit)
    numbers = np.frombuffer(done.stdout)
    c_ell = numbers[len(DERIVED) :].reshape(-1, len(SPECTRUM_NAMES)).T
    ell = np.arange(2.0, c_ell.shape[1] + 2)
    d_ell = c_ell * ell * (ell + 1) / (2 * np.pi)
    d_ell[:-1] *= (1e6 * request.temperature) ** 2
    d_ell[-1] *= ell * (ell + 1)
    spectrum = Spectrum(d_ell, dict(zip(DERIVED, numbers.tolist(), strict=False)))
    if not (np.isfinite(d_ell).all() and (spectrum.tt > 0).all() and (spectrum.ee > 0).all()):
        return Failure("CLASS gave spectra that are not finite and positive", refused=True)
    return spectrum


def _failure(status: int, errors: str, time_limit: int) -> Failure:
    if status == _REFUSED:
        # CLASS lists the whole chain of calls; the cause comes last.
        cause = re.split(r"is true; |=>", errors)[-1]
        lasting = not re.search("could not (allocate|reallocate)", cause)
        return Failure(f"CLASS: {' '.join(cause.split())}", refused=lasting)
    if status == -signal.SIGXCPU:
        return Failure(f"CLASS ran past its limit of {time_limit} processor seconds", refused=False)
    how = f"on a signal ({signal.strsignal(-status)})" if status < 0 else f"with status {status}"
    return Failure(": ".join([f"CLASS crashed {how}", *errors.strip().splitlines()[-2:]]), refused=False)
