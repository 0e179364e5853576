from dataclasses import replace

import pytest

from friedmann.cmb.theory import AUTHORS
from friedmann.cosmology.models.catalogue import lcdm
from friedmann.theory.solver.build import ensure_built
from friedmann.theory.spectra import requests

COARSE = {
    "l_linstep": 100,
    "l_logstep": 1.4,
    "q_linstep": 2,
    "k_step_sub": 0.3,
    "k_step_super": 0.02,
    "delta_l_max": 300,
}


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache that holds the build and no spectra."""
    built = ensure_built()
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "class").symlink_to(built.parent)
    monkeypatch.setenv("FRIEDMANN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def coarse():
    """Makes requests that CLASS answers quickly and badly."""

    def request(h0=67.0, **settings):
        (full,) = requests(lcdm, {"H0": h0}, AUTHORS)
        return replace(full, settings={**full.settings, **COARSE, **settings})

    return request
