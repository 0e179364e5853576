"""Luminosity distances D_L = η(z) (1+z)² D_A. The η of several parts multiply."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.parts.history import LATE_REDSHIFTS
from friedmann.cosmology.parts.lost import lost_prior
from friedmann.cosmology.parts.part import EVERYTHING, Parameter, Part, Prediction
from friedmann.parameters.priors import Uniform
from friedmann.usercode.faults import watching
from friedmann.usercode.functions import UserFunction

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

# With the ladder's anchors and calibrators.
_REDSHIFTS = np.append([0, 0.002, 0.005, 0.01], LATE_REDSHIFTS)


class Luminosity(Part):
    """It acts on the carriers in `changes`: by default on all light but the CMB's."""

    changes = frozenset({"light", "supernovae"})
    leaves = EVERYTHING

    def ratio(self, universes: "Background", z: Array) -> Array:
        """η, shape (N, M); NaN unless it is positive."""
        raise NotImplementedError

    def outline(self, universes: "Background") -> dict[str, Array]:
        logarithm = np.log(self.ratio(universes, _REDSHIFTS))
        return {f"ln η of {carrier}": logarithm for carrier in sorted(self.changes)}


@dataclass(frozen=True)
class Duality(Luminosity):
    """D_L = (1+z)^(2+ε) D_A (Avgoustidis et al. 2010)."""

    parameters = {"eps_duality": Parameter(r"\epsilon", prior=Uniform(-1, 1), standard=0.0, symbol="ε")}
    citations = ("Avgoustidis2010",)

    def ratio(self, universes: "Background", z: Array) -> Array:
        return np.asarray(np.exp(universes.values["eps_duality"][:, None] * np.log1p(z)))


@dataclass(frozen=True)
class Dimming(Luminosity):
    """η as a function of z."""

    function: UserFunction

    suffix = "η(z)"

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.function.arguments[1:]

    def ratio(self, universes: "Background", z: Array) -> Array:
        ratio = self.function(universes.values, z=z)
        return np.where((ratio > 0) & (ratio < np.inf), ratio, np.nan)

    def check(self, universes: "Background") -> list[str]:
        z = np.linspace(0, universes.z_max, 50)
        with watching() as faults:
            broken = np.isnan(self.ratio(universes, z))
        finding = f"η(z) of {universes.model.name}, which is D_L over (1+z)² D_A, is not positive at z = {{}}"
        return lost_prior(broken, z, finding, faults)


class SupernovaDrift(Dimming):
    """A change of 5 log₁₀ η in the absolute magnitude of type Ia supernovae."""

    changes = frozenset({"supernovae"})
    suffix = "supernovae's η(z)"


class WaveDamping(Dimming):
    """Gravitational waves that lose amplitude on their way, as with a running Planck mass."""

    changes = frozenset({"gravitational waves"})
    suffix = "sirens' η(z)"


class PhotonLoss(Dimming):
    """The CMB loses photons too, and so was hotter than T0 (1+z)."""

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        return (prediction in ("spectra", "compressed", "horizon", "abundances")) * (
            f"In {model.name} the CMB loses photons, so its temperature does not go as 1 + z. That leaves it "
            "no CMB spectra, and no other early-time data. If the CMB is spared, leave out `applies_to`."
        )


SCOPES = {
    "light": Dimming,
    "supernovae": SupernovaDrift,
    "gravitational waves": WaveDamping,
    "light and the CMB": PhotonLoss,
}
