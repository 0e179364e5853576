import hashlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from friedmann.datasets.downloads import Download, downloads
from friedmann.errors import InputError

CONTENT = b"0.1 69 12\n" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/absent":
            self.send_error(404)
            return
        body = CONTENT if self.path == "/whole" else CONTENT[:100]
        self.send_response(200)
        self.send_header("Content-Length", str(len(body if self.path == "/short" else CONTENT)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.delenv("FRIEDMANN_DATA", raising=False)
    monkeypatch.setenv("FRIEDMANN_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def offered(port, *routes):
    return Download("survey/table.dat", SHA256, tuple(f"http://127.0.0.1:{port}/{route}" for route in routes))


def test_a_file_is_downloaded_once_and_again_if_damaged(server):
    download = offered(server.server_port, "absent", "whole")
    assert download.fetch().read_bytes() == CONTENT
    download.fetch().write_bytes(CONTENT[:-1])
    assert server.asked == ["/absent", "/whole"]
    assert download.fetch().read_bytes() == CONTENT


@pytest.mark.parametrize(("route", "cause"), [("cut", "truncated"), ("short", "SHA-256"), ("absent", "404")])
def test_a_failed_download_names_the_cause_and_leaves_nothing(server, tmp_path, route, cause):
    with pytest.raises(InputError, match=f"Cannot download table.dat .*{cause}"):
        offered(server.server_port, route).fetch()
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_no_network(server):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match=r"table\.dat .*no network"):
            offered(deaf.getsockname()[1], "whole").fetch()


def test_a_cache_that_cannot_be_written(server, tmp_path):
    (tmp_path / "data").write_text("in the way")
    with pytest.raises(InputError, match=r"Cannot write .*table\.dat.*FRIEDMANN_CACHE"):
        offered(server.server_port, "whole").fetch()


def test_a_data_folder_is_only_read(server, tmp_path, monkeypatch):
    monkeypatch.setenv("FRIEDMANN_DATA", str(tmp_path / "own"))
    download = offered(server.server_port, "whole")
    with pytest.raises(InputError, match=r"table\.dat is missing"):
        download.fetch()
    assert not (tmp_path / "own").exists()
    download.path.parent.mkdir(parents=True)
    download.path.write_bytes(CONTENT[:-1])
    with pytest.raises(InputError, match=r"table\.dat is truncated or changed"):
        download.fetch()
    assert not server.asked


def test_the_listed_hashes_are_those_of_the_public_files(data_folder):
    assert {download.fetch().resolve().parents[2] for download in downloads().values()} == {data_folder}
