"""A fit through the emulator."""

from dataclasses import replace

import pytest

import friedmann as fr
from friedmann.report.comparison.runs import model_difference
from friedmann.report.figures.corner import shear_figures
from friedmann.report.figures.overlay import Overlay
from tests.datasets.shear.points import COSMOLOGIES


@pytest.mark.solver
@pytest.mark.usefixtures("data_folder")
def test_the_amplitude_in_planck_s_universe():
    """Another code, with CAMB's spectra, finds 0.778 ± 0.019 and a least χ² of 92.3 with the priors."""
    fixed = {name: value for name, value in COSMOLOGIES["fiducial"].items() if name != "logA"}
    posterior = fr.fit("lcdm", "kids-1000-shear", fixed=fixed | {"eta_kids": 0, "log10_T_AGN": 7.8})
    assert posterior.passed and posterior.details["emulator"]["source"] == "trained"
    assert posterior.best_fit["S8"] == pytest.approx(0.778, abs=0.002)
    assert posterior["S8"].sd == pytest.approx(0.019, rel=0.06)
    pulls = sum(posterior.best_fit[f"u_kids{i}"] ** 2 for i in range(1, 6))
    assert posterior.chi2_min + pulls == pytest.approx(92.3, abs=0.2)

    # What shear cannot measure does not make it another model than the CMB's, but anything else does.
    record = posterior.record | {"priors": posterior.record["priors"] | {"m_nu": "0.055:0.6"}}
    surveys = replace(posterior, record=record, fixed=posterior.fixed | {"N_massive": 3, "m_nu": 0.3})
    assert not model_difference(surveys, replace(posterior, fixed=posterior.fixed | {"tau": 0.06}))
    assert "N_eff" in model_difference(surveys, replace(posterior, fixed=posterior.fixed | {"N_eff": 4}))
    assert not shear_figures(Overlay.of(posterior))  # since Omega_m is fixed
