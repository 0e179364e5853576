"""Every part, alone and in pairs, against every kind of data: it acts, has no effect, or is refused.

`CASES` says from the physics which of the three it must be. A new part or kind of data adds a line.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations

import numpy as np
import pytest

import friedmann as fr
from friedmann.cosmology.parts.registry import SWITCHES
from friedmann.datasets.dataset import Conditional
from friedmann.problem.derived_prior import derived_prior
from friedmann.theory.emulator.blocks import Blocks
from friedmann.theory.solver.request import Request
from friedmann.theory.spectra import parameter_names, requests
from tests.cosmology.parts.species import with_example

POINT = {"H0": 67.5, "Omega_m": 0.31, "omega_b": 0.0223, "omega_cdm": 0.12, "hrd": 100, "sigma8": 0.8}
POINT |= {"logA": 3.04, "n_s": 0.96, "tau": 0.055, "w0": -0.9, "wa": -0.2, "lambda_phi": 0.7, "A_planck": 1}
POINT |= {
    "N_fluid": 0.03,
    "N_star": 55,
    "M_B": -19.4,
    "intercept_hii": 33.4,
    "slope_hii": 4.8,
    "scatter_hii": 0.1,
}
DATA = {
    "H": "chronometers",
    "BAO": "desi-dr2",
    "supernovae": "union3",
    "Cepheids": "pantheon+sh0es",
    "candles": "hii-galaxies",
    "lenses": "h0licow",
    "masers": "megamasers",
    "siren": "gw170817",
    "growth": "gold-2018",
    "f(z)": fr.growth_data([0.15, 0.6, 1.4], [0.5, 0.75, 0.9], [0.1] * 3, quantity="f"),
    "horizon": derived_prior("theta_star", fr.Gaussian(1.04, 1e-3), fr.load_model("lcdm")),
    "compressed": "planck-distance",
    "BBN": "bbn",
    "B modes": "bk18",
    "spectra": "planck",
}
DISTANCES = {"H", "BAO", "supernovae", "growth", "horizon", "compressed", "spectra"}
LIGHT = {"supernovae", "Cepheids", "candles"}
DISTANCES |= {*LIGHT, "lenses", "masers"}
SUMMARIES = {"compressed", "BBN"}
EARLY = {"horizon", "compressed", "spectra"}


@dataclass
class Case:
    """`values` has each parameter's value where the part acts, and where it is off (None if nowhere)."""

    add: Callable
    values: dict
    changes: set
    refused: set = field(default_factory=set)
    role: str = ""
    bases: tuple = ("lcdm", "cpl", "quintessence")
    excludes: tuple = ()


def freed(name, on, off, changes, refused=(), role="", **others):
    return Case(lambda model: model + name, {name: (on, off)}, set(changes), set(refused), role, **others)


def dimmed(applies_to, eta, name, changes, refused=()):
    def add(model):
        return model.with_luminosity(eta, applies_to=applies_to, **{name: PRIOR})

    return Case(add, {name: (0.1, 0)}, changes, set(refused))


def replacing(name, **values):
    """Parts that come with a history of their own."""
    return Case(lambda model: fr.load_model(name), values, DISTANCES, bases=("wcdm",))


PRIOR = fr.Uniform(-1, 9)
BESIDE_DENSITIES = {"bases": ("lcdm", "cpl"), "excludes": ("gamma",)}
DARK = ("N_fluid", "w_dm", "interaction", "species", "decay", "scattering")
CASES = {
    "Omega_k": freed("Omega_k", 0.02, 0, DISTANCES),
    "N_eff": freed("N_eff", 3.6, 3.044, {"horizon", "spectra"}, SUMMARIES),
    "m_nu": freed("m_nu", 0.2, None, EARLY, {"growth"}),
    "m_nu_eff": freed("m_nu_eff", -0.1, None, EARLY, {"growth"}, excludes=("m_nu",)),
    "alpha_s": freed("alpha_s", 0.01, 0, {"spectra"}),
    "A_lens": freed("A_lens", 1.2, 1, {"spectra"}),
    "mu0": freed("mu0", 0.3, 0, {"growth", "spectra"}, role="gravity", excludes=DARK),
    "Sigma0": freed("Sigma0", 0.2, 0, {"spectra"}, excludes=(*DARK, "gamma", "gravity", "mu and Sigma")),
    "gamma": freed("gamma", 0.7, None, {"growth"}, {"spectra"}, "gravity"),
    "Y_He": freed("Y_He", 0.3, None, {"horizon", "spectra"}, SUMMARIES),
    "m_e": freed("m_e", 1.02, 1, {"horizon", "spectra"}, SUMMARIES, "constants"),
    "alpha_em": freed("alpha_em", 1.01, 1, {"horizon", "spectra"}, SUMMARIES, "constants"),
    "eps_duality": freed("eps_duality", 0.1, 0, LIGHT),
    "ruler_scale": freed("ruler_scale", 1.05, 1, {"BAO"}),
    "opacity": dimmed("light", lambda z, dust: 1 + dust * z, "dust", LIGHT),
    "evolution": dimmed("supernovae", lambda z, aging: 1 + aging * z, "aging", LIGHT - {"candles"}),
    "friction": dimmed("gravitational waves", lambda z, nu: (1 + z) ** nu, "nu", {"siren"}),
    "photon loss": dimmed(
        "light and the CMB", lambda z, loss: 1 + loss * z, "loss", LIGHT, {"horizon", "spectra", *SUMMARIES}
    ),
    "N_fluid": freed("N_fluid", 0.5, 0, {"horizon", "spectra"}, SUMMARIES),
    "w_dm": freed("w_dm", 0.002, 0, DISTANCES, {"compressed"}, "dark matter", **BESIDE_DENSITIES),
    "cs2": freed("cs2", 0.01, 1, {"spectra"}, {"growth"}, bases=("wcdm",)),
    "Gamma_exchange": freed("Gamma_exchange", 1, 0, {"spectra"}, {"growth"}, bases=("wcdm",)),
    "Gamma_drag": freed(
        "Gamma_drag", 3e-8, 0, {"spectra"}, {"growth", "compressed"}, bases=("lcdm+N_fluid",)
    ),
    "decay": Case(
        lambda model: model + "f_decay" + "Gamma_decay",
        {"f_decay": (0.5, 0), "Gamma_decay": (20, 0)},
        DISTANCES,
        role="dark matter",
        **BESIDE_DENSITIES,
    ),
    "scattering": Case(
        lambda model: model + "sigma_dmb",
        {"sigma_dmb": (1e-25, 0)},
        {"spectra"},
        {"growth", "compressed"},
        "dark matter",
    ),
    "sterile": Case(
        lambda model: model + "N_sterile" + "m_sterile",
        {"N_sterile": (0.4, 0), "m_sterile": (0.4, 0)},
        {"horizon", "spectra"},
        {"growth", *SUMMARIES},
        bases=("lcdm", "cpl"),
        excludes=("interaction",),
    ),
    "interaction": Case(
        lambda model: model.with_interaction(lambda z, E, rho_de, xi: xi * E * rho_de, xi=PRIOR),
        {"xi": (-0.1, 0)},
        DISTANCES,
        role="dark matter",
        bases=("lcdm", "wcdm"),
        excludes=("gamma", "species"),
    ),
    "species": Case(
        lambda model: with_example(model, "species", N_dr=PRIOR, Gamma=0),
        {"N_dr": (0.5, 0)},
        {"horizon", "spectra"},
        {"growth", *SUMMARIES},
        "dark matter",
        **BESIDE_DENSITIES,
    ),
    "own dark energy": Case(
        lambda model: with_example(model, "exchange", Gamma=PRIOR),
        {"Gamma": (1, 0)},
        {"spectra"},
        {"growth", "compressed"},
        bases=("wcdm",),
    ),
    "coupled field": replacing("coupled-quintessence", alpha=(0.3, None), beta=(0.05, None)),
    "f(R)": replacing("hu-sawicki", b=(0.01, None)),
    "gravity": Case(
        lambda model: model.with_gravity(lambda z, g: 1 + g / (1 + z), g=PRIOR),
        {"g": (0.3, 0)},
        {"growth"},
        {"spectra"},
        "gravity",
    ),
    "mu and Sigma": Case(
        lambda model: model.with_gravity(
            lambda z, k, pull: 1 + pull * k / (k + (1 + z) ** 2), lambda z: 1, pull=PRIOR
        ),
        {"pull": (0.3, 0)},
        {"growth", "spectra"},
        role="gravity",
        excludes=DARK,
    ),
    "primordial": Case(
        lambda model: model.with_primordial(lambda k, bump: 1 + bump / (1 + 100 * k), bump=PRIOR),
        {"bump": (0.1, 0)},
        {"spectra"},
    ),
    "r": freed("r", 0.05, 0, {"spectra", "B modes"}),
    "inflation": Case(
        lambda model: model.with_inflation(lambda phi: phi**2, phi_start=20),
        {"N_star": (55, None)},
        {"spectra", "B modes"},
        excludes=("r", "alpha_s"),
    ),
    "reheating": Case(
        lambda model: model + "log10_T_reh" + "w_reh",
        {"log10_T_reh": (9, None), "w_reh": (0.1, None)},
        {"spectra", "B modes"},
        bases=("starobinsky",),
    ),
    "constants": Case(
        lambda model: model.with_constants(m_e=lambda z, drift: 1 + drift * z / (z + 300), drift=PRIOR),
        {"drift": (0.02, 0)},
        {"spectra"},
        {"horizon", *SUMMARIES},
        "constants",
    ),
    "reionisation": Case(
        lambda model: model.with_reionisation(lambda z, half: (1 + np.tanh(half - z)) / 2, half=PRIOR),
        {"half": (8, None)},
        {"spectra"},
    ),
}


@cache
def dataset(kind):
    return fr.load_dataset(DATA[kind])


@cache
def problem_of(base, names, kind):
    model = fr.load_model(base)
    try:
        for name in names:
            model = CASES[name].add(model)
        problem = fr.define(model, dataset(kind))
        _ = problem.predictions(problem.space.sample(np.random.default_rng(0), 1)).values
        return problem
    except fr.InputError:
        return None


@cache
def outcome(base, names, kind, **changes):
    """χ², or what the solver is asked; None for a refusal."""
    if (problem := problem_of(base, names, kind)) is None:
        return None
    values = POINT | {name: on for each in names for name, (on, _) in CASES[each].values.items()} | changes
    point = problem.space.points(values)
    universe = problem.predictions(point)
    if problem.requirements.solver:
        given = {n: universe.given[n] for n in parameter_names(problem.model) if n in universe.given}
        try:
            (request,) = requests(problem.model, given)
        except fr.InputError:
            return None
        assert isinstance(request, Request), request
        return request.key()
    (data,) = problem.datasets
    if isinstance(data, Conditional) and any(broken.any() for broken in data.violations(universe).values()):
        return None
    chi2 = problem.chi2(point)[0]
    assert np.isfinite(chi2)
    return pytest.approx(chi2, rel=1e-6, abs=1e-9) if changes.get("approximately") else chi2


def compatible(names):
    roles = [CASES[name].role for name in names if CASES[name].role]
    excluded = any(other in CASES[name].excludes for name in names for other in names)
    return len(set(roles)) == len(roles) and not excluded


SINGLES = [(base, (name,)) for name, case in CASES.items() for base in case.bases]
PAIRS = list(combinations([name for name, case in CASES.items() if "lcdm" in case.bases], 2))
COMBINATIONS = SINGLES + [("lcdm", pair) for pair in PAIRS if compatible(pair)]
# These rest on the same predictions as BAO, supernovae or growth, whose pairs stand for theirs.
ALIKE = {"H", "lenses", "masers", "Cepheids", "candles", "f(z)"}


@pytest.mark.usefixtures("data_folder")
@pytest.mark.parametrize("kind", DATA)
def test_each_part_acts_or_has_no_effect_or_is_refused(kind):
    like = "growth" if kind == "f(z)" else kind
    for base, names in SINGLES if kind in ALIKE else COMBINATIONS:
        if len(names) > 1 and not any(kind in CASES[name].changes | CASES[name].refused for name in names):
            continue  # each has been shown to leave these data alone
        together = outcome(base, names, kind)
        assert (together is None) == any(like in CASES[name].refused for name in names), (base, names)
        for name in names if together is not None else ():
            case, others = CASES[name], tuple(other for other in names if other != name)
            without = outcome(base, others, kind, approximately=True)
            assert (together != without) == (like in case.changes), (base, names, name)
            if like not in case.changes:
                continue
            for parameter, (on, _) in case.values.items():
                assert outcome(base, names, kind, **{parameter: 1.01 * on}) != together, (base, names, name)
            off = {parameter: off for parameter, (_, off) in case.values.items()}
            if kind != "spectra" and None not in off.values():
                assert outcome(base, names, kind, **off) == without, (base, names, name)


@pytest.mark.usefixtures("data_folder")
@pytest.mark.parametrize("pair", [pair for pair in PAIRS if not compatible(pair)], ids="+".join)
def test_two_parts_of_one_role_both_act_or_are_refused(pair):
    for names in (pair, pair[::-1]):
        for kind in CASES[pair[0]].changes & CASES[pair[1]].changes:
            together = outcome("lcdm", names, kind)
            for parameter, (on, _) in (CASES[pair[0]].values | CASES[pair[1]].values).items():
                assert together is None or outcome("lcdm", names, kind, **{parameter: 1.01 * on}) != together


def test_every_part_has_a_case():
    def ends(kind):
        ours = [each for each in kind.__subclasses__() if each.__module__.startswith("friedmann.")]
        return set().union(*map(ends, ours)) if ours else {kind}

    models = [case.add(fr.load_model(base)) for case in CASES.values() for base in case.bases]
    # These predict distances alone, or are a dark energy like any other.
    plain = {"Expansion", "UnknownGravity", "SolvedDarkEnergy"}
    missing = ends(fr.Part) - {type(part) for model in models for part in model.parts}
    assert {kind.__name__ for kind in missing} <= plain


def test_every_standard_extension_has_a_case():
    extensions = {name for name, each in fr.load_model("lcdm").standard.items() if each.symbol}
    extensions |= {name for name, part in SWITCHES.items() if part.parameters[name].symbol}
    assert extensions <= {name for case in CASES.values() for name in case.values}


HMCODE = {"Omega_k", "N_eff", "m_nu", "alpha_s", "Y_He", "m_e", "alpha_em", "N_fluid", "constants"}
HMCODE |= {"m_nu_eff"}
CMB_ALONE = {"A_lens", "reionisation", "r"}


@pytest.mark.usefixtures("data_folder")
@pytest.mark.parametrize("data", ["des-y3-shear", "kids-1000-shear", "desi-dr1-shapefit", "desi-lya-power"])
@pytest.mark.parametrize("name", CASES)
def test_the_matter_power_feels_each_part_on_the_scales_that_it_allows(name, data):
    case = CASES[name]
    acts = "spectra" in case.changes
    linear = acts and name not in HMCODE
    refused = "spectra" in case.refused or name in CMB_ALONE or (linear and data == "kids-1000-shear")
    # Growth refuses a neutrino mass only for want of early-time data.
    without_growth = "growth" in case.refused and not name.startswith("m_nu")
    if refused or (data == "desi-dr1-shapefit" and without_growth):
        with pytest.raises(fr.InputError):
            fr.define(case.add(fr.load_model(case.bases[0])), data)
        return
    problem = fr.define(case.add(fr.load_model(case.bases[0])), data)
    assert (problem.datasets[0].facts.name == "des-y3-shear-linear") == (linear and data == "des-y3-shear")
    settings, needed = Blocks.of(problem.requirements).settings, parameter_names(problem.model)
    values = POINT | {"S8": 0.8, "m_nu": 0.1} | {parameter: on for parameter, (on, _) in case.values.items()}

    def asked(values):
        given = {
            n: (values | problem.space.fixed)[n]
            for n in needed
            if n in {*problem.names, *problem.space.fixed}
        }
        return requests(problem.model, given, settings)[0].key()

    for parameter, (on, _) in case.values.items():
        assert (asked(values | {parameter: 1.01 * on}) != asked(values)) == acts
