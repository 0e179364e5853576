import numpy as np
import pytest

import friedmann as fr
from friedmann.inference.posterior import posterior_from_samples
from friedmann.inference.target import Target
from friedmann.parameters.priors import Uniform
from tests.inference.known_posteriors import space


@pytest.mark.parametrize(("weight", "kept"), [(1e-9, [1, 4]), (1e-3, [1, -1, 4])])
def test_only_a_point_of_some_weight_costs_a_derived_quantity_its_place(weight, kept):
    target = Target(space([Uniform(-5, 5)]), derived=lambda x: {"y": np.where(x > 0, x, np.nan)[:, 0]})
    x = np.array([1.0, -1, 4])
    posterior = posterior_from_samples("exact", target, x[:, None], np.array([1, weight, 1]), log_posterior=x)
    assert posterior.samples["x0"].tolist() == posterior.log_posterior.tolist() == kept
    assert ("y" in posterior.parameters) == (not posterior.remarks) == (len(kept) == 2)


def test_a_users_derived_quantity_is_never_left_out_without_a_word():
    model = fr.load_model("lcdm").deriving(h=lambda H0: H0 / 100, twice=lambda q0: 2 * q0)
    sampled, learnt = (
        fr.fit(model, fixed={"H0": 70}, **options)
        for options in ({}, {"method": "paramann", "simulations": 2000})
    )
    forecast = fr.forecast(model, "chronometers", fixed={"H0": 70}, mocks=20).posterior
    assert "twice" in sampled.parameters
    for posterior in (sampled, learnt, forecast):
        left_out = {remark.split()[0]: remark for remark in posterior.remarks if "left out" in remark}
        assert left_out.keys() == {"h", "twice"} - posterior.parameters.keys()
        assert "it is 0.7 throughout" in left_out["h"]
