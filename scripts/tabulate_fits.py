"""Write the table of which models can be fitted to which data into docs/which-data.md.

A cell is what the model's parts declare. The tests compare the page with this script's table.
"""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

import friedmann as fr
from friedmann.cosmology.models.catalogue import MODELS
from friedmann.cosmology.parts.part import IMPLIED, PREDICTIONS
from friedmann.cosmology.standard import DECLARED

PAGE = Path(__file__).parents[1] / "docs" / "which-data.md"
TABLE = re.compile(r"(?<=<!-- table: scripts/tabulate_fits.py -->\n\n)(?:\|.*\n)*")
COLUMNS = {
    "growth": "Growth",
    "horizon": "r_d, θ\\*",
    "compressed": "CMB summaries",
    "abundances": "BBN",
    "spectra": "CMB spectra, linear P(k)",
    "nonlinear": "Non-linear shear",
}
# These need the sound horizon too, and test what they assume of H(z) on the model's own.
CONDITIONAL = {"compressed": "planck-early", "abundances": "bbn"}
# Parameters that ΛCDM has no use for.
BASES = dict.fromkeys(("w_reh", "log10_T_reh"), "starobinsky") | {
    "cs2": "wcdm",
    "Gamma_exchange": "wcdm",
    "Gamma_drag": "lcdm+N_fluid",
    "m_sterile": "lcdm+N_sterile",
}
LCDM = MODELS["lcdm"]
OWN = {
    "`dark_energy`": fr.dark_energy(lambda z: (1 + z) ** 0.1),
    "`equation_of_state`, `--w`": fr.equation_of_state(lambda z: -0.9 + 0 * z),
    "`potential`": fr.potential(lambda phi: np.exp(-phi)),
    "`expansion` with `fluids`": fr.expansion(lambda z, fluids, Omega_de: fluids + Omega_de),
    "`implicit` with `fluids`": fr.implicit(lambda z, E2, fluids, Omega_de: E2 - fluids - Omega_de),
    '`ode` with `dark_energy=` and `perturbations="ppf"`': fr.ode(
        {"rho": lambda Omega_de: Omega_de}, dark_energy=lambda rho: rho, perturbations="ppf"
    )(lambda z, rho: 0.1 * rho / (1 + z)),
    "`deceleration`": fr.deceleration(lambda z: 0 * z),
    "`--e2`": fr.formula_model("Omega_m*(1+z)**3 + 1 - Omega_m"),
    "`with_gravity` with μ alone": LCDM.with_gravity(lambda z: 1 + 0.1 / (1 + z)),
    "`with_gravity` with Σ": LCDM.with_gravity(lambda z: 1 + 0.1 / (1 + z), lambda z: 1),
    "`with_interaction`": LCDM.with_interaction(lambda z, E, rho_de: 0.01 * E * rho_de),
    "`with_species`": LCDM.with_species(
        lambda delta: {"delta": 0 * delta},
        lambda delta: {"delta_rho": 0 * delta},
        lambda: {"delta": 0},
        density=lambda z: 1e-3 * (1 + z) ** 3,
    ),
    "`with_primordial`": LCDM.with_primordial(lambda k: 1 + 0 * k),
    "`with_inflation`": LCDM.with_inflation(lambda phi: phi**2, phi_start=20),
    "`with_constants`": LCDM.with_constants(m_e=lambda z: 1 + 0 * z),
    "`with_reionisation`": LCDM.with_reionisation(lambda z: (1 + np.tanh(8 - z)) / 2),
    "`with_luminosity`": LCDM.with_luminosity(lambda z: 1 + 0 * z),
}


def cell(model, prediction):
    if model.refusal(prediction) or (prediction in CONDITIONAL and model.refusal("horizon")):
        return "**no**"
    if prediction not in CONDITIONAL:
        return "yes"
    problem = fr.define(model, CONDITIONAL[prediction])
    with np.errstate(all="ignore"):
        universes = problem.predictions(problem.space.sample(np.random.default_rng(0), 32))
        broken = np.any([*problem.datasets[0].violations(universes).values()], axis=0)
    return "seldom" if broken.mean() > 0.75 else "yes"


def groups():
    curved = {name for name in MODELS if name.startswith("o") and name[1:] in MODELS}
    freed = [name for name, parameter in DECLARED.items() if parameter.symbol]
    return {
        "The catalogue": {f"`{name}`": model for name, model in MODELS.items() if name not in curved},
        "Freed parameters": {f"`{n}`": fr.load_model(f"{BASES.get(n, 'lcdm')}+{n}") for n in freed},
        "Your own": OWN,
    }


def table():
    assert COLUMNS.keys() >= PREDICTIONS.keys() - {"distances", *IMPLIED}, (
        "each kind of prediction needs a column"
    )
    lines = [f"| Model | {' | '.join(COLUMNS.values())} |", "|---" * (len(COLUMNS) + 1) + "|"]
    for title, models in groups().items():
        alike = defaultdict(list)
        for name, model in models.items():
            alike[tuple(cell(model, prediction) for prediction in COLUMNS)].append(name)
        lines.append(f"| **{title}** |" + " |" * len(COLUMNS))
        for cells in sorted(alike, key=lambda cells: (cells.count("**no**"), -cells.count("yes"))):
            lines.append(f"| {', '.join(alike[cells])} | {' | '.join(cells)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(TABLE.sub(lambda _: table(), PAGE.read_text(encoding="utf-8")), encoding="utf-8")
