"""CLASS's precision settings: the cheapest that leave an error well below what the data can tell."""

from typing import TypeAlias

Options: TypeAlias = dict[str, float | str]

# The spectra are computed to one of these, Planck's and ACT's, so that fits share their calls.
RANGES = (3100, 6400)
MOST_ELL = 10_000

_TUNED: Options = {
    "output": "tCl,pCl,lCl,mPk",
    "sBBN file": "/external/bbn/sBBN_2025_primat.dat",  # PRIMAT's helium, as in CAMB and ACT's analysis
    # Smaller tables, which stay in the processor's cache.
    "background_Nloga": 8000,
    "thermo_Nz_lin": 5000,
    "thermo_Nz_log": 1000,
    "thermo_rate_smoothing_radius": 3,
    # native/project.c interpolates to high order, and so needs fewer wavenumbers and times.
    "k_step_sub": 0.12,
    "k_step_super": 0.003,
    "k_per_decade_for_bao": 40,
    "k_per_decade_for_pk": 6,
    "k_max_tau0_over_l_max": 1,
    "k_max_limber_over_l_max_scalars": 1e-4,
    "perturbations_sampling_stepsize": 0.15,
    "tol_perturbations_integration": 3e-4,
    # Finer than CLASS's default, whose largest error is here.
    "ur_fluid_trigger_tau_over_tau_k": 40,
    "l_max_ur": 22,
}


def computed_range(ell_max: int) -> int:
    """The last multipole of a call that must reach `ell_max`."""
    return next((end for end in RANGES if ell_max <= end), ell_max)


def tuned(ell_max: int) -> Options:
    """For lensed spectra to `ell_max`. Far down the damping tail, lensing brings nearly all the power."""
    last_unlensed = 3400 if ell_max <= RANGES[0] else ell_max - 600
    last_k = (2, 3, 10)[sum(ell_max > end for end in RANGES)]
    return _TUNED | {
        "l_max_scalars": last_unlensed,
        "P_k_max_1/Mpc": last_k,
        "nonlinear_min_k_max": last_k,
    }


def for_power(asked: Options, k_max: float, dense: bool, cmb: bool) -> Options:
    """What P(k, z) changes in these options. Without the CMB, its many small wavenumbers are left out."""
    k_max = max(k_max, float(asked["P_k_max_1/Mpc"]) * cmb)
    changes: Options = {"P_k_max_1/Mpc": k_max, "nonlinear_min_k_max": k_max}
    if dense:
        changes |= {"k_per_decade_for_bao": 70, "k_per_decade_for_pk": 12}
    return changes if cmb else changes | {"l_max_scalars": 30}


def stock(ell_max: int) -> Options:
    """CLASS's own defaults, line-of-sight integrals and lensing."""
    return {"output": "tCl,pCl,lCl", "lensing": "yes", "l_max_scalars": ell_max}
