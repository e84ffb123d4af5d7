"""Strict JSON: the one way that documents and answers are parsed and written."""

import json
import math
import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Any, NoReturn, Self

NESTING = 64
NUMBER_DIGITS = 1000

JsonObject = dict[str, Any]

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CAUSES = {
    ("```",): "remove the Markdown code fence",
    ("//", "/*", "#"): "JSON has no comments",
    ("'", "“", "”"): 'JSON has only plain double quotes (")',
    ("\u00a0",): "replace the no-break space with an ordinary one",
}


class JsonError(ValueError):
    """Text that is not strict JSON. `kind` is stable; the message is for people."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def loads(text: str, parse_float: Callable[[str], float] | None = None) -> Any:
    """Parse JSON, refusing duplicate keys, NaN, lone surrogates and what exceeds the limits."""
    try:
        value = _decoder(parse_float or exact_float).decode(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise JsonError("syntax", f"{_cause(error)} ({place}column {error.colno})") from None
    except RecursionError:
        raise _too_deep() from None
    if text.count("[") + text.count("{") > NESTING or _SURROGATE_ESCAPE.search(text):
        check_value(value)
    return value


def check_value(value: Any, depth: int = 0) -> None:
    """Raise JsonError unless `value` is JSON data that can be stored and hashed."""
    if isinstance(value, str):
        if _SURROGATE.search(value):
            raise JsonError("surrogate", "a string holds half of a surrogate pair")
    elif isinstance(value, dict | list):
        if depth >= NESTING:
            raise _too_deep()
        if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
            raise JsonError("syntax", "an object has a key that is not a string")
        for item in (*value, *value.values()) if isinstance(value, dict) else value:
            check_value(item, depth + 1)
    elif isinstance(value, float):
        if not math.isfinite(value):
            _refuse_constant(str(value))
    elif not (value is None or isinstance(value, int)):
        raise JsonError("syntax", f"a {type(value).__name__} is not JSON data")


def exact_float(text: str) -> float:
    """The float that `text` spells, refusing a number whose digits a float would change."""
    number = finite_float(text)
    if Decimal(repr(number)) != Decimal(text) and f"{number:.17g}" != text:
        raise JsonError("number", f"{text[:40]} cannot be kept exactly; write it as a string")
    return number


def finite_float(text: str) -> float:
    exponent = text.lower().partition("e")[2].lstrip("+-0")
    if len(text) > NUMBER_DIGITS or len(exponent) > 3 or not math.isfinite(number := float(text)):
        raise JsonError("number", f"{text[:40]} is out of range")
    return number


class Spelled(float):
    """A number from an answer that remembers its digits, which a float may round."""

    digits: str

    def __new__(cls, digits: str) -> Self:
        number = super().__new__(cls, finite_float(str(digits)))
        number.digits = str(digits)
        return number


def dumps(value: Any, *, indent: int | None = None) -> str:
    """JSON text with the keys in their own order and non-ASCII text left readable."""
    return _encoder(indent).encode(value)


@cache
def _encoder(indent: int | None) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=False, allow_nan=False, indent=indent)


def as_text(value: Any, indent: int | None = None) -> str:
    return value if isinstance(value, str) else dumps(value, indent=indent)


def brief(value: Any, width: int = 120) -> str:
    """A value as JSON, shortened to fit in a message."""
    text = json.dumps(value, ensure_ascii=False, default=str)
    return text if len(text) <= width else text[: width - 3] + "..."


def _cause(error: json.JSONDecodeError) -> str:
    """The parser says what it expected; people need to hear what they typed."""
    rest = error.doc[error.pos : error.pos + 3]
    if rest[:1] in ("]", "}") and error.doc[: error.pos].rstrip().endswith(","):
        return "remove the comma after the last item"
    if not error.doc.strip():
        return "it is empty"
    return next((cause for start, cause in _CAUSES.items() if rest.startswith(start)), error.msg)


@cache
def _decoder(parse_float: Callable[[str], float]) -> json.JSONDecoder:
    """json.loads would build one for every line."""
    return json.JSONDecoder(
        object_pairs_hook=_unique_keys,
        parse_constant=_refuse_constant,
        parse_float=parse_float,
        parse_int=_bounded_int,
    )


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise JsonError("duplicate_key", f"the key {brief(key)} appears twice")
    return members


def _bounded_int(text: str) -> int:
    if len(text) > NUMBER_DIGITS:
        raise JsonError("number", f"a number has more than {NUMBER_DIGITS} digits")
    return int(text)


def _refuse_constant(name: str) -> NoReturn:
    raise JsonError("number", f"{name} is not a JSON number")


def _too_deep() -> JsonError:
    return JsonError("nesting", f"it is nested more than {NESTING} levels deep")
