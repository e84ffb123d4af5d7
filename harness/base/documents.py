"""Strict JSON and strict models: the one way that the product parses and writes its documents."""

import json
import math
import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any, NoReturn, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from harness.base import limits
from harness.base.errors import BadInput, Finding
from harness.base.files import read_lines, read_text, write_atomically

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CAUSES = {
    ("```",): "remove the Markdown code fence",
    ("//", "/*", "#"): "JSON has no comments",
    ("'", "“", "”"): 'JSON has only plain double quotes (")',
    ("\u00a0",): "replace the no-break space with an ordinary one",
}


class Model(BaseModel):
    """Frozen, with no coercion and no unknown keys."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True
    )

    @classmethod
    def parse(cls, data: Any, where: str) -> Self:
        """Validate `data`, or raise BadInput that names `where` and every fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            faults = [_explain(cls, fault) for fault in error.errors()[:10]]
            raise BadInput(f"{where}: {'; '.join(faults)}.") from None

    @classmethod
    def load(cls, path: Path, limit: int = limits.TEXT_FILE_BYTES) -> Self:
        return cls.parse(read_json(path, limit), str(path))

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    def plain(self, without: Any = None) -> dict[str, Any]:
        """As JSON data, without the optional fields that are None."""
        return self.model_dump(exclude_none=True, exclude=without)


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
    if text.count("[") + text.count("{") > limits.NESTING or _SURROGATE_ESCAPE.search(text):
        check_value(value)
    return value


def parse_json(text: str, where: str) -> Any:
    try:
        return loads(text)
    except JsonError as error:
        raise BadInput(f"{where} is not valid JSON: {error}.") from None


def check_value(value: Any, depth: int = 0) -> None:
    """Raise JsonError unless `value` is JSON data that can be stored and hashed."""
    if isinstance(value, str):
        if _SURROGATE.search(value):
            raise JsonError("surrogate", "a string holds half of a surrogate pair")
    elif isinstance(value, dict | list):
        if depth >= limits.NESTING:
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
    _, _, exponent = text.lower().partition("e")
    if len(text) > limits.NUMBER_DIGITS or len(exponent.lstrip("+-0")) > 3:
        raise JsonError("number", f"{text[:40]} is out of range")
    if not math.isfinite(number := float(text)):
        raise JsonError("number", f"{text[:40]} is out of range")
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


def read_json(path: Path, limit: int = limits.TEXT_FILE_BYTES) -> Any:
    return parse_json(read_text(path, limit), str(path))


def placed_lines(path: Path, encoding: str | None = None) -> Iterator[tuple[str, str]]:
    """(place, line) for each line of JSON Lines that is not blank."""
    for number, line in enumerate(read_lines(path, encoding), 1):
        line = line.lstrip("\ufeff")  # files that were joined keep their marks
        if line.strip():
            yield f"{path.name}, line {number}", line


def read_json_lines(path: Path) -> Iterator[tuple[str, Any]]:
    """(place, value) for each line that is not blank."""
    for place, line in placed_lines(path):
        if line.strip() == "[":
            raise BadInput(f"{place} opens a JSON array. Write one object a line, with no array.")
        yield place, parse_json(line, place)


def write_json(path: Path, value: Any) -> None:
    write_atomically(path, dumps(value, indent=2) + "\n")


def flat(value: Any, name: str) -> dict[str, Any]:
    """Nested objects as columns with dotted names. A baseline's `value` stays whole."""
    if not isinstance(value, dict):
        return {} if value is None else {name: value}
    columns: dict[str, Any] = {}
    for key, item in value.items():
        whole = key == "value" and "passed" in value and not isinstance(value["passed"], dict)
        columns |= {f"{name}.{key}": item} if whole else flat(item, f"{name}.{key}")
    return columns


def value_findings(
    where: str, problem: str, expected: Any, observed: Any, path: str = ""
) -> Iterator[Finding]:
    """One finding for each key at which two JSON values differ."""
    if isinstance(expected, list) and isinstance(observed, list) and len(expected) == len(observed):
        expected, observed = dict(enumerate(expected)), dict(enumerate(observed))
    if isinstance(expected, dict) and isinstance(observed, dict):
        for key in expected | observed:
            inner = f"{path}.{key}" if path else str(key)
            if key in expected and key in observed:
                yield from value_findings(where, problem, expected[key], observed[key], inner)
            else:
                values = (brief(v[key]) if key in v else "nothing" for v in (expected, observed))
                yield Finding(where, f"{problem}: {inner}", next(values), next(values))
    elif expected != observed or isinstance(expected, bool) != isinstance(observed, bool):
        problem = f"{problem}: {path}" if path else problem
        yield Finding(where, problem, brief(expected), brief(observed))


def suggest(word: str, known: list[str]) -> str:
    """A hint for a misspelt name: the nearest known one, or else all of them."""
    close = get_close_matches(word, known, n=1)
    return f"did you mean '{close[0]}'?" if close else f"known: {', '.join(known) or 'none'}"


def _explain(model: type[BaseModel], fault: Any) -> str:
    path = ".".join(str(part) for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        owner: Any = model
        for part in fault["loc"][:-1]:
            owner = getattr(getattr(owner, "model_fields", {}).get(part), "annotation", None)
        known = list(getattr(owner, "model_fields", ()))
        hint = f" ({suggest(str(fault['loc'][-1]), known)})" if known else ""
        return f"unknown key '{path}'{hint}"
    if fault["type"] == "missing":
        return f"'{path}' is missing"
    message = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if fault["type"] == "model_type":
        message = "it should be an object"
    return f"'{path}' is {brief(fault['input'], 60)}, but {message}" if path else str(message)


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
        seen = set()
        for key, _ in pairs:
            if key in seen:
                raise JsonError("duplicate_key", f"the key {brief(key)} appears twice")
            seen.add(key)
    return members


def _bounded_int(text: str) -> int:
    if len(text) > limits.NUMBER_DIGITS:
        raise JsonError("number", f"a number has more than {limits.NUMBER_DIGITS} digits")
    return int(text)


def _refuse_constant(name: str) -> NoReturn:
    raise JsonError("number", f"{name} is not a JSON number")


def _too_deep() -> JsonError:
    return JsonError("nesting", f"it is nested more than {limits.NESTING} levels deep")
