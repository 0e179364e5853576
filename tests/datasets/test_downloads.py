import gzip
import hashlib
import socket
import ssl
import subprocess
import sys
from http.server import BaseHTTPRequestHandler

import pytest

from friedmann.datasets.catalogue import CATALOGUE
from friedmann.datasets.downloads import Download, downloads
from friedmann.errors import InputError
from tests.datasets.mirror import run_as_new_user, serving

CONTENT = b"0.1 69 12\n" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        if self.path == "/absent" or (self.path == "/busy" and len(self.server.asked) < 3):
            self.send_error(404 if self.path == "/absent" else 503)
            return
        if self.path.startswith("/limited") and (len(self.server.asked) < 2 or self.path == "/limited"):
            self.send_response(429)
            for seconds in self.path.split("/")[2:]:
                self.send_header("Retry-After", seconds)
            self.end_headers()
            return
        body = CONTENT[:100] if self.path in ("/cut", "/short") else gzip.compress(CONTENT)
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT if self.path == "/cut" else body)))
        self.send_header("Content-Encoding", "identity" if self.path in ("/cut", "/short") else "gzip")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.delenv("FRIEDMANN_DATA", raising=False)
    monkeypatch.setenv("FRIEDMANN_CACHE", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("FRIEDMANN_MIRROR", raising=False)
    with serving(Handler) as server:
        server.pauses = []
        monkeypatch.setattr("time.sleep", server.pauses.append)
        yield server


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


def test_only_passing_faults_are_tried_again(server):
    assert offered(server.server_port, "busy").fetch().read_bytes() == CONTENT
    offered(server.server_port).path.unlink()
    with pytest.raises(InputError, match=r"404.* or .*truncated"):
        offered(server.server_port, "absent", "cut").fetch()
    assert server.asked == ["/busy"] * 3 + ["/absent"] + ["/cut"] * 3


def test_the_server_s_own_wait_is_kept_and_announced(server, capsys):
    assert offered(server.server_port, "limited/45").fetch().read_bytes() == CONTENT
    assert server.pauses == [45] and "429 Too Many Requests. Trying again in 45 s" in capsys.readouterr().err


def test_a_long_wait_is_left_to_the_user_or_to_the_next_address(server):
    with pytest.raises(InputError, match="asks you to wait 30 minutes"):
        offered(server.server_port, "limited/1800").fetch()
    server.asked.clear()
    assert offered(server.server_port, "limited/1800", "whole").fetch().read_bytes() == CONTENT
    assert not server.pauses


def test_a_limit_that_names_no_wait_gets_a_minute(server):
    with pytest.raises(InputError, match="429 Too Many Requests: wait ten minutes"):
        offered(server.server_port, "limited").fetch()
    assert sum(server.pauses) == 60


def test_a_mirror_replaces_the_public_addresses(server, monkeypatch):
    monkeypatch.setenv("FRIEDMANN_MIRROR", f"http://127.0.0.1:{server.server_port}/copy/")
    assert offered(server.server_port, "absent").fetch().read_bytes() == CONTENT
    assert server.asked == ["/copy/survey/table.dat"]


def test_a_mirror_s_password_stays_out_of_messages(server, monkeypatch):
    monkeypatch.setenv("FRIEDMANN_MIRROR", f"http://someone:secret@127.0.0.1:{server.server_port}")
    with pytest.raises(InputError, match=r"from http://127\.0\.0\.1.*404") as caught:
        Download("absent", SHA256, ()).fetch()
    assert "secret" not in str(caught.value)


def test_a_dead_proxy_is_named(server, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("http_proxy", f"http://someone:secret@127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.delenv("NO_PROXY", raising=False)
        with pytest.raises(InputError, match="the proxy does not answer") as caught:
            offered(server.server_port, "whole").fetch()
    assert "secret" not in str(caught.value) and "no network" not in str(caught.value)


def test_an_untrusted_certificate_is_named_and_the_advice_works(server, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with serving(Handler, context) as secure:
        download = Download("survey/table.dat", SHA256, (f"https://127.0.0.1:{secure.server_port}/whole",))
        with pytest.raises(InputError, match=r"certificate is not trusted.*REQUESTS_CA_BUNDLE"):
            download.fetch()
        monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificate))
        assert download.fetch().read_bytes() == CONTENT


def test_a_new_user_s_first_fit_downloads_in_a_terminal(data_folder):
    # The test extras bring tqdm, and a plain install does not.
    script = "import runpy, sys; sys.modules.update(tqdm=None);"
    script += "runpy.run_module('friedmann', run_name='__main__')"
    command = [sys.executable, "-c", script, "fit", "--model", "lcdm", "--data", "sdss-bao"]
    status, shown, asked = run_as_new_user(data_folder, command)
    assert status == 0, shown
    assert shown.count("Downloading data into") == 1 and "sdss_MGS_prob.txt" in shown
    assert sorted(asked) == sorted(f"/{name}" for name in CATALOGUE["sdss-bao"].files)


def test_the_listed_files_are_the_public_ones_and_all_are_used(data_folder):
    assert all(download.fetch().resolve().is_relative_to(data_folder) for download in downloads().values())
    unused = downloads().keys() - {name for entry in CATALOGUE.values() for name in entry.files}
    assert all("minimum-theory" in name for name in unused)  # the finite-temperature study's target
    lines = (line.split("\t") for line in (data_folder / "downloads.tsv").read_text().splitlines())
    known = {(name, sha256, url) for name, sha256, url, _ in lines}
    assert {(each.name, each.sha256, each.urls[0]) for each in downloads().values()} <= known
    assert all(len(downloads()[name].urls) == 2 for name in CATALOGUE["pantheon+"].files)
