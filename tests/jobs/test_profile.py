import numpy as np
import pytest

import friedmann as fr


def test_a_derived_quantity_has_the_profile_that_it_has_when_it_is_sampled():
    sampled = fr.profile("Omega_m", "lcdm", "desi-dr2")
    derived = fr.profile("q0", "lcdm", "desi-dr2", priors={"q0": "-0.55+-0.02"})
    assert derived.chi2_min == pytest.approx(sampled.chi2_min, abs=1e-3)
    for level, spans in sampled.intervals.items():
        np.testing.assert_allclose(derived.intervals[level], 1.5 * np.array(spans) - 1, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "words"), [("Omega_k", "Omega_k"), ("H0", "fixed at 70"), ("sigma8", "sigma8")]
)
def test_what_does_not_vary_has_no_profile(name, words):
    with pytest.raises(fr.InputError, match=words):
        fr.profile(name, "lcdm", "chronometers", fixed={"H0": 70})
