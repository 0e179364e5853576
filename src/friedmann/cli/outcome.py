"""How a command that wrote a run ends."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from friedmann.report.page import Report


def conclude(report: "Report", out: Path) -> int:
    """Print the result and where the rest is. Returns the exit status: 3 if a check failed."""
    from friedmann.report.terminal import show

    show(report)
    print(f"Report: {out / 'report.html'}")
    return 0 if report.passed else 3
