"""A stand-in for CLASS with a known answer, and a size that takes seconds."""

import numpy as np

from friedmann.cosmology.parts.dark_energy import LOG_A
from friedmann.studies.finite_temperature.design import Size
from friedmann.theory.solver import calls as solver
from friedmann.theory.solver.request import ELL, Failure, Spectrum

SCATTER = 2.0
TINY = Size(
    "tiny",
    grids={7: (1, 3, 2, 2, 3, 3, 2, 3), 8: (2, 2, 2, 2, 3, 3, 2, 2)},
    best=300,
    surrogate_epochs=300,
    replicates=4,
    replicate_epochs=50,
    global_epochs=30,
    local_points=200,
    folds=4,
    local_epochs=100,
    annealing_steps=1500,
    emulator_calls=50,
    fresh_calls=3,
    least_squares_calls=1,
)


def toy_solver(request, time_limit):
    """One acoustic peak, a wave of its own for each parameter, and scatter that is fixed by the request."""
    given, lambda2, lambda3 = request.settings, 0.0, 0.0
    if given["Omega_k"] == 0.001:
        return Failure("CLASS crashed with status -11", refused=False)
    if request.tables:
        density = request.tables["smooth_dark_energy"][:, 1]
        excess, a = density - density[-1], np.exp(LOG_A)
        lambda2 = excess[0] * a[0] ** 4
        lambda3 = (excess[1200] - lambda2 * (a[1200] ** -4 - 1)) / (a[1200] ** -2 - 1)
    shifts = [
        lambda2 * (1e5 if given["gauge"] == "newtonian" else 1e4) + (given["N_ur"] - 3.044) / 20,
        lambda3 / 2 + given["Omega_k"],
        (given["H0"] - 67.8) / 200,
        (given["omega_b"] - 0.0224) * 10,
        (given["omega_cdm"] - 0.12) * 3,
        given["n_s"] - 0.966,
        (given["tau_reio"] - 0.054) / 10,
    ]
    waves = np.cos(np.outer(np.arange(1, 8), ELL / 150))
    amplitude = np.exp(given["ln_A_s_1e10"] - 3.045 - 2 * (given["tau_reio"] - 0.054))
    tt = amplitude * (1500 + 4000 * np.exp(-(((ELL - 220) / 100) ** 2))) * (1 + shifts @ waves)
    tt += np.random.default_rng(int(request.key(), 16)).normal(0, SCATTER / np.sqrt(len(ELL)), len(ELL))
    derived = {"r_drag": 147.0, "theta_star": 1.04 + shifts[2], "z_reio": 7.7, "sigma8": 0.8}
    # Laid out as CLASS writes it, which is not as the cache does.
    return Spectrum(np.column_stack([tt, tt / 50, tt / 100, tt / 1e4, tt / 1e10]).T, derived)


def use_toy(patch, cache):
    patch.setenv("FRIEDMANN_CACHE", str(cache))
    patch.setattr(solver, "run", toy_solver)
    patch.setattr(solver, "ensure_built", lambda: None)
