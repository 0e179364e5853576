"""The large public files: found in FRIEDMANN_DATA or the cache, else downloaded, and always checked."""

import os
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from urllib.parse import quote

from friedmann.datasets.published import read_published
from friedmann.errors import InputError
from friedmann.progress import console
from friedmann.storage import atomic_path, cache_folder, sha256


@dataclass(frozen=True)
class Download:
    """A file by its place in the data folder, with its SHA-256 and the addresses to try in order."""

    name: str
    sha256: str
    urls: tuple[str, ...]

    @property
    def path(self) -> Path:
        """Where the file belongs. It may not be there yet."""
        return Path(os.environ.get("FRIEDMANN_DATA") or cache_folder("data")).expanduser() / self.name

    def _is_at(self, path: Path) -> bool:
        try:
            return sha256(path) == self.sha256
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error

    def fetch(self) -> Path:
        """The path of the whole, unchanged file.

        With FRIEDMANN_DATA set, nothing is downloaded. FRIEDMANN_MIRROR, the address of a copy of the data
        folder, replaces the public addresses.
        """
        path = self.path
        if self._is_at(path):
            return path
        if os.environ.get("FRIEDMANN_DATA"):
            fault = "is truncated or changed: its SHA-256 is wrong" if path.exists() else "is missing"
            raise InputError(
                f"{path} {fault}. Nothing is downloaded while FRIEDMANN_DATA is set: unset it, "
                f"or put the file there from {self.urls[0]}"
            )
        from friedmann.datasets.transfer import BROKEN_OFF

        mirror = os.environ.get("FRIEDMANN_MIRROR")
        urls = [f"{mirror.rstrip('/')}/{quote(self.name)}"] if mirror else self.urls
        _announce(cache_folder("data"))
        faults: dict[str, str] = {}
        # urllib3 does not try again once the body has begun, so a transfer that broke off gets more turns.
        for url in [*urls] * 3:
            if faults.get(url, BROKEN_OFF) == BROKEN_OFF:
                faults[url] = self._fault_in_download(url)
                if not faults[url]:
                    return path
        tried = " or ".join(f"{url} ({fault})" for url, fault in faults.items())
        tried = re.sub(r"//[^/\s]*@", "//", tried)  # a mirror's address may hold a password
        raise InputError(
            f"Cannot download {path.name} from {tried}. Try again, which keeps the files that have arrived, "
            f"or save it as {path}."
        )

    def _fault_in_download(self, url: str) -> str:
        """Why this address gave no file, or nothing if the file is now in place."""
        from friedmann.datasets.transfer import TransferError, transfer

        try:
            with atomic_path(self.path) as scratch:
                transfer(url, scratch, self.path.name)
                if not self._is_at(scratch):
                    raise TransferError("the file was truncated or changed: its SHA-256 is wrong")
        except TransferError as error:
            return str(error)
        except OSError as error:
            if error.errno is None:  # as when REQUESTS_CA_BUNDLE names no file
                return str(error)
            raise InputError(
                f"Cannot write {self.path}: {error.strerror}. FRIEDMANN_CACHE moves the cache."
            ) from error
        return ""


@cache
def _announce(folder: Path) -> None:
    """Once, since a likelihood may have dozens of small files."""

    console.print(f"Downloading data into {folder}", soft_wrap=True, emoji=False)


@cache
def downloads() -> dict[str, Download]:
    """Every file that the package may download, by its place in the data folder."""
    listed = (
        Download(f"{folder}/{name}", digest, tuple(f"{url}/{quote(name)}" for url in entry["urls"]))
        for folder, entry in read_published("downloads").items()
        for name, digest in entry["files"].items()
    )
    return {download.name: download for download in listed}


def data_file(name: str) -> Path:
    """The checked path of one of `downloads()`, such as "planck2018/plik_lite/blmin.dat"."""
    return downloads()[name].fetch()
