"""Where CLASS has no spectra, as far as that is known without running it."""

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import Background
from friedmann.cosmology.fluids import MASSIVE_N_EFF, massive_species
from friedmann.theory.solver.tables import LOG_A

# How far dark energy without perturbations may take the first instant from pure radiation.
EARLY_SHARE = 0.5
_FIRST_REDSHIFTS = np.expm1(-LOG_A[:2])


def beyond_limits(background: Background) -> dict[str, Array]:
    """For each reason why CLASS would refuse a point, whether it holds at each universe."""
    values = background.values
    with np.errstate(all="ignore"):
        # A field starts frozen. To solve for it here would only cost time.
        frozen = np.zeros((len(background), 2))
        first, second = (frozen if background.model.has_field else background.dark_energy(_FIRST_REDSHIFTS)).T
        if background.model.perturbations == "ppf":
            dilution = np.log(abs(first / second)) / (LOG_A[1] - LOG_A[0])
            early = (abs(first) > 1) & (dilution > 3 - 1e-6)
            why = "(w ≥ 0 as a → 0), which PPF perturbations cannot carry"
        else:
            early = abs(first) > EARLY_SHARE * (background.fluids(_FIRST_REDSHIFTS)[:, 0] + first)
            why = "(it rivals radiation as a → 0)"
    omega_b, n_eff, m_nu = values["omega_b"], values["N_eff"], values["m_nu"]
    return {
        "H0, omega_cdm and tau must be positive, and m_nu cannot be negative": (
            (values["H0"] <= 0) | (values["omega_cdm"] <= 0) | (values["tau"] <= 0) | (m_nu < 0)
        ),
        "CLASS's primordial helium needs omega_b in 0.0073:0.03289 and N_eff in 0.05:6.04": (
            (omega_b < 0.0073) | (omega_b > 0.03289) | (n_eff < 0.05) | (n_eff > 6.04)
        ),
        "N_eff must be at least half of the number of massive neutrinos": (
            n_eff < MASSIVE_N_EFF * massive_species(values) / 2
        ),
        "A_lens cannot be negative": values.get("A_lens", np.ones(len(background))) < 0,
        "The dark-energy density must be finite up to z = 1e14 (if an exponential overflows, use tanh)": (
            ~np.isfinite(first)
        ),
        f"The dark energy matters at the earliest times {why}": early,
    }
