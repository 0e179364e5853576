"""One file over HTTP, with urllib3's retries."""

import math
from pathlib import Path

import requests
from requests import exceptions
from urllib3 import BaseHTTPResponse, Retry

from friedmann.progress import console, progress

BROKEN_OFF = "the download was truncated"
_TIMEOUT_SECONDS = 20
_LONGEST_WAIT_SECONDS = 120
_BUSY = (429, 500, 502, 503, 504)


class TransferError(Exception):
    """Why an address gave no file."""


class _AnnouncedRetry(Retry):
    def sleep(self, response: BaseHTTPResponse | None = None) -> None:
        if response and (wait := self.get_retry_after(response) or self.get_backoff_time()):
            busy = f"answered {response.status} {response.reason}"
            if wait > _LONGEST_WAIT_SECONDS:
                raise TransferError(f"the server {busy}, and asks you to wait {math.ceil(wait / 60)} minutes")
            console.print(f"The server {busy}. Trying again in {math.ceil(wait)} s.", soft_wrap=True)
        super().sleep(response)


# Without Retry-After the pauses add up to the minute that GitHub asks for. A missing network takes 4 s.
_RETRY = _AnnouncedRetry(
    total=5, connect=2, read=2, other=1, status_forcelist=_BUSY, backoff_factor=2, raise_on_status=False
)


def transfer(url: str, path: Path, name: str) -> None:
    """Save what `url` holds as `path`, under a progress bar that shows `name`."""
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=_RETRY))
        try:
            with session.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response, path.open("wb") as file:
                response.raise_for_status()
                # The length is that of the bytes sent, which may be compressed.
                received = 0
                with progress(name, response.raw.length_remaining) as advance:
                    for chunk in response.iter_content(1 << 16):
                        file.write(chunk)
                        advance(response.raw.tell() - received)
                        received = response.raw.tell()
        except requests.RequestException as error:
            raise TransferError(_cause(error)) from error


def _cause(error: Exception) -> str:
    match error:
        case exceptions.HTTPError(response=response) if response is not None:
            advice = ": wait ten minutes or so" * (response.status_code in _BUSY)
            return f"the server answered {response.status_code} {response.reason}{advice}"
        case exceptions.ProxyError() | exceptions.InvalidProxyURL():
            return "the proxy does not answer, or refuses: check https_proxy and http_proxy"
        case exceptions.SSLError() if "CERTIFICATE_VERIFY_FAILED" in str(error):
            return (
                "the server's certificate is not trusted: if your network has a certificate authority of "
                "its own, set REQUESTS_CA_BUNDLE to its file"
            )
        case exceptions.SSLError():
            return "no secure (TLS) connection could be made"
        case exceptions.ChunkedEncodingError():
            return BROKEN_OFF
        case exceptions.ConnectionError() | exceptions.Timeout():
            return "no network, or the server does not answer"
    return str(error)
