"""DES Y3 and KiDS-1000, with the model and the priors of their joint analysis (arXiv:2305.17173).

K_i = (3/2) Ω_m (1 + z) Σ D_M ∫ n_i(z′ − Δz_i) D_M(z, z′)/D_M(z′) dz′
          − 0.013873 A Ω_m [(1 + z)/1.62]^η n_i H/D
C_ℓ^ij = (1 + m_i) (1 + m_j) ∫ dχ K_i K_j P((ℓ + ½)/D_M, z)/D_M²
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array, Values
from friedmann.cosmology.model import Model
from friedmann.cosmology.parts.part import Prediction
from friedmann.datasets.dataset import Metadata, Panel
from friedmann.datasets.gaussian import GaussianData, Provenance
from friedmann.datasets.noise import correlated_noise
from friedmann.datasets.shear.planes import Z, planes_of, shear_output
from friedmann.datasets.shear.tables import ARCMINUTES, SHIFTS, tables
from friedmann.errors import InputError
from friedmann.parameters.priors import Gaussian, Uniform
from friedmann.theory import Predictions, Requirements
from friedmann.theory.power import HEATING

_ALIGNMENT = 0.013873  # C₁ ρ_crit (Bridle and King 2007)
_BEHIND = np.tri(len(Z), k=-1)
_KIDS_SHIFTS = np.array([0, -0.002, -0.013, -0.011, 0.006])
_KIDS_COVARIANCE = 1e-6 * np.array(
    [
        [112.01, 25.999, 15.616, 0.55821, 6.2218],
        [25.999, 127.80, 40.808, -16.917, -2.1404],
        [15.616, 40.808, 138.08, -11.392, 5.2503],
        [0.55821, -16.917, -11.392, 75.510, 30.536],
        [6.2218, -2.1404, 5.2503, 30.536, 94.960],
    ]
)
_DES_CALIBRATIONS = (-0.0063, 0.0091), (-0.0198, 0.0078), (-0.0241, 0.0076), (-0.0369, 0.0076)
SURVEY_PRIORS = {
    "H0": Uniform(64, 82),
    "omega_b": Uniform(0.019, 0.026),
    "omega_cdm": Uniform(0.051, 0.255),
    "m_nu": Uniform(0.055, 0.6),
    "S8": Uniform(0.1, 1.3),
    "n_s": Uniform(0.84, 1.1),
}
_PRIORS = {
    "des": {f"dz_des{i}": Gaussian(0.0, sd) for i, sd in enumerate((0.018, 0.015, 0.011, 0.017), 1)}
    | {f"m_des{i}": Gaussian(*numbers) for i, numbers in enumerate(_DES_CALIBRATIONS, 1)},
    # KiDS's shifts are correlated. They are the means plus the covariance's Cholesky factor times these.
    "kids": {f"u_kids{i}": Gaussian(0.0, 1.0) for i in range(1, 6)},
}
# How many of the smallest angles are left out of ξ₊ and then of ξ₋, for each pair of DES's bins.
CUTS = (0, 0, 1, 0, 2, 3, 3, 2, 3, 2, 10, 9, 10, 9, 11, 12, 12, 13, 13, 12)
# The same after DES's rule for linear scales (arXiv:2207.05766), which a test repeats.
LINEAR_CUTS = (10,) * 7 + (9,) * 3 + (20,) * 10
LINEAR, LINEAR_TITLE = "des-y3-shear-linear", "DES Y3 shear (linear scales)"
LINEAR_CITATIONS = ("DES2023Extensions", "Blas2011")


@dataclass(frozen=True, eq=False, repr=False)
class CosmicShear(GaussianData):
    """One survey's correlations. `rows` are their numbers among all of that survey's."""

    survey: str
    rows: Array
    nonlinear: bool

    @property
    def requirements(self) -> Requirements:
        further: frozenset[Prediction] = frozenset({"nonlinear"} if self.nonlinear else ())
        return Requirements(float(Z[-1]), outputs=(shear_output(self.nonlinear),), further=further)

    @cached_property
    def facts(self) -> Metadata:
        alignments = dict.fromkeys((f"A_{self.survey}", f"eta_{self.survey}"), Uniform(-5, 5))
        feedback = {HEATING: Uniform(7.3, 8.0)} if self.nonlinear else {}
        return replace(super().facts, parameters={**feedback, **alignments, **_PRIORS[self.survey]})

    def for_model(self, model: Model) -> "CosmicShear":
        """These data; or where HMcode does not hold, DES's linear scales."""
        if not self.nonlinear or model.refusal("spectra") or not model.refusal("nonlinear"):
            return self
        reason = f"HMcode's non-linear spectrum does not hold for {model.name}"
        if self.survey == "kids":
            raise InputError(f"{reason}, and {self.source.name} has no linear scales. Use des-y3-shear.")
        if ":" in self.source.name:
            raise InputError(f"{reason}, so DES has only its linear scales. Leave out the cut.")
        remark = f"{reason}, so DES is cut to its linear scales. To compare ΛCDM, fit it to {LINEAR}."
        citations = (*self.source.citations, *LINEAR_CITATIONS)
        return des(Provenance(LINEAR, self.source.objects, citations, (remark,), LINEAR_TITLE))

    def _nuisances(self, values: Values) -> tuple[Array, Array | float]:
        """Δz and 1 + m of each bin."""
        columns = np.column_stack([values[name] for name in _PRIORS[self.survey]])
        if self.survey == "kids":
            return _KIDS_SHIFTS + columns @ np.linalg.cholesky(_KIDS_COVARIANCE).T, 1.0
        return columns[:, :4], 1 + columns[:, 4:, None]

    def _sources(self, shifts: Array) -> Array:
        """Shape (N, bins, planes); NaN beyond the table of shifts."""
        table, place = tables()[f"sources {self.survey}"], (shifts - SHIFTS[0]) / (SHIFTS[1] - SHIFTS[0])
        below, bins = np.clip(place.astype(int), 0, len(SHIFTS) - 2), np.arange(len(table))
        share = np.where(abs(shifts) <= SHIFTS[-1], place - below, np.nan)[:, :, None]
        return np.asarray(table[bins, below] * (1 - share) + table[bins, below + 1] * share)

    def predict(self, predictions: Predictions) -> Array:
        values, planes = predictions.values, planes_of(predictions, self.nonlinear)
        shifts, calibration = self._nuisances(values)
        sources = self._sources(shifts)

        def behind(weights: Array) -> Array:
            return np.asarray(weights.reshape(-1, len(Z)) @ _BEHIND).reshape(weights.shape)

        alignment = np.outer(_ALIGNMENT * values[f"A_{self.survey}"] * values["Omega_m"], np.ones(len(Z)))
        alignment *= np.exp(np.outer(values[f"eta_{self.survey}"], np.log((1 + Z) / 1.62)))
        # The first term is Euler and Maclaurin's, for the kink of the efficiency at the lens.
        own = planes.lensing * planes.thickness / (12 * planes.distance**2)
        own -= alignment[:, None] / (planes.thickness * planes.growth)
        efficiency = planes.cotangent * behind(sources) - behind(sources * planes.cotangent)
        kernels = (planes.lensing * efficiency + own * sources) * calibration
        first, second = np.triu_indices(kernels.shape[1])
        spectra = (kernels[:, first] * kernels[:, second]) @ planes.power
        statistics = spectra.reshape(-1, spectra.shape[2]) @ tables()[f"transform {self.survey}"]
        return np.asarray(statistics.reshape(len(kernels), -1)[:, self._columns])

    @cached_property
    def _columns(self) -> Array:
        """The file has all of ξ₊ first, and `predict` has both kinds for each pair of bins in turn."""
        order = np.arange(400).reshape(10, 2, 20).swapaxes(0, 1).ravel()
        return self.rows if self.survey == "kids" else order[self.rows]

    def panels(self, predictions: Predictions) -> list[Panel]:
        """The pairs of bins side by side, each over one unit."""
        columns = np.array([self.measured, self.sigma, self.predict(predictions)[0]])
        if self.survey == "kids":
            return [Panel("pair of bins, then $n$", r"$10^9 E_n$", (self.rows + 0.5) / 5, *columns * 1e9)]
        columns *= 1e4 * np.sqrt(ARCMINUTES[1:] * ARCMINUTES[:-1])[self.rows % 20]
        x, label = (self.rows % 200 + 0.5) / 20, r"pair of bins, then $\ln\theta$"
        return [
            Panel(label, rf"$10^4\,\theta\,\xi_{sign}$ [arcmin]", x[kept], *columns[:, kept])
            for sign, kept in (("+", self.rows < 200), ("-", self.rows >= 200))
            if kept.any()
        ]


def _survey(source: Provenance, survey: str, rows: Array, nonlinear: bool = True) -> CosmicShear:
    in_file = rows + 400 * (survey == "kids")
    noise = correlated_noise(tables()["covariance"][np.ix_(in_file, in_file)], source.name)
    quantities = np.array(
        [f"E{row % 5 + 1}" if survey == "kids" else ("xip", "xim")[row // 200] for row in rows]
    )
    measured = tables()["measured"][in_file]
    return CosmicShear(source, np.zeros(len(rows)), measured, noise, quantities, survey, rows, nonlinear)


def des(source: Provenance) -> CosmicShear:
    nonlinear = source.name != LINEAR
    kept = np.arange(20) >= np.c_[list(CUTS if nonlinear else LINEAR_CUTS)]
    return _survey(source, "des", np.flatnonzero(kept), nonlinear)


def kids(source: Provenance) -> CosmicShear:
    return _survey(source, "kids", np.arange(75))
