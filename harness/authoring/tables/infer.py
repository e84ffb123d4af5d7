"""A schema that fits a column of expected answers, and under which no cell loses a character."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from harness.authoring.starter import object_schema
from harness.authoring.tables.column import plain_data, text_of
from harness.core.strict_json import JsonError, dumps, loads
from harness.core.values import fold
from harness.ingest.cells import (
    CellReader,
    CellText,
    Retyped,
    Unreadable,
    is_empty,
    iso_date,
    number_readings,
)
from harness.schema.shape import Shape, type_name

_FEW_LABELS = 12
_MOST_LABELS = 500
_LONGEST_LABEL = 60
_UNSEEN = 0.02  # the share of answers that occur once estimates the chance of yet another label
# Leading zeros; a telephone number or an address; a part's number such as 5E03.
_CODE = re.compile(r"0\d+|\+?\d{3}(?:[ .]\d{3}){2,}|\+\d{7,}|\d+[eE]\d+")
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
    """As the grader reads one, unless it is an identifier that would lose something by that."""
    word = text.strip()
    readings = number_readings(word).values()
    return any(number.adjusted() < 15 for number in readings) and not _CODE.fullmatch(word)


def are_numbers(texts: Sequence[str]) -> bool:
    """A sign of currency is no part of a number, unless it tells amounts apart."""
    signs = set(re.findall("[$€£¥₹]", "".join(texts)))
    marks = all(re.fullmatch(r"\(\d+\)", text.strip()) for text in texts)  # or there are none
    return len(signs) < 2 and not marks and all(map(is_number, texts))


def are_dates(texts: Sequence[str], date_format: str | None) -> bool:
    try:
        return all(iso_date(text.strip(), date_format) for text in texts)
    except Unreadable:
        return False


def is_label_set(texts: list[str], *, named: bool) -> bool:
    """Short answers that recur are labels. In a column `named` for labels, less is proof enough."""
    counts = Counter(texts)
    if not 1 < len(counts) <= _MOST_LABELS or max(map(len, counts)) > _LONGEST_LABEL:
        return False
    if named:
        return len(counts) < len(texts)
    closed = sum(count == 1 for count in counts.values()) <= _UNSEEN * len(texts)
    return len(counts) <= len(texts) / 2 and (closed or len(counts) <= _FEW_LABELS)


def labels_in(texts: list[str], *, named: bool) -> list[str]:
    """None unless they are labels. `Spam` and `spam` are one, in its commonest spelling."""
    counts, spellings = Counter(texts), dict[str, str]()
    for text in sorted(counts, key=lambda text: (-counts[text], len(text))):
        spellings.setdefault(fold(text), text)
    return sorted(spellings.values()) if is_label_set(list(map(fold, texts)), named=named) else []


def infer_schema(values: list[Any], labels: bool = False, **notation: str) -> dict[str, Any]:
    """`labels`: the column's name says that it holds labels. `notation` is a CellReader's."""
    present = [value for value in values if not (value is None or is_empty(value))]
    if not present:
        return {"type": ["string", "null"]}
    if all(isinstance(value, CellText | Retyped) for value in present):
        schema = _of_cells(present, labels, notation)
    else:
        schema = _of_json(present, labels)
    if labels and schema["type"] == "integer":
        numbers = CellReader(**notation).read(present, Shape({"items": schema}))
        if is_label_set(list(map(str, numbers)), named=True):
            schema["enum"] = sorted(set(numbers))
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
    if "enum" in schema.get("items", ()):
        words["array"] = f"a list in which each item is {describe(schema['items'])}"
    return " or ".join(words[kind] for kind in kinds)


def _of_cells(cells: list[Any], labels: bool, notation: dict[str, str]) -> dict[str, Any]:
    words = [text_of(cell).strip() for cell in cells]
    stored = [cell.value if isinstance(cell, Retyped) else None for cell in cells]
    if all(word.lower() in ("true", "false") for word in words):
        return {"type": "boolean"}
    # Declared as dates, they stay right if a spreadsheet later saves them in its own way.
    if all(isinstance(value, date) for value in stored) or are_dates(
        words, notation.get("date_format")
    ):
        return {"type": "string", "format": "date"}
    if are_numbers(words):
        with suppress(Unreadable):  # they may differ in their decimal mark
            numbers = CellReader(**notation).read(cells, Shape({"items": {"type": "number"}}))
            return {"type": "integer" if all(type(n) is int for n in numbers) else "number"}
    if all(word[0] in "[{" for word in words):
        with suppress(JsonError):
            return _of_json(list(map(loads, words)), labels)
    return _of_text(words, labels)


def _of_json(values: list[Any], labels: bool) -> dict[str, Any]:
    if all(isinstance(value, dict) for value in values):
        keys = {key: None for value in values for key in value}
        schema = object_schema({k: infer_schema([v[k] for v in values if k in v]) for k in keys})
        return schema | {"required": [key for key in keys if all(key in v for v in values)]}
    if all(isinstance(value, list) for value in values):
        items = [item for value in values for item in value]
        return {"type": "array", "items": infer_schema(items, labels)}
    if all(isinstance(value, str) for value in values):
        return _of_text(list(map(str, values)), labels)
    data = CellReader().read(list(map(plain_data, values)), Shape(None))
    kinds = set(map(type_name, data))
    kinds -= {"integer"} if "number" in kinds else set()
    return {"type": kinds.pop() if len(kinds) == 1 else sorted(kinds)}


def _of_text(texts: list[str], labels: bool) -> dict[str, Any]:
    """A small model does far better choosing a label than spelling one."""
    if choices := labels_in(texts, named=labels):
        return {"type": "string", "enum": choices}
    return {"type": "string"}
