"""Parameters at which a user's simulator always raises an error, and which the posterior so leaves out."""

import numpy as np

from friedmann.arrays import Array
from friedmann.inference.posterior import Check, Posterior
from friedmann.inference.simulation.simulator import BatchedSimulator
from friedmann.inference.target import Target
from friedmann.usercode.faults import describe_exception

_POINTS, _REPEATS = 1000, 20
# A third of a width beyond the posterior is as far as its neighbourhood goes.
_NUDGE, _MOST_LOST = 0.33, 0.002


def error_checks(target: Target, posterior: Posterior) -> list[Check]:
    """A failed check if those parameters border on the posterior.

    An error that comes only with some of the noise cuts nothing, and NaN is the way to say "impossible".
    """
    runs, space, rng = target.simulate, target.space, np.random.default_rng(0)
    if not isinstance(runs, BatchedSimulator) or runs.last_error is None:
        return []
    estimates = [posterior[name] for name in space.names]
    means, widths = np.array([(each.mean, each.sd) for each in estimates]).T
    if posterior.weights is None:
        points = means + widths * rng.standard_normal((_POINTS, len(means)))
    else:
        draws = posterior.draw(_POINTS)
        points = draws + _NUDGE * rng.choice([-1, 1], (_POINTS, 1)) * (rng.permutation(draws) - means)

    def error_at(point: Array) -> Exception | None:
        runs.last_error = None
        runs(point[None], rng)
        return runs.last_error

    lost = 0
    for point in points[np.isfinite(space.log_prior(points))]:
        lost += all(error_at(point) is not None for _ in range(_REPEATS))
        if lost > _MOST_LOST * _POINTS and runs.last_error is not None:
            detail = (
                f"{runs.simulator.name} raised {describe_exception(runs.last_error)}, always, at "
                "parameters that cut into the posterior. Mend the code; or, if they really are impossible, "
                "narrow the prior or return NaN."
            )
            return [Check("no error cuts the posterior", False, detail)]
    return []
