"""The values of a schema's `format` that are checked, each as its RFC has it."""

import re
from collections.abc import Callable
from datetime import date
from ipaddress import IPv4Address, IPv6Address

_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]++"
_HOST_LABEL = r"(?!-)[A-Za-z0-9-]++(?<!-)"
_MAILBOX = re.compile(
    rf'(?:{_ATOM}(?:\.{_ATOM})*+|"(?:[ !#-\[\]-~]|\\[ -~])*+")'
    rf"@(?:{_HOST_LABEL}(?:\.{_HOST_LABEL})*+|\[(?i:(IPv6:))?([^\]]+)\])"
)
_UUID = re.compile(r"[0-9A-Fa-f]{8}(?:-[0-9A-Fa-f]{4}){3}-[0-9A-Fa-f]{12}")


def _reads(read: Callable[[str], object], text: str) -> bool:
    try:
        read(text)
    except ValueError:
        return False
    return True


def _is_email(text: str) -> bool:
    if not (mailbox := _MAILBOX.fullmatch(text)):
        return False
    return not mailbox[2] or STRING_FORMATS["ipv6" if mailbox[1] else "ipv4"](mailbox[2])


STRING_FORMATS: dict[str, Callable[[str], bool]] = {
    "date": lambda text: _reads(date.fromisoformat, text) and str(date.fromisoformat(text)) == text,
    "email": _is_email,
    "ipv4": lambda text: _reads(IPv4Address, text),
    "ipv6": lambda text: _reads(IPv6Address, text) and "%" not in text,
    "uuid": lambda text: bool(_UUID.fullmatch(text)),
}
