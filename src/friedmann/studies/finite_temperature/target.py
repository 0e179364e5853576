"""The TT spectrum that distances are measured to."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from friedmann.arrays import Array
from friedmann.cmb.theory import AUTHORS, spectrum
from friedmann.cosmology.models.catalogue import MODELS, finite_temperature
from friedmann.datasets.downloads import data_file
from friedmann.errors import InputError
from friedmann.parameters.assignments import parse_values
from friedmann.tables.reading import read_table
from friedmann.theory.solver.request import ELL
from friedmann.theory.spectra import requests

PLANCK_TARGET = "planck"
_PLANCK_FILE = (
    "planck2018/spectra/COM_PowerSpect_CMB-base-plikHM-TTTEEE-lowl-lowE-lensing-minimum-theory_R3.01.txt"
)
_COLUMNS = {"ell": "ell", "l": "ell", "ℓ": "ell", "tt": "TT"}
# The first acoustic peak is near 5,700 μK². Any other unit is out by a factor of a thousand or more.
_PEAK_RANGE = 1e3, 3e4


@dataclass(frozen=True)
class TargetSpectrum:
    """`spec` names it from any folder. `spectrum` gives D_ℓ^TT at ELL in μK², and may take a while."""

    spec: str
    description: str
    spectrum: Callable[[], Array]


def read_target(spec: str) -> TargetSpectrum:
    """The target "planck", a file, or a point for the solver: MODEL, MODEL:P=V,P=V or just P=V,P=V."""
    if spec == PLANCK_TARGET:
        return TargetSpectrum(
            spec, "Planck's 2018 best-fit TT spectrum", lambda: read_tt(data_file(_PLANCK_FILE))
        )
    path = Path(spec).expanduser()
    if path.is_file():
        tt = read_tt(path)
        return TargetSpectrum(str(path.resolve()), f"the TT spectrum in {path.name}", lambda: tt)
    name, _, settings = spec.partition(":")
    if "=" in name:
        name, settings = finite_temperature.name, spec
    if name not in MODELS:
        raise InputError(
            f"The target {spec!r} is not a file, {PLANCK_TARGET!r}, or a point such as lcdm:H0=68,tau=0.06."
        )
    values = parse_values(settings.split(",") if settings else ())
    requests(MODELS[name], values, AUTHORS)  # refuses an unknown name before any work is done
    return TargetSpectrum(
        spec, f"CLASS's TT spectrum for {spec}", lambda: spectrum(MODELS[name], values, AUTHORS).tt
    )


def read_tt(path: Path) -> Array:
    """D_ℓ^TT at ELL, from the columns named ell and TT, or else the first two. Other rows are ignored."""
    table = read_table(path, lambda name: _COLUMNS.get(name.lower()))
    named = {_COLUMNS.get(name.lower()): column for column, name in enumerate(table.names)}
    ell, tt = table.numbers(named.get("ell", 0)), table.numbers(named.get("TT", 1))
    wanted = np.isin(ell, ELL)
    if missing := np.setdiff1d(ELL, ell).tolist():
        raise InputError(f"{path} lacks ℓ = {missing[0]}. The distance needs every ℓ from 2 to {ELL[-1]}.")
    if wanted.sum() > len(ELL):
        raise InputError(f"{path} gives some multipoles twice.")
    tt = tt[wanted][np.argsort(ell[wanted])]
    if not (_PEAK_RANGE[0] < tt.max() < _PEAK_RANGE[1] and ELL[tt.argmax()] > 50):
        raise InputError(
            f"TT in {path} peaks at {tt.max():.3g}, at ℓ = {ELL[tt.argmax()]}. It must be "
            "D_ℓ = ℓ(ℓ+1) C_ℓ / 2π in μK², which peaks near 5,700 at ℓ = 220."
        )
    return np.asarray(tt)
