"""The registry of methods. Each is one definition, and nothing else switches on its name.

The command line builds its options from this module, so it imports nothing heavy.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Literal

from friedmann.errors import InputError, unknown_name

if TYPE_CHECKING:
    from friedmann.inference.posterior import Posterior
    from friedmann.inference.simulation.network import Network
    from friedmann.inference.target import Target


@dataclass(frozen=True)
class Option:
    """A keyword of a method, and so of `fit` and of a run file.

    Attributes:
        limits: The least and the greatest value of a whole number.
        presets: The words that it takes, each with a function that gives what the method receives.
            With neither limits nor presets, the method receives the value as it is.
    """

    name: str
    help: str = ""
    limits: tuple[int, int] | None = None
    presets: Mapping[str, Callable[[], Any]] | None = None

    def read(self, value: Any) -> Any:
        if self.presets is not None:
            if not isinstance(value, str) or value not in self.presets:
                raise unknown_name(self.name, str(value), self.presets)
            return self.presets[value]()
        if self.limits is None:
            return value
        low, high = self.limits
        if not (isinstance(value, Real) and low <= float(value) <= high and float(value).is_integer()):
            raise InputError(f"{self.name} must be a whole number from {low:,} to {high:,}, not {value!r}.")
        return int(float(value))


@dataclass(frozen=True)
class Method:
    """A way from a Target to a Posterior. `fit` takes one as its `method`.

    Attributes:
        infer: `infer(target, seed, **options)` returns the Posterior.
        title: What reports call it, if not by its name.
        needs: Whether the Target must give a likelihood or simulations.
        citations: Keys of the package's bibliography.
        train: Like `infer`, but for the whole prior, and returns the network too. The first check of its
            Posterior says whether the data are in distribution.
        restore: Makes such a network from `(space, header, groups)`, as they were stored.
    """

    name: str
    infer: "Callable[..., Posterior]"
    title: str = ""
    needs: Literal["likelihood", "simulations"] = "likelihood"
    options: Sequence[Option] = ()
    citations: Sequence[str] = ()
    train: "Callable[..., tuple[Network, Posterior]] | None" = None
    restore: "Callable[..., Network] | None" = None

    def __post_init__(self) -> None:
        if self.needs not in ("likelihood", "simulations"):
            raise unknown_name("need of a method", self.needs, ("likelihood", "simulations"))
        if not all(isinstance(option, Option) for option in self.options):
            raise InputError(f"Give the options of {self.name} as a list of friedmann.Option.")

    def suits(self, target: "Target") -> bool:
        return (target.log_likelihood if self.needs == "likelihood" else target.simulate) is not None

    def require(self, target: "Target") -> None:
        """Refuse a Target that lacks what the method needs, and name the methods that it suits."""
        if not self.suits(target):
            lack = "a simulator has no likelihood" if self.needs == "likelihood" else "these data have none"
            need = "a likelihood" if self.needs == "likelihood" else "simulations"
            others = " or ".join(name for name, method in METHODS.items() if method.suits(target))
            raise InputError(f"The method {self.name} needs {need}, and {lack}. Use the method {others}.")

    def take(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the user's options that are this method's, checked, as `infer` receives them."""
        return {o.name: o.read(given[o.name]) for o in self.options if o.name in given}

    def run(self, target: "Target", seed: int, **options: Any) -> "Posterior":
        from friedmann.inference.posterior import Posterior

        self.require(target)
        posterior = self.infer(target, seed, **options)
        if not isinstance(posterior, Posterior):
            raise InputError(f"The method {self.name} must return a Posterior: see posterior_from_samples.")
        # A stored run cannot look up a method of the user's, so its title goes with the result.
        title = {"method_title": self.title} if self.title and self.name not in METHODS else {}
        return replace(posterior, method=self.name, details={**posterior.details, **title})


def _imported_on_use(module: str, name: str) -> Callable[..., Any]:
    return lambda *given, **named: resolve_name(f"friedmann.inference.{module}:{name}")(*given, **named)


def _recipe(module: str) -> Option:
    text = "Run paramann and metropolis exactly as the ParamANN paper does."
    return Option(
        "recipe", text, presets={"paper": lambda: resolve_name(f"friedmann.inference.{module}:PAPER")}
    )


_ESS = Option(
    "ess",
    "Effective samples to reach: by default 5,000 for exact and 20,000 for metropolis.",
    (1000, 200_000),
)
_MAX_STEPS = Option(
    "max_steps", "The most steps of each metropolis chain. The default is 20,000.", (20, 100_000)
)
_SIMULATIONS = Option(
    "simulations",
    "How many a network learns from: by default up to a million, or 100,000 of your own simulator.",
    (2000, 20_000_000),
)

METHODS = {
    method.name: method
    for method in (
        Method(
            "exact",
            _imported_on_use("samplers.exact", "infer"),
            title="importance sampling",
            options=[_ESS],
            citations=("DelMoral2006", "Cornuet2012"),
        ),
        Method(
            "metropolis",
            _imported_on_use("samplers.metropolis", "infer"),
            title="Metropolis",
            options=[_ESS, _MAX_STEPS, _recipe("samplers.metropolis")],
            citations=("Hastings1970", "GelmanRubin1992"),
        ),
        Method(
            "paramann",
            _imported_on_use("simulation.paramann", "infer"),
            title="ParamANN",
            needs="simulations",
            options=[_SIMULATIONS, _recipe("simulation.paramann")],
            citations=("Pal2024",),
            train=_imported_on_use("simulation.paramann", "train"),
            restore=_imported_on_use("simulation.paramann", "restore"),
        ),
        Method(
            "neural",
            _imported_on_use("simulation.neural", "infer"),
            title="normalising flow",
            needs="simulations",
            options=[_SIMULATIONS, Option("steps", "Training steps of the flow.", (1, 1_000_000))],
            citations=("Papamakarios2016", "Dax2023", "Talts2018"),
            train=_imported_on_use("simulation.neural", "train"),
            restore=_imported_on_use("simulation.neural", "restore"),
        ),
    )
}
# What runs if the user names none: for a likelihood, for a simulator, and to train a network.
DEFAULT, DEFAULT_FOR_SIMULATORS, DEFAULT_NETWORK = "exact", "neural", "paramann"


def find_method(spec: str | Method) -> Method:
    """The method with this name in the registry, or at FILE.py:NAME. A Method is returned as it is."""
    from friedmann.usercode.loading import find_object

    method = find_object(spec, "method", METHODS)
    if not isinstance(method, Method):
        raise InputError(f"{getattr(spec, '__name__', spec)} is not a method. Wrap it in friedmann.Method.")
    if METHODS.get(method.name, method) is not method:
        raise InputError(f"{method.name} is a built-in method. Give yours another name.")
    return method


def method_title(method: "str | Posterior") -> str:
    """What a report calls the method with this name, or behind this result."""
    name, details = (method, {}) if isinstance(method, str) else (method.method, method.details)
    return METHODS[name].title if name in METHODS else str(details.get("method_title", name))


def method_citations(name: str) -> tuple[str, ...]:
    return tuple(METHODS[name].citations) if name in METHODS else ()
