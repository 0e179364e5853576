import numpy as np
import pytest
from numpy.testing import assert_allclose

import friedmann as fr
from friedmann.cosmology.parts.primordial import PrimordialFeature
from friedmann.problem.model_check import check_model
from tests.cosmology.universes import universes


def wiggly(prior):
    return fr.load_model("lcdm").with_primordial(lambda k, A: 1 + A * np.sin(9 * np.log(k)), A=prior)


def test_the_ratio_is_the_users_function():
    k = np.array([1e-3, 0.1])
    model = wiggly(fr.Uniform(0, 1))
    ratio = model.part(PrimordialFeature).ratio(universes(model, A=[0, 0.5]), k)
    assert_allclose(ratio, [[1, 1], 1 + 0.5 * np.sin(9 * np.log(k))])


def test_its_parameters_are_sampled_only_with_spectra(data_folder):
    assert "A" in fr.define(wiggly(fr.Uniform(0, 1)), "planck").names
    assert "A" not in fr.define(wiggly(fr.Uniform(0, 1)), "desi-dr2").names


def test_a_negative_spectrum_is_named_before_any_solver_call(data_folder):
    with pytest.raises(fr.InputError, match=r"P\(k\) of lcdm\+primordial is negative at k = "):
        check_model(fr.define(wiggly(fr.Uniform(1.5, 2)), "planck"))
    (remark,) = (r for r in check_model(fr.define(wiggly(fr.Uniform(0, 2)), "planck")) if "P(k)" in r)
    assert float(remark.split()[-1].rstrip(".")) == pytest.approx(np.log(2), abs=0.15)


def test_a_running_of_the_users_own_is_not_applied_twice():
    with pytest.raises(fr.InputError, match="alpha_s already acts"):
        fr.load_model("lcdm").with_primordial(lambda k, alpha_s: k**alpha_s, alpha_s=fr.Uniform(-1, 1))


def test_the_first_argument_must_be_k():
    with pytest.raises(fr.InputError, match="named k"):
        fr.load_model("lcdm").with_primordial(lambda z: 1)
