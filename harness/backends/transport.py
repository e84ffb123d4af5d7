"""JSON over HTTP to a model server: bounded retries, and no silent wait for a dead one."""

import json
import socket
import ssl
import threading
import time
import urllib.request
from collections.abc import Callable
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from functools import cache, partial
from math import inf
from typing import Any, TypeVar, cast
from urllib.parse import SplitResult

import httpx
from pydantic import BaseModel, ConfigDict, ValidationError

from harness import limits
from harness.backends.address import is_loopback
from harness.errors import InfrastructureError

CONNECT_SECONDS = 3.0
WATCH_SECONDS = 1.0

# A machine that loses power closes nothing. Each system has only some of these options.
_KEEP_ALIVE = [(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)] + [
    (socket.IPPROTO_TCP, getattr(socket, name), 2)
    for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL", "TCP_KEEPCNT")
    if hasattr(socket, name)
]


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


class _Again(InfrastructureError):
    """A failure that another try may get past: after so many seconds, or True for a backoff."""

    busy = False
    wait: float | bool = True


def _retried(first: _Again, attempt: Callable[[], tuple[int, bytes]]) -> tuple[int, bytes]:
    """Only a request that has failed pays for stamina, which costs a fifth of a quick one."""
    import stamina

    stamina.instrumentation.set_on_retry_hooks([])  # its log could end up inside --json output
    retry, failures = partial(stamina.retry, wait_jitter=0), [first]

    def pause(busy: bool) -> Callable[[BaseException], float | bool]:
        return lambda error: isinstance(error, _Again) and error.busy == busy and error.wait

    @retry(on=pause(busy=True), attempts=9, timeout=120, wait_initial=0.5, wait_max=60)
    @retry(on=pause(busy=False), attempts=4, timeout=None, wait_exp_base=4, wait_max=1.5)
    def again() -> tuple[int, bytes]:
        if failures:
            raise failures.pop()
        return attempt()

    return again()


class Transport:
    """Requests to one server, from any number of threads. `label` names it in messages."""

    def __init__(
        self, url: SplitResult, label: str, timeout: float, key: str = "", *, retry: bool = True
    ) -> None:
        self.url, self.label = url, label
        self._timeout, self._key, self._retry = timeout, key, retry
        self._url_of = cache(lambda path: httpx.URL(f"{url.scheme}://{url.netloc}{path}"))
        headers = httpx.Headers({"Content-Type": "application/json"})
        headers.update({"Authorization": f"Bearer {key}"} if key else {})
        near = is_loopback(url) or urllib.request.proxy_bypass(url.netloc)
        proxy = None if near else urllib.request.getproxies().get(url.scheme)
        self._http = httpx.HTTPTransport(
            verify=url.scheme == "https" and ssl.create_default_context(),
            proxy=proxy and (proxy if "://" in proxy else f"http://{proxy}"),
            limits=httpx.Limits(),
            socket_options=_KEEP_ALIVE,
        )
        seconds = httpx.Timeout(timeout, connect=min(CONNECT_SECONDS, timeout))
        extensions = {"timeout": seconds.as_dict(), "trace": self._note_socket}
        self._common: dict[str, Any] = {"headers": headers, "extensions": extensions}
        self._sockets: dict[socket.socket, tuple[str, int]] = {}  # the open ones, and their peers
        self._waiting: dict[int, float] = {}  # since when, by thread
        self._closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def call(
        self, path: str, shape: type[Shape], body: Any = None, retries: list[str] | None = None
    ) -> Shape:
        """POST `body`, or GET if there is none. Adds the reason for each retry to `retries`."""
        payload = None if body is None else json.dumps(body).encode()
        attempt = partial(self._exchange, path, payload, [] if retries is None else retries)
        try:
            status, data = attempt()
        except _Again as error:
            if not self._retry:
                raise
            status, data = _retried(error, attempt)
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
        """Also ends the requests that other threads are waiting on."""
        self._closed.set()
        self._hang_up()
        self._http.close()

    def _exchange(self, path: str, payload: bytes | None, failures: list[str]) -> tuple[int, bytes]:
        if self._closed.is_set():
            raise InfrastructureError(f"The connection to {self.label} has been closed.")
        url, method = self._url_of(path), "POST" if payload else "GET"
        request = httpx.Request(method, url, content=payload, **self._common)
        started = self._waiting[threading.get_ident()] = time.monotonic()
        try:
            with closing(self._http.handle_request(request)) as response:
                data = bytearray()
                for chunk in cast(httpx.SyncByteStream, response.stream):
                    data += chunk
                    if len(data) >= limits.LINE_BYTES:
                        raise InfrastructureError(f"{self.label} sent a reply of more than 64 MiB.")
        except httpx.TransportError as error:
            if time.monotonic() - started >= self._timeout:
                raise InfrastructureError(
                    f"{self.label} gave no reply within {self._timeout:g} s. "
                    "If the model is only slow, raise --timeout."
                ) from None
            failures.append(type(error).__name__)
            # Silence has already cost seconds, so it gets no second try.
            kind = InfrastructureError if isinstance(error, httpx.TimeoutException) else _Again
            raise kind(self._no_answer(self._detail(str(error).encode()))) from None
        finally:
            del self._waiting[threading.get_ident()]
        status, later = response.status_code, response.headers.get("Retry-After", "").strip()
        if status not in (429, 502, 503, 504):
            return status, bytes(data)
        failures.append(f"HTTP {status}")
        cause = f"HTTP {status}: {self._detail(bytes(data))}"
        again = _Again(self._no_answer(cause))
        if status == 429 or (status == 503 and later):
            advice = "Try again later, or with a lower --concurrency."
            again = _Again(f"{self.label} is too busy ({cause}). {advice}")
            again.busy = True
            with suppress(ValueError, OverflowError):
                date = None if later[:1].isdigit() else parsedate_to_datetime(later)
                again.wait = max(0.0, date.timestamp() - time.time()) if date else float(later)
        raise again

    def _no_answer(self, cause: str) -> str:
        return (
            f"{self.label} does not answer at {self.url.geturl()} ({cause}). "
            "Start it, or give its address with --host."
        )

    def _note_socket(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            with suppress(OSError):  # it was hung up on at once, which the request will find
                sock = info["return_value"].get_extra_info("socket")
                self._sockets[sock] = sock.getpeername()

    def _watch(self) -> None:
        """llama-server b9222 closes its port on SIGTERM, then hangs with its connections open."""
        while not self._closed.wait(WATCH_SECONDS):
            for sock in [sock for sock in list(self._sockets) if sock.fileno() < 0]:
                del self._sockets[sock]
            waited = time.monotonic() - min(self._waiting.copy().values(), default=inf)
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
