"""ParamANN: an ensemble of small networks that maps data to each parameter's posterior mean and width.

The heteroscedastic loss is least at the posterior mean and variance, whatever the posterior's shape.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from friedmann.arrays import Array, Values, blocks
from friedmann.errors import InputError
from friedmann.inference.agreement import agreement_check
from friedmann.inference.posterior import Check, Estimate, Posterior, posterior_from_estimates, varying
from friedmann.inference.samplers import exact
from friedmann.inference.simulation.calibration import residual_check
from friedmann.inference.simulation.network import Groups, Network, shared_fields
from friedmann.inference.simulation.polynomial import covariance, whitening
from friedmann.inference.simulation.region import from_unit
from friedmann.inference.simulation.sets import SIMULATOR_DRAWS, training_set
from friedmann.inference.simulation.source import SimulationSource
from friedmann.inference.target import Target
from friedmann.networks import recipe as networks
from friedmann.networks import trainer
from friedmann.networks.ensemble import Ensemble
from friedmann.parameters.space import ParameterSpace

_LARGEST_OUTPUT = 1e30


@dataclass(frozen=True)
class Schedule:
    """How ParamANN is trained. The defaults are tuned for accuracy per second.

    Attributes:
        kept: How many of the simulations, the nearest to the data, a network for one dataset uses.
        validation, test: How many of those are held out.
        plain: Do as the paper does: simulate the whole prior, standardise each measurement without
            compressing, and leave the targets unscaled.
    """

    network: networks.Recipe = networks.Recipe((32, 32), 8, 256, 4e-3, "heteroscedastic", cosine_decay=True)  # noqa: RUF009
    members: int = 8
    simulations: int = 1_000_000
    kept: int = 360_000
    validation: int = 5000
    test: int = 5000
    plain: bool = False


PAPER = Schedule(
    networks.Recipe((20,), 100, 128, 5e-4, "heteroscedastic"),
    members=100,
    simulations=120_000,
    kept=120_000,
    validation=15_000,
    test=5000,
    plain=True,
)


@dataclass(frozen=True, eq=False)
class Standardisation:
    """The networks see x = (inputs − centre) axes, and learn (targets − offset − x slopes) / scale."""

    centre: Array
    axes: Array
    offset: Array
    slopes: Array
    scale: Array

    @classmethod
    def fit(cls, inputs: Array, targets: Array, plain: bool) -> "Standardisation":
        centre, count = inputs.mean(axis=0), targets.shape[1]
        if plain:
            axes = np.diag(1 / np.maximum(inputs.std(axis=0), 1e-100))
            return cls(centre, axes, np.zeros(count), np.zeros((len(centre), count)), np.ones(count))
        axes, offset = whitening(covariance(inputs)), targets.mean(axis=0)
        white = (inputs - centre) @ axes
        slopes = white.T @ (targets - offset) / len(white)
        return cls(centre, axes, offset, slopes, (targets - white @ slopes).std(axis=0))

    def features(self, inputs: Array) -> Array:
        return np.asarray((inputs - self.centre) @ self.axes)

    def baseline(self, features: Array) -> Array:
        return np.asarray(self.offset + features @ self.slopes)


@dataclass(frozen=True, eq=False)
class MomentNetwork(Network):
    """A trained ParamANN. A `plain` one takes the data uncompressed."""

    plain: bool
    scaling: Standardisation
    ensemble: Ensemble

    def moments(self, data: Array) -> tuple[Array, Array]:
        with np.errstate(all="ignore"):
            return self.moments_from_inputs(data if self.plain else self.compression(data))

    def moments_from_inputs(self, inputs: Array) -> tuple[Array, Array]:
        """The variance is the members' mean variance plus the spread of their means."""
        features = self.scaling.features(inputs)
        mean, variance = np.empty((2, len(inputs), len(self.names)))
        for rows in blocks(len(inputs)):
            means, log_variances = np.split(self.ensemble.predict(features[rows]), 2, axis=2)
            mean[rows] = means.mean(axis=0)
            variance[rows] = np.exp(log_variances).mean(axis=0) + means.var(axis=0)
        mean = self.scaling.baseline(features) + self.scaling.scale * mean
        # Far from the simulations the outputs overflow. Such data are out of distribution.
        mean, width = np.nan_to_num([mean, self.scaling.scale * np.sqrt(variance)], nan=np.inf)
        return mean.clip(-_LARGEST_OUTPUT, _LARGEST_OUTPUT), width.clip(1e-300, _LARGEST_OUTPUT)

    def stored(self) -> tuple[dict[str, Any], Groups]:
        learnt = {"scaling": vars(self.scaling), "ensemble": self.ensemble.to_arrays()}
        header, shared = super().stored()
        return header | {"plain": self.plain}, {**shared, **learnt}


def restore(space: ParameterSpace, header: Mapping[str, Any], groups: Groups) -> MomentNetwork:
    learnt = Standardisation(**groups["scaling"]), Ensemble.from_arrays(groups["ensemble"])
    return MomentNetwork(*shared_fields(header, groups), header["plain"], *learnt)


def infer(
    target: Target, seed: int, recipe: Schedule | None = None, simulations: int | None = None
) -> Posterior:
    """Means and widths of the sampled and derived parameters, learnt from simulations alone.

    `diagnostics` holds `training_loss` and `validation_loss` (members, epochs), and `test_truths`,
    `test_means` and `test_widths` (test simulations, parameters).
    """
    return train(target, seed, recipe, simulations, amortised=False)[1]


def train(
    target: Target,
    seed: int,
    recipe: Schedule | None = None,
    simulations: int | None = None,
    amortised: bool = True,
) -> tuple[MomentNetwork, Posterior]:
    """A network and its answer for the target's data. An `amortised` one serves the whole prior."""
    recipe = recipe or _default_recipe(target, amortised)
    source = SimulationSource(target, np.random.default_rng(seed))
    focus = None if amortised or recipe.plain else source.observed
    simulations = recipe.simulations if simulations is None else simulations
    drawn = training_set(source, simulations, recipe.kept, focus, compress=not recipe.plain)
    quantities, left_out = _quantities(target, from_unit(target.space, drawn.unit))
    names, truths = tuple(quantities), np.column_stack(list(quantities.values()))
    training, validation, test = drawn.split(recipe.validation, recipe.test)

    scaling = Standardisation.fit(drawn.inputs[training], truths[training], recipe.plain)
    features, rows = scaling.features(drawn.inputs), np.arange(len(drawn))
    ensemble = trainer.train(
        features,
        (truths - scaling.baseline(features)) / scaling.scale,
        recipe.network,
        trainer.member_seeds(seed, recipe.members),
        training_rows=rows[training],
        validation_rows=rows[validation],
        description="Training ParamANN",
    )
    network = MomentNetwork(names, drawn.compression, drawn.distribution, recipe.plain, scaling, ensemble)

    (mean,), (width,) = network.moments(source.observed[None])
    estimates = {name: Estimate.gaussian(*pair) for name, *pair in zip(names, mean, width, strict=True)}
    with np.errstate(all="ignore"):
        test_means, test_widths = network.moments_from_inputs(drawn.inputs[test])
        residuals = (truths[test] - test_means) / test_widths
    checks = [drawn.distribution.check(drawn.compression, source.observed), residual_check(names, residuals)]
    if target.log_likelihood is not None and checks[0].passed:
        estimates, check = _against_likelihood(target, estimates, seed)
        checks.append(check)
    diagnostics = {
        "training_loss": ensemble.training_loss,
        "validation_loss": ensemble.validation_loss,
        "test_truths": truths[test],
        "test_means": test_means,
        "test_widths": test_widths,
    }
    return network, posterior_from_estimates(
        "paramann",
        target,
        estimates,
        checks=tuple(checks),
        remarks=source.remarks,
        left_out=left_out,
        details={**source.details, "rounds": drawn.rounds, "members": recipe.members},
        diagnostics=diagnostics,
    )


def _default_recipe(target: Target, amortised: bool) -> Schedule:
    recipe = Schedule()
    if target.log_likelihood is None:
        return replace(recipe, simulations=SIMULATOR_DRAWS, network=replace(recipe.network, epochs=30))
    if amortised:
        return replace(recipe, network=replace(recipe.network, hidden=(48, 48)))
    return recipe


def _quantities(target: Target, points: Array) -> tuple[Values, dict[str, str]]:
    """The sampled parameters and the derived ones that can be learnt, with a remark on any that cannot."""
    sampled = dict(zip(target.space.names, points.T, strict=True))
    derived, remarks = varying(target, target.derived(points), None, "ParamANN's simulations")
    return sampled | {name: column for name, column in derived.items() if name not in sampled}, remarks


def _against_likelihood(
    target: Target, estimates: dict[str, Estimate], seed: int
) -> tuple[dict[str, Estimate], Check]:
    """Compare with samples of the likelihood, which the network never saw. They show separate modes too."""
    name = "matches the likelihood"
    try:
        sampled = exact.infer(target, seed, ess=2000)
    except InputError as error:
        return estimates, Check(name, False, str(error))
    if failed := [check.detail for check in sampled.checks if not check.passed]:
        return estimates, Check(name, False, f"Importance sampling failed, so it cannot tell. {failed[0]}")
    check = agreement_check(name, estimates, sampled.parameters, sampled.ess or 1, "importance sampling")
    return {n: replace(e, modes=sampled.parameters.get(n, e).modes) for n, e in estimates.items()}, check
