import os
from pathlib import Path

import matplotlib  # noqa: F401 (or every command would start a process to import it)
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """BLAS threads spin while they wait, and tests that run side by side would starve each other."""
    import scipy.linalg  # noqa: F401 (SciPy brings a BLAS of its own)

    with threadpool_limits(1, "blas"):
        yield


def folder_or_skip(path, reason):
    if path is not None and path.is_dir():
        return path
    if os.environ.get("CI"):
        pytest.fail(f"CI allows no skip: {reason}")
    pytest.skip(reason)


@pytest.fixture(scope="session")
def data_folder():
    """The large public data files. Tests never download them."""
    named = os.environ.get("FRIEDMANN_DATA")
    return folder_or_skip(Path(named).resolve() if named else None, "FRIEDMANN_DATA names no folder")


@pytest.fixture(scope="session")
def reference_folder(data_folder):
    return folder_or_skip(data_folder.parent / "reference", "no reference/ beside FRIEDMANN_DATA")


@pytest.fixture(scope="session")
def hz_folder(data_folder):
    return folder_or_skip(data_folder.parent / "hz_files", "no hz_files/ beside FRIEDMANN_DATA")
