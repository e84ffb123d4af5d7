"""A loopback Hugging Face Hub, which can hold any repositories and can fail."""

import hashlib
import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import constants


class Repository(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(f"{self.command} {path}")
        path = path.replace("/resolve/main/", f"/resolve/{hub.commit}/")
        commits = hub.older | {hub.commit: hub.root}
        commit = next((commit for commit in commits if commit in path), hub.commit)
        root, status, body = commits[commit], 200, b""
        name = next((name for name in hub.others if f"/{name}" in path), hub.name)
        root = hub.others.get(name, root)
        api, prefix = f"/api/{hub.kind}/{name}", f"/{name}/resolve/{commit}/"
        prefix = f"/datasets{prefix}" if hub.kind == "datasets" else prefix
        if hub.status:
            status = hub.status
        elif path in (api, f"{api}/revision/{commit}"):
            files = [{"rfilename": p.relative_to(root).as_posix()} for p in root.rglob("*")]
            body = json.dumps({"id": name, "sha": commit, "siblings": files}).encode()
        elif path.startswith(prefix):
            body = (root / path.removeprefix(prefix)).read_bytes()
        else:
            status = 404
        self.send_response(status)
        self.send_header("X-Repo-Commit", commit)
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def heard(caplog):
    """What the product has logged."""
    lines, handler, log = [], logging.Handler(), logging.getLogger("harness")
    handler.emit = lambda record: lines.append(record.getMessage())
    caplog.set_level("INFO", "harness")
    log.addHandler(handler)
    yield lines
    log.removeHandler(handler)


@pytest.fixture
def hub(tmp_path, monkeypatch, heard):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Repository)
    # One list holds requests and notices, so that their order shows.
    server.root, server.commit, server.status = tmp_path / "repo", "a" * 40, None
    server.requests, server.older, server.others = heard, {}, {}
    server.kind, server.name = "models", "org/model"
    server.root.mkdir()
    url = f"http://127.0.0.1:{server.server_port}"
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", url)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()
