"""The joint posterior from a normalising flow trained on simulations, corrected by the likelihood if any."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from friedmann.arrays import Array, blocks
from friedmann.inference.coordinates import Scaled
from friedmann.inference.posterior import Check, Posterior, posterior_from_samples
from friedmann.inference.samplers.exact import posterior_from_draws
from friedmann.inference.simulation.calibration import coverage_check, rank_check
from friedmann.inference.simulation.network import Groups, Network, shared_fields
from friedmann.inference.simulation.region import from_unit
from friedmann.inference.simulation.reweighting import reweight
from friedmann.inference.simulation.sets import SIMULATOR_DRAWS, training_set
from friedmann.inference.simulation.source import SimulationSource
from friedmann.inference.target import Target
from friedmann.networks.flow import Flow
from friedmann.parameters.space import ParameterSpace, lattice
from friedmann.progress import progress

_SIMULATIONS, _KEPT = 600_000, 200_000
_VALIDATION, _TEST = 4000, 4000
_RAW_DRAWS, _DRAWS_PER_TEST, _DRAWS_PER_DATASET = 40_000, 100, 512


@dataclass(frozen=True, eq=False)
class FlowNetwork(Network):
    """A trained flow over the sampled parameters of `space`."""

    space: ParameterSpace
    flow: Flow
    applies_constraints = True

    def sample(self, data: Array, count: int, rng: np.random.Generator) -> Array:
        """Draws for one dataset, less any that break a constraint. If all do, draws from the prior."""
        with np.errstate(all="ignore"):
            context = self.compression(data[None])
        points = from_unit(self.space, self.flow.sample(rng.random((count, len(self.names))), context)[0])
        allowed = self.space.allows(points)
        return points[allowed] if allowed.any() else self.space.sample(rng, count)

    def moments(self, data: Array) -> tuple[Array, Array]:
        uniform = lattice(_DRAWS_PER_DATASET, len(self.names))
        mean, width = np.empty((2, len(data), len(self.names)))
        with np.errstate(all="ignore"), progress("Applying the flow", len(data)) as advance:
            for rows in blocks(len(data), 128):
                unit, _, allowed = self.draws(self.compression(data[rows]), uniform[None])
                points = from_unit(self.space, unit.reshape(-1, len(self.names))).reshape(unit.shape)
                weights = allowed[..., None] / allowed.sum(axis=1)[:, None, None]
                mean[rows] = (weights * points).sum(axis=1)
                width[rows] = np.sqrt((weights * (points - mean[rows, None]) ** 2).sum(axis=1))
                advance(len(unit))
        return mean, width

    def draws(self, summaries: Array, uniform: Array) -> tuple[Array, Array, Array]:
        """For each summary and row of `uniform`: a point of the unit cube, ln q, and if it is allowed."""
        shape = len(summaries), *uniform.shape[1:]
        flat = np.broadcast_to(uniform, shape).reshape(-1, shape[2])
        unit, log_density = self.flow.sample(flat, summaries.repeat(shape[1], axis=0))
        allowed = self.space.allows(from_unit(self.space, unit))
        return unit.reshape(shape), log_density.reshape(shape[:2]), allowed.reshape(shape[:2])

    def stored(self) -> tuple[dict[str, Any], Groups]:
        header, shared = super().stored()
        return header, {**shared, "flow": self.flow.to_arrays()}


def restore(space: ParameterSpace, header: Mapping[str, Any], groups: Groups) -> FlowNetwork:
    return FlowNetwork(*shared_fields(header, groups), space, Flow.from_arrays(groups["flow"]))


def infer(target: Target, seed: int, simulations: int | None = None, steps: int | None = None) -> Posterior:
    """The flow's posterior, reweighted where there is a likelihood.

    `details` then holds the flow's own estimates as `raw`, and its `efficiency`. `diagnostics` holds
    `raw_samples`, the `validation_loss`, and for each held-out simulation the `ranks` of the true parameters
    and the `credibility` of the smallest joint region that holds them.
    """
    return train(target, seed, simulations, steps, amortised=False)[1]


def train(
    target: Target,
    seed: int,
    simulations: int | None = None,
    steps: int | None = None,
    amortised: bool = True,
) -> tuple[FlowNetwork, Posterior]:
    """A network and its answer for the target's data. An `amortised` one serves the whole prior."""
    from friedmann.networks.flow_training import default_steps, train_flow

    rng = np.random.default_rng(seed)
    source = SimulationSource(target, rng)
    if simulations is None:
        simulations = SIMULATOR_DRAWS if target.log_likelihood is None else _SIMULATIONS
    drawn = training_set(source, simulations, _KEPT, None if amortised else source.observed)
    training, validation, test = drawn.split(_VALIDATION, _TEST)
    steps = default_steps(training.stop) if steps is None else steps
    flow = train_flow(drawn.unit, drawn.inputs, training, validation, steps, seed)
    network = FlowNetwork(target.space.names, drawn.compression, drawn.distribution, target.space, flow)

    ranks, credibility = calibrate(network, drawn.unit[test], drawn.inputs[test], rng)
    points = network.sample(source.observed, _RAW_DRAWS, rng)
    resembles = drawn.distribution.check(drawn.compression, source.observed)
    raw = posterior_from_samples(
        "neural",
        target,
        points,
        np.ones(len(points)),
        ess=float(len(points)),
        checks=(resembles, rank_check(network.names, ranks), coverage_check(credibility)),
        remarks=source.remarks,
        details={**source.details, "rounds": drawn.rounds, "steps": steps},
        diagnostics={"ranks": ranks, "credibility": credibility, "validation_loss": flow.validation_loss},
    )
    if target.log_likelihood is None:
        return network, raw
    with np.errstate(all="ignore"):
        corrected = reweight(Scaled(target), flow, drawn.compression(source.observed[None]), rng)
    if corrected is None:
        failure = Check("importance weights", False, "Hardly any draw fits the data, so none is reweighted.")
        return network, replace(raw, checks=(*raw.checks, failure))
    draws, efficiency, checks = corrected
    estimates = {name: asdict(estimate) for name, estimate in raw.parameters.items()}
    return network, posterior_from_draws(
        "neural",
        Scaled(target),
        draws,
        checks=(*raw.checks, *checks),
        remarks=source.remarks,
        details={**raw.details, "efficiency": efficiency, "raw": estimates},
        diagnostics={**raw.diagnostics, "raw_samples": points},
    )


def calibrate(
    network: FlowNetwork, truths: Array, summaries: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The share of draws below each true parameter, and the share that are denser than the truth.

    Both are uniform on (0, 1) for a right flow. `truths` are in the unit cube.
    """
    uniform = rng.random((len(truths), _DRAWS_PER_TEST, truths.shape[1]))
    unit, log_density, allowed = network.draws(summaries, uniform)
    denser = log_density > network.flow.log_density(truths, summaries)[:, None]
    counts = (np.dstack([unit < truths[:, None], denser]) & allowed[..., None]).sum(axis=1)
    shares = (counts + rng.random(counts.shape)) / (allowed.sum(axis=1)[:, None] + 1)
    return shares[:, :-1], shares[:, -1]
