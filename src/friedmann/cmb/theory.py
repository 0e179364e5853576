"""From a model and its parameter values to what CLASS is asked."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.background import Background
from friedmann.cosmology.diagnosis import refuse_names_of_spectra, require_curvature_term
from friedmann.cosmology.fluids import MASSIVE_N_EFF, massive_species
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import load_model
from friedmann.errors import InputError, unknown_name
from friedmann.theory.solver import options, tabulate
from friedmann.theory.solver.calls import Solver
from friedmann.theory.solver.limits import EARLY_SHARE, beyond_limits
from friedmann.theory.solver.request import Failure, Request, Spectrum
from friedmann.theory.solver.settings import DEFAULT, Settings

# The best fit to Planck 2018 TT,TE,EE+lowE, with a cosmological constant wherever a model has a choice.
PLANCK = {
    "H0": 67.32178,
    "omega_b": 0.02237737,
    "omega_cdm": 0.1201035,
    "logA": 3.044726,
    "n_s": 0.9658923,
    "tau": 0.05430138,
    "N_eff": 3.044,
    "m_nu": 0.06,
    "Omega_k": 0.0,
}
EXTENSIONS = {"alpha_s": 0.0, "A_lens": 1.0, "N_massive": 1.0}
CONSTANT_DARK_ENERGY = {"w0": -1.0, "wa": 0.0, "Omega_Lambda2": 0.0, "Omega_Lambda3": 0.0}
_NEGLIGIBLE_MASS = 1e-4  # eV


AUTHORS = Settings(nonlinear=False, temperature=2.725, defaults={"m_nu": 0.0}, stock=True)
"""Those of the finite-temperature paper."""


def require_spectra(model: Model) -> None:
    """Refuse a model whose spectra cannot be known from its expansion history."""
    if model.kind == "dark energy" and model.perturbations == "unknown" and model.breaks:
        raise InputError(
            f"{model.name} has no CMB spectra: a step in the density would be an infinite pressure. Smooth "
            "the step, as smooth-sign-switching does, or put it in w, as binned-w does."
        )
    if model.kind != "dark energy" or model.perturbations == "unknown":
        raise InputError(
            f"{model.name} has no CMB spectra: its perturbations do not follow from H(z), as with modified "
            "gravity or interactions. If it is standard matter and radiation plus a dark-energy density, "
            "write that density with @friedmann.dark_energy. The data planck-distance and planck-early need "
            "no perturbations."
        )
    if model.modifies_gravity:
        raise InputError(f"{model.name} has no CMB spectra: CLASS would ignore its law of gravity.")
    refuse_names_of_spectra(model)


def parameter_names(model: Model) -> tuple[str, ...]:
    """All that the spectra of a model depend on. Omega_m follows from the physical densities."""
    names = dict.fromkeys([*PLANCK, *EXTENSIONS, *model.parameters, *model.primordial_parameters])
    return tuple(name for name in names if name != "Omega_m")


def complete(
    model: Model, values: Values | Mapping[str, float], settings: Settings = DEFAULT
) -> dict[str, Array]:
    """Every parameter of the spectra as an array (N,), with defaults for those that are not given."""
    names = parameter_names(model)
    for name in values:
        if name in ("Omega_m", "Omega_Lambda"):
            raise InputError(f"With CMB spectra {name} is derived: set H0, omega_b, omega_cdm or Omega_k.")
        if name not in names:
            raise unknown_name("parameter", name, names)
    own = {name: value for name, value in model.defaults.items() if isinstance(value, int | float)}
    known = {**PLANCK, **EXTENSIONS, **CONSTANT_DARK_ENERGY, **settings.defaults, **own, **values}
    if missing := [name for name in names if name not in known]:
        raise InputError(f"The spectra of {model.name} need a value for {', '.join(missing)}.")
    try:
        columns = np.broadcast_arrays(*(np.atleast_1d(np.asarray(known[name], float)) for name in names))
    except (TypeError, ValueError):
        raise InputError("The values must be numbers, or arrays of numbers that have one length.") from None
    for name, column in zip(names, columns, strict=True):
        if not np.isfinite(column).all():
            raise InputError(f"{name} must be a finite number.")
    if not np.isin(columns[names.index("N_massive")], (1, 3)).all():
        raise InputError("N_massive, the number of neutrinos that share m_nu, must be 1 or 3.")
    return dict(zip(names, columns, strict=True))


def requests(
    model: Model, values: Values | Mapping[str, float], settings: Settings = DEFAULT
) -> list[Request | Failure]:
    """A request for each point, or the reason why CLASS cannot carry it."""
    require_spectra(model)
    background = Background(model, complete(model, values, settings))
    if background.given["Omega_k"].any():
        require_curvature_term(model)
    # Each point is solved alone: in a batch a field would round otherwise, and miss its cached spectra.
    return [_request(background[np.array([row])], settings) for row in range(len(background))]


def spectra(
    model: Model | str,
    values: Values | Mapping[str, float],
    settings: Settings = DEFAULT,
    solver: Solver | None = None,
) -> list[Spectrum | Failure]:
    """The spectra at many points, side by side. Parameters that are not given are Planck's best fit."""
    results = (solver or Solver()).solve(requests(load_model(model), values, settings))
    return [each.up_to(settings.ell_max) if isinstance(each, Spectrum) else each for each in results]


def spectrum(
    model: Model | str,
    values: Mapping[str, float] | None = None,
    settings: Settings = DEFAULT,
    *,
    ell_max: int | None = None,
) -> Spectrum:
    """The lensed spectra at one point. Parameters that are not given are Planck's best fit."""
    model = load_model(model)
    if many := [name for name, value in (values or {}).items() if np.size(value) != 1]:
        raise InputError(f"Give one value of {many[0]}. For many points, use friedmann.cmb.theory.spectra.")
    (result,) = spectra(
        model, values or {}, settings if ell_max is None else replace(settings, ell_max=ell_max)
    )
    if isinstance(result, Failure):
        raise InputError(f"{model.name} has no spectra at this point. {result.reason.rstrip('.')}.")
    return result


def _request(background: Background, settings: Settings) -> Request | Failure:
    for reason, holds in beyond_limits(background).items():
        if holds[0]:
            return Failure(reason, refused=True)
    ell_max = settings.ell_max if settings.stock else options.computed_range(settings.ell_max)
    try:
        with np.errstate(all="ignore"):
            scalar = tabulate.field(background) if background.model.has_field else None
            component = None if scalar else tabulate.component(background, settings.conserved_pressure)
            primordial, refinement = tabulate.primordial(background, ell_max)
            tabulate.require_visible(background)
    except tabulate.NoTable as error:
        return Failure(str(error), refused=True)
    chosen = (options.stock if settings.stock else options.tuned)(ell_max) | options.finer(refinement)
    chosen |= {"gauge": settings.gauge, **_physics(background.given)}
    if settings.nonlinear:
        chosen |= {"non_linear": "hmcode", "hmcode_version": "2020"}
    if component is not None and component.kind != "ppf":
        chosen["tol_initial_Omega_r"] = EARLY_SHARE
    if scalar:
        chosen |= options.FIELD
    parts = [part for part in (component, scalar, primordial) if part]
    tables = {name: table for part in parts for name, table in part.tables().items()}
    return Request(chosen, tables, settings.temperature, ell_max)


def _physics(given: Values) -> options.Options:
    """The standard parameters of one universe, by CLASS's names."""
    point = {name: float(column[0]) for name, column in given.items()}
    massive = float(massive_species(given)[0])
    if point["N_massive"] == 3 and not massive:
        # CLASS approximates massless species otherwise, and χ² would jump by 0.4 at the end of m_nu's prior.
        massive, point["m_nu"] = 3.0, _NEGLIGIBLE_MASS
    physics: options.Options = {
        # Below zero, it takes back some of the massive species' radiation, as the background does.
        "N_ur": point["N_eff"] - MASSIVE_N_EFF * massive,
        "ln_A_s_1e10": point["logA"],
        "tau_reio": point["tau"],
        "A_L": point["A_lens"],
        **{name: point[name] for name in ("H0", "omega_b", "omega_cdm", "n_s", "alpha_s", "Omega_k")},
    }
    if massive:
        physics |= {"N_ncdm": 1, "deg_ncdm": massive, "m_ncdm": point["m_nu"] / massive}
    return physics
