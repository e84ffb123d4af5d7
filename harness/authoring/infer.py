"""A schema that fits a column of expected answers, and under which no cell loses a character."""

import re
from contextlib import suppress
from datetime import date
from typing import Any

from harness.authoring.starter import object_schema
from harness.documents import JsonError, dumps, loads
from harness.suite.source import CaseSource
from harness.suite.readers.cells import (
    TEXT,
    UNTYPED,
    Cell,
    CellReader,
    Retyped,
    Unreadable,
    is_empty,
)
from harness.suite.shape import Shape, type_name

_MOST_CHOICES = 12
_LONGEST_CHOICE = 60
# No leading zero and at most 15 digits, or it is an identifier. `4.700` and `1,250` could each
# be two numbers.
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.(?![0-9]{2}0$)[0-9]{1,9}|,[0-9]{1,2})?")
_WORDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip()))


def text_of(value: Any) -> str:
    """A value of any format, much as it was typed."""
    if isinstance(value, Retyped):
        with suppress(Unreadable):
            return str(CellReader(CaseSource()).read(value, TEXT))
        return str(value.value)
    return "" if value is None else str(value)


def infer_schema(values: list[Any]) -> dict[str, Any]:
    present = [value for value in values if not (value is None or is_empty(value))]
    if not present:
        return {"type": ["string", "null"]}
    if all(isinstance(value, Cell | Retyped) for value in present):
        schema = _of_cells(present)
    else:
        schema = _of_json(present)
    if len(present) < len(values):
        kinds = schema["type"]
        schema["type"] = [*([kinds] if isinstance(kinds, str) else kinds), "null"]
        if "enum" in schema:
            schema["enum"].append(None)
    return schema


def describe(schema: dict[str, Any]) -> str:
    """In words, for the author and for the model."""
    if "enum" in schema:
        return "one of " + ", ".join(map(dumps, schema["enum"]))
    kinds = [schema["type"]] if isinstance(schema["type"], str) else schema["type"]
    words = _WORDS | ({"string": "a date as YYYY-MM-DD"} if "format" in schema else {})
    return " or ".join(words[kind] for kind in kinds)


def _of_cells(cells: list[Any]) -> dict[str, Any]:
    texts = list(map(text_of, cells))
    words = [text.strip() for text in texts]
    stored = [cell.value if isinstance(cell, Retyped) else None for cell in cells]
    if all(word.lower() in ("true", "false") for word in words):
        return {"type": "boolean"}
    if all(isinstance(value, date) for value in stored) or all(map(_is_iso_date, words)):
        return {"type": "string", "format": "date"}
    if all(map(is_number, words)):
        schema = {"type": "number" if re.search("[.,]", "".join(words)) else "integer"}
        with suppress(Unreadable):  # in this file a number may have two readings
            CellReader(CaseSource()).read(cells, Shape({"items": schema}))
            return schema
    if all(word[0] in "[{" for word in words):
        with suppress(JsonError):
            return _of_json(list(map(loads, words)))
    return _of_text(texts)


def _of_json(values: list[Any]) -> dict[str, Any]:
    if all(isinstance(value, dict) for value in values):
        keys = {key: None for value in values for key in value}
        schema = object_schema({k: infer_schema([v[k] for v in values if k in v]) for k in keys})
        return schema | {"required": [key for key in keys if all(key in v for v in values)]}
    if all(isinstance(value, list) for value in values):
        return {"type": "array", "items": infer_schema([item for v in values for item in v])}
    if all(isinstance(value, str) for value in values):
        return _of_text(list(map(str, values)))
    reader = CellReader(CaseSource())
    kinds = {type_name(reader.read(v, UNTYPED)) if _is_data(v) else "string" for v in values}
    kinds -= {"integer"} if "number" in kinds else set()
    return {"type": kinds.pop() if len(kinds) == 1 else sorted(kinds)}


def _is_iso_date(word: str) -> bool:
    """Declared as dates, they stay right if a spreadsheet later saves them in its own way."""
    with suppress(ValueError):
        return date.fromisoformat(word).isoformat() == word
    return False


def _is_data(value: Any) -> bool:
    return isinstance(value, str | int | float | list | dict)


def _of_text(texts: list[str]) -> dict[str, Any]:
    """A few answers that recur are labels, and a small model does far better choosing one."""
    choices = sorted(set(texts))
    alike = len({" ".join(choice.casefold().split()) for choice in choices}) < len(choices)
    few = 1 < len(choices) <= min(_MOST_CHOICES, len(texts) / 2)
    if few and not alike and max(map(len, choices)) <= _LONGEST_CHOICE:
        return {"type": "string", "enum": choices}
    return {"type": "string"}
