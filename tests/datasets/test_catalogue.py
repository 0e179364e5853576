import ast
import inspect
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import minimize

import friedmann as fr
from friedmann.datasets.catalogue import CATALOGUE
from friedmann.datasets.loading import load_dataset
from friedmann.datasets.overlap import require_compatible
from friedmann.datasets.reduction import reduced
from friedmann.report.text.bibliography import entries
from friedmann.usercode.identity import identity


def best_fit(problem, start, method="Powell", tol=1e-9):
    start = np.array([start[name] for name in problem.names])
    found = minimize(
        lambda x: problem.chi2((start * x)[None])[0], np.ones(len(start)), method=method, tol=tol
    )
    return dict(zip(problem.names, start * found.x, strict=True)), found.fun


def moments(problem, ranges, count):
    """The posterior's means and covariance on a grid."""
    axes = [np.linspace(*ranges[name], count) for name in problem.names]
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))
    chi2 = problem.chi2(points)
    weights = np.exp((chi2.min() - chi2) / 2)
    return np.average(points, axis=0, weights=weights), np.atleast_2d(
        np.cov(points.T, aweights=weights, ddof=0)
    )


def test_chronometers_give_the_exact_posterior_s_minimum_and_evidence():
    problem = fr.define("olcdm", "chronometers")
    assert best_fit(problem, {"H0": 68, "Omega_m": 0.3, "Omega_Lambda": 0.65})[1] == pytest.approx(
        14.25, abs=0.005
    )
    unit = (np.arange(24) + 0.5) / 24
    axes = [problem.space.priors[name].from_unit(unit) for name in problem.names]
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3)
    assert np.log(np.exp(problem.log_likelihood(points)).mean()) == pytest.approx(-127.337, abs=0.005)


def test_chronometer_covariance_is_moresco_s(data_folder):
    data = load_dataset("chronometers")
    budget = np.loadtxt(data_folder / "chronometers/data_MM20.dat")
    d4000 = np.loadtxt(data_folder / "chronometers/HzTable_MM_BC03.dat", delimiter=",", usecols=0)
    shifts = [data.measured * np.interp(data.z, budget[:, 0], budget[:, i]) / 100 for i in (1, 4)]
    shared = sum(np.outer(v, v) for v in np.array(shifts) * np.isin(data.z, d4000))
    covariance = np.linalg.inv(data.noise.whitening.T @ data.noise.whitening)
    np.testing.assert_allclose(np.triu(covariance, 1), np.triu(shared, 1), atol=1e-9)
    assert (np.diag(covariance - shared)[[0, 4]] ** 0.5).round(6).tolist() == [19.6, 4]


def test_newer_chronometers_carry_total_errors(data_folder):
    ours, theirs = load_dataset("chronometers-2023"), fr.read_data(data_folder / "chronometers/CC.ecsv")
    order = np.argsort(theirs.z)
    np.testing.assert_array_equal(ours.z, theirs.z[order])
    np.testing.assert_allclose(ours.measured, theirs.measured[order], atol=0.5)
    assert ours.sigma[np.isin(ours.z, [0.47, 0.75])] == pytest.approx([49.6, 33.6])


@pytest.mark.parametrize(
    ("name", "omega_m", "hrd", "chi2"),
    [("desi-dr2", 0.29746, 101.540, 10.271), ("desi-dr1", 0.29389, 101.937, 12.741)],
)
def test_desi_best_fit(name, omega_m, hrd, chi2):
    point, minimum = best_fit(fr.define("lcdm", name), {"Omega_m": 0.3, "hrd": 100})
    assert point == pytest.approx({"Omega_m": omega_m, "hrd": hrd}, rel=1e-4)
    assert minimum == pytest.approx(chi2, abs=1e-3)


def test_desi_dr2_gives_the_published_posterior():
    mean, covariance = moments(fr.define("lcdm", "desi-dr2"), {"Omega_m": (0.25, 0.35), "hrd": (97, 106)}, 60)
    sd = np.sqrt(np.diag(covariance))
    assert np.abs((mean - [0.2975, 101.54]) / sd).max() < 0.05
    assert sd == pytest.approx([0.0086, 0.73], rel=0.01)
    assert covariance[0, 1] / sd.prod() == pytest.approx(-0.92, abs=0.005)


@pytest.mark.parametrize(
    ("name", "rows", "mean", "sd", "chi2"),
    [
        ("pantheon+", 1590, 0.332, 0.018, 1402.92),
        ("union3", 22, 0.358, 0.027, 23.96),
        ("union3.1", 22, 0.335, 0.025, None),
        ("des-y5", 1829, 0.353, 0.017, None),
        ("des-dovekie", 1820, 0.331, 0.015, 1631.42),
    ],
)
def test_supernova_samples(request, name, rows, mean, sd, chi2):
    if CATALOGUE[name].files:
        request.getfixturevalue("data_folder")
    problem = fr.define("lcdm", name)
    assert problem.names == ("Omega_m",)
    assert problem.datasets[0].facts.points == rows
    found, variance = moments(problem, {"Omega_m": (0.2, 0.52)}, 200)
    assert [found[0], variance[0, 0] ** 0.5] == pytest.approx([mean, sd], abs=6e-4)
    if chi2:
        assert best_fit(problem, {"Omega_m": 0.3})[1] == pytest.approx(chi2, abs=0.006)


@pytest.mark.parametrize(("name", "chi2"), [("union3.1", 30.787), ("des-y5", 1650.344)])
def test_newer_supernova_samples_give_their_test_values(data_folder, name, chi2):
    assert fr.define("lcdm", name).chi2(np.array([[0.3]]))[0] == pytest.approx(chi2, abs=1e-3)


@pytest.mark.parametrize(
    ("supernovae", "published"), [([], -4.7), (["pantheon+"], -4.9), (["union3"], -10.1), (["des-y5"], -13.6)]
)
def test_cpl_improves_on_lcdm_as_in_desi_s_paper(data_folder, supernovae, published):
    start = {"Omega_m": 0.31, "hrd": 100, "w0": -0.8, "wa": -0.7}
    problems = (fr.define(model, ["desi-dr2", *supernovae]) for model in ("lcdm", "cpl"))
    lcdm, cpl = (best_fit(problem, start, "BFGS", 0.01)[1] for problem in problems)
    assert cpl - lcdm == pytest.approx(published, abs=0.1)


@pytest.mark.parametrize("name", ["pantheon+", "pantheon+sh0es", "des-y5"])
def test_supernovae_have_their_names(data_folder, name):
    sample = load_dataset(name)
    assert len(names := sample.load_names()) == len(sample.z)
    assert any(re.fullmatch(r"20\d\d[a-z]+", each) for each in names)


@pytest.mark.parametrize("name", CATALOGUE)
def test_every_entry_has_a_title_and_citations_and_can_be_pickled(data_folder, name):
    facts = pickle.loads(pickle.dumps(load_dataset(name))).facts
    assert facts.name == name and facts.title and not facts.remarks
    assert facts.citations and set(facts.citations) <= entries().keys()


def test_a_reduction_is_renewed_when_any_code_that_it_uses_changes(data_folder, monkeypatch):
    used = set()

    def spy(name, files, reduce):
        found = identity(reduce, our_code=True)
        assert not found.unknown
        used.update(Path(inspect.getfile(each)).name for each in found.code)
        return reduced(name, files, reduce)

    monkeypatch.setattr("friedmann.datasets.surveys.supernova_samples.reduced", spy)
    load_dataset("pantheon+")
    assert {"supernova_samples.py", "supernovae.py", "noise.py", "quadrature.py"} <= used
    assert "model.py" not in used


def test_a_reduction_is_renewed_when_an_imported_constant_changes(data_folder, monkeypatch):
    def rows():
        return len(load_dataset("pantheon+").noise.sigma)

    assert rows() == 1590
    monkeypatch.setattr("friedmann.datasets.surveys.supernova_samples.HUBBLE_FLOW", 0.5)
    assert rows() == 210


def test_the_ladder_warns_only_beside_supernovae():
    ladder = load_dataset("sh0es")
    (remark,) = (warned := ladder.alongside([load_dataset("union3")])).facts.remarks
    assert "independent of union3" in remark
    assert not warned.alongside([load_dataset("desi-dr2")]).facts.remarks


def test_the_ladder_does_not_hold_for_a_very_late_step():
    @fr.dark_energy(step=fr.Uniform(0, 0.5))
    def late_step(z, step):
        return 1 - step * (1 - np.exp(-((z / 0.01) ** 2)))

    with pytest.raises(fr.InputError, match=r"sh0es does not hold.*Use pantheon\+sh0es"):
        fr.fit(late_step, "sh0es", fixed={"Omega_m": 0.3, "step": 0.15})

    def broken(model, **fixed):
        problem = fr.define(model, "sh0es", fixed=fixed)
        predictions = problem.predictions(problem.space.sample(np.random.default_rng(0), 200))
        rows = np.any(list(problem.datasets[0].violations(predictions).values()), axis=0)
        return rows.mean()

    assert broken(late_step, Omega_m=0.3, step=0.01) == broken("olcdm") == broken("cpl") == 0


def test_only_the_datasets_and_the_studies_know_a_dataset_by_name():
    package = Path(fr.__file__).parent
    named = [
        (path.name, node.value)
        for path in package.rglob("*.py")
        if not {"datasets", "studies"} & set(path.relative_to(package).parts) and path.stem != "reproduce"
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and node.value in CATALOGUE
    ]
    assert named == []


def test_cepheids_calibrate_pantheon(data_folder):
    problem = fr.define("lcdm", "pantheon+sh0es")
    mean, covariance = moments(
        problem, {"H0": (69, 78), "Omega_m": (0.25, 0.42), "M_B": (-19.38, -19.11)}, 32
    )
    # Brout et al. (2022) have H0 = 73.6 ± 1.1, and Riess et al. (2022) M_B = −19.253 ± 0.027.
    assert problem.names == ("H0", "Omega_m", "M_B")
    assert mean == pytest.approx([73.6, 0.334, -19.253], abs=0.1, rel=0)
    assert mean[1:] == pytest.approx([0.334, -19.253], abs=0.01)
    assert np.sqrt(np.diag(covariance)) == pytest.approx([1.1, 0.018, 0.027], rel=0.1)


def test_distance_priors_recover_planck_s_lcdm():
    problem = fr.define("lcdm", "planck-distance", fixed={"N_eff": 3.046})
    published = {"H0": (67.27, 0.60), "omega_b": (0.02236, 0.00015), "omega_cdm": (0.1202, 0.0014)}
    mean, sd = np.array([published[name] for name in problem.names]).T
    # Three numbers fix three parameters, and over so small a range the map between them is linear.
    (data,) = problem.datasets
    predicted = data.predict(problem.predictions(np.vstack([mean, mean + np.diag(sd / 10)])))
    inverse = np.linalg.inv(10 * data.noise.whiten(predicted[1:] - predicted[0]))
    assert np.abs(data.noise.whiten(data.measured - predicted[0]) @ inverse).max() < 0.1
    assert np.linalg.norm(inverse, axis=0) == pytest.approx(1, rel=0.06)


def test_bao_with_bbn_measure_h0():
    # DESI DR2 and BBN give H0 = 68.51 ± 0.58 (arXiv:2503.14738).
    point, _ = best_fit(
        fr.define("lcdm", ["desi-dr2", "bbn"]), {"H0": 68, "omega_b": 0.022, "omega_cdm": 0.12}
    )
    assert point["H0"] == pytest.approx(68.51, abs=0.06)


def test_a_measured_parameter_is_a_normalised_gaussian():
    problem = fr.define("lcdm", "sh0es", fixed={"Omega_m": 0.3})
    expected = -0.5 - np.log(1.04 * np.sqrt(2 * np.pi))
    assert problem.log_likelihood(np.array([[72.0]])) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("desi-dr1", "desi-dr2", "DESI's galaxies"),
        ("chronometers", "chronometers-2023", "chronometer galaxies"),
        ("sh0es", "cchp", "distance ladder"),
        ("bbn", "bbn", "same data"),
    ],
)
def test_shared_objects_are_refused(first, second, reason):
    with pytest.raises(fr.InputError, match=f"{first} and {second} cannot be combined.*{reason}"):
        require_compatible([load_dataset(first), load_dataset("union3"), load_dataset(second)])


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ("pantheon+", "union3", "nearby supernovae"),
        ("des-dovekie", "des-y5", "nearby supernovae"),
        ("union3.1", "union3", "nearby supernovae"),
        ("pantheon+sh0es", "sh0es", "distance ladder"),
        ("sdss-bao", "desi-dr2", "the volume that both SDSS and DESI survey"),
        ("des-y6-bao", "desi-dr2-lya", "the sky that both DES and DESI survey"),
        ("sdss-bao", "sdss-rsd", "SDSS's galaxies.*Use sdss-rsd alone"),
        ("gold-2018", "sdss-rsd", "SDSS's galaxies"),
        ("planck", "act", "same sky.*Use p-act"),
        ("p-act", "planck-distance", "same sky"),
        ("act-lensing", "planck-lensing", "lensing of the CMB.*Use act-planck-lensing"),
    ],
)
def test_overlapping_surveys_are_refused_with_the_reason(data_folder, first, second, reason):
    with pytest.raises(fr.InputError, match=f"cannot be combined: they share .*{reason}"):
        fr.define("lcdm", [first, second])


def test_a_table_that_repeats_rows_is_refused():
    chronometers = load_dataset("chronometers")
    reprinted = fr.hubble_data([0.179, 2.34], [74.91, 222], [5.6, 7])
    with pytest.raises(fr.InputError, match=r"share 1 of their rows \(the first at z = 0.1791\)"):
        require_compatible([chronometers, reprinted])
    with pytest.raises(fr.InputError, match="share 1 of their rows"):
        require_compatible([load_dataset("desi-dr2"), fr.bao_data([0.295], [7.942], [0.075], quantity="DV")])


def test_mock_surveys_at_the_same_redshifts_may_be_combined():
    real = load_dataset("chronometers")
    mocks = [
        fr.hubble_data(real.z, row, real.sigma)
        for row in real.measured + real.noise.draw(3, np.random.default_rng(0))
    ]
    assert len(fr.define("lcdm", [real, *mocks]).datasets) == 4


@pytest.mark.parametrize(
    ("typed", "meant"),
    {
        "desi_dr2": "desi-dr2",
        "DESI DR2": "desi-dr2",
        "desy5": "des-y5",
        "DESY5": "des-y5",
        "DES-SN5YR": "des-y5",
        "PantheonPlus": "pantheon+",
        "Union3.1": "union3.1",
        "PACT": "p-act",
        "shoes": "sh0es",
    }.items(),
)
def test_an_unknown_name_gets_the_nearest(typed, meant):
    with pytest.raises(fr.InputError, match=re.escape(f"Did you mean {meant!r}")):
        load_dataset(typed)


def test_the_simulator_has_the_likelihood_s_noise():
    problem = fr.define("lcdm", "chronometers")
    (data,) = problem.datasets
    background = problem.predictions(np.tile([70, 0.3], (20_000, 1)))
    whitened = data.noise.whiten(
        data.simulate(background, np.random.default_rng(0)) - data.predict(background)
    )
    np.testing.assert_allclose(whitened.T @ whitened / len(whitened), np.eye(31), atol=0.04)


def test_a_warm_sample_needs_no_heavy_library_and_survives_a_corrupt_cache(
    data_folder, tmp_path, monkeypatch
):
    monkeypatch.setenv("FRIEDMANN_CACHE", str(tmp_path))
    cold = load_dataset("pantheon+")
    script = (
        "import sys; from friedmann.datasets.loading import load_dataset; load_dataset('pantheon+');"
        "print(*{'scipy', 'astropy', 'requests', 'jax'} & set(sys.modules))"
    )
    assert not subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    for file in (tmp_path / "datasets").iterdir():
        os.truncate(file, 1000)
    np.testing.assert_allclose(load_dataset("pantheon+").form["constants"], cold.form["constants"])
