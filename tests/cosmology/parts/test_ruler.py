import pytest

import friedmann as fr

POINT = {"H0": 68.0, "omega_b": 0.0224, "omega_cdm": 0.119}


def test_it_scales_what_bao_see_and_leaves_the_cmb():
    free, plain = (
        fr.define(model, ["desi-dr2", "planck-distance"]) for model in ("lcdm+ruler_scale", "lcdm")
    )
    scaled, usual = (
        each.predictions(each.space.points(POINT | {"ruler_scale": 1.25})) for each in (free, plain)
    )
    bao, cmb = free.datasets
    assert bao.predict(scaled) == pytest.approx(bao.predict(usual) / 1.25)
    assert (cmb.chi2(scaled), scaled.r_d) == (cmb.chi2(usual), usual.r_d)


def test_h0_then_does_not_rest_on_the_sound_horizon():
    posterior = fr.fit("lcdm+ruler_scale", ["desi-dr2", "bbn", "sh0es"])
    assert posterior.passed
    assert (posterior["H0"].mean, posterior["H0"].sd) == pytest.approx((73.04, 1.04), abs=0.05)
    assert posterior["hrd"].mean == pytest.approx(101.54, abs=0.05)


def test_it_is_refused_where_the_ruler_is_free_already():
    with pytest.raises(fr.InputError, match="ruler_scale and hrd are exactly degenerate"):
        fr.fit("lcdm+ruler_scale", "desi-dr2")
