"""What the numbers say. Every verdict here is worked out from them."""

import numpy as np

from friedmann.inference.posterior import Check
from friedmann.networks.ablation import FULL, NOISE
from friedmann.studies.finite_temperature.design import NAMES, TERMS
from friedmann.studies.finite_temperature.minima import AS_PUBLISHED, Variant
from friedmann.studies.finite_temperature.published import POPULATIONS
from friedmann.studies.finite_temperature.study import Results

# In the distance's units, μK². CLASS's own scatter about a smooth function is about 5.
EMULATOR_TOLERANCE = 8.0


def gain(variant: Variant) -> float:
    """How far both extra terms lower the distance."""
    return variant.minima[6].distance - variant.minima[8].distance


def nonzero_terms(variant: Variant) -> list[str]:
    """The terms that the 8-parameter minimum moves by more than the solver's scatter can hide."""
    lcdm, best = variant.minima[6], variant.minima[8]
    return [term for term in variant.terms if abs(best.point[term] - lcdm.point[term]) > best.widths[term]]


def conclusion(results: Results) -> list[str]:
    return [_minima(results), _surrogates(results), _ablation(results), _treatments(results)]


def _minima(results: Results) -> str:
    variant, scatter = results.variants[AS_PUBLISHED], results.scatter
    six, seven, eight = (variant.minima[count].distance for count in (6, 7, 8))
    verdict = (
        "more than the solver's scatter of {:.1f}, so this target prefers them to plain ΛCDM"
        if gain(variant) > scatter
        else "within the solver's scatter of {:.1f}, so this target gives no evidence for them"
    ).format(scatter)
    nonzero = nonzero_terms(variant)
    terms = (
        f"At the 8-parameter minimum, the terms that differ from zero are: {', '.join(nonzero)}."
        if nonzero
        else "At the 8-parameter minimum both terms are zero within the scatter."
    )
    text = (
        f"The least distance is {six:.1f} for plain ΛCDM, {seven:.1f} with Omega_Lambda3, and {eight:.1f} "
        f"with both terms. Together they gain {gain(variant):.1f}, which is {verdict}. {terms}"
    )
    if results.paper_optima:
        _, claimed, *_ = POPULATIONS[8]
        side = "below" if six < claimed else "above"
        text += (
            f" Plain ΛCDM, which the paper does not optimise, lies {side} the paper's least distance of "
            f"{claimed}, which came from an older CLASS."
        )
    return text


def _surrogates(results: Results) -> str:
    predicted, actual = np.array([(each.predicted, each.actual) for each in results.optima.values()]).T
    return (
        f"The surrogates predict minima from {predicted.min():.1f} to {predicted.max():.1f}. "
        f"CLASS gives {np.nanmin(actual):.1f} to {np.nanmax(actual):.1f} at the same points."
    )


def _ablation(results: Results) -> str:
    ablation = results.local_ablation
    ratios = [f"{ablation.mean(name) / ablation.mean(FULL):.1f} for {name}" for name in (*TERMS, NOISE)]
    felt = [name for name in NAMES if ablation.matters(name)]
    return (
        f"Near the minimum, removing a feature multiplies the error by {', '.join(ratios)}. Of the "
        f"{len(NAMES)} parameters, {len(felt)} beat that control. Ablation measures how much the "
        "distance varies along a parameter over the grid that was chosen. It cannot show that a parameter "
        "improves the fit: one whose true value is zero scores as well."
    )


def _treatments(results: Results) -> str:
    others = {name: variant for name, variant in results.variants.items() if name != AS_PUBLISHED}
    gains = ", ".join(f"{gain(variant):.1f} with {name}" for name, variant in others.items())
    beyond = [name for name, variant in others.items() if gain(variant) > results.scatter]
    verdict = (
        f"The gain exceeds the scatter with: {'; '.join(beyond)}." if beyond else "None exceeds the scatter."
    )
    usual, newtonian = (
        results.variants[name].responses[TERMS[0]] for name in (AS_PUBLISHED, "Newtonian gauge")
    )
    return (
        f"The two extra parameters gain {gains}. {verdict} In Newtonian gauge the spectrum responds to "
        f"{TERMS[0]} {newtonian / usual:.2g} times as strongly as in synchronous gauge."
    )


def checks(results: Results) -> list[Check]:
    emulator, scatter = results.emulator, results.scatter
    unspent = max(minimum.unspent for minimum in results.minima.values())
    # The scatter enters twice: at the point itself, and wherever the next step would land.
    allowed = 2 * scatter
    return [
        Check(
            "emulator accuracy",
            scatter <= EMULATOR_TOLERANCE,
            f"{scatter:.1f} μK² rms on {len(emulator.errors)} fresh calls of CLASS; at most "
            f"{EMULATOR_TOLERANCE:g} is allowed.",
        ),
        Check(
            "minima converged",
            unspent <= allowed,
            f"One more Gauss-Newton step would change a spectrum by {unspent:.1f} μK²; at most twice the "
            f"scatter, {allowed:.1f}, is allowed. Past that, the distances are only upper bounds.",
        ),
    ]
