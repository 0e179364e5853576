"""Freeing standard parameters, and parts from outside the package."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import friedmann as fr
from friedmann.cli.main import run
from friedmann.cosmology.nesting import contains_lcdm
from friedmann.parameters.labels import matplotlib_text
from friedmann.problem.model_check import check_model
from friedmann.report.text.cells import latex_text

EARLY = ["desi-dr2", "planck-early"]
LCDM = fr.load_model("lcdm")


def test_a_plus_frees_standard_parameters_and_names_the_model():
    problem = fr.define("cpl+m_nu+Omega_k", EARLY)
    assert problem.names == ("H0", "omega_b", "omega_cdm", "m_nu", "Omega_k", "w0", "wa")
    assert (problem.model.name, problem.model.title) == ("cpl+m_nu+Omega_k", "w₀wₐCDM + Σm_ν + Ωₖ")
    assert problem.space.fixed["N_massive"] == 3


def test_a_users_model_takes_a_plus_too(tmp_path):
    (tmp_path / "a+b.py").write_text("import friedmann as fr\nmine = fr.dark_energy(lambda z: 1 + z)")
    assert "m_nu" in fr.define(f"{tmp_path}/a+b.py:mine+m_nu", EARLY).names


@pytest.mark.parametrize(
    ("model", "settings", "title"),
    [
        ("lcdm", {"priors": {"N_eff": "2:4"}}, "ΛCDM + N_eff"),
        ("lcdm+N_eff", {"priors": {"N_eff": "2:4"}}, "ΛCDM + N_eff"),
        ("lcdm", {"fixed": {"N_eff": 4}}, "ΛCDM (N_eff = 4)"),
        ("lcdm", {"fixed": {"N_eff": 3.044, "Omega_k": 0}}, "ΛCDM"),
        ("olcdm", {}, "ΛCDM + Ωₖ"),
        ("lcdm+N_eff+Omega_k", {"fixed": {"N_eff": 4}}, "ΛCDM + Ωₖ (N_eff = 4)"),
        ("lcdm+Omega_k", {"fixed": {"Omega_k": 0}}, "ΛCDM"),
    ],
)
def test_an_extension_is_in_the_title(model, settings, title):
    assert fr.define(model, EARLY, **settings).model.title == title


def test_titles_are_set_as_mathematics_and_file_names_are_not():
    assert latex_text("ΛCDM + N_eff + Σm_ν").endswith(r"$N_{\mathrm{eff}}$ + $\Sigma m_{\mathrm{\nu }}$")
    assert matplotlib_text("DESI + my_hz.csv") == "DESI + my_hz.csv"


def test_mistaken_names_get_advice_that_works(data_folder):
    with pytest.raises(fr.InputError, match="Did you mean 'N_eff'"):
        fr.load_model("lcdm+Neff")
    with pytest.raises(fr.InputError, match="Set logA"):
        fr.define("lcdm", "planck", priors={"A_s": "1e-9:3e-9"})
    for data in ("planck", "planck-distance"):
        with pytest.raises(fr.InputError, match="axion-ede"):
            check_model(fr.define("early-dark-energy", data, priors={"Omega_e": (0.05, 0.1)}))


def wavy(k, A):
    return 1 + A * np.sin(3 * np.log(k))


def test_a_second_part_of_one_kind_does_not_drop_the_first():
    with pytest.raises(fr.InputError, match="already has varying constants"):
        LCDM.with_constants(m_e=lambda z: 1.01).with_constants(alpha_em=lambda z: 1.01)
    with pytest.raises(fr.InputError, match="already has P"):
        LCDM.with_primordial(lambda k: 1.1).with_primordial(lambda k: 1 + k)


@pytest.mark.parametrize("mass", ["m_nu", "m_nu_eff"])
def test_growth_is_not_fitted_under_the_title_of_a_mass_that_it_ignores(mass):
    with pytest.raises(fr.InputError, match="Add bbn"):
        fr.define(f"lcdm+{mass}", "gold-2018")
    problem = fr.define(f"lcdm+{mass}", ["gold-2018", "bbn"])
    point = {"H0": 68, "omega_b": 0.022, "sigma8": 0.8}
    light, heavy = (point | {mass: m, "omega_cdm": 0.12 - m / 93.14} for m in (0.06, 0.9))
    assert abs(problem(light) - problem(heavy)) > 0.05


@pytest.mark.parametrize(
    ("model", "why"),
    [
        ("cpl+m_nu", ""),
        ("lcdm+m_e+A_lens", ""),
        ("lcdm+Y_He", ""),
        (LCDM.with_primordial(wavy, A=fr.Uniform(-1, 1)), ""),
        (LCDM.with_primordial(wavy, A=fr.Uniform(0, 1)), "edge of its prior on A"),
        (LCDM.with_primordial(wavy, A=0.1) + "N_eff", "not a special case"),
    ],
)
def test_nesting_is_judged_from_the_parts(model, why, data_folder):
    problem = fr.define(model, "planck")
    medians = {
        "H0": 67,
        "omega_b": 0.0223,
        "omega_cdm": 0.12,
        "logA": 3,
        "n_s": 0.96,
        "tau": 0.05,
        "A_planck": 1,
    }
    reason = contains_lcdm(problem.model, problem.space, medians, problem.requirements.predictions)
    assert why in reason if why else not reason


def test_a_degeneracy_that_only_spectra_see_is_refused(data_folder):
    tilted = LCDM.with_primordial(lambda k, tilt: (k / 0.05) ** tilt, tilt=fr.Uniform(-0.1, 0.1))
    with pytest.raises(fr.InputError, match="n_s and tilt are exactly degenerate"):
        check_model(fr.define(tilted, "planck"))


def test_a_potential_that_measures_only_m_over_h0_is_refused():
    @fr.potential(m=fr.Uniform(10, 150), phi_i=1.0, beside_lambda=True)
    def massive(phi, m, H0):
        return (m / H0) ** 2 * phi**2 / 6

    with pytest.raises(fr.InputError, match="H0 and m are exactly degenerate"):
        check_model(fr.define(massive, ["desi-dr2", "union3"]))
    check_model(fr.define(massive, ["desi-dr2", "chronometers"]))


@dataclass(frozen=True)
class Annihilation(fr.Part):
    """Dark matter that annihilates, with p_ann = f ⟨σv⟩/m in 1e-27 cm³/s/GeV."""

    parameters = {"p_ann": fr.Parameter(r"p_\mathrm{ann}", prior=fr.Uniform(0, 2))}  # noqa: RUF012
    changes = frozenset({"spectra"})
    leaves = frozenset({"distances", "growth"})

    def prepare(self, universe, call):
        call.settings["DM_annihilation_efficiency"] = 6.2415e-24 * universe.values["p_ann"][0]


def test_what_a_part_does_not_declare_is_refused():
    model = LCDM.with_part(Annihilation())
    assert "p_ann" not in fr.define(model, "desi-dr2").names
    with pytest.raises(fr.InputError, match="does not say what it does to the CMB's compressed data"):
        fr.define(model, EARLY)
    assert not model.shipped({"m_nu": 0.06}) and LCDM.shipped({"m_nu": 0.06})
    assert not LCDM.with_gravity(lambda z: 1.1).shipped({"m_nu": 0.06})


@pytest.mark.solver
def test_a_part_from_outside_the_package_is_fitted_to_the_cmb(data_folder):
    posterior = fr.fit(LCDM.with_part(Annihilation()), "planck", ess=2000)
    assert posterior.passed and posterior.solver_calls > 0
    # Planck 2018 VI, eq. 87: p_ann < 3.5e-28 cm³/s/GeV.
    assert posterior["p_ann"].upper95 == pytest.approx(0.35, rel=0.25)


def test_extensions_share_a_grid_with_their_base_and_repeat_from_their_run_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(
        "import friedmann as fr\nmine = fr.dark_energy(lambda z, a: 1 + a * z, a=fr.Uniform(-0.4, 1))"
    )
    fr.grid(["lcdm", LCDM + "Omega_k", "mine.py:mine+Omega_k"], ["desi-dr2"], ess=1000, out="grid", workers=1)
    rankings = fr.compare("grid").rankings
    assert len(rankings) == 2 and all(each.sigma for each in rankings)
    assert r"$\Lambda$CDM + $\Omega" in Path("grid/table.tex").read_text()
    (own,) = Path("grid").glob("cells/lambda*/run.toml")
    assert run(["fit", "--config", str(own), "--out", "again"]) == 0


def test_two_parts_do_not_share_a_parameter_by_accident():
    def higgs(phi, xi):
        return phi**4 / (1 + xi * phi**2) ** 2

    with pytest.raises(fr.InputError, match="has a parameter xi already"):
        fr.load_model("interacting").with_inflation(higgs, phi_start=25, xi=fr.Uniform(0.01, 1))
    with pytest.raises(fr.InputError, match="has a parameter b already"):
        fr.load_model("hu-sawicki").with_primordial(lambda k, b=2: 1 + b * k)
    shared = fr.load_model("interacting").with_gravity(lambda z, xi: 1 + xi / (1 + z))
    assert fr.define(shared, "gold-2018").names == ("Omega_m", "xi", "sigma8")
    first = fr.load_model("lcdm").with_gravity(lambda z, g: 1 + g, g=0.1)
    assert first.with_gravity(lambda z, g: 1 - g, g=0.2).defaults["g"] == 0.2


@pytest.mark.parametrize(("values", "advice"), [({"H0": 0.7}, "km/s/Mpc"), ({"logA": 2.1e-9}, "it is 3.045")])
def test_h_and_a_s_are_not_taken_for_h0_and_log_a(values, advice):
    with pytest.raises(fr.InputError, match=advice):
        fr.matter_power("lcdm", values, k=0.1)
