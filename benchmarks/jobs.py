"""Every command and Python job, for every kind of model and data, on a small input and one ten times larger.

    python benchmarks/jobs.py [WORD ...] [--earlier SRC] [--seed N] [--folder FOLDER] [--limit SECONDS]

Words choose the rows whose names hold them, and `quick` a selection. Each job is a process of its own, with
no spectra cached. Its inputs are drawn from the seed, so a new seed gives some that nobody has tuned to.
Finished jobs are kept in the folder and not run again: delete its results.jsonl to start afresh.
"""

import argparse
import json
import os
import re
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from commands import Commands

ROOT = Path(__file__).resolve().parents[1]
MOST_GROWTH, MOST_MEGABYTES = 10, 4000


@dataclass(frozen=True)
class Row:
    """A command or, with `fr.` in it, Python. {n} is its size, and KIND-{n} an input from `Inputs`."""

    name: str
    job: str
    size: int = 0
    unit: str = ""
    solver: bool = False

    @property
    def sizes(self):
        return (self.size, 10 * self.size) if self.size else (0,)


def data(*names):
    return " ".join(f"--data {name}" for name in names)


def table(kind, model="wcdm", beside=(), options=""):
    job = f"fit --model {model} {data(f'{kind}-{{n}}.csv:kind={kind}{options}', *beside)}"
    return Row(f"table {kind}{options.partition('=')[0]}", job, 300, "rows")


def late(model, name="", beside=()):
    surveys = data("bao-{n}.csv:kind=bao", "supernovae-{n}.csv:kind=supernovae", *beside)
    return Row(f"model {name or model}", f"fit --model {model} {surveys}", 40, "rows")


def fit(name, model, *datasets, solver=False):
    return Row(name, f"fit --model {model} {data(*datasets)} --ess {{n}}", 3000, "samples", solver)


def example(spec):
    return f"{ROOT}/examples/{spec.replace(':', '.py:')}"


HUBBLE, BOTH = "--data hubble-40.csv", data("bao-40.csv:kind=bao", "supernovae-40.csv:kind=supernovae")
LATE_MODELS = """olcdm jbp binned-w spline-w sign-switching holographic dgp ft-power-law chaplygin
    quintessence hu-sawicki interacting interacting-fluid coupled-quintessence lcdm+eps_duality"""
LATE_EXAMPLES = """emergent:emergent equation_of_state:step deceleration:kinematic potential:linear
    from_the_past:decaying drift:model interaction:interacting"""
LATE_DATA = """chronometers sdss-bao gold-2018 des-dovekie pantheon+sh0es h0licow megamasers gw170817
    grb-a118 hii-galaxies quasars planck-early planck-distance des-y5:z_min=0.1"""
SOLVER_MODELS = """lcdm+m_e lcdm+N_fluid lcdm+w_dm lcdm+mu0+Sigma0 lcdm+sigma_dmb lcdm+N_sterile+m_sterile
    decaying-dark-matter interacting-fluid coupled-quintessence t-model axion-ede"""
SOLVER_EXAMPLES = "feature:oscillating species:dragging inflaton:hilltop fifth_force:fifth_force"
SOLVER_DATA = "planck-lensing des-y3-shear kids-1000-shear desi-dr1-shapefit desi-lya-power"
PLOTS = (
    "[np.ravel(plot(runs))[0].figure.savefig(io.BytesIO()) for plot in (fr.plot_corner, fr.plot_contours, "
    "fr.plot_statefinder, lambda r: fr.plot_history(r, 'w'), lambda r: fr.plot_residuals(r, 'DM/rd'))]"
)
ROWS = [
    *(table(kind) for kind in ("hubble", "bao", "supernovae", "growth", "sirens", "angular", "time-delays")),
    table("candles", beside=["bao-40.csv:kind=bao"]),
    table("supernovae", options=":cov=covariance-{n}.txt"),
    table("supernovae", options=":scatter=sigma_int"),
    *map(late, LATE_MODELS.split()),
    *(late(example(spec), f"own {spec.partition(':')[0]}") for spec in LATE_EXAMPLES.split()),
    late("decaying-dark-matter", beside=["planck-distance"]),
    late("lcdm+m_nu", beside=["planck-distance"]),
    Row(
        "model formula",
        "fit --w=w0+w1*tanh(z) --prior w0=-2:0 --prior w1=-2:2 --data hubble-{n}.csv",
        40,
        "rows",
    ),
    Row("model growth", "fit --model lcdm+mu0 --data growth-{n}.csv:kind=growth " + BOTH, 40, "rows"),
    *(fit(f"data {name}", "wcdm", name, "angular-40.csv:kind=angular") for name in LATE_DATA.split()),
    fit("cmb planck", "wcdm", "planck", "sdss-bao"),
    fit("cmb p-act", "lcdm+N_eff", "p-act", "act-planck-spt-lensing"),
    fit("cmb tensors", "lcdm+r", "planck", "bk18", solver=True),
    *(fit(f"solver {model}", model, "planck", "desi-dr1", solver=True) for model in SOLVER_MODELS.split()),
    *(
        fit(f"solver own {s.partition(':')[0]}", example(s), "planck", solver=True)
        for s in SOLVER_EXAMPLES.split()
    ),
    *(
        fit(f"solver {name}", "lcdm", name, "angular-40.csv:kind=angular", "bbn", solver=True)
        for name in SOLVER_DATA.split()
    ),
    Row("solver spectrum", "spectrum --model jbp --set w0=-0.83 --set wa=-0.4", solver=True),
    Row(
        "solver matter_power",
        "fr.matter_power('wcdm', k=np.geomspace(0.01, 5, {n}), z=[0, 1], nonlinear=True)",
        1000,
        "rows",
        True,
    ),
    Row(
        "solver Emulator",
        "fr.Emulator.train('lcdm', dict(H0=(65, 70)), calls={n}, fresh=2)",
        6,
        "calls",
        True,
    ),
    Row("command fit", f"fit --model jbp {BOTH} --ess {{n}}", 10_000, "samples"),
    Row("command metropolis", f"fit --model wcdm {HUBBLE} --method metropolis --ess {{n}}", 5000, "samples"),
    Row("command profile", "profile w0 --model wcdm --data hubble-{n}.csv", 40, "rows"),
    Row("command forecast", "forecast --model wcdm --survey hubble-40.csv --mocks {n}", 200, "mocks"),
    Row("command significance", f"significance --model wcdm {BOTH} --mocks {{n}}", 500, "mocks"),
    Row("command grid", "grid --config cells-{n}.toml", 2, "cells"),
    Row("command compare", "compare runs-{n}", 2, "cells"),
    Row("command restyle", "restyle runs-{n}", 2, "cells"),
    Row("command data", "data show hubble-{n}.csv", 5000, "rows"),
    Row("command models", "models"),
    Row("python fit", "fr.fit('wcdm', 'hubble-{n}.csv')", 1000, "rows"),
    Row(
        "python likelihood",
        "z, H, s = np.loadtxt('hubble-{n}.csv', delimiter=',', skiprows=1).T; "
        "fr.fit('wcdm', fr.likelihood(lambda universe: -(((universe.H(z) - H) / s) ** 2).sum() / 2))",
        40,
        "rows",
    ),
    Row(
        "python tension",
        "fr.tension(*(fr.fit('wcdm', d, ess={n}) for d in ('hubble-40.csv', 'hubble-41.csv')))",
        5000,
        "samples",
    ),
    Row(
        "python history",
        "fr.history(fr.fit('jbp', 'hubble-40.csv'), 'w', np.linspace(0, 2, {n}))",
        300,
        "rows",
    ),
    Row("python plots", f"runs = 'runs-{{n}}'; {PLOTS}", 2, "cells"),
    Row("python load_chain", "fr.load_chain('chain-{n}')", 20_000, "rows"),
    Row(
        "python conversions",
        "p = fr.fit('wcdm', 'hubble-40.csv', ess={n}); p.to_pandas(), p.to_getdist(), p.to_arviz()",
        5000,
        "samples",
    ),
    *(
        Row(f"network {m}", f"fit --model olcdm {HUBBLE} --method {m} --simulations {{n}}", 20_000, "mocks")
        for m in ("paramann", "neural")
    ),
    Row(
        "network simulator",
        f"fit --simulator {example('selection:survey')} {data(example('selection:observed'))} "
        "--simulations {n}",
        20_000,
        "mocks",
    ),
    Row("network train", f"train --model olcdm {HUBBLE} --simulations {{n}}", 20_000, "mocks"),
    Row("network predict", "predict network-20000 mocks-{n}.csv", 2000, "mocks"),
    Row("paper paramann", "reproduce paramann"),
    Row("paper finite-temperature", "reproduce finite-temperature", solver=True),
]
QUICK = (
    *("table hubble", "table bao", "table supernovae", "table growth", "table candles", "model jbp"),
    *("model holographic", "model interacting", "data h0licow", "cmb planck", "command fit"),
    *("command profile", "command forecast", "command significance", "command compare", "command data"),
    *("python likelihood", "python history", "python load_chain"),
)


class Inputs:
    """Each method writes the input that jobs name KIND-N. Surveys are of one flat ΛCDM, with noise."""

    def __init__(self, seed, commands):
        self.seed, self.commands = seed, commands
        self.omega_m, self.h0 = np.random.default_rng(seed).uniform([0.30, 67], [0.32, 69])

    def make(self, job):
        for name, kind, size in re.findall(r"(?<![\w/-])(([a-z][a-z-]*)-(\d+)(?:\.\w+)?)(?![\w-])", job):
            if (writer := getattr(self, kind.replace("-", "_"), None)) and not Path(f"{name}.made").exists():
                self.rng = np.random.default_rng([self.seed, *name.encode()])
                writer(name, int(size))
                Path(f"{name}.made").touch()

    def _e(self, z):
        return np.sqrt(self.omega_m * (1 + z) ** 3 + 1 - self.omega_m)

    def _distance(self, z):
        """D_M in Mpc."""
        nodes, weights = np.polynomial.legendre.leggauss(24)
        return 299792.458 / self.h0 * z / 2 * (1 / self._e(np.outer(z, nodes + 1) / 2) @ weights)

    def _redshifts(self, count, highest):
        return np.sort(self.rng.uniform(0.03, highest, count))

    def _write(self, name, heading, z, true, error, **others):
        sigma = error * self.rng.uniform(0.7, 1.4, len(z))
        columns = {"z": z, heading: self.rng.normal(true, sigma), "sigma": sigma, **others}
        rows = (",".join(map(str, row)) for row in zip(*columns.values(), strict=True))
        Path(name).write_text("\n".join([",".join(columns), *rows]) + "\n")

    def hubble(self, name, count):
        z = self._redshifts(count, 2.2)
        self._write(name, "H", z, self.h0 * self._e(z), 0.06 * self.h0 * self._e(z))

    def bao(self, name, count):
        z, across = self._redshifts(count, 2.6), self.rng.random(count) < 0.5
        true = np.where(across, self._distance(z), 299792.458 / self.h0 / self._e(z)) / 147.3
        self._write(name, "value", z, true, 0.02 * true, quantity=np.where(across, "DM/rd", "DH/rd"))

    def supernovae(self, name, count):
        z = self._redshifts(count, 1.6)
        self._write(name, "mu", z, 5 * np.log10((1 + z) * self._distance(z)) + 25, 0.1)

    def covariance(self, name, count):
        self.make(f"supernovae-{count}.csv")
        z, _, sigma = np.loadtxt(f"supernovae-{count}.csv", delimiter=",", skiprows=1).T
        # Row by row, since a child's peak memory starts at its parent's.
        with Path(name).open("w") as file:
            for at, own in zip(z, sigma, strict=True):
                np.savetxt(file, [own**2 * (z == at) + 1e-4 * np.exp(-abs(z - at) / 0.3)], "%.6g")

    def growth(self, name, count):
        z, fine = self._redshifts(count, 1.8), np.linspace(0, 2, 2001)
        rate = (self.omega_m * (1 + fine) ** 3 / self._e(fine) ** 2) ** 0.55
        true = np.interp(z, fine, 0.8 * rate * np.exp(-np.cumsum(rate / (1 + fine)) * fine[1]))
        self._write(name, "fsigma8", z, true, 0.1 * true)

    def sirens(self, name, count):
        z = self._redshifts(count, 2)
        self._write(name, "D_L", z, true := (1 + z) * self._distance(z), 0.08 * true)

    def angular(self, name, count):
        z = self._redshifts(count, 1.2)
        self._write(name, "D_A", z, true := self._distance(z) / (1 + z), 0.1 * true)

    def time_delays(self, name, count):
        source = (z := self._redshifts(count, 0.9)) + self.rng.uniform(0.4, 2, count)
        true = 1 / (1 / self._distance(z) - 1 / self._distance(source))
        self._write(name, "D_dt", z, true, 0.07 * true, z_source=source)

    def candles(self, name, count):
        z, x = self._redshifts(count, 6), self.rng.normal(2.5, 0.5, count)
        flux = self.rng.normal(1.2 * x - 2 * np.log10((1 + z) * self._distance(z)), 0.3)
        self._write(name, "logF", z, flux, 0.05, x=x, x_sigma=np.full(count, 0.01))

    def chain(self, name, count):
        draws = self.rng.normal([self.omega_m, self.h0, -1], [0.01, 1, 0.05], (count, 3))
        np.savetxt(f"{name}.txt", np.column_stack([self.rng.geometric(0.3, count), np.ones(count), draws]))
        Path(f"{name}.paramnames").write_text("Omega_m\nH0\nw0\n")

    def mocks(self, name, count):
        self.make("hubble-40.csv")
        z, _, sigma = np.loadtxt("hubble-40.csv", delimiter=",", skiprows=1).T
        np.savetxt(name, self.rng.normal(self.h0 * self._e(z), sigma, (count, 40)), delimiter=",")

    def cells(self, name, count):
        tables = [f"supernovae-{40 + n}.csv:kind=supernovae" for n in range(count // 2)]
        self.make(" ".join([*tables, "bao-40.csv"]))
        combinations = [[each, "bao-40.csv:kind=bao"] for each in tables]
        Path(name).write_text(f'model = ["lcdm", "jbp"]\ndata = {json.dumps(combinations)}\n')

    def runs(self, name, count):
        self.make(config := f"cells-{count}.toml")
        self._run("-m", "friedmann", "grid", "--config", config, "--out", name, "--overwrite")

    def network(self, name, count):
        self.make(HUBBLE)
        self._run(
            "-m", "friedmann", *f"train {HUBBLE} --simulations {count} --out {name} --overwrite".split()
        )

    def _run(self, *arguments):
        run = self.commands.python(*arguments)
        assert run.status in (0, 3), run.output


class Bench:
    """The jobs of one source tree, in a folder with their inputs, cache and results."""

    def __init__(self, folder, source, seed, limit):
        self.folder, self.limit = folder, limit
        folder.mkdir(parents=True, exist_ok=True)
        self.results, self.cache = folder / "results.jsonl", folder / "cache"
        self.commands = Commands(str(folder / "scratch"), source, data=())
        self.commands.environment["FRIEDMANN_CACHE"] = str(self.cache)
        self.inputs, self.seed = Inputs(seed, self.commands), seed
        lines = self.results.read_text().splitlines() if self.results.exists() else []
        self.done = {each["job"]: each for each in map(json.loads, lines)}

    def measure(self, row, size):
        if (job := row.job.format(n=size)) not in self.done:
            os.chdir(self.folder)
            self.inputs.make(job)
            if row.solver:  # Its build is not timed.
                self.commands.python("-c", "import friedmann; friedmann.spectrum('lcdm')")
            for stale in ("out", self.cache / "spectra", self.cache / "designs"):
                shutil.rmtree(stale, ignore_errors=True)
            run = self.commands.python(*self._arguments(job), limit=self.limit)
            self.done[job] = {"job": job, **asdict(run), "output": run.output[-1500:] * bool(run.status)}
            with self.results.open("a") as file:
                print(json.dumps(self.done[job]), file=file)
        return self.done[job]

    def _arguments(self, job):
        if "fr." in job:
            return "-c", f"import io, numpy as np, friedmann as fr; {job}"
        command = job.split()[0]
        out = "out/result.txt" if command in ("spectrum", "predict") else "out"
        return "-m", "friedmann", *job.split(), *(() if command in ("data", "models") else ("--out", out))


def describe(runs):
    """The cells of one row, for its small run and any large one."""
    cells = [f"{run['processor_seconds']:7.1f}{run['seconds']:7.1f}{run['megabytes']:6.0f}" for run in runs]
    growth = runs[-1]["processor_seconds"] / runs[0]["processor_seconds"]
    words = {0: "", 2: "refused", 3: "failed a check", -9: "stopped"}
    notes = dict.fromkeys(words.get(run["status"], "failed") for run in runs)
    notes |= dict.fromkeys(["grows too fast"] * (growth > MOST_GROWTH))
    notes |= dict.fromkeys(["too large"] * any(run["megabytes"] > MOST_MEGABYTES for run in runs))
    return f"{''.join(cells):40}{f'{growth:6.1f}' * (len(runs) > 1):6}  {', '.join(filter(None, notes))}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--earlier", type=Path, help="the src folder of another version, to time as well")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--folder", type=Path, default=ROOT / "runs/jobs")
    parser.add_argument("--limit", type=float, default=1800, help="stop a job after so many seconds")
    given = parser.parse_args()
    rows = [
        row
        for row in ROWS
        if not given.words or any(w in row.name or (w == "quick" and row.name in QUICK) for w in given.words)
    ]
    if not rows:
        parser.error(f"no row has such a name. The rows are: {', '.join(row.name for row in ROWS)}")
    folder = given.folder.resolve() / f"seed-{given.seed}"
    sources = {"now": None} | ({"earlier": str(given.earlier.resolve())} if given.earlier else {})
    benches = {
        name: Bench(folder / name, source, given.seed, given.limit) for name, source in sources.items()
    }
    print(f"{'':48}{'small':>20}{'ten times larger':>20}\n{'':48}{'  proc.   wall    MB' * 2} ratio")
    largest = {name: {} for name in benches}
    for row in rows:
        for name, bench in benches.items():
            runs = [bench.measure(row, size) for size in row.sizes]
            largest[name][row.name] = runs[-1]["processor_seconds"]
            size = f"{row.size:,} {row.unit}" * bool(row.size)
            title = f"{row.name:32}{size:>16}" if name == "now" else f"{'  earlier':48}"
            print(title + describe(runs), flush=True)
    for name, seconds in largest.items():
        slowest = sorted(seconds, key=seconds.get, reverse=True)[:5]
        print(f"Slowest {name}, in processor seconds:", ", ".join(f"{n} {seconds[n]:.1f}" for n in slowest))


if __name__ == "__main__":
    main()
