"""Downloads, against a server on loopback."""

import hashlib
import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from data_files import pictures, zipped

from lightseg.data import download as downloading
from lightseg.data.download import download, fetch
from lightseg.data.prepare import prepare
from lightseg.errors import LightsegError
from lightseg.study.datasets import resolve_dataset
from lightseg.study.sources import Archive, catalogue

CONTENT = np.random.default_rng(0).bytes(400_000)
SUM = f"sha256:{hashlib.sha256(CONTENT).hexdigest()}"
PIECE = 150_000


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        asked, content = self.headers.get("Range"), self.server.content
        self.server.seen.append((self.path, asked))
        start = int(asked[6:-1]) if asked and self.path != "/no-ranges" else 0
        status, headers, body = 206 if start else 200, {}, content[start:]
        if self.path == "/moved":
            status, headers, body = 302, {"Location": "/good"}, b""
        elif self.path == "/login":
            status, headers, body = 200, {"Content-Type": "text/html"}, b"<html>Sign in</html>"
        elif self.path == "/wrong":
            body = body[::-1]
        elif self.path[1:].isdigit():
            status, body = int(self.path[1:]), b""
        elif not body:
            status = 416
        self.send_response(status)
        for name, value in (headers | {"Content-Length": str(len(body))}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write({"/drops": body[:PIECE], "/stalls": content[start:PIECE]}.get(self.path, body))

    def log_message(self, *words):
        pass


@contextmanager
def serving(context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.seen, server.content = [], CONTENT
        server.address = f"http{'s' * bool(context)}://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def direct(monkeypatch):
    monkeypatch.setattr(downloading, "PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv(downloading.UNVERIFIED, raising=False)


@pytest.fixture
def server():
    with serving() as server:
        yield server


def get(server, folder, *paths, checksum=SUM):
    fetch(Archive(file="a.zip", mirrors={server.address + path: checksum for path in paths}), folder / "a.zip")
    assert not list(folder.glob(".*.part"))
    return (folder / "a.zip").read_bytes()


def test_a_redirect_is_followed_and_a_second_call_does_nothing(server, tmp_path):
    assert get(server, tmp_path, "moved") == get(server, tmp_path, "moved") == CONTENT
    assert server.seen == [("/moved", None), ("/good", None)]


def test_md5_serves_where_no_sha256_is_known(server, tmp_path):
    assert get(server, tmp_path, "good", checksum=f"md5:{hashlib.md5(CONTENT).hexdigest()}") == CONTENT


def test_a_dropped_connection_resumes(server, tmp_path):
    assert get(server, tmp_path, "drops") == CONTENT
    starts = [int(asked[6:-1]) for _, asked in server.seen[1:]]
    assert 0 < starts[0] <= PIECE < starts[1]


@pytest.mark.parametrize(
    ("path", "cause"),
    [("login", "web page"), ("wrong", "checksum"), ("stalls", "cut short"), ("404", "404"), ("503", "503")],
)
def test_a_bad_download_is_not_kept_and_the_message_gives_the_manual_route(server, tmp_path, path, cause):
    with pytest.raises(LightsegError, match=cause) as caught:
        get(server, tmp_path, path)
    assert server.address + path in str(caught.value) and f"put it at {tmp_path / 'a.zip'}" in str(caught.value)
    assert not (tmp_path / "a.zip").exists()
    assert get(server, tmp_path, path, "good") == CONTENT  # the second mirror


@pytest.mark.parametrize(
    ("path", "left"), [("good", None), ("no-ranges", None), ("good", b"junk"), ("good", CONTENT)], ids=range(4)
)
def test_a_later_call_continues_or_replaces_what_was_left(server, tmp_path, path, left):
    with pytest.raises(LightsegError):
        get(server, tmp_path, "stalls")
    if left:
        next(tmp_path.glob(".*.part")).write_bytes(left)
    server.seen.clear()
    assert get(server, tmp_path, path) == CONTENT
    assert server.seen[0][1] and len(server.seen) == 1 + (left == b"junk")


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
def test_certificates_are_verified_unless_the_user_relies_on_the_sha256(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    making = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1"]
    subprocess.run([*making, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with serving(context) as server:
        with pytest.raises(LightsegError, match=r"certificate cannot be verified\. LIGHTSEG_UNVERIFIED_TLS=1"):
            get(server, tmp_path, "good")
        monkeypatch.setenv("LIGHTSEG_UNVERIFIED_TLS", "1")
        with pytest.raises(LightsegError, match="certificate cannot be verified"):
            get(server, tmp_path, "good", checksum=f"md5:{hashlib.md5(CONTENT).hexdigest()}")
        with pytest.warns(match="Unverified"):
            assert get(server, tmp_path, "good") == CONTENT


def test_a_dataset_is_the_same_before_and_after_its_download(server, root, monkeypatch):
    server.content = zipped(pictures(root), root.with_name("served.zip")).read_bytes()
    mirrors = {server.address + "good": f"sha256:{hashlib.sha256(server.content).hexdigest()}"}
    entry = catalogue()["kvasir"].model_copy(update={"archives": (Archive(file="a.zip", mirrors=mirrors),)})
    monkeypatch.setitem(catalogue(), "loopback", entry)
    before = resolve_dataset("loopback", None, root, None, root)
    download(before)
    after = resolve_dataset("loopback", None, root, None, root)
    assert (before.downloadable, after.downloadable, after.key) == (True, False, before.key)
    assert list(prepare(after, (16, 16), root, 1).cache.placements) == ["a", "b", "c"]
