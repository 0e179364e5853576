import arviz
import numpy as np
import pytest

from friedmann.errors import InputError
from friedmann.inference.posterior import Check
from tests.report.examples import moments, renamed, weighted


def test_pandas_keeps_the_weights():
    frame = weighted().to_pandas()
    assert list(frame) == ["H0", "tiny", "h", "weight", "log_posterior"]
    assert np.average(frame["H0"], weights=frame["weight"]) == pytest.approx(70, abs=0.1)


def test_arviz_gets_equal_weights_and_no_more_draws_than_are_effective():
    posterior = weighted()
    draws = posterior.to_arviz()
    summary = arviz.summary(draws, kind="stats", round_to="none")
    assert list(summary.loc["H0", ["mean", "sd"]]) == pytest.approx([70, 2], abs=0.1)
    assert draws.posterior.sizes["draw"] <= 1 + posterior.weights.sum() ** 2 / np.sum(posterior.weights**2)
    assert weighted(ess=500.0).to_arviz().posterior.sizes["draw"] == 500


def test_getdist_gets_weights_labels_and_ranges():
    posterior = weighted()
    samples = posterior.to_getdist()
    assert samples.mean("H0") == pytest.approx(posterior["H0"].mean)
    assert samples.paramNames.parWithName("H0").label == "H_{0}"
    assert samples.paramNames.getDerivedNames() == ["h"]
    assert (samples.getLower("H0"), samples.getLower("tiny")) == (50, None)


def test_a_parameter_may_bear_a_name_that_the_library_uses():
    assert renamed("weight", "").to_pandas()["weight"].mean() > 60
    assert renamed("draw", "").to_arviz().posterior["draw_"].mean() > 60


@pytest.mark.parametrize("conversion", ["to_pandas", "to_arviz", "to_getdist"])
def test_means_and_widths_are_not_passed_off_as_samples(conversion):
    with pytest.raises(InputError, match="not samples"):
        getattr(moments(), conversion)()


def test_jupyter_shows_a_table_with_failures_as_text():
    from IPython.core.formatters import DisplayFormatter

    shown, _ = DisplayFormatter().format(weighted(checks=(Check("<script>", False, "too few"),)))
    estimate = weighted()["H0"]
    assert (
        f"<th>H0</th><td>{estimate.mean:.2f} ± {estimate.sd:.2f}, 66.1 to 74.0 (95%)</td>"
        in shown["text/html"]
    )
    assert "FAILED &lt;script&gt;: too few" in shown["text/html"]
