"""Generated fits to the CMB, with a parameter up to 6σ from the data: does the emulator's stated error hold?

Run `python benchmarks/emulator_error.py RESULTS.jsonl [FITS]`. Each fit's χ² is compared with that of CLASS's
own spectra, at its best fit and at fresh posterior samples. Fits that are in the file are not made again, so
a killed run resumes. The exit status is 1 if a fit passed the emulator's checks and is off by more than 0.25.
"""

import json
import sys
from pathlib import Path

import numpy as np

import friedmann as fr
from friedmann.inference.weights import normalised
from friedmann.theory import SolverOutput
from friedmann.theory.solver.settings import settings_for
from friedmann.theory.spectra import parameter_names, solve

LIMIT, FRESH, ESS = 0.25, 6, 1000
DESI = ["planck", "act-planck-lensing", "desi-dr2"]
SUBJECTS = [
    *[("lcdm", ["planck"])] * 3,
    ("lcdm", ["planck-tt"]),
    ("lcdm", ["planck", "planck-lensing"]),
    ("lcdm", DESI),
    ("wcdm", DESI),
    ("cpl", [*DESI, "des-y5"]),
]
# Each parameter's mean and width when it is free: with Planck, and then with DESI too.
MEASURED = {
    "H0": ((67.3, 0.6), (68.4, 0.3)),
    "omega_b": ((0.02236, 0.00015), (0.02255, 0.00013)),
    "omega_cdm": ((0.1202, 0.0014), (0.1177, 0.00065)),
    "n_s": ((0.9649, 0.0044), (0.9712, 0.0033)),
    "tau": ((0.054, 0.008), (0.062, 0.007)),
    "logA": ((3.045, 0.016), (3.058, 0.013)),
    "A_lens": ((1.18, 0.066), (1.07, 0.03)),
    "alpha_s": ((-0.005, 0.0067), (-0.003, 0.0067)),
    "N_eff": ((2.92, 0.19), (3.2, 0.18)),
    "Omega_k": ((-0.02, 0.008), (0.002, 0.0012)),
    "m_nu": ((0.0, 0.11), (0.0, 0.03)),
}
FREED = {"A_lens": "0:10", "alpha_s": "-1:1", "N_eff": "1:6", "Omega_k": "-0.3:0.3", "m_nu": "0:5"}


def generate(number):
    """One parameter is fixed 2σ to 6σ away, or has a prior that ends there. Another may be freed."""
    rng = np.random.default_rng([1, number])
    (model, data), name = SUBJECTS[rng.integers(len(SUBJECTS))], list(MEASURED)[number % len(MEASURED)]
    mean, width = MEASURED[name]["desi-dr2" in data]
    step = width * (1 if name == "m_nu" else rng.choice([-1, 1]))
    value = float(f"{max(mean + step * rng.uniform(2, 6), 0.02 if name == 'tau' else -1):.5g}")
    priors, fixed = {}, {"N_massive": 3} if name == "m_nu" else {}
    if rng.random() < 0.25:
        priors[name] = "{:.5g}:{:.5g}".format(*sorted([value, value + step]))
    else:
        fixed[name] = value
    if (freed := str(rng.choice(list(FREED)))) != name and rng.random() < 0.35:
        priors[freed] = FREED[freed]
    return model, data, priors, fixed


def chi2_of_class(problem, points):
    """With no emulator in the way."""
    windows, values = problem.requirements.windows, problem.space.values(points)
    values = {name: values[name] for name in parameter_names(problem.model) if name in values}
    results = solve(problem.model, values, settings_for(windows))
    bands = {w: np.array([w.apply(each.by_name) for each in results]) for w in windows}
    named = {name: np.array([each.derived[name] for each in results]) for name in results[0].derived}
    return problem.with_boltzmann(lambda _: SolverOutput(bands, named)).chi2(points)


def measure(number):
    model, data, priors, fixed = generate(number)
    problem = fr.define(model, data, priors=priors, fixed=fixed)
    posterior = fr.fit(problem, ess=ESS)
    rows = np.random.default_rng(1).choice(
        len(posterior.weights), FRESH, p=normalised(np.log(posterior.weights))
    )
    samples = problem.space.points(posterior.samples)[rows]
    log_likelihood = posterior.log_posterior[rows] - problem.space.log_prior(samples)
    emulated = np.append(posterior.chi2_min, 2 * (problem.target.log_normalisation - log_likelihood))
    errors = emulated - chi2_of_class(problem, np.vstack([problem.space.points(posterior.best_fit), samples]))
    stated = posterior.details["emulator"]
    return {
        "number": number,
        "fit": f"{model} on {', '.join(data)}; {priors | fixed}",
        # Tension fails other checks, which must not hide the emulator's error.
        "passed": all(check.passed for check in posterior.checks if check.name.startswith("emulator")),
        "source": stated["source"],
        "calls": posterior.solver_calls + stated["cached_calls"],
        "stated": [stated["best_fit_error"], stated["chi2_error"]],
        "found": [abs(errors[0]), np.sqrt(np.mean(errors[1:] ** 2))],
    }


def main(path, fits=44):
    path = Path(path)
    done = [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []
    for number in sorted(set(range(int(fits))) - {each["number"] for each in done}):
        done.append(measure(number))
        with path.open("a") as file:
            print(json.dumps(done[-1]), file=file)
        print(done[-1], flush=True)
    for source in ("shipped", "tested", "trained"):
        if passed := [each for each in done if each["passed"] and each["source"] == source]:
            best, rms = np.max([each["found"] for each in passed], axis=0)
            print(
                f"{len(passed)} {source} fits pass, off by at most {best:.2f} at best fit and {rms:.2f} rms."
            )
    wrong = [each["number"] for each in done if each["passed"] and max(each["found"]) > LIMIT]
    print(
        f"{sum(not each['passed'] for each in done)} of {len(done)} fail a check. Wrong, yet passed: {wrong}"
    )
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
