"""JSON over HTTP to a model server: kept-alive connections, bounded retries, no silent waits.

It stands on http.client, not httpx, because it needs the socket: while a reply is awaited it
checks that the server still listens. llama-server b9222 closes its port on SIGTERM, then hangs.
"""

import base64
import http.client
import ipaddress
import json
import selectors
import socket
import threading
import time
import urllib.request
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar
from urllib.parse import SplitResult, unquote, urlsplit

from pydantic import BaseModel, ConfigDict, ValidationError

from harness import limits
from harness.errors import BadInput, InfrastructureError

CONNECT_SECONDS = 3.0
WATCH_SECONDS = 1.0
RETRY_PAUSES = (0.1, 0.5, 1.5)
RETRY_SECONDS = 3.0  # no new attempt this long after the first failure, so the dead fail fast
BUSY_SECONDS = 120.0  # in all, for one request that is told to come back later
BUSY_TRIES = 8


class Reply(BaseModel):
    """The part of a server's reply that is read. Servers add keys from release to release."""

    model_config = ConfigDict(extra="ignore", frozen=True, defer_build=True)


Shape = TypeVar("Shape", bound=Reply)


class Rejected(InfrastructureError):
    """The server answered, but with an error or with something that cannot be read."""

    def __init__(self, message: str, status: int, detail: str) -> None:
        super().__init__(message)
        self.status, self.detail = status, detail

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.status, self.detail)


def parse_address(address: str, default_port: int | None = None) -> SplitResult:
    """`address` as a URL. One without a scheme is plain HTTP, on `default_port` if it has none."""
    address = address.strip()
    if "@" in address or "?" in address:
        raise BadInput(
            "The server's address must not hold a user name, password or query. "
            "Put a key in the OPENAI_API_KEY environment variable."
        )
    try:
        url = urlsplit(address if "://" in address else f"http://{address}")
        port = url.port or (None if "://" in address else default_port)
        host = (url.hostname or "0.0.0.0").encode("idna").decode()
        usable = url.scheme in ("http", "https") and bool(url.netloc) and url.path.isascii()
    except ValueError:
        usable = False
    if not usable or " " in address or not address.isprintable():
        raise BadInput(f"'{address}' is not a server's address. Write it as http://HOST:PORT.")
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # where it listens, not its name
    netloc = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    return SplitResult(url.scheme, netloc, url.path.rstrip("/"), "", "")


def is_loopback(url: SplitResult) -> bool:
    host = url.hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


class Transport:
    """Requests to one server, from any number of threads. `label` names it in messages."""

    def __init__(
        self, url: SplitResult, label: str, timeout: float, key: str = "", *, retry: bool = True
    ) -> None:
        self.url, self.label = url, label
        self._pauses = RETRY_PAUSES if retry else ()
        self._timeout, self._key = timeout, key
        self._headers = {"Content-Type": "application/json"}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._proxy = _proxy_for(url)
        self._idle: list[http.client.HTTPConnection] = []
        self._closed = threading.Event()

    def call(
        self, path: str, shape: type[Shape], body: Any = None, retries: list[str] | None = None
    ) -> Shape:
        """POST `body`, or GET if there is none. Adds the reason for each retry to `retries`."""
        payload = None if body is None else json.dumps(body).encode()
        status, data = self._persist(path, payload, [] if retries is None else retries)
        if status == 200:
            with suppress(ValidationError):
                return shape.model_validate_json(data)
        detail = self._detail(data)
        what = "a reply that cannot be read" if status == 200 else f"HTTP {status}"
        raise Rejected(f"{self.label} answered {path} with {what}: {detail}.", status, detail)

    def ask(self, path: str, shape: type[Shape]) -> Shape | None:
        """GET an endpoint that this server may not have."""
        try:
            return self.call(path, shape)
        except Rejected:
            return None

    def close(self) -> None:
        """Also ends, within a second, the requests that other threads are waiting on."""
        self._closed.set()
        while self._idle:
            self._idle.pop().close()

    def _persist(self, path: str, payload: bytes | None, retries: list[str]) -> tuple[int, bytes]:
        pauses, first_failure = iter(self._pauses), None
        waited, waits = 0.0, 0
        while True:
            try:
                status, later, data = self._exchange(path, payload)
            except (OSError, http.client.HTTPException) as error:
                status, later = 0, None
                cause = self._detail(str(getattr(error, "strerror", None) or error).encode())
                reason = type(error).__name__
            else:
                if status not in (429, 502, 503, 504):
                    return status, data
                reason = f"HTTP {status}"
                cause = f"{reason}: {self._detail(data)}"
            if status == 429 or (status == 503 and later):
                pause = _retry_after(later, default=2.0**waits / 2)
                waited, waits = waited + pause, waits + 1
                if waited > BUSY_SECONDS or waits > BUSY_TRIES:
                    raise InfrastructureError(
                        f"{self.label} is too busy ({cause}); it asks for a wait of {pause:.0f} s. "
                        "Try again later, or with a lower --concurrency."
                    )
            else:
                first_failure = first_failure or time.monotonic()
                pause = next(pauses, RETRY_SECONDS)
                if time.monotonic() + pause - first_failure >= RETRY_SECONDS:
                    raise InfrastructureError(
                        f"{self.label} does not answer at {self.url.geturl()} ({cause}). "
                        "Start it, or give its address with --host."
                    )
            retries.append(reason)
            self._closed.wait(pause)

    def _exchange(self, path: str, payload: bytes | None) -> tuple[int, str | None, bytes]:
        connection = self._connection()
        target, headers = path, self._headers
        if self._proxy and self.url.scheme == "http":
            target = f"http://{self.url.netloc}{path}"
            headers = headers | _proxy_headers(self._proxy)
        try:
            connection.request("GET" if payload is None else "POST", target, payload, headers)
            self._await_reply(connection)
            with connection.getresponse() as response:
                data = response.read(limits.LINE_BYTES)
                if len(data) == limits.LINE_BYTES:
                    raise InfrastructureError(f"{self.label} sent a reply of more than 64 MiB.")
                if response.length:
                    raise http.client.IncompleteRead(data, response.length)
        except BaseException as error:
            connection.close()
            if isinstance(error, TimeoutError) and error.errno is None:  # ours, not the system's
                raise InfrastructureError(
                    f"{self.label} gave no reply within {self._timeout:g} s. "
                    "If the model is only slow, raise --timeout."
                ) from None
            raise
        if connection.sock:
            self._idle.append(connection)
        return response.status, response.getheader("Retry-After"), data

    def _connection(self) -> http.client.HTTPConnection:
        self._check_open()
        with suppress(IndexError):
            # An idle connection has something to read only if the server has closed it.
            while _readable((connection := self._idle.pop()).sock, 0):
                connection.close()
            return connection
        secure = self.url.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        peer = self._proxy.netloc.rpartition("@")[2] if self._proxy else self.url.netloc
        connection = kind(peer, timeout=min(CONNECT_SECONDS, self._timeout))
        if self._proxy and secure:
            connection.set_tunnel(self.url.netloc, headers=_proxy_headers(self._proxy))
        connection.connect()
        connection.sock.settimeout(self._timeout)
        _notice_vanished_peer(connection.sock)
        return connection

    def _await_reply(self, connection: http.client.HTTPConnection) -> None:
        deadline = time.monotonic() + self._timeout
        while not _readable(connection.sock, min(WATCH_SECONDS, self._timeout)):
            self._check_open()
            if time.monotonic() >= deadline:
                raise TimeoutError
            with suppress(TimeoutError):  # a full backlog: busy, not dead
                socket.create_connection(connection.sock.getpeername()[:2], WATCH_SECONDS).close()

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise InfrastructureError(f"The connection to {self.label} has been closed.")

    def _detail(self, data: bytes) -> str:
        """A server's own words for an error: short, on one line, and without the key."""
        text = data[:65536].decode(errors="replace")
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            error = json.loads(text)["error"]
            text = str(error["message"] if isinstance(error, dict) else error)
        if self._key:
            text = text.replace(self._key, "[key]")
        text = "".join(char if char.isprintable() else " " for char in text)
        return " ".join(text.split())[:200].rstrip(".") or "no reason given"


def _readable(sock: socket.socket, seconds: float) -> bool:
    with getattr(selectors, "PollSelector", selectors.SelectSelector)() as selector:
        selector.register(sock, selectors.EVENT_READ)
        return bool(selector.select(seconds))


def _notice_vanished_peer(sock: socket.socket) -> None:
    """A machine that loses power closes nothing; unanswered keep-alives end the wait."""
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL", "TCP_KEEPCNT"):
        with suppress(AttributeError, OSError):  # each system has only some of them
            sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), 2)


def _retry_after(header: str | None, default: float) -> float:
    header = (header or "").strip()
    with suppress(ValueError, OverflowError):
        if header[:1].isdigit():
            return float(header)
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return default


def _proxy_for(url: SplitResult) -> SplitResult | None:
    proxy = None if is_loopback(url) else urllib.request.getproxies().get(url.scheme)
    if not proxy or urllib.request.proxy_bypass(url.netloc):
        return None
    return urlsplit(proxy if "://" in proxy else f"http://{proxy}")


def _proxy_headers(proxy: SplitResult) -> dict[str, str]:
    if not proxy.username:
        return {}
    secret = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
    return {"Proxy-Authorization": f"Basic {base64.b64encode(secret).decode()}"}
