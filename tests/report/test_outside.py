import cobaya
import numpy as np
import pytest
from getdist import MCSamples, loadMCSamples
from numpy.testing import assert_allclose

import friedmann as fr
from friedmann.cli.main import run


@pytest.fixture(scope="module")
def chain(tmp_path_factory):
    """wCDM under CAMB's names, with a burn-in from far away."""
    root = tmp_path_factory.mktemp("theirs") / "survey"

    def log_likelihood(omegam, w, logA, nuisance, mnu):
        return -(((omegam - 0.34) / 0.01) ** 2 + ((w + 0.9) / 0.05) ** 2 + (logA - 3) ** 2 + nuisance**2) / 2

    def flat(low, high, start, step):
        return {"prior": {"min": low, "max": high}, "ref": start, "proposal": step}

    params = {"omegam": flat(0, 1, 0.9, 0.01), "w": flat(-3, 1, 0, 0.05), "logA": flat(2, 4, 3, 0.5)}
    params |= {"nuisance": flat(0, 5, 1, 0.5), "As": {"derived": "lambda logA: 1e-10 * np.exp(logA)"}}
    options = {"seed": 0, "max_samples": 1000, "learn_proposal": False, "measure_speeds": False}
    info = {"likelihood": {"mine": log_likelihood}, "params": params | {"mnu": 0.06}}
    cobaya.run(info | {"sampler": {"mcmc": options}, "output": str(root)})
    return root


def test_a_cobaya_chain_has_getdists_summaries_under_our_names(chain):
    ours, theirs = (
        fr.load_chain(chain),
        loadMCSamples(str(chain), no_cache=True, settings={"ignore_rows": 0.3}),
    )
    assert (ours.sampled, ours.fixed) == (("Omega_m", "w0", "logA", "nuisance"), {"m_nu": 0.06})
    assert ours["Omega_m"].sd == pytest.approx(0.01, rel=0.25)
    for name, other in {"Omega_m": "omegam", "w0": "w", "nuisance": "nuisance"}.items():
        assert (ours[name].mean, ours[name].sd) == pytest.approx((theirs.mean(other), theirs.std(other)))
        assert ours[name].upper == pytest.approx(theirs.confidence(other, 0.16, upper=True))
    assert ours["nuisance"].one_sided == pytest.approx(theirs.confidence("nuisance", 0.05, upper=True))
    for same in (theirs, chain.parent, f"{chain}.1.txt", f"{chain}.updated.yaml"):
        assert fr.load_chain(same)["w0"] == ours["w0"]
    assert fr.load_chain(chain, burn_in=0)["Omega_m"].sd > 0.03


def test_it_stands_beside_our_run_with_no_verdict(chain, fitted, tmp_path, capsys, revtex):
    folder, posterior, _ = fitted
    assert run(["compare", str(folder), str(chain), "--out", str(tmp_path)]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "The run passed its checks. Outside chains are not checked." in printed
    assert "Outside chain" in (tmp_path / "table.tex").read_text()
    assert "undefined" not in revtex(tmp_path, "methods", "table", "appendix")
    comparison = fr.compare(posterior, chain)
    assert [row.passed for row in comparison.rows] == [True, None]
    assert (comparison.rankings, comparison.shifts[0].tension) == ((), None)
    axes = fr.plot_contours([folder, chain], "Omega_m", "w0")
    assert "Outside chain, survey" in axes.figure.legends[0].texts[1].get_text()
    assert axes.get_xlim()[0] < 0.29 < 0.36 < axes.get_xlim()[1]


def test_its_tension_and_histories(chain, fitted):
    theirs, ours = fr.load_chain(chain, model="wcdm"), fitted[1]
    found, (first, second) = fr.tension(ours, chain, ["Omega_m"]), (p["Omega_m"] for p in (ours, theirs))
    assert found.gaussian_sigma == pytest.approx(
        (second.mean - first.mean) / np.hypot(first.sd, second.sd), 0.01
    )
    assert "if the outside chain" in repr(found)
    assert_allclose(fr.history(theirs, "w", [0, 1]).median, theirs["w0"].median, atol=0.003)
    with pytest.raises(fr.InputError, match="w0 is free in only one"):
        fr.tension(fr.fit("lcdm", "desi-dr2", ess=1000), chain)
    with pytest.raises(fr.InputError, match="load_chain"):
        fr.plot_history([ours, chain], "w")


@pytest.mark.parametrize(
    ("theirs", "value", "ours", "converted"),
    [
        ("As", 2.1e-9, "logA", np.log(21)),
        ("As", 2.1, "As", 2.1),
        ("h", 0.67, "H0", 67),
        ("H0rdrag", 10150, "hrd", 101.5),
        ("thetastar", 0.010411, "theta_star", 1.0411),
        ("thetastar", 1.0411, "theta_star", 1.0411),
        ("theta_MC_100", 1.0409, "theta_MC_100", 1.0409),
        ("omega_b", 2.24, "omega_b", 0.0224),
        ("omega_b", 0.049, "Omega_b", 0.049),
        ("omega_m", 0.143, "omega_m", 0.143),
        ("m_ncdm", 0.02, "m_ncdm", 0.02),
    ],
)
def test_names_keep_their_units_and_meanings(theirs, value, ours, converted):
    column = value * np.random.default_rng(0).normal(1, 1e-4, (200, 1))
    posterior = fr.load_chain(MCSamples(samples=column, names=[theirs], ranges={theirs: (0, 2 * value)}))
    assert posterior[ours].mean == pytest.approx(converted, rel=1e-4)
    assert (posterior.ranges[ours][0] or 0) < converted < posterior.ranges[ours][1]


def test_sorted_samples_keep_their_first_rows_and_a_hot_chain_is_cooled(tmp_path):
    x = np.linspace(-5, 5, 2001)
    (tmp_path / "run.paramnames").write_text("w w\n")
    np.savetxt(tmp_path / "run.txt", np.column_stack([np.exp(-(x**2) / 4), x**2 / 4, x]))
    assert fr.load_chain(tmp_path / "run")["w0"].mean == pytest.approx(0, abs=1e-9)
    (tmp_path / "run.properties.ini").write_text("temperature = 2\n")
    assert fr.load_chain(tmp_path / "run")["w0"].sd == pytest.approx(1, abs=1e-3)
    (tmp_path / "run.paramnames").write_text("w w\nwa wa\n")
    with pytest.raises(fr.InputError, match="its 2 parameters"):
        fr.load_chain(tmp_path / "run")


def test_a_chains_yaml_runs_no_code(tmp_path):
    (tmp_path / "run.updated.yaml").write_text(f"params: !!python/object/apply:os.mkdir ['{tmp_path}/ran']")
    with pytest.raises(fr.InputError, match="Python objects"):
        fr.load_chain(tmp_path / "run")
    assert not (tmp_path / "ran").exists()
