"""A part of a model that brings a species."""

from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.fluids import OMEGA_B
from friedmann.cosmology.parts.dark.conservation import require_conservation
from friedmann.cosmology.parts.dark.species import DARK_ENERGY, DARK_MATTER, Medium, Species
from friedmann.cosmology.parts.dark.system import System
from friedmann.cosmology.parts.history import LATE_REDSHIFTS
from friedmann.cosmology.parts.part import Call, Defaults, Fit, NoSpectra, Part, Prediction
from friedmann.errors import InputError

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.model import Model

_RECOMBINATION = np.array([1500.0])  # where the acoustic peaks feel the dark matter most


class DarkPart(Part):
    """All such parts of a model reach CLASS together, as one block of equations.

    Attributes:
        couples: Whether it alters dark matter's equations, which it takes to be those of cold dark matter.
        is_checked: Whether its conservation is checked at each call. That of built-in ones is a test.
    """

    couples: ClassVar[bool] = False
    is_checked: ClassVar[bool] = False
    # Also for those that are dark energy too.
    matter_power: ClassVar[Literal["linear", "nonlinear", "unchanged"]] = "linear"

    @property
    def subject(self) -> str:
        """What messages call it."""
        return self.suffix or min(self.parameters)

    def species(self, medium: Medium) -> Species:
        """Of two with one name, that of the later part stands."""
        raise NotImplementedError

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        others = [part for part in model.parts if part is not self]
        if self.couples and any(p.role == "dark matter" or getattr(p, "couples", False) for p in others):
            return (
                f"In {model.name}, {self.subject} assumes dark matter that is otherwise cold and alone, but "
                "another part alters it too. Leave one out, or write both as one species with with_species."
            )
        if prediction == "growth" and self.couples and model.gravity.gives_rate:
            return f"A growth index holds for cold, conserved matter, which {model.name} does not have."
        if prediction in self.changes or prediction in self.leaves:
            return ""
        if prediction == "growth":
            return (
                f"With {self.subject}, the growth of {model.name} depends on scale, so it has no single fσ8. "
                "Leave out the growth data. With CMB spectra, σ8 and S8 are derived."
            )
        if prediction == "compressed":
            return (
                f"The CMB's compressed data assume standard perturbations before recombination, which "
                f"{self.subject} alters in {model.name}. Fit the spectra in their place (--data planck)."
            )
        return super().refusal(prediction, model)

    def prepare(self, universe: "Background", call: Call) -> None:
        parts = [part for part in universe.model.parts if isinstance(part, DarkPart)]
        if self is not parts[-1]:
            return
        if call.settings.get("gauge") == "newtonian":
            raise InputError(f"The equations of {universe.model.name} are written in synchronous gauge only.")
        if not np.isfinite((medium := Medium(universe)).given["E"]).all():
            raise NoSpectra("H² is not positive at all times")
        system = system_of(medium)
        if any(each.name == DARK_ENERGY for each in system.species):
            for name in ("ppf_dark_energy", "smooth_dark_energy"):
                call.tables.pop(name, None)
        # What another part does to dark matter, CLASS does by itself.
        comoving = medium.given["rho_c"] * medium.given["a"] ** 3 if any(p.couples for p in parts) else 1.0
        ratio = np.broadcast_to(comoving, medium.given["a"].shape)
        call.tables |= system.tables(ratio / ratio[-1])
        call.settings |= system.settings


def system_of(medium: Medium) -> System:
    """The equations of all a universe's species. Refuse those that are not linear or do not conserve."""
    model = medium.universe.model
    brought = [(part, part.species(medium)) for part in model.parts if isinstance(part, DarkPart)]
    system = System(medium, list({species.name: species for _, species in brought}.values()))
    if suspects := [species.name for part, species in brought if part.is_checked]:
        foreign = any(part.role == "dark matter" and not isinstance(part, DarkPart) for part in model.parts)
        if foreign and any(name in DARK_MATTER for each in suspects for name in system.written[each]):
            raise InputError(
                f"A species cannot act on the dark matter of {model.name}, which is not all cold."
            )
        require_conservation(system, suspects)
    return system


def with_baryons(wanted: Defaults, fit: Fit) -> Defaults:
    """Omega_b too, where no early-time data tell dark matter from baryons."""
    return wanted if fit.early else wanted | {"Omega_b": OMEGA_B}


def dark_matter_at_recombination(universes: "Background") -> dict[str, Array]:
    """For the emulator: the omega_cdm that would give that density."""
    comoving = universes.cold_matter(_RECOMBINATION)[:, 0] - universes.baryons
    return {"omega_cdm": comoving * (universes.given["H0"] / 100) ** 2}


def exchange_outline(universes: "Background") -> dict[str, Array]:
    """Perturbations tell an exchange with dark matter from dark energy that gives the same H(z)."""
    if not needs_perturbations(universes):
        return {}
    return {"exchanged": universes.cold_matter(LATE_REDSHIFTS) - universes.cold_matter(np.zeros(1))}


def needs_perturbations(universes: "Background") -> bool:
    """Whether these are the universes of a fit to spectra or to growth."""
    return not universes.given.keys().isdisjoint({"logA", "S8", "sigma8"})


def at_stake(universes: "Background") -> Array:
    """Those whose perturbations matter. No data allow a dark energy that is negative today, in any model."""
    return np.asarray((universes.values["Omega_de"] > 0) & needs_perturbations(universes))
