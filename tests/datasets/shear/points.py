"""The two points at which CosmoSIS's spectra and predictions are stored."""

from functools import reduce

import numpy as np
from scipy.interpolate import RectBivariateSpline

import friedmann as fr
from friedmann.theory import Predictions, SolverOutput
from friedmann.theory.power import SolvedPower
from friedmann.theory.solver.settings import Settings
from friedmann.theory.spectra import solve

_NUISANCES = {f"{name}{i}": 0.0 for name in ("dz_des", "m_des", "u_kids") for i in range(1, 6)}
_NUISANCES |= dict.fromkeys(("A_des", "eta_des", "A_kids", "eta_kids"), 0.0) | {"log10_T_AGN": 7.8}
COSMOLOGIES = {
    "example": {
        "H0": 76.6655,
        "omega_b": 0.0259394,
        "omega_cdm": 0.246531 * 0.766655**2 - 0.0259394 - 0.0774 / 93.14,
    }
    | {"n_s": 0.90077, "S8": 0.756746, "m_nu": 0.0774, "N_massive": 3},
    "fiducial": {
        "H0": 67.32,
        "omega_b": 0.022383,
        "omega_cdm": 0.12011,
        "n_s": 0.96605,
        "logA": 3.0448,
        "m_nu": 0.06,
    },
}
NUISANCES = {
    "example": _NUISANCES,
    "fiducial": _NUISANCES
    | {f"dz_des{i}": shift for i, shift in enumerate((0.01, -0.01, 0.005, -0.005), 1)}
    | {f"m_des{i}": m for i, m in enumerate((-0.0063, -0.0198, -0.0241, -0.0369), 1)}
    | {"A_des": 0.4, "eta_des": 1.5, "A_kids": 0.8, "eta_kids": -1.0},
}


def predictions_from(power, outputs, values, model="lcdm"):
    """One universe, whose P(k, z) is `power`."""

    results = getattr(power, "results", ())

    def boltzmann(predictions):
        named = {each.name: each.measure(power, predictions) for each in outputs}
        return SolverOutput({}, named | {"r_drag": np.array([each.derived["r_drag"] for each in results])})

    columns = {name: np.array([float(value)]) for name, value in ({"N_eff": 3.044} | values).items()}
    return Predictions(fr.load_model(model), columns, 6.0, boltzmann=boltzmann)


def stored_power(stored, omega_m_h2):
    """The stored non-linear spectrum stands for that at any T_AGN, and the growth for the linear one."""
    known = np.log(stored["k"])
    spline = RectBivariateSpline(stored["z"], known, np.log(stored["P_nl"].astype(float)))
    growth = RectBivariateSpline(stored["z"], known, np.outer(np.log(stored["growth"]), known * 0 + 2))

    def power(name, k, z):
        z, log_k = z[:, None], np.log(k[0])
        if name == "weyl":
            return (-1.5 * omega_m_h2 / 2997.92458**2 * (1 + z) + 0 * log_k)[None]
        inside = np.minimum(log_k, np.log(30))
        nonlinear = spline.ev(z, inside) + spline.ev(z, inside, dy=1) * (log_k - inside)
        return (growth.ev(z, inside) if name == "matter" else nonlinear - growth.ev(z, inside))[None]

    return power


def solved_power(outputs, values, model="lcdm"):
    settings = reduce(lambda settings, each: each.ask(settings), outputs, Settings(cmb=False))
    return SolvedPower(solve(fr.load_model(model), values, settings))
