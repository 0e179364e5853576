"""Fit to CLASS how Y_He, m_e and α move r_d and θ*, and print the coefficients for parts/thermal.py.

python scripts/calibrate_thermal_history.py
"""

import numpy as np
from scipy.optimize import least_squares

from friedmann.cmb.theory import Settings, spectra
from friedmann.cosmology.models.loading import load_model
from friedmann.cosmology.parts import thermal
from friedmann.theory import Predictions
from friedmann.theory.spectra import complete

# Only recombination is wanted, so the spectra may be as short as CLASS allows.
SHORT = Settings(nonlinear=False, stock=True, ell_max=100)
# The first point of each is standard.
HELIUM = {"Y_He": np.array([0.2456, 0.06, 0.15, 0.21, 0.28, 0.35, 0.44])}
CONSTANTS = {
    "m_e": np.array([1, 0.72, 0.85, 0.95, 1.05, 1.15, 1.28, 1, 1, 1, 1, 1.1, 0.9, 1.1, 0.9]),
    "alpha_em": np.array([1, 1, 1, 1, 1, 1, 1, 0.91, 0.97, 1.03, 1.09, 1.04, 1.04, 0.96, 0.96]),
}


def calibrate(name, values):
    model, shifts = load_model("lcdm").switching_on(values), getattr(thermal, name)
    wanted = np.log(
        [[each.derived[q] for q in ("r_drag", "theta_star")] for each in spectra(model, values, SHORT)]
    )

    def misses(coefficients):
        shifts[:] = coefficients.reshape(shifts.shape)
        universes = Predictions(model, complete(model, values))
        miss = np.log(np.column_stack([universes.r_d, universes.last_scattering.theta])) - wanted
        return (miss - miss[0]).ravel()

    fit = least_squares(misses, np.zeros(shifts.size))
    print(f"{name} = np.array({fit.x.reshape(shifts.shape).round(5).tolist()})")
    print(f"# worst error: {np.abs(fit.fun).max():.1e}")


if __name__ == "__main__":
    calibrate("_HELIUM_SHIFTS", HELIUM)
    calibrate("_CONSTANT_SHIFTS", CONSTANTS)
