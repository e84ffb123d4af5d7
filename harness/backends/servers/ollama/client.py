"""Where Ollama is, and what its own client can do: list, see what is loaded, and unload.

The client cannot ask for the version or a vocabulary, drops SYSTEM and MESSAGE from what is shown,
and cannot send `truncate` or `shift`. Those requests go through `Transport`.
"""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, TypeVar

from harness.backends.servers.address import is_loopback, parse_address
from harness.backends.servers.listings import Version
from harness.backends.servers.transport import Transport
from harness.base.errors import BadInput, InfrastructureError

if TYPE_CHECKING:
    from httpx import Request
    from ollama import ListResponse, ProcessResponse

Entry = TypeVar("Entry", "ListResponse.Model", "ProcessResponse.Model")
_UNLOAD_SECONDS = 30


class Ollama:
    def __init__(self, host: str | None, timeout: float, *, retry: bool = True) -> None:
        host = (host or os.environ.get("OLLAMA_HOST", "")).strip()
        if host:
            parse_address(host)  # the client would drop a password in silence
        try:  # importing it opens a client of its own, from the environment
            from ollama import Client
            from ollama._client import _parse_host

            url = parse_address(_parse_host(host))
            near = is_loopback(url)
            self._client = Client(
                url.geturl(),
                timeout=timeout,
                trust_env=not near,
                follow_redirects=False,
                auth=_keyless,
            )
        except (ImportError, ValueError) as error:  # its words may hold a proxy's password
            raise BadInput(
                f"The ollama package does not start ({type(error).__name__}). Check OLLAMA_HOST, "
                "and that http_proxy, https_proxy and all_proxy are written as http://HOST:PORT."
            ) from None
        self.transport = Transport(url, "Ollama", timeout, retry=retry)

    def version(self) -> str:
        return self.transport.call("/api/version", Version).version

    def installed(self) -> "Sequence[ListResponse.Model]":
        with self._asking():
            return self._client.list().models

    def loaded(self, name: str) -> "ProcessResponse.Model | None":
        with self._asking():
            return named(name, self._client.ps().models)

    def unload(self, name: str) -> None:
        with self._asking():
            self._client.generate(name, keep_alive=0)
        deadline = time.monotonic() + _UNLOAD_SECONDS
        while self.loaded(name):
            if time.monotonic() > deadline:
                raise InfrastructureError(
                    f"Ollama does not unload '{name}', so an earlier prompt could change an "
                    "answer. Stop whatever else is using the model."
                )
            time.sleep(0.02)

    def close(self) -> None:
        self.transport.close()
        self._client.close()  # type: ignore[no-untyped-call]

    @contextmanager
    def _asking(self) -> Iterator[None]:
        from httpx import HTTPError
        from ollama import ResponseError

        try:
            yield
        except ConnectionError:
            raise InfrastructureError(self.transport.no_answer("no connection")) from None
        except (HTTPError, ResponseError, ValueError, TypeError) as error:
            cause = self.transport.detail(str(error).encode())
            raise InfrastructureError(self.transport.no_answer(cause)) from None


def _keyless(request: "Request") -> "Request":
    """The client would send OLLAMA_API_KEY, which is for Ollama's cloud, to any host."""
    request.headers.pop("authorization", None)
    return request


def named(name: str, entries: Sequence[Entry]) -> Entry | None:
    wanted = name.lower().removeprefix("registry.ollama.ai/").removeprefix("library/")
    wanted += "" if ":" in wanted.rpartition("/")[2] else ":latest"
    return next((each for each in entries if (each.name or "").lower() == wanted), None)


def server_version(host: str | None) -> str:
    """Raises InfrastructureError, within seconds, if no Ollama answers."""
    with closing(Ollama(host, 2, retry=False)) as ollama:
        return ollama.version()


def installed_models(host: str | None) -> "Sequence[ListResponse.Model]":
    """Raises InfrastructureError, within seconds, if no Ollama answers."""
    with closing(Ollama(host, 10)) as ollama:
        return ollama.installed()
