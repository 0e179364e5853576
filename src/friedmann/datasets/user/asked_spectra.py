"""The multipoles that a user's likelihood asks for, as windows, and its P(k, z), as outputs."""

from functools import cache, partial

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.models.catalogue import lcdm
from friedmann.cosmology.parts.primordial import PrimordialFeature
from friedmann.errors import InputError, unknown_name
from friedmann.storage import fingerprint
from friedmann.theory import SPECTRUM_NAMES, Predictions, Windows
from friedmann.theory.emulator.power import Power, PowerOutput
from friedmann.theory.power import FIELDS, require_range
from friedmann.theory.universe import PowerRequest

# The order of magnitude of each spectrum, for errors and for trying a likelihood before CLASS has run.
_MULTIPOLES = (2, 10, 40, 200, 1000, 2000, 4000, 9000)
_ROUGH = {
    "TT": (1000, 800, 1300, 5000, 1000, 230, 3, 0.03),
    "EE": (0.03, 0.003, 0.05, 0.7, 40, 9, 0.1, 3e-4),
    "BB": (2e-6, 3e-5, 5e-4, 0.01, 0.1, 0.04, 0.003, 2e-4),
    "PP": (5e-8, 1e-7, 1.3e-7, 5e-8, 6e-9, 2e-9, 5e-10, 8e-11),
}


def rough_spectrum(name: str, ell: Array) -> Array:
    """D_ℓ to within a factor of a few; for TE, the geometric mean of TT and EE. It enters no result."""
    if name == "TE":
        return np.asarray(np.sqrt(rough_spectrum("TT", ell) * rough_spectrum("EE", ell)))
    return np.asarray(np.exp(np.interp(np.log(ell), np.log(_MULTIPOLES), np.log(_ROUGH[name]))))


def multipoles(name: str, ell: Array) -> Array:
    """The multipoles as integers, once they are known to exist."""
    if name not in SPECTRUM_NAMES:
        raise unknown_name("spectrum", name, SPECTRUM_NAMES)
    if not (ell.size and np.all((ell == np.rint(ell)) & (ell >= 2) & (ell <= _MULTIPOLES[-1]))):
        raise InputError(f"Multipoles are whole numbers from 2 to {_MULTIPOLES[-1]}.")
    return ell.astype(int)


def single_multipoles(name: str, ell: Array) -> Windows:
    """A band for each multipole, with cosmic variance as its error."""
    weights = np.zeros((len(ell), ell.max() - 1))
    weights[np.arange(len(ell)), ell - 2] = 1
    return Windows({name: weights}, rough_spectrum(name, ell) * np.sqrt(2 / (2 * ell + 1)))


@cache
def typical_universe() -> Predictions:
    from friedmann.theory.spectra import complete

    return Predictions(lcdm, complete(lcdm, {}))


def _log_power(asked: PowerRequest, power: Power, predictions: Predictions) -> Array:
    k, z = np.tile(asked.k, (len(predictions), len(asked.z), 1)), np.array(asked.z)
    log_power = power("cold" if asked.of == "cold" else "matter", k, z)
    if asked.nonlinear:
        log_power = log_power + power("boost", k, z)
    if asked.of == "weyl":
        log_power = log_power + np.log(power("weyl", k, z) ** 2)
    # CLASS's spectrum holds a primordial feature's mean about each of its wavenumbers.
    if feature := predictions.model.part(PrimordialFeature):
        log_power = (
            log_power + np.log(feature.ratio(predictions, k[0, 0]))[:, None] - power("primordial", k, z)
        )
    return log_power.reshape(len(k), -1)


@cache
def power_output(asked: PowerRequest) -> PowerOutput:
    """ln P at these points, as if together they were measured to 1%."""
    if asked.of not in FIELDS:
        raise unknown_name("spectrum of", asked.of, FIELDS)
    k, z = require_range(asked.k, asked.z, last_k=10, last_z=6)
    errors = np.full(k.size * z.size, 0.01 * np.sqrt(k.size * z.size))
    name = f"P(k, z) {fingerprint(*asked)[:8]}"
    return PowerOutput(name, partial(_log_power, asked), errors, asked.nonlinear, dense=True)
