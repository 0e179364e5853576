"""What a part of a model declares."""

import math
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Literal, TypeAlias, get_args

from friedmann.arrays import Array
from friedmann.parameters.priors import Prior
from friedmann.parameters.space import Constraint

if TYPE_CHECKING:
    from friedmann.cosmology.background import Background
    from friedmann.cosmology.fluids import Addition
    from friedmann.cosmology.model import Model
    from friedmann.parameters.space import ParameterSpace

Carrier: TypeAlias = Literal["light", "supernovae", "gravitational waves"]
Prediction: TypeAlias = Literal[
    Carrier,
    "ruler",
    "nonlinear",
    "tensors",
    "distances",
    "horizon",
    "compressed",
    "abundances",
    "growth",
    "spectra",
]
# These follow from others, or from `Part.matter_power`, so a part need not say that it leaves them.
IMPLIED: Mapping[Prediction, str] = {
    "light": "the luminosity distance of candles",
    "supernovae": "the luminosity distance of supernovae",
    "gravitational waves": "the luminosity distance of sirens",
    "ruler": "the length of the BAO's ruler",
    "nonlinear": "the non-linear matter power spectrum",
    "tensors": "primordial gravitational waves",
}
PREDICTIONS: Mapping[Prediction, str] = {
    "distances": "H(z) and distances",
    "horizon": "r_d and θ* without the solver",
    "compressed": "the CMB's compressed data",
    "abundances": "the baryon density from nucleosynthesis",
    "growth": "the growth of structure",
    "spectra": "CMB spectra",
    **IMPLIED,
}
EVERYTHING: frozenset[Prediction] = frozenset(get_args(Prediction))
Defaults: TypeAlias = dict[str, Prior | float | None]


@dataclass(frozen=True)
class Parameter:
    """A standard parameter or derived quantity, declared once.

    Attributes:
        label: LaTeX, without dollars.
        prior: Its prior when it is free and none is given.
        standard: Its value in flat ΛCDM, if that fixes it. It stays there unless it is freed.
        typical: For one that ΛCDM leaves free: its value in a spectrum, unless it is set.
        symbol: How a title names it once it is freed, as in "ΛCDM + N_eff". With none, titles leave it out.
        held: Whether it keeps its standard value even where a user's function takes it.
        listed: Whether results list it even where it was not set.
        allowed: The range outside which a prior or a value is refused.
        aliases: What other codes call it, or the same thing in other units.
    """

    label: str
    unit: str = ""
    prior: Prior | None = None
    standard: float | None = None
    typical: float | None = None
    symbol: str = ""
    held: bool = True
    listed: bool = True
    allowed: tuple[float, float] = (-math.inf, math.inf)
    aliases: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()

    @property
    def default(self) -> Prior | float | None:
        return self.standard if self.held and self.standard is not None else self.prior

    @property
    def rule(self) -> str:
        """What messages say of `allowed`, after the name."""
        low, high = self.allowed
        return "cannot be negative" if (low, high) == (0, math.inf) else f"must lie in {low:g}:{high:g}"


@dataclass(frozen=True)
class Fit:
    """What is asked of a model, from which each part tells which parameters it needs.

    Attributes:
        chosen: The priors and values of the user and of the datasets.
        H0, r_d, sigma8: Whether the data need the absolute scale of distances, the sound horizon, and σ8.
    """

    model: "Model"
    predictions: frozenset[Prediction]
    chosen: Mapping[str, Prior | float] = field(default_factory=dict)
    H0: bool = False
    r_d: bool = False
    sigma8: bool = False

    @property
    def early(self) -> bool:
        """Whether the universe has baryons, radiation and neutrinos."""
        return bool(self.predictions & {"horizon", "spectra"})

    @property
    def named(self) -> dict[str, Prior | float]:
        """All that the model, the user and the datasets have set."""
        return {**self.model.defaults, **self.chosen}


@dataclass
class Call:
    """One call of CLASS, to which each part adds its settings, by CLASS's names, and its tables.

    `conserved_pressure` is that of `Settings`.
    """

    ell_max: int
    conserved_pressure: bool = False
    settings: dict[str, float | str] = field(default_factory=dict)
    tables: dict[str, Array] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Clustering:
    """How dark matter's growth departs from the baryons' well inside the horizon. With u = −θ/(aH):

        dδ_c/dln a = compression u_c − dilution δ_c,
        d(a²H u_c)/dln a = a²H [(3/2) (μ Ω_m δ_m + force Ω_c δ_c) − friction u_c].

    Each is a number, or has shape (N, M).
    """

    compression: Array | float = 1.0
    dilution: Array | float = 0.0
    friction: Array | float = 0.0
    force: Array | float = 0.0


class NoSpectra(Exception):
    """A part cannot describe this universe to CLASS. The message says why."""


class Part:
    """A piece of a model's physics. A subclass is a frozen dataclass, and overrides what applies to it.

    A prediction that is in neither `changes` nor `leaves` is refused, so nothing is silently ignored.

    Attributes:
        role: A part replaces any other of its role. By default that is its class.
        parameters: The standard parameters that it brings.
        derives: The quantities that `derived` gives.
        changes: The predictions that feel it. Its parameters are sampled if the data need one of these.
        leaves: The predictions that are right without it.
        matter_power: If it changes "spectra", which are all that CLASS gives: whether it changes P(k) in a
            way that HMcode follows ("nonlinear"), or does not ("linear"), or leaves it "unchanged".
        reads: The parameters of the spectra that its functions may take.
        suffix: What a model's title gains from a part with functions, as in "μ(z)".
        citations: Keys of the package's bibliography.
    """

    role: ClassVar[str] = ""
    parameters: ClassVar[Mapping[str, Parameter]] = {}
    derives: ClassVar[Mapping[str, Parameter]] = {}
    changes: ClassVar[Set[Prediction]] = frozenset()
    leaves: ClassVar[Set[Prediction]] = frozenset()
    matter_power: ClassVar[Literal["linear", "nonlinear", "unchanged"]] = "linear"
    reads: ClassVar[Set[str]] = frozenset()
    suffix: ClassVar[str] = ""
    citations: ClassVar[tuple[str, ...]] = ()

    @property
    def arguments(self) -> tuple[str, ...]:
        """The parameters that its functions take. Their priors are the model's."""
        return ()

    @property
    def statement(self) -> str:
        """A sentence for the methods paragraph of a fit to spectra or growth, on a choice that it makes."""
        return ""

    def refusal(self, prediction: Prediction, model: "Model") -> str:
        """Why a model with this part cannot give the prediction, and what to do; empty if it can."""
        if prediction in {*self.changes, *self.leaves, *IMPLIED}:
            return ""
        return (
            f"The part {type(self).__name__} of {model.name} does not say what it does to "
            f"{PREDICTIONS[prediction]}. Leave out those data, or list {prediction!r} in its `changes` "
            "or `leaves`."
        )

    def wants(self, fit: Fit) -> Defaults:
        """The parameters that a fit which it changes must have, each with its default if it has one."""
        listed = {name: p.default for name, p in self.parameters.items() if p.listed or name in fit.named}
        return listed | dict.fromkeys(self.arguments)

    def cuts(self, fit: Fit) -> tuple[Constraint, ...]:
        """Those that the prior of a fit which it changes must have."""
        return ()

    def require_room(self, model: "Model") -> None:
        """Refuse to join a model that it contradicts."""

    def require_valid(self, settings: Mapping[str, Prior | float], model: "Model") -> None:
        """Refuse priors or values that make no sense for it."""

    def within(self, space: "ParameterSpace") -> "Part":
        """The same part for a fit over this prior, of which it may keep a table."""
        return self

    def check(self, universes: "Background") -> list[str]:
        """Refuse it if it fails in all these draws from the prior. Otherwise return any remarks."""
        return []

    def outline(self, universes: "Background") -> dict[str, Array]:
        """All that predictions can feel of it, with no solver: named blocks of shape (N, M).

        The tests of degeneracy and nesting compare these. Blocks of one name add up, and a part that
        standard ΛCDM lacks gives zeros where it is switched off. By default they are its parameters.
        """
        values = universes.values
        origins = {name: p.standard or 0.0 for name, p in self.parameters.items()}
        origins |= dict.fromkeys(self.arguments, 0.0)
        return {name: values[name][:, None] - origin for name, origin in origins.items() if name in values}

    def derived(self, universes: "Background") -> dict[str, Array]:
        """The quantities of `derives`, each of shape (N,)."""
        return {}

    def addition(self, plain: "Background") -> "Addition | None":
        """What it adds to the fluids. `plain` is the batch without it, with the budget closed.

        A part in the role "dark matter" comes last, so that its `plain` has the other parts' additions.
        """
        return None

    def clustering(self, universes: "Background", z: Array) -> Clustering | None:
        """How dark matter clusters at redshifts (M,), if not as the baryons do. One part may say so."""
        return None

    def recombination(self, universes: "Background") -> Array | None:
        """Shape (3, N): ln of atomic energies over today's, and further shifts of ln(1+z) at drag and z*."""
        return None

    def limits(self, universes: "Background") -> dict[str, Array]:
        """For each reason beyond `allowed` why CLASS would refuse a universe, where it holds.

        Fits ask at every point.
        """
        return {}

    def extrapolated_from(self, universe: "Background") -> "tuple[Background, Background] | None":
        """For one universe that has no physical spectra: two that have, of which it gets 2X₁ − X₂."""
        return None

    def prepare(self, universe: "Background", call: Call) -> None:
        """Tell CLASS of this part of one universe, or raise NoSpectra."""

    def shipped(self, fixed: Mapping[str, float]) -> bool:
        """Whether the shipped emulator was made for it, at these fixed values. If not, a fit calls CLASS."""
        return False

    def emulator_inputs(self, universes: "Background") -> dict[str, Array]:
        """Numbers (N,) in which the spectra are smoother than in its parameters.

        Under a standard name, such as `n_s`, give the value at which ΛCDM's spectra come nearest.
        """
        return {}


class StandardPart(Part):
    """A part of every model. It holds for all predictions, and the shipped emulator knows it."""

    leaves = EVERYTHING
    matter_power: ClassVar[Literal["linear", "nonlinear", "unchanged"]] = "nonlinear"

    def shipped(self, fixed: Mapping[str, float]) -> bool:
        return True


def value(universe: "Background", name: str, standard: float = math.nan) -> float:
    """A parameter of a single universe."""
    return float(universe.values[name][0]) if name in universe.values else standard
