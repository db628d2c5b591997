"""Downloading a network with Hugging Face's own client, from a server on loopback."""

import hashlib
import json
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlparse

import pytest
from huggingface_hub import HfApi, constants
from spkver_plugins.onnx import hub

from spkver import SpkverError

NAME, REVISION = hub.DEFAULT_MODEL.split("@")
CONTENT = b"stands for a network"


@pytest.fixture
def files(serve, tmp_path, monkeypatch):
    """What the server holds, in every repository. With no files, it refuses every request."""
    files = {hub.DEFAULT_FILE: CONTENT}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = urlparse(self.path).path
            content = files.get(path.rpartition("/")[2])
            if "/tree/" in path and files:
                listing = [{"type": "file", "path": name, "size": 1, "oid": "1"} for name in files]
                content = json.dumps(listing).encode()
            self.send_response(200 if content else 403)
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", hashlib.sha256(content or b"").hexdigest())
            self.send_header("Content-Length", str(len(content or b"")))
            self.end_headers()
            return content or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

    address = serve(Handler)
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr("huggingface_hub.list_repo_files", HfApi(address).list_repo_files)
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / name)
    monkeypatch.setattr(hub, "DEFAULT_SHA256", hashlib.sha256(CONTENT).hexdigest())
    return files


def test_the_default_network_is_fetched_at_its_revision_and_only_once(files):
    path = hub.locate(hub.DEFAULT_MODEL)
    assert (path.parent.name, path.read_bytes()) == (REVISION, CONTENT)
    files.clear()
    assert hub.locate(hub.DEFAULT_MODEL) == path


def test_a_default_network_with_another_hash_is_refused(files):
    files[hub.DEFAULT_FILE] = b"something else"
    with pytest.raises(SpkverError, match="its SHA-256 is"):
        hub.locate(hub.DEFAULT_MODEL)


def test_without_a_download_the_message_says_what_to_put_where(files, tmp_path):
    files.clear()
    with pytest.raises(SpkverError) as refusal:
        hub.locate(hub.DEFAULT_MODEL)
    place = tmp_path / "spkver/networks" / hub.DEFAULT_FILE
    assert f"/{NAME}/resolve/{REVISION}/{hub.DEFAULT_FILE}" in str(refusal.value)
    assert str(place) in str(refusal.value)
    place.parent.mkdir(parents=True)
    place.write_bytes(CONTENT)
    assert hub.locate(hub.DEFAULT_MODEL) == place


def test_a_repository_with_several_networks_needs_a_name(files):
    files["README.md"] = b"text"
    assert hub.locate("owner/name").read_bytes() == CONTENT
    files["b.onnx"] = b"another"
    with pytest.raises(SpkverError, match=r"(?s)onnx\.file=NAME.*b\.onnx"):
        hub.locate("owner/name")
    assert hub.locate("owner/name@v1", "b.onnx").read_bytes() == b"another"


def test_a_repository_that_was_fetched_before_needs_no_connection(files):
    path = hub.locate("owner/name")
    files.clear()
    assert hub.locate("owner/name") == path
    with pytest.raises(SpkverError, match="could not list"):
        hub.locate("owner/other")
