"""Whether the data can tell a model's parameters apart: none idle, and no exact degeneracy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from friedmann.arrays import Array
from friedmann.cosmology.histories.field import Potential
from friedmann.cosmology.parts.dark_energy import DarkEnergy
from friedmann.cosmology.parts.part import IMPLIED
from friedmann.datasets.dataset import Dataset, Simulated
from friedmann.errors import InputError
from friedmann.parameters.priors import Gaussian
from friedmann.problem.derived_prior import DerivedPrior
from friedmann.problem.own_datasets import checked_chi2
from friedmann.problem.problem import Problem
from friedmann.theory.derived import ingredients

_FEW = 12
_STEPS = np.logspace(-2, -7, 6)  # of the distance to the prior's nearer end
_OFFSETS, _WEIGHTS = (-2, -1, 2, 1), np.array([-1, 8]) / 12
_ROUNDING = 1e-11  # the share of a prediction above which a change is real
# For a Jacobian with unit columns: the error allowed in one, the singular value below which a combination is
# unseen, and how far the singular values must drop there.
_SLOPE_ERROR, _SINGULAR, _DROP = 1e-8, 1e-7, 1e3


@dataclass(frozen=True)
class _View:
    """What the data see of a model, as blocks of numbers for each point."""

    problem: Problem
    z: Array

    @cached_property
    def _cheap(self) -> list[Dataset]:
        return [dataset for dataset in self.problem.datasets if not self.problem.needs_solver(dataset)]

    def predictions(self, points: Array) -> list[Array]:
        """Mock data with the same noise in every call. Spectra see all that the solver is told."""
        background = self.problem.predictions(points)
        blocks = [
            d.simulate(background, np.random.default_rng(0)) for d in self._cheap if isinstance(d, Simulated)
        ]
        if (needs := self.problem.requirements).solver:
            calibrations = (name for d in self.problem.datasets for name in d.facts.parameters)
            blocks += [
                np.log(background.e(self.z)),
                *background.outline(needs.predictions - IMPLIED.keys()).values(),
            ]
            blocks += [background.values[name][:, None] for name in calibrations]
        return blocks

    def scores(self, points: Array) -> list[Array]:
        """The χ² of data that show nothing else, such as a user's likelihood."""
        background = self.problem.predictions(points)
        return [checked_chi2(d, background)[:, None] for d in self._cheap if not isinstance(d, Simulated)]

    def history(self, points: Array) -> list[Array]:
        """H²/H0² at any time, whether the data look there or not."""
        return list(self.problem.predictions(points).e2(np.geomspace(1e-2, 1e6, 33)).T[:, :, None])


@dataclass(frozen=True)
class _PotentialView(_View):
    """All that any data could see of a field. Its solver's own errors would hide an exact degeneracy."""

    potential: Potential

    def predictions(self, points: Array) -> list[Array]:
        problem, model = self.problem, self.problem.model
        needs = problem.requirements
        elsewhere = {*model.standard, *model.arguments_for(needs.predictions, without=model.history)}
        # Unless the data measure it, H0 acts only where the potential takes it.
        elsewhere -= set() if needs.H0 or "r_d" in problem.names else {"H0"}
        for dataset in problem.datasets:
            elsewhere.update(dataset.facts.parameters)
            if isinstance(dataset, DerivedPrior):
                elsewhere.update(ingredients(dataset.quantity, model))
        values, own = problem.predictions(points).values, set(model.parameters) - elsewhere
        others = (values[name][:, None] for name in problem.names if name not in own)
        return [*self.potential.outline(values), *others]


def _differ(before: Sequence[Array], after: Sequence[Array]) -> Array:
    """For each row, whether any block has changed by more than rounding."""
    changed = np.zeros(1, dtype=bool)
    for old, new in zip(before, after, strict=True):
        changed = changed | _moved(old, new) | (np.isinf(new) != np.isinf(old)).any(axis=1)
    return changed


def _moved(old: Array, new: Array) -> Array:
    return np.asarray(np.abs(new - old).max(axis=1) > _ROUNDING * np.abs(old).max(axis=1))


def _swapped(points: Array, column: int) -> Array:
    """The points, each with one parameter taken from its neighbour."""
    swapped = points.copy()
    swapped[:, column] = np.roll(points[:, column], 1)
    return swapped


def _require_each_to_act(view: _View, points: Array) -> None:
    problem, model = view.problem, view.problem.model
    functions = [*(constraint.holds for constraint in model.constraints), *model.derived.values()]
    own = set(model.arguments_for(problem.requirements.predictions)) - {
        name for function in functions for name in function.arguments
    }
    idle = [column for column, name in enumerate(problem.names) if name in own]
    # A parameter may act in only a corner of the prior, or between the nodes of the quick quadrature.
    fine = _View(replace(problem, fine_grid=True), view.z)
    for seer, some in ((view, points[:_FEW]), (view, points), (fine, points[:_FEW])):
        for look in (seer.predictions, seer.scores):
            before = look(some) if idle else []
            idle = [column for column in idle if not _differ(before, look(_swapped(some, column))).any()]
    if not idle:
        return
    name = problem.names[idle[0]]
    if _differ(view.history(points[:64]), view.history(_swapped(points[:64], idle[0]))).any():
        raise InputError(
            f"The parameter {name} of {model.name} changes nothing that these data measure. "
            f"Fix it (--fix {name}=VALUE), or add data from the redshifts at which it acts."
        )
    scaled = (
        " A factor on the whole dark-energy density cancels."
        if isinstance(model.history, DarkEnergy) and name in model.parameters
        else ""
    )
    raise InputError(f"The parameter {name} of {model.name} changes nothing: use it or remove it.{scaled}")


def _jacobians(view: _View, points: Array, columns: Sequence[int]) -> Array:
    """Shape (points, numbers, columns), by fourth-order differences, with unit columns.

    A wide prior says nothing of the scale on which a parameter acts, so each column takes the step that
    agrees best with the next. It is zero where no two agree, and its direction is unknown.
    """
    space = view.problem.space
    unit = space.to_unit(points)
    shifts = np.minimum(unit, 1 - unit)[:, None] * np.eye(space.dimension)[columns]
    shifts = np.multiply.outer(_STEPS, shifts)
    # One call for each offset, so that the mock noise of each row cancels.
    moved = (space.from_unit((unit[:, None] + o * shifts).reshape(-1, space.dimension)) for o in _OFFSETS)
    blocks = []
    for values in zip(*map(view.predictions, moved), strict=True):
        block = np.reshape(values, (len(_OFFSETS), *shifts.shape[:3], -1))
        size = np.abs(block[:, -1]).max(axis=(0, 2, 3))[:, None, None]
        blocks.append(np.tensordot(_WEIGHTS, block[2:] - block[:2], 1) / np.where(size == 0, 1, size))
    slopes = np.concatenate(blocks, axis=3)
    slopes /= np.linalg.norm(slopes, axis=3, keepdims=True)
    errors = np.nan_to_num(np.linalg.norm(np.diff(slopes, axis=0), axis=3, keepdims=True), nan=np.inf)
    best = np.take_along_axis(slopes, errors.argmin(axis=0)[None], axis=0)[0]
    return np.where(errors.min(axis=0) < _SLOPE_ERROR, best, 0).transpose(0, 2, 1)


def _unseen(jacobian: Array) -> tuple[Array, bool]:
    """Which columns take part in a combination that changes nothing, and whether that is exact.

    The singular values of a long smooth series fade by degrees. Those of an exact degeneracy drop at once.
    """
    acting, unseen = jacobian.any(axis=0), np.zeros(jacobian.shape[1], dtype=bool)
    _, singular, directions = np.linalg.svd(np.linalg.qr(jacobian[:, acting], mode="r"))
    rank = (singular > _SINGULAR).sum()
    unseen[acting] = np.linalg.norm(directions[rank:], axis=0) > 1e-5
    return unseen, bool(singular[rank - 1] > _DROP * singular[rank:].max(initial=1e-12))


def _degenerate(view: _View, points: Array, columns: Sequence[int]) -> list[str]:
    """The parameters that the data separate at none of the points where most of them act."""
    jacobians = _jacobians(view, points, columns)
    acting = jacobians.any(axis=1).sum(axis=1)
    if acting.max() < 2:
        return []
    unseen, exact = zip(*map(_unseen, jacobians[acting == acting.max()]), strict=True)
    always = np.all(unseen, axis=0) & (np.mean(exact) > 0.5)
    return [view.problem.names[column] for column in np.compress(always, columns)]


def _on_every_scale(problem: Problem, points: Array, columns: Sequence[int]) -> Array:
    """The points, with these parameters brought nearer to zero by factors of up to a million.

    In most of a very wide prior one term of a formula swamps the rest, and hides what separates them.
    """
    rng, shrunk = np.random.default_rng(0), points.copy()
    factors = 1e-6 ** rng.random((len(points), 1)) * 0.1 ** rng.random((len(points), len(columns)))
    nearest = np.clip(0, *problem.space.bounds)[columns]
    # A parameter whose prior is far from zero for its width, like H0, has no other scale.
    wide = np.abs(nearest) < 0.1 * np.ptp(problem.space.bounds, axis=0)[columns]
    shrunk[:, columns] = nearest + (points[:, columns] - nearest) * np.where(wide, factors, 1)
    return shrunk


def _degeneracy(view: _View, points: Array) -> tuple[str, ...]:
    problem = view.problem
    # A Gaussian prior measures its parameter, and so may a likelihood that we cannot look into.
    few = points[:_FEW]
    scores = view.scores(few)
    columns = [
        column
        for column, prior in enumerate(problem.space.priors.values())
        if not isinstance(prior, Gaussian) and not _differ(scores, view.scores(_swapped(few, column))).any()
    ]
    if len(columns) < 2 or not view.predictions(points[:1]):
        return ()
    # A near degeneracy may look exact in most of the prior, so a refusal takes many points.
    for count in (3, 36):
        some = np.vstack([points[:count], _on_every_scale(problem, points[-2 * count :], columns)])
        if len(names := _degenerate(view, some, columns)) < 2:
            return ()
    listed = f"{', '.join(names[:-1])} and {names[-1]}"
    if (measured := sum(dataset.facts.points for dataset in problem.datasets)) < len(columns):
        return (f"{measured} measurement(s) cannot separate {listed}: the priors set their ranges.",)
    raise InputError(
        f"{listed} are exactly degenerate in the model {problem.model.name} on these data: a change in one "
        f"can be undone by the rest. Fix one (--fix {names[-1]}=VALUE), give one a Gaussian prior, or add "
        "data that separate them."
    )


def check_identifiable(problem: Problem, points: Array, z: Array) -> tuple[str, ...]:
    """Raise InputError for an idle parameter or an exact degeneracy, judged at these physical points."""
    view = _View(problem, z)
    _require_each_to_act(view, points)
    remarks = _degeneracy(view, points)
    if isinstance(history := problem.model.history.function, Potential) and not remarks:
        return _degeneracy(_PotentialView(problem, z, history), points)
    return remarks
