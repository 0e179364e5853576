"""A fitted standard model as an Astropy cosmology."""

from typing import Any

import numpy as np

from friedmann.cosmology.background import Background
from friedmann.cosmology.fluids import T_CMB
from friedmann.cosmology.models.loading import built_in, split_freed
from friedmann.errors import InputError, unknown_name
from friedmann.inference.posterior import Posterior

_CLASSES = {"lcdm": "LambdaCDM", "wcdm": "wCDM", "cpl": "w0waCDM"}
_CLASSES |= {f"o{name}": astropy_name for name, astropy_name in _CLASSES.items()}


def to_astropy(posterior: Posterior, **values: float) -> Any:
    """The Astropy cosmology at the posterior mean of `lcdm`, `wcdm` or `cpl`, flat or curved.

    Keywords replace means: `**posterior.best_fit` gives the best fit, and `H0=70` sets the scale where the
    data cannot. As in the fit, there is radiation only with early-time data.
    """
    from astropy import cosmology

    model = built_in(posterior.model)
    if model is None or (family := split_freed(model.name)[0]) not in _CLASSES:
        raise InputError(f"Astropy has only the built-in models {', '.join(_CLASSES)}, and this is another.")
    given = {**posterior.fixed, **{name: posterior[name].mean for name in posterior.sampled}}
    for name in values.keys() - {*given, "H0"}:
        if name not in posterior.parameters:
            raise unknown_name("parameter", name, given)
        raise InputError(f"{name} is derived. Set any of {', '.join(given)} instead.")
    given |= values
    model = model.as_fitted(posterior.labels)
    given = {name: value for name, value in given.items() if name in {*model.standard, *model.parameters}}
    if given.get("eps_duality"):
        raise InputError("Astropy's D_L is always (1+z)² D_A. For the expansion alone, add eps_duality=0.")
    if "H0" not in given:
        raise InputError("These data do not measure H0, and Astropy needs it. Add it, as in H0=70.")
    background = Background(model, {name: np.array([value]) for name, value in given.items()})
    if background.added or "m_nu_eff" in given:
        raise InputError("Astropy has only standard matter, radiation and neutrinos, and this fit has more.")
    fields: dict[str, Any] = {name: given[name] for name in ("H0", *model.parameters)} | {"name": model.name}
    if background.has_radiation:
        h2 = (given["H0"] / 100) ** 2
        # Astropy has one species for each whole unit of N_eff.
        species = int(given["N_eff"])
        massive = min(int(given.get("N_massive", 1)), species)
        masses = [given["m_nu"] / massive] * massive + [0.0] * (species - massive)
        fields |= {"Om0": (given["omega_b"] + given["omega_cdm"]) / h2, "Ob0": given["omega_b"] / h2}
        fields |= {"Tcmb0": T_CMB, "Neff": given["N_eff"], "m_nu": masses}
    else:
        fields["Om0"] = given["Omega_m"]
    flat = getattr(cosmology, f"Flat{_CLASSES[family]}")(**fields)
    curvature = float(background.values["Omega_k"][0])
    return flat.nonflat.clone(name=model.name, Ode0=flat.Ode0 - curvature) if curvature else flat
