"""Whether the model fits each dataset, and whether the datasets agree with each other."""

import math
from dataclasses import dataclass, replace

import numpy as np

from friedmann.arrays import Array
from friedmann.datasets.dataset import Dataset
from friedmann.inference.digits import log_p_of_chi2, sigmas_of_chi2
from friedmann.inference.posterior import Check
from friedmann.parameters.priors import Gaussian
from friedmann.problem.problem import Problem
from friedmann.problem.separate_fits import SeparateFit, SeparateFits
from friedmann.theory.step import confirmed

_SMALLEST_P = 1e-3
# Errors are plainly too large if χ² is under this share of its degrees of freedom, and this unlikely.
_LOW_CHI2, _LOW_CHI2_P = 0.25, 1e-6
# Data that follow the model to this share of their values are a mock without noise, and test no errors.
_NO_NOISE = 1e-3
_FEWEST_SHARED = 0.2
# Curvatures do not show what is shared through a prior's edge or a one-sided limit, but a rise in χ² does.
_CLEAR_RISE = 4.0


@dataclass(frozen=True)
class Disagreement:
    """The rise in χ² when two sides are fitted together, which has a degree of freedom for each parameter
    that both measure: Q_DMAP of Raveri & Hu (2019, arXiv:1806.04649)."""

    sides: str
    rise: float
    shared: float

    @property
    def freedom(self) -> int:
        return max(1, round(self.shared))

    @property
    def p_value(self) -> float:
        return _p_value(self.rise, self.freedom)

    @property
    def sigma(self) -> float:
        return sigmas_of_chi2(self.rise, self.freedom)


def _p_value(chi2: float, freedom: int) -> float:
    return math.exp(log_p_of_chi2(chi2, max(freedom, 1)))


def fit_checks(fits: SeparateFits) -> tuple[list[Check], dict[str, float]]:
    """The checks of goodness and agreement, and each tension in σ.

    Fits on an emulator are held near the joint one, which understates a tension. So they are let go, and if
    the data then disagree, CLASS decides.
    """

    def let_go(problem: Problem) -> tuple[tuple[list[Check], dict[str, float]], Array]:
        far = replace(fits, problem=problem, far=True)
        return _checks(far), np.array(far.emulated)

    def passed(checks: list[Check]) -> bool:
        return all(check.passed for check in checks)

    checks, tensions = _checks(fits)
    if not fits.strained or not passed(checks) or passed(let_go(fits.problem)[0][0]):
        return checks, tensions
    (checks, tensions), verdict = confirmed(fits.problem, let_go, "the separate fits")
    return [*checks, *verdict], tensions


def _checks(fits: SeparateFits) -> tuple[list[Check], dict[str, float]]:
    datasets, joint = fits.problem.datasets, fits.joint()
    alone = [joint] if len(datasets) == 1 else [fits.fit((dataset,)) for dataset in datasets]
    tensions = [t for t in _tensions(fits, joint, alone) if t.shared > _FEWEST_SHARED or t.rise > _CLEAR_RISE]
    agreement = _agreement(tensions, lower_limit=fits.problem.requirements.solver and not fits.far)
    return [*_goodness(fits, alone), *agreement], {t.sides: t.sigma for t in tensions}


def _goodness(fits: SeparateFits, alone: list[SeparateFit]) -> list[Check]:
    """Each dataset at its own best fit, so that tension is not taken for a bad fit.

    One by one as well as summed, because supernovae fit too well and would hide a bad fit to anything else.
    """
    parts = [
        (dataset, fit, max(points - round(fit.parameters), 0))
        for dataset, fit in zip(fits.problem.datasets, alone, strict=True)
        if (points := dataset.facts.degrees_of_freedom) is not None
    ]
    if not parts:
        return []
    chi2, freedom = sum(fit.chi2 for _, fit, _ in parts), sum(count for *_, count in parts)
    p_value = _p_value(chi2, freedom)
    subject = "χ²" if len(alone) == 1 else "With each dataset at its own best fit, χ²"
    detail = f"{subject} = {chi2:.2f} for {freedom} degrees of freedom (p = {p_value:.2g})."
    poor, too_good = not p_value > _SMALLEST_P, False
    for dataset, fit, count in parts:
        high = not _p_value(fit.chi2, count) > _SMALLEST_P / len(parts)
        low = _errors_too_large(fits, dataset, fit, count)
        if (high or low) and len(parts) > 1:
            detail += f" {dataset.facts.name} alone has χ² = {fit.chi2:.1f} for {count}."
        poor, too_good = poor or high, too_good or low
    detail += " No point in the priors fits the data: check their units, the priors and the model." * poor
    detail += too_good * (
        " The data scatter far less than their errors. Check that those are standard deviations in the "
        "values' unit, not variances or percentages, and that a covariance is not its inverse or missing."
    )
    return [Check("goodness of fit", not (poor or too_good), detail)]


def _errors_too_large(fits: SeparateFits, dataset: Dataset, fit: SeparateFit, freedom: int) -> bool:
    if not fit.chi2 < _LOW_CHI2 * freedom or 1 - _p_value(fit.chi2, freedom) > _LOW_CHI2_P:
        return False
    panels = dataset.panels(fits.problem.predictions(fit.point[None]))
    noise_free = (
        np.linalg.norm(p.measured - p.predicted) < _NO_NOISE * np.linalg.norm(p.measured) for p in panels
    )
    return not (panels and all(noise_free))


def _tensions(fits: SeparateFits, joint: SeparateFit, alone: list[SeparateFit]) -> list[Disagreement]:
    """Each dataset against the others, and all of them against the user's Gaussian priors."""
    problem, datasets, tensions = fits.problem, fits.problem.datasets, []
    for index, fit in enumerate(alone if len(alone) > 2 else alone[: len(alone) - 1]):
        others = (*datasets[:index], *datasets[index + 1 :])
        rest = fits.fit(others) if len(others) > 1 else alone[1]
        sides = f"{datasets[index].facts.name} and {others[0].facts.name if len(others) == 1 else 'the rest'}"
        shared = fit.parameters + rest.parameters - joint.parameters
        tensions.append(Disagreement(sides, joint.chi2 - fit.chi2 - rest.chi2, shared))
    own = {(name, prior) for dataset in datasets for name, prior in dataset.facts.parameters.items()}
    pulls = {
        name: ((value - prior.mean) / prior.sd) ** 2
        for (name, prior), value in zip(problem.space.priors.items(), fits.best, strict=True)
        if isinstance(prior, Gaussian) and (name, prior) not in own and name not in problem.model.latent
    }
    if pulls:
        free = fits.fit(datasets, released=tuple(pulls))
        rise = joint.chi2 + sum(pulls.values()) - free.chi2
        # The priors measure their own parameters; what they share is what the data measure of those.
        shared = free.parameters - fits.joint(held=tuple(pulls)).parameters
        tensions.append(Disagreement(f"the data and the Gaussian prior on {', '.join(pulls)}", rise, shared))
    return tensions


def _agreement(tensions: list[Disagreement], lower_limit: bool) -> list[Check]:
    """With an emulator the separate fits stay near the joint one, so the rise in χ² is a `lower_limit`."""
    if not tensions:
        return []
    worst = min(tensions, key=lambda tension: tension.p_value)
    passed = worst.p_value > _SMALLEST_P / len(tensions)
    detail = (
        f"The {'largest ' * (len(tensions) > 1)}tension is {'at least ' * lower_limit}{worst.sigma:.1f}σ, "
        f"between {worst.sides}: together their χ² rises by {max(worst.rise, 0):.1f}, for {worst.freedom} "
        f"shared parameter{'s' * (worst.freedom > 1)}."
    )
    advice = (
        " In this model they contradict each other, and their joint fit describes neither. Fit them apart."
    )
    return [Check("datasets agree", passed, detail + advice * (not passed))]
