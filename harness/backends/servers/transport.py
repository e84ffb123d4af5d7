"""JSON over HTTP to a model server: bounded retries, and no silent wait for a dead one."""

import json
import logging
import re
import socket
import threading
import time
import urllib.request
from collections import defaultdict
from contextlib import suppress
from math import inf
from typing import Any, TypeVar
from urllib.parse import SplitResult, unquote

import urllib3
from pydantic import AliasPath, BaseModel, ConfigDict, Field, ValidationError

from harness.backends.servers.address import is_loopback
from harness.base import limits
from harness.base.errors import BadInput, InfrastructureError

log = logging.getLogger(__name__)

CONNECT_SECONDS = 3.0
WATCH_SECONDS = 1.0
_BROKEN = urllib3.Retry(3, backoff_factor=0.25)
_BUSY = urllib3.Retry(8, backoff_factor=0.5, backoff_max=50)
_LEAST_PAUSE, _ALL_PAUSES = 0.5, 120  # seconds
_WANTS_KEY = re.compile(rb"authoriz|api[ _-]?key", re.IGNORECASE)  # some ask with HTTP 400
_UNIQUE_KEY = 12  # characters. A shorter key, such as "test", may be a word of an answer
_AS_IS: dict[str, Any] = {"redirect": False, "assert_same_host": False, "preload_content": False}

# A machine that loses power closes nothing. Each system has only some of these options.
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), 2)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL", "TCP_KEEPCNT")
    if hasattr(socket, name)
]


class Wire(BaseModel):
    """The part of a server's reply that is read. Servers add keys from release to release."""

    model_config = ConfigDict(extra="ignore", frozen=True, defer_build=True)

    error: Any = None  # some servers send one with HTTP 200, beside an empty answer


Expected = TypeVar("Expected", bound=Wire)


def at(*keys: Any) -> Any:
    """Annotates a field of a `Wire` whose value lies deeper in the reply."""
    return Field(validation_alias=AliasPath(*keys))


class Rejected(InfrastructureError):
    """The server answered, but with an error or with something that cannot be read."""

    def __init__(self, message: str, status: int, detail: str) -> None:
        super().__init__(message)
        self.status, self.detail = status, detail

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.status, self.detail)


class _Again(InfrastructureError):
    """A failure that another try may get past. `wait` is what the server asked for, in seconds."""

    busy = False
    wait: float | None = None


class _Loading(_Again):
    """llama-server listens before it has read its model, which can take minutes."""


def _pools(proxy: str | None, timeout: float) -> urllib3.PoolManager:
    """urllib3 and not httpx, which takes about 40% more processor time for a request."""
    sockets = [(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1), *_KEEP_ALIVE]
    options: dict[str, Any] = {"retries": False, "timeout": timeout, "socket_options": sockets}
    if not proxy:
        return urllib3.PoolManager(maxsize=256, **options)
    try:
        url = urllib3.util.parse_url(proxy if "://" in proxy else f"http://{proxy}")
        login = urllib3.make_headers(proxy_basic_auth=url.auth and unquote(url.auth))
        return urllib3.ProxyManager(url.url, proxy_headers=login, maxsize=256, **options)
    except ValueError:  # its words may hold the password
        raise BadInput(
            "The proxy in http_proxy or https_proxy cannot be used. Write it as http://HOST:PORT, "
            "or name the server in no_proxy."
        ) from None


class Transport:
    """Requests to one server, from any number of threads. `label` names it in messages.

    The key is sent only once the server has asked for one, and is in nothing that comes back.
    """

    def __init__(
        self, url: SplitResult, label: str, timeout: float, key: str = "", *, retry: bool = True
    ) -> None:
        self.url, self.label = url, label
        self._timeout, self._key, self._retry = timeout, key, retry
        near = is_loopback(url) or urllib.request.proxy_bypass(url.netloc)
        proxy = None if near else urllib.request.getproxies().get(url.scheme)
        origin = f"{url.scheme}://{url.netloc}"
        self._prefix = origin if proxy and url.scheme == "http" else ""
        self._headers = {"Content-Type": "application/json"}
        self._pool = _pools(proxy, timeout).connection_from_url(origin)
        self._pool.ConnectionCls = self._noting(self._pool.ConnectionCls)
        self._sockets: dict[socket.socket, tuple[str, int]] = {}  # the open ones, and their peers
        self._waiting: dict[int, float] = {}  # since when, by thread
        self._failures: dict[int, list[str]] = defaultdict(list)  # by thread
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def call(self, path: str, shape: type[Expected], body: Any = None) -> Expected:
        """POST `body`, or GET if there is none. `path` continues that of the server's address."""
        path = self.url.path + path
        payload, headers = None if body is None else json.dumps(body).encode(), self._headers
        status, data = self._retried(path, payload)
        asks = status in (401, 403) or (status == 400 and _WANTS_KEY.search(data))
        if asks and self._key and "Authorization" not in headers:
            self._headers = headers | {"Authorization": f"Bearer {self._key}"}
            status, data = self._retried(path, payload)
        what = f"HTTP {status}"
        if status == 200 and self._quotes_key(data):
            what = "a reply that quotes the key, which no model has seen"
        elif status == 200:
            what = "a reply that cannot be read"
            with suppress(ValidationError):
                if not (reply := shape.model_validate_json(data)).error:
                    return reply
                what = "an error"
        detail = self.detail(data)
        raise Rejected(f"{self.label} answered {path} with {what}: {detail}.", status, detail)

    def ask(self, path: str, shape: type[Expected]) -> Expected | None:
        """GET an endpoint that this server may not have."""
        with suppress(Rejected):
            return self.call(path, shape)
        return None

    def take_retries(self) -> list[str]:
        """The reason for each retry on this thread since it last asked."""
        return self._failures.pop(threading.get_ident(), [])

    def close(self) -> None:
        """Also ends the requests that other threads are waiting on."""
        self._closed.set()
        self._hang_up()
        self._pool.close()

    def _retried(self, path: str, payload: bytes | None) -> tuple[int, bytes]:
        """`urlopen` alone would miss a body that is cut short, and would repeat a timeout."""
        left, paused, loading = {False: _BROKEN, True: _BUSY}, 0.0, 0.0
        while True:
            try:
                return self._exchange(path, payload)
            except _Loading:
                if not self._retry or loading >= self._timeout:
                    raise
                if not loading:
                    log.info(f"{self.label} is loading its model. Waiting for it.")
                    self._failures[threading.get_ident()].append("HTTP 503")
                time.sleep(_LEAST_PAUSE)
                loading += _LEAST_PAUSE
            except _Again as error:
                if not (self._retry and left[error.busy].total):
                    raise
                retry = left[error.busy] = left[error.busy].increment()
                backoff = max(_LEAST_PAUSE, retry.get_backoff_time())
                pause = backoff if error.wait is None else error.wait
                if (paused := paused + pause) > _ALL_PAUSES:
                    raise
                time.sleep(pause)

    def _exchange(self, path: str, payload: bytes | None) -> tuple[int, bytes]:
        if self._closed.is_set():
            raise InfrastructureError(f"The connection to {self.label} has been closed.")
        method, target = "POST" if payload else "GET", self._prefix + path
        thread = threading.get_ident()
        started = self._waiting[thread] = time.monotonic()
        try:
            reply = self._pool.urlopen(method, target, payload, self._headers, **_AS_IS)
            if len(data := reply.read(limits.LINE_BYTES)) >= limits.LINE_BYTES:
                reply.close()
                raise InfrastructureError(f"{self.label} sent a reply of more than 64 MiB.")
            self._require_in_time(started)  # a body with no stated length just ends when cut off
        except urllib3.exceptions.HTTPError as error:
            self._require_in_time(started)
            reason = error.__cause__ or error.args[-1]
            self._failures[thread].append(type(reason).__name__)
            # Silence has already cost seconds, so it gets no second try.
            kind = InfrastructureError if isinstance(reason, TimeoutError) else _Again
            raise kind(self.no_answer(self.detail(str(reason).encode()))) from None
        finally:
            del self._waiting[thread]
        if (status := reply.status) not in (429, 502, 503, 504):
            return status, data
        cause = f"HTTP {status}: {self.detail(data)}"
        if status == 503 and re.search(r"\bloading\b", cause, re.IGNORECASE):
            raise _Loading(
                f"{self.label} is not ready ({cause}). To wait longer, raise `timeout=`."
            )
        self._failures[thread].append(f"HTTP {status}")
        again = _Again(self.no_answer(cause))
        if status == 429 or (status == 503 and reply.headers.get("Retry-After")):
            advice = "Try again later, or with a lower `concurrency=`."
            again = _Again(f"{self.label} is too busy ({cause}). {advice}")
            again.busy = True
            with suppress(urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
                again.wait = _BUSY.get_retry_after(reply)
        raise again

    def _require_in_time(self, started: float) -> None:
        if time.monotonic() - started >= self._timeout:
            late = f"{self.label} gave no reply within {self._timeout:g} s"
            raise InfrastructureError(f"{late}. If it is only slow, raise `timeout=`.") from None

    def no_answer(self, cause: str) -> str:
        advice = "Start it, or give its address with `host=`."
        return f"{self.label} does not answer at {self.url.geturl()} ({cause}). {advice}"

    def _noting(self, base: Any) -> Any:
        def connect(connection: Any) -> None:
            connection.timeout = min(CONNECT_SECONDS, self._timeout)  # sending may take longer
            base.connect(connection)
            connection.sock.settimeout(self._timeout)
            self._sockets[connection.sock] = connection.sock.getpeername()

        return type(base.__name__, (base,), {"connect": connect})

    def _watch(self) -> None:
        """Ends the waits that no socket's timeout ends.

        A reply may trickle in for ever. llama-server b9222 closes its port on SIGTERM, then hangs
        with its connections open.
        """
        while not self._closed.wait(min(WATCH_SECONDS, self._timeout / 4)):
            for sock in [sock for sock in list(self._sockets) if sock.fileno() < 0]:
                del self._sockets[sock]
            waited = time.monotonic() - min(self._waiting.copy().values(), default=inf)
            if waited >= self._timeout:
                self._hang_up()
            for peer in set(self._sockets.copy().values()) if waited > WATCH_SECONDS else ():
                try:
                    socket.create_connection(peer[:2], WATCH_SECONDS).close()
                except ConnectionRefusedError:
                    self._hang_up()
                except OSError:
                    continue  # a full backlog: busy, not dead

    def _hang_up(self) -> None:
        for sock in list(self._sockets):
            with suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)

    def _quotes_key(self, data: bytes) -> bool:
        if len(self._key) < _UNIQUE_KEY or "Authorization" not in self._headers:
            return False
        return json.dumps(self._key)[1:-1] in _respelled(data)

    def detail(self, data: bytes) -> str:
        """A server's own words for an error: short, on one line, and without the key."""
        text = _respelled(data[:65536])
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            reply = json.loads(text)
            error = reply.get("error") if isinstance(reply, dict) else None
            error = error or reply["choices"][0]["error"]
            text = str(error["message"] if isinstance(error, dict) else error)
        for spelling in (self._key, json.dumps(self._key)[1:-1]) if self._key else ():
            text = text.replace(spelling, "[key]")
        text = "".join(char if char.isprintable() else " " for char in text)
        return " ".join(text.split())[:200].rstrip(".") or "no reason given"


def _respelled(data: bytes) -> str:
    """JSON has several ways to escape a character. This is always the one that Python writes."""
    try:
        return json.dumps(json.loads(data), ensure_ascii=False)
    except (ValueError, RecursionError):
        return data.decode(errors="replace")
