"""Real servers on free loopback ports, and a scripted one for faults.

The starters are plain context managers, since benchmarks/ uses them too.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest

from harness.core.digest import digest_file
from tests.support.runtimes import missing

TOOLS = Path(__file__).parents[2] / ".tools"
# In one environment with llama.cpp, conda-forge's Ollama 0.24 loads the wrong ggml and crashes.
PREFIXES = {"ollama": "ollama", "llama-server": "servers"}
STARTUP_SECONDS = 180
CHATML = (
    "{{- range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n"
    "{{ end }}<|im_start|>assistant\n"
)


@dataclass
class Server:
    url: str
    process: subprocess.Popen
    folder: Path

    def call(self, path, body=None, **request):
        method = "GET" if body is None and not request else "POST"
        reply = httpx.request(
            method, self.url + path, json=body, timeout=600, trust_env=False, **request
        )
        assert reply.is_success, reply.text
        return reply.json() if reply.content else None

    def kill(self):
        """End the server at once, with the runners that Ollama would leave behind."""
        if self.process.returncode is not None:
            return
        if os.name == "posix":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.wait()


class Ollama(Server):
    @property
    def store(self):
        return self.folder / "models"

    def create(self, name, gguf, template=CHATML, **fields):
        """Install a GGUF file under `name`. `fields` are those of /api/create."""
        digest = digest_file(gguf)
        blob = self.store / "blobs" / digest.replace(":", "-")
        if not blob.exists():
            with gguf.open("rb") as file:
                self.call(f"/api/blobs/{digest}", content=file)
        files = {"model.gguf": digest}
        body = {"model": name, "files": files, "template": template, "stream": False, **fields}
        self.call("/api/create", body)
        return name


def find_program(name):
    folder = TOOLS / PREFIXES[name] / "bin"
    found = shutil.which(name) or shutil.which(name, path=folder)
    if not found:
        raise FileNotFoundError(f"{name} is neither on PATH nor in {folder}")
    return found


def free_port():
    with socket.socket() as sock:
        sock.bind(("127.0.0.1", 0))
        return sock.getsockname()[1]


@contextmanager
def ollama_server(folder=None, port=None, env=None):
    """An Ollama with its home and store in `folder`, by default a temporary one."""
    port = port or free_port()
    with tempfile.TemporaryDirectory(prefix="ollama-") as scratch:
        folder = Path(folder or scratch)
        settings = {
            "HOME": str(folder),
            "USERPROFILE": str(folder),
            "OLLAMA_HOST": f"127.0.0.1:{port}",
            "OLLAMA_MODELS": str(folder / "models"),
            "OLLAMA_NO_CLOUD": "1",
            # Should it ever call out, the call ends at its own port.
            "HTTPS_PROXY": f"http://127.0.0.1:{port}",
            **(env or {}),
        }
        with _serve(Ollama, [find_program("ollama"), "serve"], port, folder, settings, "/") as it:
            yield it


@contextmanager
def llama_server(gguf, *arguments, program=None, port=None, env=None):
    port = port or free_port()
    command = [program or find_program("llama-server"), "-m", gguf, "--offline", "--no-webui"]
    command += ["--host", "127.0.0.1", "--port", port, *arguments]
    with tempfile.TemporaryDirectory(prefix="llama-server-") as scratch:
        settings = {"HOME": scratch, **(env or {})}
        with _serve(Server, command, port, Path(scratch), settings, "/health") as server:
            yield server


@contextmanager
def _serve(kind, command, port, folder, settings, health):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("OLLAMA_", "LLAMA_"))}
    log = folder / "server.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [str(word) for word in command],
            env=inherited | settings,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    server = kind(f"http://127.0.0.1:{port}", process, folder)
    try:
        deadline = time.monotonic() + STARTUP_SECONDS
        with httpx.Client(trust_env=False) as client:
            while not _healthy(client, server.url + health):
                if process.poll() is not None or time.monotonic() > deadline:
                    tail = log.read_text(encoding="utf-8", errors="replace")[-2000:]
                    raise RuntimeError(f"{command[0]} did not start:\n{tail}")
                time.sleep(0.05)
        yield server
    finally:
        server.kill()


def _healthy(client, url):
    try:
        return client.get(url).is_success
    except httpx.TransportError:
        return False


@dataclass
class Call:
    path: str
    body: dict | None
    headers: dict
    connection: int


@contextmanager
def scripted_server(answer):
    """Serve `answer(call)`: a JSON body, (status, body), or (status, body, headers).

    An answer of None hangs up. Yields the server's URL.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_GET(self):
            data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            body = json.loads(data) if data else None
            reply = answer(Call(self.path, body, dict(self.headers), self.client_address[1]))
            if reply is None:
                self.close_connection = True
                return
            status, body, headers = (
                (*reply, {})[:3] if isinstance(reply, tuple) else (200, reply, {})
            )
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            usual = {"Content-Type": "application/json", "Content-Length": len(data)}
            self.send_response(status)
            for name, value in (usual | headers).items():
                self.send_header(name, str(value))
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(data)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.02,))
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()


def chat_reply(text, finish="stop", **fields):
    """The body of an OpenAI chat completion."""
    message = {"role": "assistant", "content": text}
    return {
        "id": "chat",
        "object": "chat.completion",
        "created": 0,
        "model": "mock",
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25},
        **fields,
    }


def always(text):
    """An `answer` for `scripted_server` that gives every chat request the same text."""
    reply = chat_reply(text)
    return lambda call: reply if call.path.endswith("/chat/completions") else (404, {})


# Spinning threads make a small model a hundred times slower on a busy machine.
QUIET = {"OMP_WAIT_POLICY": "passive", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


def require_program(name):
    try:
        find_program(name)
    except FileNotFoundError as error:
        missing(str(error))


@pytest.fixture(scope="session")
def ollama(gguf):
    """A real Ollama that has the 135M model as `smol`."""
    require_program("ollama")
    with ollama_server(env=QUIET) as server:
        server.create("smol", gguf("Q8_0"), parameters={"num_thread": 1})
        yield server


@pytest.fixture(scope="session")
def llama(gguf):
    """A real llama-server that has the 135M model as `smol`, and would slide its context."""
    require_program("llama-server")
    arguments = ["--alias", "smol", "-c", 1024, "-np", 1, "-t", 1, "--context-shift"]
    with llama_server(gguf("Q8_0"), *arguments, env=QUIET) as server:
        yield server
