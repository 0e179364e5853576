"""The built-in models."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

from friedmann.cosmology.functions import model_from_function
from friedmann.cosmology.histories.field import potential
from friedmann.cosmology.histories.implicit import implicit
from friedmann.cosmology.histories.ode import System, ode
from friedmann.cosmology.model import Model
from friedmann.cosmology.models import densities, expansions, fields, hu_sawicki, inflatons
from friedmann.cosmology.models.binned import binned_density, binned_w
from friedmann.cosmology.models.hu_sawicki_table import Tabulated
from friedmann.cosmology.models.reconstruction import spline_w
from friedmann.cosmology.parts.dark.interaction import APPARENT, Interaction
from friedmann.cosmology.parts.dark_energy import PRESCRIPTION, CosmologicalConstant, DarkEnergy
from friedmann.cosmology.parts.gravity import Coupling, GeneralRelativity, Law
from friedmann.cosmology.parts.history import Expansion, History
from friedmann.parameters.priors import Prior, Uniform
from friedmann.usercode.functions import UserFunction


def _entry(
    function: Callable[..., Any],
    part: Callable[..., History],
    defaults: dict[str, Prior | float] | None = None,
    **fields: Any,
) -> Model:
    name = function.__name__.replace("_", "-")
    return model_from_function(function, part, defaults or {}, name=name, **fields)


def _ppf(
    function: Callable[..., Any], *citations: str, tested: bool = False, **defaults: Prior | float
) -> Model:
    part = partial(DarkEnergy, perturbations="ppf", tested=tested)
    return _entry(function, part, defaults, citations=citations)


def _interacting(
    function: Callable[..., Any],
    bare: Model,
    density: Callable[..., Any],
    source: str,
    **defaults: Prior | float,
) -> Model:
    """`with_interaction` for Q = ξ H ρ_de, with the background in closed form."""
    part = partial(
        Interaction,
        perturbations="ppf",
        bare=cast(DarkEnergy, bare.history),
        rate=UserFunction(lambda z, E, rho_de, xi: xi * E * rho_de),
        density=UserFunction(density),
    )
    citations = (source, "Wands2012" if bare.history.is_constant else "Gavela2010")
    return _entry(function, part, defaults, labels={"xi": r"\xi"}, remarks=(APPARENT,), citations=citations)


def _law(mu: Callable[..., Any]) -> Coupling:
    return Coupling(Law(UserFunction(mu)))


def _below_matter(model: Model) -> Model:
    return model.where(lambda w0, wa: w0 + wa < 0, "w0 + wa < 0")


def curved(model: Model) -> Model:
    """The same model with Omega_k free."""
    return replace(model + "Omega_k", name=f"o{model.name}")


lcdm = _entry(densities.lcdm, partial(CosmologicalConstant, perturbations="none", tested=True))
olcdm = replace(
    lcdm,
    name="olcdm",
    description="A cosmological constant with curvature, and the priors of the ParamANN paper.",
    defaults={"Omega_m": Uniform(0.1, 0.7), "Omega_Lambda": Uniform(0.3, 0.9)},
)
wcdm = _ppf(densities.wcdm, tested=True)
cpl = _below_matter(_ppf(densities.cpl, "Chevallier2001", "Linder2003", tested=True))
finite_temperature = _entry(
    densities.finite_temperature,
    partial(DarkEnergy, perturbations="none"),
    remarks=(PRESCRIPTION,),
    citations=("Hatefi2025",),
)
_hu_sawicki = ode(
    {"y": hu_sawicki.slow_density, "curvature": hu_sawicki.slow_curvature},
    dark_energy=lambda y: y,
    from_z=hu_sawicki.origin,
    closed_by={"Lambda": hu_sawicki.first_guess},
    perturbations="ppf",
    b=Uniform(0, 1),
    Omega_k=0.0,
)(hu_sawicki.hu_sawicki)
_tabulated = Tabulated.of(cast(System, _hu_sawicki.history.function), hu_sawicki.TOLERANCE)

_FLAT_OR_CURVED = (
    wcdm,
    cpl,
    _ppf(densities.jbp, "Jassal2005"),
    _below_matter(_ppf(densities.barboza_alcaniz, "Barboza2008")),
    _ppf(densities.logarithmic, "Efstathiou1999"),
    _ppf(densities.pede, "Li2019"),
    _ppf(densities.gede, "Li2020", Delta=Uniform(-2, 10)).labelled(Delta=r"\Delta"),
    _entry(
        densities.sign_switching,
        partial(DarkEnergy, breaks=("z_switch",)),
        {"z_switch": Uniform(1, 3)},
        labels={"z_switch": r"z_\dagger"},
        citations=("Akarsu2021",),
        gravity=GeneralRelativity(),
    ),
    _ppf(densities.smooth_sign_switching, "Akarsu2021", z_switch=Uniform(1, 3), eta=10.0).labelled(
        z_switch=r"z_\dagger", eta=r"\eta"
    ),
    replace(
        ode(
            {"horizon": densities.holographic_horizon_today},
            dark_energy=densities.holographic,
            perturbations="ppf",
            c=Uniform(0.3, 2),
            Omega_k=0.0,
        )(densities.holographic_horizon_slope),
        name="holographic",
        labels={"c": "c"},
        citations=("Li2004", "Huang2004"),
    ),
    _entry(
        densities.ricci,
        DarkEnergy,
        {"alpha": Uniform(0.1, 0.9)},
        labels={"alpha": r"\alpha"},
        citations=("Gao2009",),
        gravity=GeneralRelativity(),
    ),
    _interacting(densities.interacting, lcdm, lambda z, xi: (1 + z) ** xi, "Wang2016", xi=Uniform(-1, 1)),
    _entry(
        expansions.running_vacuum,
        Expansion,
        {"nu": Uniform(-0.2, 0.2), "Omega_k": 0.0},
        labels={"nu": r"\nu"},
        remarks=(APPARENT,),
        citations=("Sola2018",),
    ),
    _entry(
        expansions.chaplygin,
        Expansion,
        {"A_gas": Uniform(0.01, 0.99), "alpha": Uniform(-0.9, 1), "Omega_b": 0.049, "Omega_k": 0.0},
        labels={"A_gas": r"A_\mathrm{gas}", "alpha": r"\alpha", "Omega_b": r"\Omega_\mathrm{b}"},
        citations=("Bento2002",),
    ),
    _entry(
        expansions.dgp,
        Expansion,
        {"Omega_k": 0.0},
        citations=("Dvali2000", "Deffayet2002", "Koyama2006"),
        gravity=_law(expansions.dgp_coupling),
    ),
    _entry(
        expansions.cardassian,
        Expansion,
        {"n": Uniform(-1, 0.66), "q": Uniform(0.2, 5), "Omega_k": 0.0},
        labels={"n": "n", "q": "q"},
        citations=("Wang2003",),
    ),
)
_FLAT = (
    finite_temperature,
    replace(
        lcdm + "Gamma_decay",
        name="decaying-dark-matter",
        description="Dark matter that decays into radiation: all of it, or the fraction f_decay.",
    ),
    _interacting(
        densities.interacting_fluid,
        wcdm,
        lambda z, xi, w0: (1 + z) ** (3 * (1 + w0) + xi),
        "DiValentino2020",
        xi=Uniform(-1, 0),
        w0=-0.999,
    ),
    replace(
        potential(
            fields.coupled_quintessence,
            start=1e-4,
            coupling=fields.exponential_mass,
            alpha=Uniform(0, 1.4),
            beta=Uniform(0, 0.15),
        ),
        name="coupled-quintessence",
        labels={"alpha": r"\alpha", "beta": r"\beta"},
    ),
    _entry(
        densities.early_dark_energy,
        DarkEnergy,
        {"w0": Uniform(-2, -0.3), "Omega_e": Uniform(0, 0.1), "Omega_k": 0.0},
        labels={"Omega_e": r"\Omega_\mathrm{e}"},
        citations=("Doran2006",),
        gravity=GeneralRelativity(),
    ),
    replace(
        potential(fields.quintessence, start=0, lambda_phi=Uniform(0, 1.7)),
        labels={"lambda_phi": r"\lambda"},
        citations=("Copeland1998",),
    ),
    replace(
        potential(
            fields.axion_ede,
            start=fields.axion_start,
            peak=fields.axion_peak,
            f_EDE=Uniform(0.001, 0.5),
            log10_z_c=Uniform(3.1, 4.3),
            theta_i=Uniform(0.1, 3.1),
        ),
        name="axion-ede",
        labels={"f_EDE": r"f_\mathrm{EDE}", "log10_z_c": r"\log_{10} z_c", "theta_i": r"\theta_\mathrm{i}"},
        citations=("Poulin2019", "Smith2020"),
    ),
    replace(
        _hu_sawicki.having(replace(_hu_sawicki.history, function=_tabulated)).having(
            hu_sawicki.QuasiStatic()
        ),
        name="hu-sawicki",
        labels={"b": "b"},
        citations=("Hu2007", "Basilakos2013", *hu_sawicki.QuasiStatic.citations),
    ),
    _entry(
        expansions.fq_exponential,
        Expansion,
        citations=("Anagnostopoulos2021",),
        gravity=_law(expansions.fq_exponential_coupling),
    ),
    replace(
        implicit(b=Uniform(-1, 0.9))(expansions.ft_power_law_residual).having(
            _law(expansions.ft_power_law_coupling)
        ),
        name="ft-power-law",
        labels={"b": "b"},
        citations=("Bengochea2009",),
    ),
)

_TITLES = {
    "lcdm": "ΛCDM",
    "olcdm": "ΛCDM + Ωₖ",
    "wcdm": "wCDM",
    "cpl": "w₀wₐCDM",
    "jbp": "JBP",
    "barboza-alcaniz": "Barboza–Alcaniz",
    "logarithmic": "Logarithmic w(z)",
    "pede": "PEDE",
    "gede": "GEDE",
    "sign-switching": "ΛₛCDM",
    "smooth-sign-switching": "Smooth ΛₛCDM",
    "axion-ede": "Axion EDE",
    "hu-sawicki": "Hu–Sawicki f(R)",
    "fq-exponential": "Exponential f(Q)",
    "holographic": "Holographic dark energy",
    "ricci": "Ricci dark energy",
    "interacting": "Interacting vacuum",
    "interacting-fluid": "Interacting fluid",
    "coupled-quintessence": "Coupled quintessence",
    "decaying-dark-matter": "ΛCDM + Γ_decay",
    "running-vacuum": "Running vacuum",
    "chaplygin": "Generalised Chaplygin gas",
    "dgp": "DGP",
    "cardassian": "Cardassian",
    "finite-temperature": "Finite-temperature vacuum",
    "early-dark-energy": "Doran–Robbers EDE",
    "quintessence": "Quintessence",
    "ft-power-law": "Power-law f(T)",
}


def _titled(*models: Model) -> list[Model]:
    return [replace(model, title=_TITLES[model.name]) for model in models]


MODELS = {
    model.name: model
    for model in (
        *_titled(lcdm, olcdm),
        *(m for flat in _titled(*_FLAT_OR_CURVED) for m in (flat, curved(flat))),
        *_titled(*_FLAT),
        binned_w(),
        binned_density(),
        spline_w,
        *inflatons.models(lcdm),
    )
}
lcdm, cpl, finite_temperature = (MODELS[name] for name in ("lcdm", "cpl", "finite-temperature"))
