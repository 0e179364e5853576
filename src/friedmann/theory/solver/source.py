"""CLASS's pinned source package, from the package index that pip is configured for.

`pip download` would install a build system and run the package's setup.py. Here pip only tells its settings.
"""

import ast
import hashlib
import os
import re
import ssl
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

from friedmann.errors import InputError
from friedmann.storage import atomic_path, sha256

VERSION = "3.4.5.0"
SHA256 = "f971a2c85f769acd18f637ac12636fe18244563fa8a9d769838981ddd08babda"
PACKAGE = f"classy-{VERSION}.tar.gz"


def source_package(folder: Path) -> Path:
    """The package in `folder`, fetched if it is not there."""
    kept = folder / PACKAGE
    if kept.is_file() and sha256(kept) == SHA256:
        return kept
    pip, faults = _pip_settings(), []
    for listing in _listings(pip):
        try:
            content, _ = _read(_link(listing, pip), pip)
            if hashlib.sha256(content).hexdigest() != SHA256:
                raise OSError(f"the file's SHA-256 is not {SHA256}")
        except (OSError, ValueError) as error:  # those of requests too
            faults.append(f"\n  {listing}: {error}")
            continue
        with atomic_path(kept) as scratch:
            scratch.write_bytes(content)
        return kept
    tried = re.sub(r"//[^/\s]*@", "//", "".join(faults))  # an address may hold a password
    raise InputError(
        f"Could not fetch {PACKAGE} from pip's package index. Check `pip config list`, or put that file in "
        f"{folder}.{tried}"
    )


def _pip_settings() -> dict[str, str]:
    """From pip's files and the PIP_ variables, with its precedence."""
    command = [sys.executable, "-P", "-m", "pip", "config", "list"]
    lines = subprocess.run(command, capture_output=True, text=True).stdout
    return {
        name: ast.literal_eval(value)
        for section in ("global", "install", "download", ":env:")
        for name, value in re.findall(rf"^{section}\.([\w-]+)=(.*)$", lines, re.M)
    }


def _listings(pip: Mapping[str, str]) -> list[str]:
    """The folders and pages that may list the package."""
    indexes = [pip.get("index-url") or "https://pypi.org/simple", *pip.get("extra-index-url", "").split()]
    if pip.get("no-index", "").lower() in ("1", "y", "yes", "t", "true", "on"):
        indexes = []
    addresses = [*pip.get("find-links", "").split(), *(f"{index.rstrip('/')}/classy/" for index in indexes)]
    return [each if "://" in each else Path(each).expanduser().absolute().as_uri() for each in addresses]


def _link(listing: str, pip: Mapping[str, str]) -> str:
    from bs4 import BeautifulSoup

    if (folder := _local(listing)) and folder.is_dir():
        if not (folder / "index.html").is_file() or (folder / PACKAGE).is_file():
            return (folder / PACKAGE).as_uri()
        listing = (folder / "index.html").as_uri()
    page, address = _read(listing, pip)
    for anchor in BeautifulSoup(page, "html.parser").select("a[href]"):
        link, index = urlsplit(urljoin(address, str(anchor["href"]))), urlsplit(listing)
        if link.path.endswith(f"/{PACKAGE}"):
            # The index's password goes to the index alone.
            same = (link.scheme, link.hostname, link.port) == (index.scheme, index.hostname, index.port)
            return (link._replace(netloc=index.netloc) if same else link).geturl()
    raise OSError("it does not list the file")


def _local(url: str) -> Path | None:
    return Path(url2pathname(urlsplit(url).path)) if url.startswith("file:") else None


def _read(url: str, pip: Mapping[str, str]) -> tuple[bytes, str]:
    """What is at an address, and the address after any redirection."""
    import requests

    if path := _local(url):
        return path.read_bytes(), url
    address = urlsplit(url)
    trusted = {address.hostname, f"{address.hostname}:{address.port}"} & {
        *pip.get("trusted-host", "").split()
    }
    # pip trusts the system's certificates too.
    authorities = pip.get("cert") or os.getenv("REQUESTS_CA_BUNDLE") or ssl.get_default_verify_paths().cafile
    response = requests.get(
        url,
        headers={"Accept": "text/html, */*;q=0.1", "Accept-Encoding": "identity"},
        timeout=float(pip.get("timeout") or pip.get("default-timeout") or 30),
        proxies=dict.fromkeys(("http", "https"), pip["proxy"]) if pip.get("proxy") else None,
        verify=False if trusted else authorities or True,
        cert=pip.get("client-cert"),
    )
    response.raise_for_status()
    return response.content, response.url
