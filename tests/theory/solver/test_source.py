import hashlib
import os
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from friedmann.errors import InputError
from friedmann.theory.solver import source
from friedmann.theory.solver.source import PACKAGE, source_package

CONTENT = b"no archive, so nothing in it can be run"
PAGE = f'<a href="classy-1.0.tar.gz">old</a><a href="../../files/{PACKAGE}#sha256=0">new</a>'


@pytest.fixture(autouse=True)
def configure(tmp_path, monkeypatch):
    """Sets pip's settings, which at first name no index."""
    for name in list(os.environ):
        if name.startswith("PIP_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setattr(source, "SHA256", hashlib.sha256(CONTENT).hexdigest())

    def write(text):
        blank = f"[global]\nindex-url = {tmp_path.as_uri()}\nextra-index-url =\nfind-links =\n"
        (tmp_path / "pip.conf").write_text(f"{blank}[download]\n{text}")
        monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))

    write("")
    return write


@pytest.fixture
def index():
    """The address of an index that asks for a password, and the paths that it was asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            known = self.headers["Authorization"] == f"Basic {b64encode(b'me:secret').decode()}"
            self.send_response(200 if known else 401)
            self.end_headers()
            self.wfile.write(PAGE.encode() if self.path.endswith("/") else CONTENT)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"127.0.0.1:{server.server_port}", asked
        server.shutdown()


def test_the_file_comes_once_from_the_configured_index_through_its_proxy(tmp_path, configure, index):
    address, asked = index
    configure(f"index-url = http://me:secret@{address}/simple\nproxy = http://{address}")
    for _ in range(2):
        assert source_package(tmp_path / "cache").read_bytes() == CONTENT
    assert asked == [f"http://{address}/simple/classy/", f"http://{address}/files/{PACKAGE}"]


def test_a_refusal_is_told_without_the_password(tmp_path, monkeypatch, index):
    monkeypatch.setenv("PIP_INDEX_URL", f"http://me:mistyped@{index[0]}/simple")
    with pytest.raises(InputError, match="401") as error:
        source_package(tmp_path / "cache")
    assert "mistyped" not in str(error.value)


def test_a_file_with_another_hash_is_passed_over_and_never_kept(tmp_path, configure):
    for name, content in {f"links/{PACKAGE}": b"other", f"files/{PACKAGE}": CONTENT}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(content)
    (tmp_path / "simple/classy").mkdir(parents=True)
    (tmp_path / "simple/classy/index.html").write_text(PAGE)
    places = f"find-links = {tmp_path}/links\nextra-index-url = {tmp_path.as_uri()}/simple"
    configure(f"{places}\nno-index = yes")
    with pytest.raises(InputError, match="SHA-256 is not"):
        source_package(tmp_path / "cache")
    assert not (tmp_path / "cache").exists()
    configure(places)
    assert source_package(tmp_path / "cache").read_bytes() == CONTENT
