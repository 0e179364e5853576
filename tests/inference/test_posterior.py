import numpy as np
import pytest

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
