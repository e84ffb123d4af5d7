"""A server's address, as people write it."""

import socket
from contextlib import suppress
from ipaddress import IPv6Address
from urllib.parse import SplitResult, urlsplit

from harness.base.errors import BadInput


def parse_address(address: str) -> SplitResult:
    """`address` as a URL. One without a scheme is plain HTTP."""
    address = address.strip()
    if "@" in address or "?" in address:
        raise BadInput(
            "The server's address must not hold a user name, password or query. "
            "Put a key in the OPENAI_API_KEY environment variable."
        )
    try:
        url = urlsplit(address if "://" in address else f"http://{address}")
        port = url.port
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
    host = (url.hostname or "").removesuffix(".")
    with suppress(OSError):
        return socket.inet_aton(host)[0] == 127  # it also reads 127.1, as connecting does
    with suppress(ValueError):
        return (IPv6Address(host).ipv4_mapped or IPv6Address(host)).is_loopback
    return host == "localhost" or host.endswith(".localhost")
