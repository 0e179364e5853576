"""The minimum of a surrogate, held inside the region it was trained on (Hatefi et al., B.2 and B.4)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from friedmann.arrays import Array
from friedmann.errors import InputError
from friedmann.networks.region import Region
from friedmann.networks.surrogate import Surrogate

GRADIENT_TOLERANCE = 1e-7
_MOST_ITERATIONS = 1000
_EDGE = 0.99


@dataclass(frozen=True, eq=False)
class Optimum:
    """The best point found, the surrogate's value there, and why the search stopped.

    `trace` holds the value at the start and after each accepted step. `on_edge` means that the surrogate
    may go on falling outside its table: scan further that way.
    """

    point: Array
    value: float
    reason: str
    on_edge: bool
    trace: Array


def minimise_bfgs(surrogate: Surrogate) -> Optimum:
    """BFGS with exact gradients, from the training row with the lowest prediction.

    A ReLU network is piecewise linear, so its minimum is a kink where the gradient does not vanish. SciPy's
    strong Wolfe search gives up at the first such kink; the weak one of Lewis & Overton (2013) follows it.
    A trial point outside the region counts as the edge point on its ray, plus a penalty.
    """
    region, penalty = Region.around(surrogate.inputs), float(surrogate.response_scaling.sd)

    def objective(position: Array) -> tuple[float, Array]:
        depth = max(region.depth(position), 1.0)
        point = region.point(position / depth)
        value, slope = float(surrogate.predict(point)), region.axes @ surrogate.gradient(point)
        if depth == 1:
            return value, slope
        face = region.faces[np.argmax(region.faces @ position)]
        return value + penalty * (depth - 1), slope / depth + face * (penalty - slope @ position / depth**2)

    position = region.position(surrogate.inputs[np.argmin(surrogate.predict(surrogate.inputs))])
    value, slope = objective(position)
    inverse_hessian, trace = np.eye(len(position)) / penalty, [value]
    reason = f"it reached {_MOST_ITERATIONS} iterations"
    for _ in range(_MOST_ITERATIONS):
        if np.linalg.norm(slope) < GRADIENT_TOLERANCE * penalty:
            reason = f"the standardised gradient fell below {GRADIENT_TOLERANCE:g}"
            break
        found = _line_search(objective, position, value, slope, -inverse_hessian @ slope)
        if found is None:
            where = "the edge of the trained region" if region.depth(position) > _EDGE else "a ReLU kink"
            size = np.linalg.norm(slope) / penalty
            reason = f"no step lowered the value at {where}, with a standardised gradient of {size:.2g}"
            break
        step, value, new_slope = found
        change = new_slope - slope
        shear = np.eye(len(step)) - np.outer(step, change) / (step @ change)
        inverse_hessian = shear @ inverse_hessian @ shear.T + np.outer(step, step) / (step @ change)
        position, slope = position + step, new_slope
        trace.append(value)
    return _optimum(surrogate, region, position / max(region.depth(position), 1.0), reason, trace)


def _line_search(
    objective: Callable[[Array], tuple[float, Array]], start: Array, value: float, slope: Array, ray: Array
) -> tuple[Array, float, Array] | None:
    """Bisect for a step that lowers the value and flattens the slope: (step, value, slope) there."""
    descent, low, high, length = slope @ ray, 0.0, np.inf, 1.0
    for _ in range(50 if descent < 0 else 0):
        new_value, new_slope = objective(start + length * ray)
        if new_value >= value + 1e-4 * length * descent:
            high = length
        elif new_slope @ ray < 0.9 * descent:
            low = length
        else:
            return length * ray, new_value, new_slope
        length = min((low + high) / 2, 2 * length)
    return None


def anneal(
    surrogate: Surrogate,
    *,
    temperature: float = 1e4,
    cooling: float = 0.99,
    steps: int = 20_000,
    seed: int = 0,
) -> Optimum:
    """Simulated annealing from a random training row, at `temperature` × `cooling`^step.

    A rise Δ is accepted with probability exp(−Δ / T), and a proposal outside the region never. Proposals are
    Gaussian, shaped like the table, with sizes drawn log-uniformly from 0.001 to 1 of its spread.
    """
    if not (temperature > 0 and 0 < cooling <= 1 and steps > 0):
        raise InputError("Annealing needs a positive temperature and step count, and cooling in (0, 1].")
    region, random = Region.around(surrogate.inputs), np.random.default_rng(seed)
    start = random.choice(surrogate.inputs)
    best = position = region.position(start)
    trace = [lowest := float(surrogate.predict(start))]
    for step in range(steps):
        proposal = position + 10 ** random.uniform(-3, 0) * random.normal(size=len(position))
        if region.depth(proposal) > 1:
            continue
        value = float(surrogate.predict(region.point(proposal)))
        if value - trace[-1] < temperature * cooling**step * random.exponential():
            position = proposal
            trace.append(value)
            if value < lowest:
                best, lowest = position, value
    return _optimum(surrogate, region, best, f"it took {steps} steps and accepted {len(trace) - 1}", trace)


def _optimum(
    surrogate: Surrogate, region: Region, position: Array, reason: str, trace: list[float]
) -> Optimum:
    # Clipping only undoes the rounding of the change of coordinates.
    point = np.clip(region.point(position), surrogate.inputs.min(axis=0), surrogate.inputs.max(axis=0))
    on_edge = region.depth(position) > _EDGE
    return Optimum(point, float(surrogate.predict(point)), reason, on_edge, np.array(trace))
