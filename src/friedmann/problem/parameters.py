"""Which parameters a fit has, and with which priors: those that the model's parts and the data ask for."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

from friedmann.cosmology.model import Model
from friedmann.cosmology.parts.dark.interaction import Interaction
from friedmann.cosmology.parts.part import EVERYTHING, PREDICTIONS, Defaults, Fit
from friedmann.cosmology.parts.registry import SCALES, SWITCHES
from friedmann.cosmology.standard import CALIBRATIONS, STANDARD
from friedmann.datasets.dataset import Dataset
from friedmann.datasets.scatter import ScatteredCandles
from friedmann.datasets.shear.likelihood import SURVEY_PRIORS, CosmicShear
from friedmann.datasets.user.likelihood import Likelihood
from friedmann.errors import InputError, UnusedSetting
from friedmann.parameters.priors import Gaussian, Prior
from friedmann.parameters.space import ParameterSpace
from friedmann.problem.own_datasets import is_own
from friedmann.theory import Requirements
from friedmann.theory.derived import BUDGET, DERIVED, available

Choices: TypeAlias = Mapping[str, Prior | float]

_MOST_PARAMETERS = 40


def requirements_of(datasets: Sequence[Dataset]) -> Requirements:
    return Requirements.union(dataset.facts.requirements for dataset in datasets)


def derived_choices(model: Model, datasets: Sequence[Dataset], chosen: Choices) -> list[str]:
    """The names that the user set although this fit derives them."""
    needs = requirements_of(datasets)
    if any(name in DERIVED and DERIVED[name].requirements.early for name in chosen.keys() - model.parameters):
        needs = Requirements.union([needs, Requirements(early=True)])
    own = _own(datasets)
    sampled = {*_wanted(model, needs, {**own, **chosen}), *own}
    # Where nothing computes these, they are parameters, if perhaps ones that the data cannot see.
    sampled |= {*(() if needs.early else ("hrd", "Omega_m")), *(() if needs.solver else ("sigma8",))}
    sampled |= set() if needs.early or needs.r_d else {"r_d"}
    derivable = {*DERIVED, *model.derived, *(BUDGET if model.history.has_budget else ())}
    derivable |= {name for part in model.parts_for(needs.predictions) for name in part.derives}
    return [name for name in chosen if name in derivable - sampled]


def parameter_space(
    model: Model, datasets: Sequence[Dataset], chosen: Choices
) -> tuple[ParameterSpace, list[str]]:
    """The sampled and fixed parameters, and remarks on choices that have no effect."""
    needs, own = requirements_of(datasets), _own(datasets)
    _refuse_two_priors(model, datasets, chosen)
    # A likelihood's prior on r_d or Omega_k shapes the fit as the user's would.
    whose, assumed = _priors_without_primary_spectra(datasets, needs)
    assumed = {name: each for name, each in assumed.items() if name not in {*own, *chosen, *model.defaults}}
    wanted = _wanted(model, needs, {**assumed, **own, **chosen})
    _refuse_predictions(model, needs, wanted, own)
    for name in sorted({"m_nu", "m_nu_eff"} & model.defaults.keys() - wanted.keys() if needs.growth else ()):
        if isinstance(model.defaults[name], Prior):
            raise InputError(f"Growth feels {name}, which is a parameter only with early-time data. Add bbn.")
    wanted = {**wanted, **dict.fromkeys(n for n in [*own, *_nuisances(datasets, chosen)] if n not in wanted)}
    remarks = _unused_choices(model, chosen, wanted)
    remarks += [
        f"{name} is taken for your function's own, so the model does not feel it. For the standard {name}, "
        f"fit {model.name}+{name}."
        for name in sorted(SWITCHES.keys() & chosen.keys() - {*own, *model.arguments_for(EVERYTHING)})
        if name in wanted and SWITCHES[name] not in model.parts and SWITCHES[name].changes & needs.predictions
    ]
    if listed := ", ".join(_in_words(name, prior) for name, prior in assumed.items() if name in wanted):
        remarks.append(f"{whose}: {listed}.")
    # Without spectra, a model's tau or n_s is its own, and the CMB's range would be no default for it.
    customary = {name: each.default for name, each in STANDARD.items() if name not in model.names_of_spectra}
    defaults = customary | {name: default for name, default in wanted.items() if default is not None}
    given = {**defaults, **own, **model.defaults, **assumed, **chosen}
    settings = {name: _setting(model, name, given.get(name)) for name in wanted}
    # A fixed H0 that the data cannot see still gives the age and r_d.
    settings |= {name: value for name, value in chosen.items() if name == "H0" and isinstance(value, float)}
    if twice := settings.keys() & model.derived.keys():
        raise InputError(f"{min(twice)} is a parameter of this fit, so it cannot be derived too. Rename one.")
    require_valid(model, settings)
    priors = {name: each for name, each in settings.items() if isinstance(each, Prior)}
    for part in model.parts if needs.solver and not needs.cmb else ():
        for name in priors.keys() & {*part.parameters, *part.arguments} - {"tau"}:
            if part.matter_power == "unchanged":
                raise UnusedSetting(f"{name} alters only the CMB. Fix it, or add data such as planck.", name)
    if len(priors) > _MOST_PARAMETERS:
        raise InputError(f"This fit has {len(priors)} free parameters; the limit is {_MOST_PARAMETERS}.")
    fixed = {name: float(each) for name, each in settings.items() if not isinstance(each, Prior)}
    labels = {name: each.label for name, each in model.standard.items()} | dict(model.labels)
    fit = Fit(model, needs.predictions)
    cuts = model.constraints + tuple(c for part in model.parts_for(fit.predictions) for c in part.cuts(fit))
    # A batch takes its size from its values, so it needs one.
    return ParameterSpace(priors, fixed if settings else {"Omega_r": 0.0}, cuts, labels), remarks


def _in_words(name: str, setting: Prior | float) -> str:
    if isinstance(setting, Gaussian):
        return f"{name} = {setting.mean:g} ± {setting.sd:g}"
    if isinstance(setting, Prior):
        return f"{name} from {setting.low:g} to {setting.high:g}"
    return f"{name} = {setting:g}"


def require_valid(model: Model, settings: Choices) -> None:
    standard = model.standard
    for name in filter(standard.__contains__, settings):
        setting, (low, high) = settings[name], standard[name].allowed
        ends = (setting.low, setting.high) if isinstance(setting, Prior) else (setting,)
        if any(math.isfinite(end) and not low <= end <= high for end in ends):
            raise InputError(f"{name} {standard[name].rule}, but it is set to {setting}.")
    for part in model.parts:
        part.require_valid(settings, model)


def _setting(model: Model, name: str, setting: Prior | float | None) -> Prior | float:
    if setting is None:
        advice = f"{name} needs a prior or a value: --prior {name}=LOW:HIGH, or --fix {name}=VALUE."
        if isinstance(model.history, Interaction) and name in model.history.rate.arguments:
            advice += " Or, if it is no parameter, write Q/H0 with z, E = H/H0, rho_c and rho_de."
        raise InputError(advice)
    return setting


def _own(datasets: Sequence[Dataset]) -> dict[str, Prior]:
    return {name: prior for dataset in datasets for name, prior in dataset.facts.parameters.items()}


def _wanted(model: Model, needs: Requirements, chosen: Choices) -> Defaults:
    """The names that must have a value, in the order of every table, with the parts' defaults."""
    fit, wanted = Fit(model, needs.predictions, chosen, needs.H0, needs.r_d, needs.sigma8), Defaults()
    for part in model.parts_for(fit.predictions):
        wanted |= {name: default for name, default in part.wants(fit).items() if name not in wanted}
    # Constants that only a constraint or a derived quantity uses.
    measured = {name for name in DERIVED if isinstance(chosen.get(name), Gaussian)} - model.defaults.keys()
    constants = fit.named.keys() - {*BUDGET, *measured, *model.derived, *wanted}
    for function in (*(constraint.holds for constraint in model.constraints), *model.derived.values()):
        wanted |= dict.fromkeys(name for name in function.arguments if name in constants)
    by_s8 = "S8" in fit.named and "logA" not in fit.named
    if by_s8 and needs.solver and not needs.cmb and model.takes_s8:
        wanted = {"S8" if name == "logA" else name: default for name, default in wanted.items()}
    computed = ("Omega_m", "Omega_r", "hrd", "r_d") if fit.early else ()
    return {name: default for name, default in wanted.items() if name not in computed}


def _nuisances(datasets: Sequence[Dataset], chosen: Choices) -> Iterator[str]:
    """Arguments of the user's likelihoods that are set from outside, and are no business of a model's."""
    taken = (name for d in datasets if isinstance(d, Likelihood) for name in d.function.arguments)
    ours = STANDARD.keys() - {*CALIBRATIONS, "Omega_b"}
    return (name for name in taken if name in chosen and name not in ours)


def _priors_without_primary_spectra(datasets: Sequence[Dataset], needs: Requirements) -> tuple[str, Choices]:
    """Whose they are, and those for what lensing or P(k) alone cannot measure."""
    power_alone = needs.solver and not needs.cmb
    if not power_alone and {name for windows in needs.windows for name in windows.weights} != {"PP"}:
        return "", {}
    if power_alone and any(isinstance(dataset, CosmicShear) for dataset in datasets):
        # The CMB's compressed data measure the densities and H0.
        names = ("S8", "n_s") if "compressed" in needs.predictions else SURVEY_PRIORS
        whose = "Cosmic shear without the CMB's spectra has the priors of DES and KiDS"
        return whose, {name: SURVEY_PRIORS[name] for name in names} | {"tau": 0.055}
    parts = (dataset.facts.requirements for dataset in datasets)
    measured = any(part.early and not part.solver for part in parts)
    baryons = {} if measured else {"omega_b": Gaussian(0.0222, 5e-4)}
    subject = "P(k) without the CMB's" if power_alone else "CMB lensing without primary"
    return f"{subject} spectra has the priors of Planck 2018 VIII", {
        "tau": 0.055,
        "n_s": Gaussian(0.96, 0.02),
        **baryons,
    }


def _refuse_predictions(model: Model, needs: Requirements, wanted: Defaults, own: Choices) -> None:
    """Refuse a parameter that results would show as a quantity that this fit computes."""
    taken = model.arguments_for(needs.predictions)
    if "omega_cdm" in taken and not needs.early:
        raise InputError(
            "omega_cdm is a parameter only with early-time data, such as bbn. "
            f"Write {model.name} with Omega_m, or use another name."
        )
    predicted = {
        *available(
            wanted.keys() - set(taken) | ({"H0", "omega_cdm"} if needs.early else set()), model, needs.solver
        )
    }
    predicted -= {"j0", "snap0", "w_eff0"}  # these give way to any parameter of their names
    for name in sorted({*predicted, "age", *BUDGET * model.history.has_budget} & own.keys() - wanted.keys()):
        raise InputError(
            f"In this fit {name} is derived, so it cannot be a parameter too. Drop its prior, and the "
            f"likelihood is given the predicted {name}; or rename it, if it means something else."
        )
    # A history may be stated by its q0, z_t or age, and late-time data leave the scales to it.
    for name in sorted(predicted.intersection(taken) - {"q0", "z_t", "age"} if needs.early else ()):
        raise InputError(
            f"With these data {name} is derived, so it cannot be a parameter too. Rename the {name} of "
            f"{model.name}."
        )


def _refuse_two_priors(model: Model, datasets: Sequence[Dataset], chosen: Choices) -> None:
    """One of them would be dropped, and two quantities that only share a name would become one."""
    declared = [(model.name, model.defaults), *((d.facts.name, d.facts.parameters) for d in datasets)]
    for facts in (d.facts for d in datasets if isinstance(d, Likelihood | ScatteredCandles) or is_own(d)):
        for name, prior in facts.parameters.items():
            for owner, theirs in declared:
                if name not in chosen and theirs.get(name, prior) != prior:
                    raise InputError(
                        f"{name} is {theirs[name]} in {owner}, but {prior} in {facts.name}. If "
                        f"they are two quantities, rename one. If they are one, choose with --prior {name}=…"
                    )


def _unused_choices(model: Model, chosen: Choices, wanted: Defaults) -> list[str]:
    """Remarks on choices that these data cannot see. Any other unused choice is an error."""
    standard, functions = model.standard, model.arguments_for(EVERYTHING, without=model.history)
    known = {
        *wanted,
        *standard,
        *SWITCHES,
        *model.history.function.arguments,
        *model.history.supplied,
        *functions,
    }
    for name in model.defaults.keys() - known:
        raise InputError(f"{name} is declared, but the function of {model.name} does not take it.")
    for constraint in model.constraints:
        for name in (name for name in constraint.holds.arguments if name not in wanted):
            raise InputError(f"{constraint.description} uses {name}, which is no parameter of this fit.")
    remarks = [
        f"{name} is no parameter of this fit, so the model's setting of it has no effect."
        for name in model.defaults
        if name not in {*wanted, *chosen}
    ]
    # A prior on what ΛCDM itself leaves free may be reused from fit to fit. One on an extension may not.
    harmless = {"H0", *SCALES.parameters, *functions}
    harmless |= {name for name in model.names_of_spectra if standard[name].typical is not None}
    for name in (name for name in chosen if name not in wanted):
        if name not in harmless:
            raise UnusedSetting(_why_unused(model, name, known, wanted), name)
        if not (name == "H0" and isinstance(chosen[name], float)):
            remarks.append(
                f"These data cannot see {name}, so it is not sampled and its setting has no effect."
            )
    return remarks


def _why_unused(model: Model, name: str, known: set[str], wanted: Defaults) -> str:
    if name in SWITCHES:
        if SWITCHES[name].role == "gravity":
            return f"{name} alters only the growth of structure. Add data such as gold-2018."
        changed = " and ".join(PREDICTIONS[each] for each in sorted(SWITCHES[name].changes))
        return f"{name} alters only {changed}, which these data do not measure."
    if name in known:
        return f"{name} is not a parameter of {model.name} here. It has {', '.join(wanted)}."
    return str(model.unknown_parameter(name, wanted))
