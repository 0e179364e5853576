"""One call of CLASS as plain data, so that it can be cached and sent anywhere without the user's code."""

import re
import signal
import struct
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import chain
from os import getpid

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.storage import fingerprint
from friedmann.theory.requirements import SPECTRUM_NAMES
from friedmann.theory.solver.build import PROGRAM, ensure_built, recipe

ELL = np.arange(2, 2509)
SPECTRA = ("TT", "TE", "EE")
_REFUSED = 3
_HEADER = struct.Struct("48s3q")  # of an array in native/exchange.c: name, rank, rows, columns


@dataclass(frozen=True, eq=False)
class Request:
    """CLASS's settings, named 2-D tables for the hooks in `native`, and the temperature (K) of the spectra.

    A setting or a table that nothing reads is refused.
    """

    settings: Mapping[str, float | str]
    tables: Mapping[str, Array]
    temperature: float
    ell_max: int = 2508

    def key(self) -> str:
        """A fingerprint of all that determines the result: the solver's source, and its input to the bit."""
        return fingerprint(recipe(), dict(self.settings), dict(self.tables), self.temperature, self.ell_max)


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Lensed spectra from ℓ = 2, a row of `d_ell` for each of TT, TE, EE, BB and PP.

    The first four are D_ℓ = ℓ(ℓ+1) C_ℓ / 2π in μK², and PP is [L(L+1)]² C_L^φφ / 2π. `derived` holds r_drag
    (Mpc), z_reio, sigma8, and theta_star, which is 100 θ* as Planck defines it, and any other number that a
    hook writes. `arrays` holds the vectors and matrices that hooks write.
    """

    d_ell: Array
    derived: Mapping[str, float]
    arrays: Mapping[str, Array] = field(default_factory=dict)

    def __post_init__(self) -> None:
        # Sums round by the layout in memory, and a fresh spectrum must give the bits of a cached one.
        object.__setattr__(self, "d_ell", np.ascontiguousarray(self.d_ell))

    def __repr__(self) -> str:
        derived = "".join(f", {name} = {value:.6g}" for name, value in self.derived.items())
        return f"Spectrum({' '.join(self.by_name)} to ℓ = {self.ell[-1]}{derived})"

    def up_to(self, ell_max: int) -> "Spectrum":
        return Spectrum(self.d_ell[:, : ell_max - 1], self.derived, self.arrays)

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
    arguments = [
        getpid(),
        time_limit,
        request.ell_max,
        request.temperature,
        *chain(*request.settings.items()),
    ]
    try:
        done = subprocess.run(
            [folder / PROGRAM, *map(str, arguments)],
            input=_pack(request.tables),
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
    arrays = _unpack(done.stdout)
    d_ell = np.array([arrays.pop(name) for name in SPECTRUM_NAMES])
    derived = {name: float(arrays.pop(name)) for name in list(arrays) if arrays[name].ndim == 0}
    spectrum = Spectrum(d_ell, derived, arrays)
    if not (np.isfinite(d_ell).all() and (spectrum.tt > 0).all() and (spectrum.ee > 0).all()):
        return Failure("CLASS gave spectra that are not finite and positive", refused=True)
    return spectrum


def _pack(tables: Mapping[str, Array]) -> bytes:
    return b"".join(
        _HEADER.pack(name.encode(), 2, *table.shape) + table.astype(float).tobytes()
        for name, table in tables.items()
    )


def _unpack(data: bytes) -> dict[str, Array]:
    arrays, offset = {}, 0
    while offset < len(data):
        name, rank, rows, columns = _HEADER.unpack_from(data, offset)
        values = np.frombuffer(data, float, rows * columns, offset + _HEADER.size)
        arrays[name.rstrip(b"\0").decode()] = values.reshape((rows, columns)[:rank]).copy()
        offset += _HEADER.size + values.nbytes
    return arrays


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
