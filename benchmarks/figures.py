"""Our corner plot and kernel densities beside GetDist's: `python benchmarks/figures.py`.

Times are processor seconds of a fresh process, from loaded samples to a PDF, imports included.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from getdist import MCSamples

import friedmann as fr
from friedmann.report.figures import densities

START = """
import sys, time, friedmann as fr
from pathlib import Path
posterior = fr.load(sys.argv[1])
pdf, started = Path(sys.argv[1], "benchmark.pdf"), time.process_time()
"""
CORNERS = {
    "friedmann": """
from friedmann.report.figures import corner, overlay, style
style.render(corner.corner_figure(overlay.Overlay.of(posterior)), {"pdf": pdf})
""",
    "GetDist": """
import matplotlib
matplotlib.use("pdf")
from getdist import plots
matplotlib.rcParams["pdf.fonttype"] = 42
plotter = plots.get_subplot_plotter(width_inch=7)
plotter.triangle_plot([posterior.to_getdist()], list(posterior.sampled), filled=True)
plotter.export(str(pdf))
""",
}


def corner_seconds(folder: Path, script: str) -> float:
    command = [sys.executable, "-c", START + script + "print(time.process_time() - started)", str(folder)]
    return float(subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()[-1])


def densities_at_a_cut() -> tuple[float, float]:
    """Estimate over truth next to the cut x + y < 0 through a unit Gaussian, for us and for GetDist."""
    x, y = np.random.default_rng(0).normal(size=(2, 20_000))
    x, y = np.where(x + y < 0, [x, y], [-x, -y])
    ones = np.ones(len(x))
    ours = densities.joint(x, y, ones, densities.window(x, ones), lambda x, y: x + y < 0)
    assert ours is not None
    theirs = MCSamples(samples=np.column_stack([x, y]), names=["x", "y"]).get2DDensity("x", "y")
    ratios = []
    for grid_x, grid_y, density in (
        (ours.x, ours.y, ours.density),
        (*np.meshgrid(theirs.x, theirs.y), theirs.P),
    ):
        ratio, depth = density / np.exp(-(grid_x**2 + grid_y**2) / 2), -(grid_x + grid_y) / np.sqrt(2)
        central = np.abs(grid_x - grid_y) < 2
        near, far = (
            ratio[central & (low < depth) & (depth < high)].mean() for low, high in ((0, 0.1), (0.8, 1.5))
        )
        ratios.append(near / far)
    return ratios[0], ratios[1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        fr.fit("cpl", ["desi-dr2", "union3"], out=scratch)
        ours, theirs = (corner_seconds(Path(scratch), script) for script in CORNERS.values())
    print(f"Corner plot of CPL: {ours:.2f} s, GetDist {theirs:.2f} s, ratio {theirs / ours:.1f}")
    print("Density at a joint cut over the truth: {:.2f}, GetDist {:.2f}".format(*densities_at_a_cut()))
