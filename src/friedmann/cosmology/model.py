"""A model: a list of parts, with the priors, cuts and names that its author gave it."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self, TypeVar, cast

from friedmann.cosmology.parts.dark.interaction import APPARENT, Interaction
from friedmann.cosmology.parts.dark.own import own_species
from friedmann.cosmology.parts.dark_energy import DarkEnergy
from friedmann.cosmology.parts.gravity import (
    Coupling,
    CouplingAndLensing,
    GeneralRelativity,
    Gravity,
    Law,
    UnknownGravity,
)
from friedmann.cosmology.parts.history import History
from friedmann.cosmology.parts.inflation.part import Inflation
from friedmann.cosmology.parts.inflation.reheating import FreeEfolds, Reheating
from friedmann.cosmology.parts.inflation.rolling import Inflaton
from friedmann.cosmology.parts.luminosity import SCOPES
from friedmann.cosmology.parts.part import EVERYTHING, Parameter, Part, Prediction, StandardPart
from friedmann.cosmology.parts.primordial import PowerLaw, PrimordialFeature
from friedmann.cosmology.parts.registry import COMMON, SCALES, SWITCHES
from friedmann.cosmology.parts.thermal import Reionisation, VaryingConstants
from friedmann.cosmology.signatures import named, require_priors, user_function
from friedmann.cosmology.standard import STANDARD
from friedmann.errors import InputError, unknown_name
from friedmann.parameters.priors import Prior
from friedmann.parameters.space import Constraint, ParameterSpace
from friedmann.usercode.functions import UserFunction

_Kind = TypeVar("_Kind", bound=Part)
_HISTORY = len(COMMON)


@dataclass(frozen=True, eq=False)
class Model:
    """A cosmological model. Decorators such as `dark_energy` make one, and `with_…` methods add parts.

    Attributes:
        defaults: A prior or a fixed value by name. Standard parameters need none.
        remarks: What every result for this model must say.
        citations: Keys of the package's bibliography.
        title: The name as a paper prints it, in plain Unicode. If it is empty, `name` serves.
        formulas: Of the functions that `with_…` methods were given: the first line of each docstring.
        latent: Parameters whose Gaussian priors define the model, and state no measurement.
    """

    name: str
    parts: tuple[Part, ...] = field(repr=False)
    defaults: Mapping[str, Prior | float] = field(default_factory=dict)
    description: str = ""
    constraints: tuple[Constraint, ...] = ()
    derived: Mapping[str, UserFunction] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    title: str = ""
    latent: tuple[str, ...] = ()
    formulas: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, history: History, gravity: Gravity | None = None, **fields: Any) -> Self:
        """The standard parts, with this history. Dark energy with known perturbations implies Einstein's."""
        known = isinstance(history, DarkEnergy) and history.perturbations != "unknown"
        gravity = gravity or (GeneralRelativity() if known else UnknownGravity())
        return cls(name, (*COMMON, history, gravity, SCALES), **fields)

    @property
    def history(self) -> History:
        return cast(History, self.parts[_HISTORY])

    @property
    def gravity(self) -> Gravity:
        return cast(Gravity, self.parts[_HISTORY + 1])

    def part(self, kind: type[_Kind]) -> _Kind | None:
        """The part of this class, if the model has one."""
        return next((part for part in self.parts if isinstance(part, kind)), None)

    def parts_for(self, predictions: Collection[Prediction]) -> list[Part]:
        """Those that change any of these predictions."""
        return [part for part in self.parts if not part.changes.isdisjoint(predictions)]

    def parts_with(self, hook: str) -> list[Part]:
        """Those that have a method of this name of their own."""
        return [part for part in self.parts if getattr(type(part), hook) is not getattr(Part, hook)]

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names that the history takes, apart from those that the background supplies."""
        return self.history.arguments

    def arguments_for(self, predictions: Collection[Prediction], without: Part | None = None) -> list[str]:
        """The parameters that are taken by the functions behind these predictions."""
        parts = (part for part in self.parts_for(predictions) if part is not without)
        return list(dict.fromkeys(name for part in parts for name in part.arguments))

    @property
    def standard(self) -> dict[str, Parameter]:
        """The names that have a standard meaning in this model."""
        return STANDARD | {
            n: each for part in self.parts for n, each in {**part.parameters, **part.derives}.items()
        }

    def unknown_parameter(self, name: str, known: Collection[str]) -> InputError:
        """The error for a name that is not among `known`. It knows what other codes call ours."""
        for ours, each in self.standard.items():
            if name in each.aliases and ours in known:
                return InputError(f"Unknown parameter {name!r}. Set {ours}, which is ${each.label}$.")
        return unknown_name("parameter", name, known)

    def refusal(self, prediction: Prediction) -> str:
        """Why the model cannot give this prediction; empty if it can."""
        if prediction == "nonlinear":
            beyond = any(part.matter_power == "linear" for part in self.parts_for({"spectra", "growth"}))
            return self.refusal("spectra") or beyond * (
                f"{self.name} has no non-linear matter power spectrum: HMcode was fitted to cold dark matter "
                "with smooth dark energy, in general relativity. Ask for the linear one."
            )
        return next(filter(None, (part.refusal(prediction, self) for part in self.parts)), "")

    def require(self, *predictions: Prediction) -> None:
        """Refuse a model that cannot give these, or whose functions take a name that they reserve."""
        for prediction in predictions:
            if reason := self.refusal(prediction):
                raise InputError(reason)
        reserved = self.names_of_spectra if "spectra" in predictions else set()
        for part in self.parts_for(predictions):
            for name in sorted(reserved.intersection(part.arguments) - part.reads):
                raise InputError(
                    f"{name} is a parameter of the CMB spectra. Rename the {name} of {self.name}."
                )

    @property
    def names_of_spectra(self) -> set[str]:
        """The standard names that only spectra have. In a fit without them, they may be a model's own."""
        parts = (part for part in self.parts if part.changes - {"tensors"} == {"spectra"})
        return {name for part in parts for name in (*part.parameters, *part.derives)}

    @property
    def takes_s8(self) -> bool:
        """Whether P(k) is simply proportional to A_s, so that S8 can be a parameter in place of logA."""
        functions = (*self.derived.values(), *(constraint.holds for constraint in self.constraints))
        taken = {*self.arguments_for({"spectra"}), *(name for each in functions for name in each.arguments)}
        return self.part(PowerLaw) is not None and "logA" not in taken

    def shipped(self, fixed: Mapping[str, float]) -> bool:
        """Whether the shipped emulator was made for every part, so that a fit may need no call of CLASS."""
        return all(part.shipped(fixed) for part in self.parts_for({"spectra", "growth"}))

    def within(self, space: ParameterSpace) -> "Model":
        """The model for a fit over this prior."""
        if not self.parts_with("within"):
            return self
        return replace(self, parts=tuple(part.within(space) for part in self.parts))

    def where(self, holds: Callable[..., Any], description: str = "") -> "Model":
        """Cut the prior to where `holds(parameters)` is true. The prior is normalised after the cut."""
        function = UserFunction(holds)
        description = description or f"the constraint on {', '.join(function.arguments)}"
        return replace(self, constraints=(*self.constraints, Constraint(description, function)))

    def deriving(self, **quantities: Callable[..., Any]) -> "Model":
        """Add derived quantities, each a plain function of parameters by name."""
        functions = {name: UserFunction(function) for name, function in quantities.items()}
        return replace(self, derived={**self.derived, **functions})

    def labelled(self, **labels: str) -> "Model":
        """Give parameters LaTeX labels, without dollars."""
        return replace(self, labels={**self.labels, **labels})

    def called(self, title: str) -> "Model":
        """Give the model the name that tables and legends print, in plain Unicode."""
        return replace(self, title=title)

    def having(self, part: Part) -> "Model":
        """The model under the same name with this part, in the place of any other of its role."""
        part.require_room(self)
        parts, roles = list(self.parts), [each.role or type(each) for each in self.parts]
        if (role := part.role or type(part)) in roles:
            parts[roles.index(role)] = part
        else:
            parts.insert(-1, part)
        return replace(
            self, parts=tuple(parts), citations=tuple(dict.fromkeys(self.citations + part.citations))
        )

    def with_part(self, part: Part, name: str = "", /, **defaults: Prior | float) -> "Model":
        """The model with one more part, which `name` names. Keywords give priors or values."""
        what = part.suffix or type(part).__name__
        require_priors(defaults, what)
        # A law of gravity replaces the model's, which it cannot do without. Any other would be lost unseen.
        if not isinstance(part, Gravity) and type(part) in map(type, self.parts):
            raise InputError(f"{self.name} already has {what}. Give it once, with both effects in it.")
        if unused := defaults.keys() - {*part.arguments, *part.parameters}:
            raise InputError(f"{min(unused)} is declared, but the function for {what} does not take it.")
        others = self.arguments_for(EVERYTHING, without=self.gravity if isinstance(part, Gravity) else None)
        if taken := defaults.keys() & self.defaults.keys() & {*others} - STANDARD.keys():
            raise InputError(
                f"{self.name} has a parameter {min(taken)} already. Rename that of {what}; or, if the "
                "two are one quantity, leave out its prior or value here."
            )
        # It may read the power law's own parameters, but one that it declares would be applied twice.
        if "spectra" in part.changes and (
            twice := self.names_of_spectra & (set(part.arguments) - (part.reads - defaults.keys()))
        ):
            raise InputError(f"{min(twice)} already acts on the CMB spectra. Give yours another name.")
        return replace(
            self.having(part),
            name=f"{self.name}+{name or type(part).__name__.lower()}",
            title=self.title and f"{self.title} + {what}",
            defaults={**self.defaults, **defaults},
        )

    def _with(self, part: Part, name: str, own: Mapping[str, Any], *stated: UserFunction | None) -> "Model":
        formulas = [*self.formulas, *(each.formula for each in stated if each and each.formula)]
        return replace(self.with_part(part, name, **own), formulas=tuple(dict.fromkeys(formulas)))

    def with_gravity(
        self, mu: Callable[..., Any], /, Sigma: Any = None, **defaults: Prior | float
    ) -> "Model":
        """The same expansion, with μ(z, ...) = G_eff/G for matter and Σ(z, ...) for light:

            k²Ψ = −4πG a² μ ρΔ,   k²(Φ + Ψ) = −8πG a² Σ ρΔ.

        Without Σ there is growth, but no spectra. Each function may also take `k` in 1/Mpc, `E2`, `fluids`,
        `rho_de` and `Omega_de`. Keywords give priors or values.
        """
        if Sigma is not None and "Sigma" in UserFunction(mu).arguments:  # then it is a parameter of μ
            Sigma, defaults = None, {**defaults, "Sigma": Sigma}
        given = [user_function(each, "z", defaults) for each in (mu, Sigma) if each is not None]
        laws = [Law(function, "k" in function.arguments and "k" not in own) for function, own in given]
        part = CouplingAndLensing(*laws) if len(laws) > 1 else Coupling(*laws)
        replaced = {law.function.formula for law in vars(self.gravity).values() if isinstance(law, Law)}
        model = replace(self, formulas=tuple(each for each in self.formulas if each not in replaced))
        functions, own = [function for function, _ in given], given[0][1] | given[-1][1]
        return model._with(part, named(functions[0], "gravity"), own, *functions)

    def with_primordial(self, ratio: Callable[..., Any], /, **defaults: Prior | float) -> "Model":
        """The same model, with the primordial power law multiplied by ratio(k, ...), for k in 1/Mpc."""
        function, own = user_function(ratio, "k", defaults)
        return self._with(PrimordialFeature(function), named(function, "primordial"), own, function)

    def with_inflation(
        self,
        potential: Callable[..., Any],
        /,
        *,
        phi_start: Callable[..., Any] | float,
        phi_end: Callable[..., Any] | float | None = None,
        **defaults: Prior | float,
    ) -> "Model":
        """The same model, with the primordial spectra of a field that rolls down V(phi, ...), in any unit.

        The field is in reduced Planck masses. Inflation ends at ε = 1, or sooner at `phi_end`; either place
        may be a function of parameters. Keywords give priors or values, of `N_star` too. With one for
        `log10_T_reh` or `w_reh`, N* follows from reheating.
        """
        function, own = user_function(potential, "phi", defaults)
        for place in (phi_start, phi_end or 0):
            if not (callable(place) or (isinstance(place, Real) and math.isfinite(place))):
                raise InputError(
                    f"phi_start and phi_end are numbers or functions of parameters, not {place}."
                )
        start, end = (UserFunction(each) if callable(each) else each for each in (phi_start, phi_end))
        part = Inflation(Inflaton(function, cast(UserFunction | float, start), end))
        standard = {*FreeEfolds.parameters, *Reheating.parameters} - {*part.arguments}
        efolds = {name: own.pop(name) for name in sorted(standard & own.keys())}
        if "N_star" in efolds and len(efolds) > 1:
            raise InputError("N_star follows from reheating. Set one or the other.")
        model = self._with(part, named(function, "inflation"), own, function).having(FreeEfolds())
        model = model.called(self.title and f"{self.title} + {named(function, 'an')} inflaton")
        return replace(model, defaults={**model.defaults, **efolds}).switching_on(efolds)

    def with_constants(
        self,
        *,
        m_e: Callable[..., Any] | None = None,
        alpha_em: Callable[..., Any] | None = None,
        **defaults: Prior | float,
    ) -> "Model":
        """The same model, with the electron's mass or α as a function of z, over its value today."""
        if not (m_e or alpha_em):
            raise InputError("with_constants needs m_e= or alpha_em=, as a function of z.")
        (mass, first), (alpha, second) = (
            user_function(each, "z", defaults) if each else (None, {}) for each in (m_e, alpha_em)
        )
        return self._with(VaryingConstants(mass, alpha), "constants", first | second, mass, alpha)

    def with_reionisation(self, fraction: Callable[..., Any], /, **defaults: Prior | float) -> "Model":
        """The same model, with the ionised fraction of hydrogen as a function of z. `tau` is then derived."""
        function, own = user_function(fraction, "z", defaults)
        return self._with(Reionisation(function), named(function, "reionisation"), own, function)

    def with_luminosity(
        self, eta: Callable[..., Any], /, *, applies_to: str = "light", **defaults: Prior | float
    ) -> "Model":
        """The same model, with D_L = η(z, ...) (1+z)² D_A. Keywords give priors or values.

        `applies_to` is "light", which spares the CMB; "light and the CMB"; "supernovae", whose absolute
        magnitude then changes by 5 log₁₀ η; or "gravitational waves".
        """
        if not isinstance(applies_to, str) or applies_to not in SCOPES:
            raise unknown_name("applies_to", str(applies_to), SCOPES)
        function, own = user_function(eta, "z", defaults)
        return self._with(SCOPES[applies_to](function), named(function, "luminosity"), own, function)

    def with_interaction(
        self, Q: Callable[..., Any], /, *, delta_H: bool = True, **defaults: Prior | float
    ) -> "Model":
        """The same dark energy, which gives dark matter the energy Q(z, E, rho_c, rho_de, ...), over H0.

        Densities are in units of today's critical density, and E is H/H0. With Λ this is the interacting
        vacuum. Any other dark energy is a fluid, and `delta_H=False` leaves the perturbation of H out of δQ.
        """
        function, own = user_function(Q, "z", defaults)
        part = Interaction.of(self.history, function, delta_H, self.name)
        model = self._with(part, named(function, "interaction"), own, function)
        return replace(model, remarks=(*self.remarks, APPARENT))

    def with_species(
        self,
        equations: Callable[..., Any],
        stress_energy: Callable[..., Any],
        start: Callable[..., Any],
        /,
        *,
        density: Callable[..., Any] | None = None,
        **defaults: Prior | float,
    ) -> "Model":
        """The model with a species that obeys these linear equations. Keywords give priors or values.

        Each function returns a dict, in synchronous gauge, with rates in 1/Mpc and densities in units of
        today's critical density. docs/dark-sector.md lists what they may take.

        Args:
            equations: d/dτ of each variable, and of `delta_c` or `theta_c` if it acts on dark matter.
            stress_energy: Its `delta_rho`, `momentum` (ρ + p)θ, `delta_p` and `shear` (ρ + p)σ.
            start: Each variable at the start of the adiabatic mode.
            density: ρ(z, ...). Without it, the equations are those of the model's dark energy.
        """
        function, own = user_function(density, "z", defaults) if density else (None, defaults)
        part = own_species((equations, stress_energy, start), function)
        return self._with(part, "species", own, part.equations, function)

    def switching_on(self, names: Iterable[str]) -> "Model":
        """The model with the optional parts of these names, unless they are its functions' own."""
        model, own = self, self.arguments_for(EVERYTHING)
        for name in sorted(SWITCHES.keys() & {*names} - {*own}):
            if (part := SWITCHES[name]) in model.parts:
                continue
            part.require_room(model)
            rivals = [
                p for p in model.parts if p.role and p.role == part.role and not isinstance(p, StandardPart)
            ]
            if rivals or part.parameters.keys() & {*own}:
                raise InputError(
                    f"{self.name} has a part or a parameter of its own that {name} would replace."
                )
            model = model.having(part)
        return model

    def as_fitted(self, labels: Mapping[str, str]) -> "Model":
        """With the optional parts that a fit had. A user's namesake of their parameters has no such label."""
        ours = {name: part.parameters[name].label for name, part in SWITCHES.items()} | dict(self.labels)
        return self.switching_on(
            n for n in SWITCHES.keys() - self.standard.keys() if labels.get(n) == ours[n]
        )

    def __add__(self, name: str) -> "Model":
        """The model with a standard parameter freed, under its default prior: `thawing + "m_nu"`."""
        free = {n: p.parameters[n] for n, p in SWITCHES.items()} | self.standard
        free = {n: each for n, each in free.items() if each.symbol}
        if not isinstance(name, str) or name not in free:
            raise unknown_name("parameter to free:", str(name), free)
        if name in SWITCHES and name in self.arguments_for(EVERYTHING):
            raise InputError(f"{self.name} has its own {name}. Rename it to free the standard one.")
        prior = self.defaults[name] if isinstance(self.defaults.get(name), Prior) else free[name].prior
        model = self.switching_on([name]).titled({name: cast(Prior, prior)})
        defaults = {**self.defaults, name: cast(Prior, prior)}
        return replace(model, name=f"{self.name}+{name}", defaults=defaults)

    def titled(self, settings: Mapping[str, Prior | float]) -> "Model":
        """With a title that names the standard parameters that are free, or are fixed away from ΛCDM."""
        title, standard = self.title or self.name, self.standard
        for name, setting in settings.items():
            if name not in standard or not (symbol := standard[name].symbol):
                continue
            if not isinstance(setting, Prior):
                title = re.sub(rf" \+ {re.escape(symbol)}(?= |$)", "", title)
            if symbol not in title.replace("(", " ").split() and setting != standard[name].standard:
                title += f" + {symbol}" if isinstance(setting, Prior) else f" ({symbol} = {setting:g})"
        return self if title == (self.title or self.name) else replace(self, title=title)
