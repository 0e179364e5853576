"""A result keeps the parts that its priors and fixed values switched on, and no namesake's."""

import numpy as np
import pytest
from getdist import MCSamples

import friedmann as fr
from friedmann.jobs.forecast import fiducial_point
from friedmann.report.tables import symbols
from friedmann.report.text.paragraph import _name_and_unit

DATA = ["desi-dr2", "union3"]


def taking(name, **priors):
    """A likelihood with a parameter of this name, which is 0.5 ± 0.1."""
    function = eval(f"lambda {name}: -50 * ({name} - 0.5) ** 2")
    return fr.likelihood(**priors)(function)


@pytest.mark.parametrize("own", [False, True])
@pytest.mark.parametrize("setting", [{"fixed": {"w_dm": 0.05}}, {"priors": {"w_dm": (0.04, 0.06)}}])
def test_a_history_at_chosen_redshifts_is_the_fitted_one(own, setting):
    model = fr.equation_of_state(lambda z: -0.9) if own else None
    posterior = fr.fit(model or "lcdm", "chronometers", ess=1000, **setting)
    stored = fr.history(posterior, "H")
    assert fr.history(posterior, "H", stored.z, model).median == pytest.approx(stored.median, rel=1e-9)


def test_an_outside_chain_has_the_history_of_its_freed_parameters():
    rows = np.random.default_rng(0).normal([70, 0.3, 0.05], 1e-6, (500, 3))
    chain = fr.load_chain(MCSamples(samples=rows, names=["H0", "omegam", "w_dm"]), model="lcdm+w_dm")
    expected = np.sqrt(0.049 * 2**3 + 0.251 * 2**3.15 + 0.7)
    assert fr.history(chain, "E", [1]).median == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("fixed", [{"eps_duality": -0.02}, {"w_dm": 0.01}])
def test_a_part_that_is_fixed_on_leaves_no_nesting(fixed):
    base, model = fr.fit("lcdm", DATA, ess=1000), fr.fit("wcdm", DATA, fixed=fixed, ess=1000)
    assert fr.compare(base, model).rankings[0].sigma is None


def test_the_parameters_of_optional_parts_have_their_symbols_and_units():
    posterior = fr.fit("lcdm+Gamma_decay", "chronometers", fixed={"f_decay": 0.1}, ess=1000)
    assert symbols([posterior])["Gamma_decay"].unit == "km/s/Mpc"
    assert _name_and_unit("f_decay", posterior)[0].startswith("$f_")


def test_a_namesake_takes_neither_the_symbol_nor_the_physics():
    own = fr.fit("lcdm", ["chronometers", taking("eps_duality", eps_duality=fr.Uniform(0, 1))], ess=1000)
    standard = fr.fit("lcdm+eps_duality", DATA, ess=1000)
    assert symbols([standard])["eps_duality"].label == r"\epsilon"
    for pair in ([own, standard], [standard, own]):
        assert symbols(pair)["eps_duality"].label == ""
    assert fr.to_astropy(own).Om0 == own["Omega_m"].mean


def test_names_that_became_standard_stay_a_likelihoods_own():
    assert "j0" in fr.define("wcdm", ["desi-dr2", taking("j0", j0=fr.Uniform(0, 1))]).names
    for name in ("Omega_b", "slope_grb"):
        assert name in fr.define("wcdm", ["desi-dr2", taking(name)], priors={name: (0, 1)}).names
    problem = fr.define("lcdm", ["union3", taking("eps_duality")], priors={"eps_duality": (0, 1)})
    assert any("fit lcdm+eps_duality" in remark for remark in problem.remarks)


def test_a_forecast_takes_a_part_as_switched_off_and_asks_for_a_namesake():
    assert fiducial_point(fr.define("lcdm+w_dm+eps_duality", DATA), {}).tolist() == [0.315, 0, 0, 99.1]
    mine = fr.dark_energy(lambda z, ruler_scale: (1 + z) ** ruler_scale, ruler_scale=fr.Uniform(-2, 2))
    with pytest.raises(fr.InputError, match="needs a true value of ruler_scale"):
        fiducial_point(fr.define(mine, DATA), {})
