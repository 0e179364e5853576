"""Inflation and tensors, against closed forms, an independent integration of the modes, and CAMB."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import friedmann as fr
from friedmann.cosmology.background import Background
from friedmann.cosmology.parts.inflation.part import Inflation
from friedmann.problem.model_check import check_model
from friedmann.theory.emulator import shipped
from friedmann.theory.solver.settings import DEFAULT
from friedmann.theory.spectra import complete, requests

LCDM = fr.load_model("lcdm")
A_S = np.exp(3.044726) / 1e10


def plateau(phi):
    return (1 - np.exp(-np.sqrt(2 / 3) * phi)) ** 2


def stepped(phi, c=2e-5, width=0.003):
    return plateau(phi) * (1 + c * np.tanh((phi - 5.39) / width))


MODELS = {
    "starobinsky": (fr.load_model("starobinsky"), {}),
    "t_model": (fr.load_model("t-model"), {"alpha": 5}),
    "natural": (fr.load_model("natural-inflation"), {"f": 7}),
    "step": (LCDM.with_inflation(stepped, phi_start=20), {}),
}


def rows(folder, name):
    with (folder / f"physics/{name}.tsv").open(encoding="utf-8") as file:
        table = list(csv.DictReader(file, delimiter="\t"))
    return [(row.pop("model"), {name: float(x) for name, x in row.items()}) for row in table]


def derived(model, **values):
    return Background(model, complete(model, values)).derived


def spectra_sent(model, values, k):
    (request,) = requests(model, values)
    settings, tables, x = request.settings, request.tables, k / 0.05
    scalar = A_S * x ** (settings["n_s"] - 1) * np.interp(np.log(k), *tables["primordial"].T)
    tensor = (
        A_S * settings["r"] * x ** settings["n_t"] * np.interp(np.log(k), *tables["primordial_tensors"].T)
    )
    return scalar, tensor


@pytest.mark.parametrize("name", MODELS)
def test_the_pivot_and_the_spectra_are_those_of_the_reference(reference_folder, name):
    model, values = MODELS[name]
    found, wanted = derived(model, **values), dict(rows(reference_folder, "inflation"))[name]
    for quantity in ("n_s", "alpha_s", "n_t"):
        assert found[quantity] == pytest.approx(wanted[quantity], abs=1e-4 if name == "step" else 1e-5)
    assert found["r"] == pytest.approx(wanted["r"], rel=1e-4)
    table = [list(row.values()) for own, row in rows(reference_folder, "inflation_spectra") if own == name]
    k, *powers = np.transpose(table)
    assert_allclose(spectra_sent(model, values, k), powers, rtol=1e-3 if name == "step" else 2e-4)


def test_reheating_is_that_of_the_reference(reference_folder):
    for name, row in rows(reference_folder, "reheating"):
        model, values = MODELS[name]
        found = derived(model + "w_reh", **values, w_reh=row["w_reh"], log10_T_reh=np.log10(row["T_reh"]))
        assert found["N_star"] == pytest.approx(row["N_star"], abs=1e-3)
        assert found["n_s"] == pytest.approx(row["n_s"], abs=1e-5)
        assert found["r"] == pytest.approx(row["r"], rel=1e-4)


@pytest.mark.parametrize("way", [1, -1])
def test_power_law_inflation_has_its_closed_form_and_ends_where_it_is_told(way):
    model = LCDM.with_inflation(
        lambda phi, p: np.exp(-way * np.sqrt(2 / p) * phi), phi_start=0, phi_end=lambda p: way * 400 / p**0.5
    )
    p = np.array([30, 60, 500])
    found = derived(model, p=p)
    assert_allclose([found["n_s"] - 1, found["n_t"]], [-2 / (p - 1)] * 2, atol=1e-5)
    assert_allclose(found["r"], 16 / p, rtol=1e-5)
    assert_allclose(found["alpha_s"], 0, atol=1e-5)


@pytest.mark.parametrize("f", [0.01, 0.003])
def test_a_resonance_has_the_amplitude_of_flauger_and_pajer(f):
    """arXiv:1002.0833, to first order in b, for a linear potential whose field is at √(2N* + 1/2)."""
    model = LCDM.with_inflation(lambda phi, b: phi + b * f * np.cos(phi / f), phi_start=13)
    k, x = 0.05 * np.exp(np.linspace(-0.4, 0.4, 801)), f * np.sqrt(110.5)
    rippled, smooth = (spectra_sent(model, {"b": b}, k)[0] for b in (0.02, 0))
    wanted = 3 * 0.02 * np.sqrt(2 * np.pi * x / np.tanh(np.pi / (2 * x)) / (1 + 9 * x * x))
    assert np.ptp(np.log(rippled / smooth)) / 2 == pytest.approx(wanted, rel=0.02)


def test_the_unit_of_the_potential_and_the_length_of_the_plateau_do_not_matter():
    wanted = derived(fr.load_model("starobinsky"))
    for model in (
        LCDM.with_inflation(lambda phi: 1e-40 * plateau(phi), phi_start=5.8),
        LCDM.with_inflation(lambda phi: 1e60 * plateau(-phi), phi_start=-90),
        fr.load_model("cpl").with_inflation(plateau, phi_start=20),
    ):
        found = derived(model, **dict.fromkeys(model.parameters, -0.5))
        assert_allclose([found[name] for name in wanted], [*wanted.values()], rtol=1e-4)


@pytest.mark.parametrize(
    ("model", "priors"),
    [
        ("t-model", {}),
        ("natural-inflation+log10_T_reh+w_reh", {}),
        (LCDM.with_inflation(stepped, phi_start=8), {"c": (0, 2e-5)}),
        (LCDM.with_inflation(lambda phi, n: phi**n, phi_start=18), {"n": fr.Gaussian(2, 0.3)}),
    ],
    ids=["smooth", "reheating", "step", "too brief in part"],
)
def test_a_fit_reports_what_the_exact_modes_give(model, priors):
    problem = fr.define(model, "bk18", priors=priors)
    universes = problem.predictions(problem.space.sample(np.random.default_rng(0), 40))
    exact = Background(
        problem.model.having(replace(problem.model.part(Inflation), ranges=())), universes.given
    )
    assert np.isfinite(exact.derived["r"]).mean() > 0.3
    for name, atol, rtol in (("n_s", 5e-5, 0), ("alpha_s", 2e-5, 0), ("r", 0, 1e-3), ("N_star", 0.01, 0)):
        assert_allclose(universes.derived[name], exact.derived[name], rtol, atol, err_msg=name)


@pytest.mark.parametrize(
    ("potential", "start", "cause"),
    [
        (lambda phi: np.exp(3 * phi), 1, "never inflates"),
        (lambda phi: phi**2, 1, "never inflates"),
        (lambda phi: phi**2, 15, "too brief"),
        (lambda phi: np.exp(-0.1 * phi), 0, "never stops"),
        (lambda phi: 100 + phi**2, 20, "never stops"),
        (lambda phi: 1 + 0 * phi, 20, "never stops"),
        (lambda phi: -plateau(phi), 20, "negative"),
        (lambda phi: np.where(phi > 5, phi**2, np.nan), 20, "not finite"),
        (lambda phi: plateau(phi) * np.where(phi > 5.39, 1.00002, 1), 20, "jump"),
        (lambda phi: np.tanh(phi * 1e3) ** 2, 0.1, "too flat"),
    ],
)
def test_a_potential_that_gives_no_spectra_is_told_why(data_folder, potential, start, cause):
    model = LCDM.with_inflation(potential, phi_start=start)
    with pytest.raises(fr.InputError, match=cause):
        check_model(fr.define(model, "planck"))
    assert cause in requests(model, {})[0].reason


def test_reheating_cannot_be_hotter_than_instant():
    problem = fr.define("starobinsky", "bk18", priors={"log10_T_reh": (14, 16)}, fixed={"Omega_m": 0.3})
    assert np.isfinite(problem.chi2(np.array([[15.34], [15.37]]))).tolist() == [True, False]
    assert "instant reheating" in " ".join(check_model(problem))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: fr.define("starobinsky", "bk18", priors={"r": (0, 1)}), "r is derived"),
        (lambda: fr.spectrum("starobinsky", {"r": 0.1}), "inflaton gives r"),
        (lambda: fr.spectrum("starobinsky", {"n_s": 0.97}), "n_s"),
        (lambda: (LCDM + "alpha_s").with_inflation(plateau, phi_start=9), "gives alpha_s"),
        (lambda: fr.load_model("lcdm+w_reh"), "needs an inflaton"),
        (lambda: LCDM.with_inflation(plateau, phi_start="9"), "numbers or functions"),
        (lambda: LCDM.with_inflation(plateau, phi_start=9, N_star=55, w_reh=0), "one or the other"),
        (
            lambda: fr.fit(
                LCDM.with_inflation(lambda phi, m: m * phi**2, phi_start=20), "bk18", priors={"m": (1, 2)}
            ),
            "only scales",
        ),
        (lambda: fr.fit(LCDM.with_inflation(lambda phi: phi**16, phi_start=70), "bk18"), "small tilt"),
    ],
)
def test_contradictions_are_refused(attempt, message):
    with pytest.raises(fr.InputError, match=message):
        attempt()


def test_a_parameter_of_the_users_keeps_its_meaning(data_folder):
    @fr.dark_energy(r=fr.Uniform(0, 1), N_star=0.1, w_reh=0.1, perturbations="ppf")
    def mine(z, r, N_star, w_reh):
        return (1 + z) ** (r * N_star * w_reh)

    assert "modes" not in requests(mine, {"r": 0.5})[0].settings
    problem = fr.define(mine, "bk18")
    assert np.ptp(problem.chi2(problem.space.sample(np.random.default_rng(0), 5))) == 0


def test_a_feature_multiplies_the_inflatons_scalars_alone():
    model, k = fr.load_model("starobinsky"), np.geomspace(1e-4, 1, 9)
    both = spectra_sent(model.with_primordial(lambda k: 1 + k / (k + 0.01)), {}, k)
    assert_allclose(np.divide(both, spectra_sent(model, {}, k)), [1 + k / (k + 0.01), k / k], rtol=1e-5)


def test_bk18_gives_the_published_peak_interval_and_limit():
    r = np.linspace(0, 0.1, 2001)
    weights = np.exp(-fr.define("lcdm+r", "bk18", fixed={"Omega_m": 0.3}).chi2(r[:, None]) / 2)
    order = np.argsort(-weights)
    interval = r[order[np.cumsum(weights[order]) < 0.683 * weights.sum()]]
    limit = np.interp(0.95, np.cumsum(weights) / weights.sum(), r)
    assert_allclose([r[order[0]], interval.max(), limit], [0.014, 0.024, 0.036], atol=5e-4)
    assert interval.min() == pytest.approx(0.003, abs=1e-3)  # the difference of two rounded numbers


def test_each_track_is_drawn_over_the_contours(tmp_path):
    fits = [
        fr.fit(name, "bk18", fixed={"Omega_m": 0.3}, ess=1000, out=tmp_path / name)
        for name in ("starobinsky", "t-model")
    ]
    tracks = [line.get_xydata() for line in fr.plot_contours(fits, "n_s", "r").lines]
    assert len(tracks) == 2
    assert_allclose(tracks[0][5], [0.964898, 3.5496e-3], rtol=1e-4)
    assert (tmp_path / "t-model/n_s-r.pdf").exists()
    assert fr.plot_contours(fits[1], "n_s", "r").get_ylim()[1] > fits[1]["r"].upper
    assert "n_s-r.pdf" in {path.name for path in fr.restyle(*tmp_path.iterdir(), out=tmp_path / "figures")}


@pytest.mark.solver
def test_tensors_are_those_of_camb(reference_folder):
    ell, tt, ee, bb, te = np.loadtxt(reference_folder / "physics/tensors.tsv", skiprows=1).T
    together, without = (fr.spectrum("lcdm", {"r": r, "A_lens": 1e-9}).d_ell for r in (0.1, 0))
    errors = ((together - without)[:4, ell.astype(int) - 2] - [tt, te, ee, bb]) / [
        tt,
        np.sqrt(tt * ee),
        ee,
        bb,
    ]
    assert (abs(errors) < np.select([ell <= 300, ell < 600], [0.015, 0.03], 0.1)).all()


@pytest.mark.solver
@pytest.mark.parametrize("curvature", [0, -0.03])
def test_tensors_are_lensed_as_class_itself_lenses_them(curvature):
    def added(settings):
        values = [{"r": r, "A_lens": 3, "Omega_k": curvature} for r in (0.5, 0)]
        return np.subtract(*(fr.spectrum("lcdm", each, settings).bb for each in values))[:400]

    linear = replace(DEFAULT, nonlinear=False, ell_max=1200)
    assert_allclose(added(linear), added(replace(linear, stock=True)), rtol=0.015)


@pytest.mark.solver
def test_an_inflaton_gives_the_spectra_of_its_own_n_s_running_and_r():
    ours = fr.spectrum("natural-inflation", {"f": 7})
    same = fr.spectrum("lcdm", {name: ours.derived[name] for name in ("n_s", "alpha_s", "r")})
    assert ours.derived["n_t"] == pytest.approx(-1.007e-2, abs=1e-5)
    assert_allclose(ours.d_ell[[0, 2, 4], 30:], same.d_ell[[0, 2, 4], 30:], rtol=5e-4)
    assert_allclose(ours.bb, same.bb, rtol=0.01)
    shape = shipped.load().tensors[3, :150] * ours.derived["r"]
    assert_allclose(shape, (same.bb - fr.spectrum("lcdm").bb)[:150], rtol=0.03)
