"""Where a run goes when the user names no folder."""

import itertools
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from friedmann.storage import fingerprint


def default_folder(title: str, job: Mapping[str, Any]) -> Path:
    """runs/<title>-<hash of the job>, numbered if that run is finished. An unfinished one so resumes."""
    stem = f"{re.sub(r'[^A-Za-z0-9+]+', '-', title)[:60].strip('-')}-{fingerprint(job)[:6]}"
    names = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(Path("runs", name) for name in names if not Path("runs", name, "summary.json").exists())
