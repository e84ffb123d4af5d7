"""Content digests: SHA-256 over RFC 8785, after a rewrite that makes it lossless.

RFC 8785 alone would refuse integers from 2^53 up and erase key order, which changes what a model
generates. docs/reference/formats.md defines the exact bytes.
"""

import hashlib
import json
import re
from decimal import Decimal
from pathlib import Path
from typing import Any

_SAFE_INTEGER = 2**53
_COMPACT = json.JSONEncoder(ensure_ascii=False, sort_keys=True, separators=(",", ":"))
_BEYOND_BMP = re.compile("[\ud800-\udfff\U00010000-\U0010ffff]")


def digest_of(value: Any, *, ordered: bool = False) -> str:
    """The digest of a JSON value. With `ordered`, the order of every object's keys counts."""
    # With no floats left, json writes the bytes of RFC 8785, except that it sorts keys by code
    # point and not as UTF-16.
    text = _COMPACT.encode(_lossless(value, ordered))
    if _BEYOND_BMP.search(text):
        resorted = json.loads(text, object_pairs_hook=_in_utf16_order)
        text = json.dumps(resorted, ensure_ascii=False, separators=(",", ":"))
    return digest_text(text)


def digest_text(text: str) -> str:
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def digest_file(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def fingerprint(text: str) -> bytes:
    """Stands in for text that is only ever tested for equality, so that it need not be kept."""
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _in_utf16_order(members: list[tuple[str, Any]]) -> dict[str, Any]:
    return dict(sorted(members, key=lambda member: member[0].encode("utf-16be")))


def _lossless(value: Any, ordered: bool) -> Any:
    # Every array carries a tag, so no input can imitate a rewritten number or object.
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, int) and abs(value) < _SAFE_INTEGER:
        return value
    if isinstance(value, dict):
        members = {key: _lossless(item, ordered) for key, item in value.items()}
        return ["object", *map(list, members.items())] if ordered else members
    if isinstance(value, list | tuple):
        return ["array", *(_lossless(item, ordered) for item in value)]
    number = Decimal(repr(value))
    if number != number.to_integral_value():
        return ["number", format(number, "f")]
    whole = int(number)
    return whole if abs(whole) < _SAFE_INTEGER else ["number", str(whole)]
