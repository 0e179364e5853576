"""A trained network with all that it was trained for, and its file."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.background import Background
from friedmann.cosmology.model import Model
from friedmann.cosmology.models.loading import built_in, load_model
from friedmann.datasets.design import Design
from friedmann.errors import InputError
from friedmann.inference.methods import METHODS
from friedmann.inference.posterior import Check, summary_text
from friedmann.inference.simulation.network import Network
from friedmann.parameters.priors import parse_prior
from friedmann.parameters.space import Constraint, ParameterSpace, lattice
from friedmann.problem.identities import model_identity
from friedmann.storage import load_arrays, save_arrays
from friedmann.usercode.identity import stamps_differ

FORMAT = 1
FILE_NAME = "network.safetensors"
_PROBES, _PROBE_REDSHIFTS = 256, np.array([0.3, 1.0, 2.5])


@dataclass(frozen=True, eq=False)
class BatchEstimates:
    """Posterior means and widths by name, one entry per dataset.

    Attributes:
        familiar: Whether each dataset is in distribution. One that is not has NaN for its numbers.
    """

    datasets: Sequence[str]
    means: Mapping[str, Array]
    widths: Mapping[str, Array]
    familiar: Array
    checks: tuple[Check, ...]
    remarks: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def __repr__(self) -> str:
        counts = f"{self.familiar.sum():,} of {len(self.datasets):,} datasets are in distribution"
        return summary_text(f"Estimates of {', '.join(self.means)}: {counts}.", (), self.checks)


@dataclass(frozen=True, eq=False)
class Trained:
    """A network for one model and prior, and for data of one design.

    Attributes:
        built_in: Whether `model` is the catalogue's model of that name.
        checks: Those of the network itself, which every prediction inherits.
        signature: The model's `signature`, by which it is recognised. A simulator has none.
    """

    method: str
    network: Network
    model: str
    built_in: bool
    space: ParameterSpace
    design: Design
    checks: tuple[Check, ...]
    signature: Mapping[str, Any] | None = None

    @property
    def description(self) -> str:
        """What every answer is conditional on."""
        settings = ", ".join(f"{n}={each}" for n, each in {**self.space.priors, **self.space.fixed}.items())
        return f"The network was trained for {self.model} on {self.design.name}, with {settings}."

    def __repr__(self) -> str:
        return summary_text(self.description, (), self.checks)

    def require_model(self, model: Model) -> None:
        """Refuse a model other than the one trained for, even if it has the same name."""
        if model.name != self.model:
            raise InputError(f"The network was trained for the model {self.model}, not {model.name}.")
        if self.signature is None:
            return
        is_edited = stamps_differ(self.signature.get("identity", ""), model_identity(model).stamp)
        if _declared(model) != self.signature["declared"]:
            change = "parameters or priors"
        elif is_edited or not np.allclose(_responses(model, self.space), self.signature["responses"], 1e-5):
            change = "function or constraints"
        else:
            return
        raise InputError(f"The {change} of {model.name} changed since this network was trained. Train again.")

    def apply(self, measurements: Array, names: Sequence[str]) -> BatchEstimates:
        """For measurements of shape (datasets, points), in the order of the design."""
        network = self.network
        with np.errstate(all="ignore"):
            data = self.design.summarise(measurements)
        distances = network.distribution.distances(network.compression, data)
        inside = distances.max(axis=1) <= 1
        means, widths = np.full((2, len(network.names), len(data)), np.nan)
        means[:, inside], widths[:, inside] = (part.T for part in network.moments(data[inside]))
        return BatchEstimates(
            names,
            dict(zip(network.names, means, strict=True)),
            dict(zip(network.names, widths, strict=True)),
            inside,
            (network.distribution.check_many(distances, names), *self.checks),
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write arrays and JSON, with no code and no pickle."""
        (described, learnt), space = self.network.stored(), self.space
        groups = {**learnt, "design": self.design.arrays}
        header = {
            "format": FORMAT,
            "method": self.method,
            **described,
            "model": self.model,
            "built_in": self.built_in,
            "priors": {name: str(prior) for name, prior in space.priors.items()},
            "fixed": dict(space.fixed),
            "constraints": [constraint.description for constraint in space.constraints],
            "signature": self.signature,
            "data": self.design.parts,
            "checks": [asdict(check) for check in self.checks],
        }
        arrays = {f"{group}/{name}": a for group, part in groups.items() for name, a in part.items()}
        save_arrays(Path(path), arrays, header)

    @classmethod
    def load(cls, path: str | os.PathLike[str], model: str | Model | None = None) -> Self:
        """Read a network's file or run folder. A flow for a user's model with constraints needs `model`."""
        path = Path(path).expanduser()
        path = path / FILE_NAME if path.is_dir() else path
        arrays, header = load_arrays(path)
        method = METHODS.get(header.get("method", ""))
        if method is None or method.restore is None or "names" not in header:
            raise InputError(f"{path} is not a network from `friedmann train`.")
        if header["format"] != FORMAT:
            raise InputError(f"{path} has format {header['format']}, not {FORMAT}. Upgrade friedmann.")
        groups: dict[str, dict[str, Array]] = {"design": {}}
        for key, array in arrays.items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = array
        priors = {name: parse_prior(text) for name, text in header["priors"].items()}
        given = None if model is None else load_model(model)
        space = ParameterSpace(priors, header["fixed"], _constraints(header, given, path))
        network = method.restore(space, header, groups)
        if network.applies_constraints and header["constraints"] and not space.constraints:
            raise InputError(
                f"{path} was trained with {' and '.join(header['constraints'])}, which the flow must "
                f"apply. Name the model {header['model']} again, as --model FILE.py:NAME."
            )
        checks = tuple(Check(**check) for check in header["checks"])
        design = Design(header["data"], groups["design"])
        model_of = header["model"], header["built_in"]
        trained = cls(method.name, network, *model_of, space, design, checks, header.get("signature"))
        if given is not None:
            trained.require_model(given)
        return trained


def signature(model: Model, space: ParameterSpace) -> dict[str, Any]:
    """As JSON values. An identity holds within one release, and the rest serves in any other."""
    known = {"identity": model_identity(model).stamp, "declared": _declared(model)}
    return known | {"responses": _responses(model, space).tolist()}


def _declared(model: Model) -> dict[str, str]:
    names = [*model.parameters, *(name for cut in model.constraints for name in cut.holds.arguments)]
    return {name: str(model.defaults.get(name, "")) for name in [*names, *model.defaults]}


def _responses(model: Model, space: ParameterSpace) -> Array:
    """H/H0 summed over a few redshifts, at fixed points of the prior; 0 outside the constraints."""
    points = space.from_unit(lattice(_PROBES, space.dimension))
    allowed = replace(space, constraints=model.constraints).allows(points)
    with np.errstate(all="ignore"):
        rates = Background(model, space.values(points)).e(_PROBE_REDSHIFTS)
    return np.asarray(np.nan_to_num(rates).sum(axis=1) * allowed)


def _constraints(header: Mapping[str, Any], given: Model | None, path: Path) -> tuple[Constraint, ...]:
    """A constraint is code, which a network's file neither holds nor points to."""
    if given is None and header["built_in"]:
        given = built_in(header["model"])
    if given is None:
        return ()
    if [constraint.description for constraint in given.constraints] != header["constraints"]:
        raise InputError(f"{path} was trained for the model {header['model']}, with other constraints.")
    return given.constraints
