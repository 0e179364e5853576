"""A stand-in for CLASS that costs a millisecond: fixed spectra, stretched, tilted and damped.

It answers to the parameters as CLASS does, but so roughly that the shipped emulator must be corrected.
"""

import numpy as np
from scipy.interpolate import CubicSpline

from friedmann.cosmology.models.catalogue import lcdm
from friedmann.cosmology.sound_horizon import drag_horizon
from friedmann.theory import SPECTRUM_NAMES, Predictions, SolverOutput
from friedmann.theory.solver.request import Spectrum
from friedmann.theory.spectra import complete

# Far from one, so that a fit which used the analytic sound horizon would show it.
HORIZON_FACTOR = 1.004
ELL = np.arange(2, 3101)


class ToySpectra:
    def __init__(self, data_folder):
        table = np.loadtxt(data_folder / "test_spectra/fiducial_lcdm.txt")[:3300]
        self.best = CubicSpline(table[:, 0], table[:, 1:].T, axis=1)

    def __call__(self, predictions):
        """D_ell of shape (N, 5, len(ELL)), and the derived quantities."""
        column = {name: value[:, None] for name, value in predictions.values.items()}
        ell = np.clip(ELL * predictions.last_scattering.theta[:, None] / 1.04109, 2, 3300)
        matter, amplitude = np.log(column["omega_cdm"] / 0.1201), column["logA"] - 3.045
        tilt = (column["n_s"] - 0.9659) * np.log(ell / 550)
        log_factor = (
            amplitude + tilt - 2 * (column["tau"] - 0.0543)
            + np.log(column["omega_b"] / 0.02238) * (0.3 * np.sin(ell / 96) + 0.5 * (ell / 1500) ** 2)
            - matter * 0.7 * np.exp(-ell / 600)
            + np.log(column["Omega_m"] / 0.316) * 0.02 * np.cos(ell / 48) * (ell / 1500)
        )  # fmt: skip
        d_ell = self.best(ell).swapaxes(0, 1) * np.exp(log_factor)[:, None]
        d_ell[:, 2, :10] *= (column["tau"] / 0.0543) ** 2
        d_ell[:, 4] = self.best(ELL)[4] * np.exp(amplitude + tilt + matter * 0.45 * np.log1p(ELL / 10))
        derived = {
            "r_drag": HORIZON_FACTOR * drag_horizon(predictions),
            "theta_star": predictions.last_scattering.theta,
            "sigma8": 0.81 * np.exp(amplitude / 2 + 0.6 * matter)[:, 0],
            "z_reio": 7.7 * (predictions.values["tau"] / 0.0543) ** 0.7,
        }
        return d_ell, derived

    def boltzmann(self, windows):
        """For a Problem that calls the toy at every point, with no emulator."""

        def exact(predictions):
            d_ell, derived = self(predictions)
            by_name = dict(zip(SPECTRUM_NAMES, d_ell.swapaxes(0, 1), strict=True))
            return SolverOutput({each: each.apply(by_name) for each in windows}, derived)

        return exact

    def run(self, request, time_limit):
        """Takes the place of `friedmann.theory.solver.calls.run`, for a cosmological constant."""
        settings = request.settings
        values = {name: settings[name] for name in ("H0", "omega_b", "omega_cdm", "n_s", "Omega_k")}
        values |= {"logA": settings["ln_A_s_1e10"], "tau": settings["tau_reio"]}
        d_ell, derived = self(Predictions(lcdm, complete(lcdm, values)))
        derived = {name: float(column[0]) for name, column in derived.items()}
        return Spectrum(d_ell[0], derived, {"peaks": d_ell[0, 0, [218, 535, 808]]})
