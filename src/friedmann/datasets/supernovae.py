"""Supernova magnitudes, scored by a small quadratic form wherever the distance is smooth."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import SPEED_OF_LIGHT
from friedmann.cosmology.numerics.quadrature import chebyshev_nodes, interpolation_matrix, to_coefficients
from friedmann.cosmology.standard import STANDARD
from friedmann.datasets.dataset import Metadata, Panel
from friedmann.datasets.gaussian import Provenance, rough_distances
from friedmann.datasets.noise import Noise
from friedmann.datasets.supernova_pieces import Pieces
from friedmann.errors import InputError, UnusedSetting
from friedmann.parameters.priors import Prior
from friedmann.storage import fingerprint
from friedmann.theory import Predictions, Requirements

# Below this redshift peculiar velocities rival the Hubble flow.
HUBBLE_FLOW = 0.01
NODES = 32
# In magnitudes. Interpolation errs by up to ten times the last Chebyshev coefficients, at a kink.
_TAIL_TOLERANCE = 2e-7
_NULL = 1e-9
_FEW = 100
_MOST_DRAWN = 100
_BINS = 40
# Any M_B of type Ia supernovae lies between these.
_BRIGHTEST, _FAINTEST = -22, -16


def rough_modulus(z: Array) -> Array:
    """The distance modulus for H0 = 70 km/s/Mpc, enough to tell what a column of numbers can be."""
    return np.asarray(5 * np.log10((1 + z) * rough_distances(z)[0] * SPEED_OF_LIGHT / 70) + 25)


def hubble_diagram(label: str, z: Array, measured: Array, weights: Array, predicted: Array) -> Panel:
    """Magnitudes against redshift, in bins if they are many."""
    binned = len(z) > _MOST_DRAWN
    edges = np.geomspace(z.min(), z.max(), _BINS + 1)[1:-1]
    bins = np.digitize(z, edges) if binned else np.argsort(np.argsort(z, kind="stable"))
    bins = np.unique(bins, return_inverse=True)[1]
    total = np.bincount(bins, weights)
    log_z, measured, predicted = (
        np.bincount(bins, weights * column) / total for column in (np.log(z), measured, predicted)
    )
    return Panel("$z$", label + ", binned" * binned, np.exp(log_z), measured, total**-0.5, predicted, True)


def interpolation(z: Array) -> tuple[Array, Array]:
    """Redshifts (NODES,), and the matrix (NODES, len(z)) from a smooth function's values there to z."""
    x = np.log1p(z)
    # The range has some width even if all redshifts are equal.
    low, high = min(x.min(), 0.9 * x.max()), x.max()
    nodes = np.minimum(np.expm1(low + (high - low) * chebyshev_nodes(NODES)), z.max())
    return nodes, interpolation_matrix(NODES, (x - low) / (high - low))


def sharp_rows(predictions: Predictions, magnitudes: Array) -> Array:
    """The universes whose `magnitudes` at the nodes are too rough for `interpolation`."""
    tail = np.abs(to_coefficients(NODES)[:, -4:].T @ magnitudes.T).max(axis=0)
    return np.flatnonzero(np.isfinite(tail) if predictions.fine_grid else tail > _TAIL_TOLERANCE)


def compress(z: Array, z_hel: Array, measured: Array, calibration: Array, noise: Noise) -> dict[str, Array]:
    """All that `Supernovae` needs of a sample but its full covariance.

    With x = ln(1+z), a magnitude is 5 log₁₀[(1+z_hel) x] + s(x) + M, and s = 5 log₁₀(η D_M/x) is
    smooth. Interpolating s from nodes makes the model linear in their values. The whitened data are then
    projected on the span of the whitened design, and the part outside it adds a constant to χ².

    Args:
        calibration: The distance modulus of each supernova whose host has one, else NaN. With none, M is
            integrated out under a flat prior of unit density per magnitude.
    """
    flow = np.isnan(calibration)
    known = np.where(flow, 5 * np.log10((1 + z_hel) * np.log1p(z)), calibration)
    return _compress(z, measured, flow, known, noise, absolute=not flow.all())


def _compress(
    z: Array, measured: Array, flow: Array, known: Array, noise: Noise, absolute: bool
) -> dict[str, Array]:
    design = np.zeros((NODES, len(z)))
    nodes, design[:, flow] = interpolation(z[flow])
    level = noise.whiten(np.ones((1, len(z))))
    design, data = noise.whiten(design), noise.whiten(measured - known)
    log_normalisation = noise.log_normalisation
    if not absolute:
        log_normalisation += np.log(2 * np.pi / (level**2).sum()) / 2
        level = level / np.linalg.norm(level)
        design, data = design - design @ level.T @ level, data - data @ level.T @ level
    else:
        design, level = np.vstack([design, level]), 0 * level
    _, strengths, basis = np.linalg.svd(design, full_matrices=False)
    basis = basis[strengths > _NULL * np.linalg.norm(1 / noise.sigma)]
    basis -= basis @ level.T @ level
    # A saved network must meet the same summary on every machine, so the signs are fixed.
    basis *= np.sign(np.take_along_axis(basis, np.abs(basis).argmax(axis=1)[:, None], axis=1))
    return {
        "z": z,
        "measured": measured,
        "sigma": noise.sigma,
        "flow": flow,
        "known": known,
        "nodes": nodes,
        "projection": noise.weigh(basis).T,
        "response": design @ basis.T,
        "observed": basis @ data,
        "level": level[0],
        "constants": np.array([((data - basis @ data @ basis) ** 2).sum(), log_normalisation]),
    }


@dataclass(frozen=True, eq=False, repr=False)
class Supernovae:
    """m = 5 log₁₀[(1 + z_hel) η D_M(z)/Mpc] + 25 + M_B. Without calibrators, M_B and H0 are integrated out.

    Attributes:
        form: The result of `compress`.
        load_noise: Gives the full covariance, which only distances with sharp features need.
        load_names: Gives each row's supernova, or nothing if the sample does not name them.
    """

    source: Provenance
    fingerprint: str
    form: Mapping[str, Array]
    load_noise: Callable[[], Noise]
    load_names: Callable[[], Sequence[str]] = tuple

    @property
    def z(self) -> Array:
        return self.form["z"]

    @property
    def measured(self) -> Array:
        return self.form["measured"]

    @property
    def sigma(self) -> Array:
        return self.form["sigma"]

    @property
    def quantities(self) -> Array:
        return np.where(self.form["flow"], "magnitude", "calibrator")

    @cached_property
    def noise(self) -> Noise:
        return self.load_noise()

    @cached_property
    def _calibrated(self) -> bool:
        """Whether M_B is a parameter, so that no offset is integrated out."""
        return not self.form["level"].any()

    def __repr__(self) -> str:
        return repr(self.facts)

    def with_rows(self, kept: Array) -> "Supernovae":
        """Those where `kept` is true, with their part of the covariance."""
        noise, digest = self.noise.marginal(kept), fingerprint(self.fingerprint, np.flatnonzero(kept))
        z, measured, flow, known = (self.form[name][kept] for name in ("z", "measured", "flow", "known"))
        if self._calibrated and flow.all():
            raise InputError(
                f"The cut leaves {self.source.name} no calibrators. Cut the sample without them."
            )
        names = [name for name, stays in zip(self.load_names(), kept, strict=False) if stays]
        form = _compress(z, measured, flow, known, noise, self._calibrated)
        return Supernovae(self.source, digest, form, lambda: noise, lambda: names)

    def with_absolute_magnitude(self) -> "Supernovae":
        """The same data with M_B and H0 as parameters, for a prior on M_B."""
        if self._calibrated:
            return self
        if not _BRIGHTEST < np.median(self.measured - rough_modulus(self.z)) < _FAINTEST:
            raise UnusedSetting(
                f"{self.source.name} does not hold apparent magnitudes of type Ia supernovae, so it has no "
                "M_B. Distance moduli have one built in: put the prior on H0, or use pantheon+.",
                "M_B",
            )
        form = _compress(self.z, self.measured, self.form["flow"], self.form["known"], self.noise, True)
        return replace(self, fingerprint=fingerprint(self.fingerprint, "M_B"), form=form)

    @cached_property
    def facts(self) -> Metadata:
        prior = STANDARD["M_B"].default
        return Metadata(
            points=len(self.z),
            fingerprint=self.fingerprint,
            log_normalisation=float(self.form["constants"][1]),
            degrees_of_freedom=len(self.z) - (not self._calibrated),
            requirements=Requirements(
                float(self.form["nodes"][-1]), H0=self._calibrated, carriers=("supernovae",)
            ),
            parameters={"M_B": prior} if self._calibrated and isinstance(prior, Prior) else {},
            **asdict(self.source),
        )

    def _smooth(self, predictions: Predictions, z: Array) -> Array:
        """s(z), in which D_M is in units of 10 pc if M_B is a parameter, and of c/H0 if not."""
        ratio = predictions.luminosity_distance(z, "supernovae")
        ratio /= (1 + z) * np.log1p(z)
        if self._calibrated:
            ratio *= 1e5 * SPEED_OF_LIGHT / predictions.values["H0"][:, None]
        return np.asarray(5 / np.log(10) * np.log(ratio))

    def _calibrator_shifts(self, predictions: Predictions) -> Array:
        """How much fainter each calibrator is than its Cepheids imply, shape (N, calibrators).

        What dims all light dims the Cepheids too, relative to those of the geometric anchors at z = 0.
        """
        z = np.append(0.0, self.z[~self.form["flow"]])
        if len(z) == 1:
            return np.empty((len(predictions), 0))
        own, cepheids = (predictions.luminosity_ratio(z, carrier) for carrier in ("supernovae", "light"))
        return np.asarray(5 * np.log10((own / cepheids)[:, 1:] * cepheids[:, :1]))

    def _interpolated(self, predictions: Predictions) -> tuple[Array, Array]:
        """The summary without noise, by interpolation, and the rows where interpolation will not do."""
        smooth = self._smooth(predictions, self.form["nodes"])
        sharp = sharp_rows(predictions, smooth)
        if self._calibrated:
            smooth = np.column_stack([smooth, predictions.values["M_B"]])
        return smooth @ self.form["response"], sharp

    def predict(self, predictions: Predictions) -> Array:
        """The magnitudes without noise, shape (N, points). Without calibrators, up to a constant."""
        flow = self.form["flow"]
        if not self._calibrated:
            return np.asarray(self.form["known"] + self._smooth(predictions, self.z))
        predicted = self.form["known"] + predictions.values["M_B"][:, None]
        predicted[:, flow] += self._smooth(predictions, self.z[flow])
        predicted[:, ~flow] += self._calibrator_shifts(predictions)
        return np.asarray(predicted)

    def full_chi2(self, predictions: Predictions) -> Array:
        """χ² from every supernova's own distance and the full covariance."""
        whitened = self.noise.whiten(self.measured - self.predict(predictions))
        whitened -= np.outer(whitened @ self.form["level"], self.form["level"])
        return np.asarray(np.einsum("ij,ij->i", whitened, whitened))

    @cached_property
    def _pieces(self) -> dict[tuple[float, ...], Pieces]:
        return {}

    def _piecewise_chi2(self, predictions: Predictions) -> Array:
        """χ² for distances with kinks or shifted calibrators, at a small part of the cost of `full_chi2`."""
        if predictions.fine_grid or len(self.z) < _FEW:
            return self.full_chi2(predictions)
        breaks = tuple(at for at in predictions.model.history.breaks if not isinstance(at, str))
        if breaks not in self._pieces:
            flow, data, level = self.form["flow"], self.measured - self.form["known"], self.form["level"]
            self._pieces[breaks] = Pieces.of(self.z, flow, data, self.noise, level, np.log1p(breaks))
        pieces = self._pieces[breaks]
        smooth = self._smooth(predictions, pieces.nodes)
        own = [self._calibrator_shifts(predictions), predictions.values["M_B"]] if self._calibrated else []
        chi2 = pieces.chi2(np.column_stack([smooth, *own]))
        if len(sharp := np.flatnonzero(pieces.tail(smooth) > _TAIL_TOLERANCE)):
            chi2[sharp] = self.full_chi2(predictions[sharp])
        return chi2

    def chi2(self, predictions: Predictions) -> Array:
        kinked = (predictions.breaks < np.log1p(self.form["nodes"][-1])).any()
        if kinked or self._calibrator_shifts(predictions).any():
            return self._piecewise_chi2(predictions)
        residuals, sharp = self._interpolated(predictions)
        residuals -= self.form["observed"]
        chi2 = np.einsum("ij,ij->i", residuals, residuals) + self.form["constants"][0]
        if len(sharp):
            chi2[sharp] = self._piecewise_chi2(predictions[sharp])
        return np.asarray(chi2)

    def summarise(self, measurements: Array) -> Array:
        return np.asarray((measurements - self.form["known"]) @ self.form["projection"])

    def expected_summary(self, predictions: Predictions) -> Array:
        """The summary without its noise, which is that of independent unit normals."""
        summary, sharp = self._interpolated(predictions)
        if (shifts := self._calibrator_shifts(predictions)).any():
            summary += shifts @ self.form["projection"][~self.form["flow"]]
        if len(sharp):
            summary[sharp] = self.summarise(self.predict(predictions[sharp]))
        return summary

    def simulate(self, predictions: Predictions, rng: np.random.Generator) -> Array:
        summary = self.expected_summary(predictions)
        return summary + rng.standard_normal(summary.shape)

    def panels(self, predictions: Predictions) -> list[Panel]:
        """The Hubble diagram. A long sample is binned, with errors from the covariance's diagonal."""
        rows = np.flatnonzero(self.form["flow"])
        z, measured, weights = self.z[rows], self.measured[rows], self.sigma[rows] ** -2
        predicted = self.predict(predictions[np.arange(1)])[0, rows]
        shares = weights
        if not (self._calibrated or len(z) > _MOST_DRAWN or self.noise.whitening is None):
            # An error that all rows share would hide any trend, so each is drawn against the sample's mean.
            # The likelihood's own offset will not do: in Union3 it rests on a single node.
            shares = np.sum(self.noise.whitening**2, axis=0)
            centred, every = np.eye(len(z)) - shares / shares.sum(), np.tile(rows, (len(z), 1))
            weights = self.noise.error_of(every, centred) ** -2
        if not self._calibrated:
            predicted += np.average(measured - predicted, weights=shares)
        return [replace(hubble_diagram("magnitude", z, measured, weights, predicted), quantity="mu")]
