"""From a cell to JSON data. A cell stays the text that was typed unless the schema types it.

So `00072`, `4.700` and `NA` survive. Where a spelling has two readings and nothing settles it, the
cell is refused, with the key that would settle it.

| the schema says | a cell may be |
|---|---|
| integer, number | `1250.5`, `1,250.5`, `1.250,5`, `1 250,5`, `5E03`, `$5`, `(7.75)` |
| boolean | `true`, `yes`, `1`, `false`, `no` or `0`, in any case |
| `"format": "date"` | `2024-01-31`, `31 Jan 2024`, `January 31st, 2024`, `31/01/2024` |
| array | JSON, or items with one kind of separator between them |
| object | JSON, or a column for each key |
| `enum` | one of its labels, with any case and blanks |

An empty expected cell is null where the schema allows that, or else empty text or an empty list, or
else left out. In a workbook, hidden rows count, a formula gives its stored result, and a text field
gets what the cell shows. In YAML, a scalar without quotes is a cell, so `no` and `007` stay text.
Values in JSON and Parquet already have their types.
"""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from harness.core.strict_json import NUMBER_DIGITS, JsonError, brief, dumps, exact_float, loads
from harness.core.values import fold, plain_digits, to_dates
from harness.schema.shape import Shape, type_name


class CellText(str):
    """Text that its file gives no type."""


class SemicolonCell(CellText):
    """From a file with semicolons, as locales with a decimal comma write them."""


class Plain(CellText):
    """A YAML scalar without quotes."""


@dataclass(frozen=True)
class Retyped:
    """A workbook's cell that no longer holds what was typed: a number, a date or a truth value."""

    value: Any
    number_format: str


@dataclass(frozen=True)
class Broken:
    """A workbook's cell that holds no value. It matters only if its column is used."""

    problem: str


class Unreadable(ValueError):
    """Why a cell or a row cannot be read. The caller knows where it is."""


UNTYPED = Shape(None)
TEXT = Shape({"type": "string"})

_NUMERIC = frozenset({"integer", "number"})
_NULLS = ("null", "Null", "NULL", "~")
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXPONENT = re.compile(r"(?<=\d)[eE][-+]?\d{1,3}$", re.ASCII)
_SWISS_GROUP = re.compile(r"(?<=\d)['’](?=\d)")
_CURRENCY = re.compile(r"^([-+(]?)(?:US|R)?[$€£¥₹] ?| ?[$€£¥₹]$")
_LEDGER_MINUS = re.compile(r"\(([\d., ]+)\)|([\d., ]+)-")  # as accountants write -7.75
_PLAIN_FORMAT = re.compile(r"(0+)(?:\.(0+))?(%?)")
_SPREADSHEET_DIGITS = 15
_AS_TEXT = "Format the column as Text and type the value again"


def is_empty(value: Any) -> bool:
    return isinstance(value, CellText) and not value.strip()


def extent(row: Sequence[Any]) -> int:
    """Its length without the empty cells at its end."""
    return next((n for n in range(len(row), 0, -1) if not is_empty(row[n - 1])), 0)


class CellReader:
    """For one file: it remembers which decimal mark the file has used so far."""

    def __init__(self, decimal_mark: str | None = None, date_format: str | None = None) -> None:
        self._decimal_mark, self._date_format = decimal_mark, date_format
        self.marks: dict[str, str] = {}  # with the first number that has it

    def read(self, value: Any, shape: Shape) -> Any:
        if isinstance(value, CellText):
            return self._cell(value, shape)
        if isinstance(value, Retyped):
            return self._retyped(value, shape)
        if isinstance(value, Broken):
            raise Unreadable(value.problem)
        if isinstance(value, dict):
            return {key: self.read(item, shape.field(key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.read(item, shape.item(index)) for index, item in enumerate(value)]
        return value

    def _cell(self, cell: CellText, shape: Shape) -> Any:
        types, word = shape.types, cell.strip()
        if isinstance(cell, Plain):
            if word in _NULLS and "null" in types:
                return None
            value = _json_scalar(word)
            if not types or (type_name(value) in types - _NUMERIC - {"string"}):
                return value
            if "string" in types and type_name(value) in _NUMERIC and types & _NUMERIC:
                return value
        if not word and "null" in types and (not cell or "string" not in types):
            return None
        if shape.is_date and word:
            return iso_date(word, self._date_format)
        other_choice = shape.choices and cell not in shape.choices and types != {"string"}
        if not types or ("string" in types and not other_choice):
            return str(cell)
        return self._not_text(cell, shape)

    def _not_text(self, cell: CellText, shape: Shape) -> Any:
        types, word = shape.types, cell.strip()
        if "null" in types and word in _NULLS:
            return None
        if types & _NUMERIC and (number := self._number(cell, types)) is not None:
            return number
        if "boolean" in types and word.lower() in _TRUTH:
            return _TRUTH[word.lower()]
        if types & {"array", "object"} and word.startswith(("[", "{")):
            return json_in_cell(word)
        if "array" in types:
            return self._list(cell, shape)
        if "string" in types:
            return str(cell)
        wanted = " or ".join(sorted(types)).replace("boolean", "true or false")
        found = f"it holds {brief(cell, 60)}" if word else "it is empty"
        raise Unreadable(f"{found}, and the schema wants {wanted} here")

    def _list(self, cell: CellText, shape: Shape) -> list[Any]:
        decimal_comma = "number" in shape.item(0).types and re.search(r"\d,\d", cell)
        items = split_items(cell, None, at_commas=not decimal_comma)
        if "array" in shape.item(0).types and items:
            raise Unreadable(f"it holds {brief(cell.strip(), 60)}. Write a list of lists as JSON")
        return [self._cell(item, shape.item(n)) for n, item in enumerate(items)]

    def _number(self, cell: CellText, types: frozenset[str]) -> int | float | None:
        word = cell.strip()
        readings = number_readings(word, self._decimal_mark or ".,")
        if not readings:
            return None
        if len(readings) > 1:  # the file's earlier numbers may settle it
            readings = {mark: readings[mark] for mark in self.marks} or readings
        mark, number = next(iter(readings.items()))
        fix = 'Say which in suite.toml: [cases] decimal_mark = "." or ","'
        if len(set(readings.values())) > 1 and ("," in word or isinstance(cell, SemicolonCell)):
            raise Unreadable(f"{word} could be {readings['.']} or {readings[',']}. {fix}")
        if re.search("[.,．，]", word):
            other = self.marks.get("." if mark == "," else ",")
            if other:
                raise Unreadable(f"{word} and the earlier {other} differ in decimal mark. {fix}")
            self.marks.setdefault(mark, word)
        if "number" not in types and re.search(r"[.,]\d+E\+\d\d", word) and abs(number) >= 10**11:
            raise Unreadable(f"{word} is how a spreadsheet rounds a long number. {_AS_TEXT}")
        if number == number.to_integral_value() and number.adjusted() < NUMBER_DIGITS - 1:
            return int(number)
        try:
            return exact_float(str(number))
        except JsonError as error:
            raise Unreadable(str(error)) from None

    def _retyped(self, cell: Retyped, shape: Shape) -> Any:
        value = cell.value
        if isinstance(value, bool):
            return value if "boolean" in shape.types else str(value).upper()
        if not isinstance(value, int | float):
            return self._date(cell, shape)
        if not abs(value) < 10**_SPREADSHEET_DIGITS:
            raise Unreadable(
                f"it is stored as the number {brief(value, 40)}, of which a spreadsheet keeps "
                f"only {_SPREADSHEET_DIGITS} digits. {_AS_TEXT}"
            )
        number = Decimal(f"{value:.{_SPREADSHEET_DIGITS}g}")
        if shape.types & _NUMERIC and "string" not in shape.types:
            return int(number) if number == int(number) else float(number)
        return self._cell(CellText(_as_shown(number, cell.number_format)), shape)

    def _date(self, cell: Retyped, shape: Shape) -> str:
        value, shown = cell.value, cell.number_format.replace("\\", "").lower()
        if isinstance(value, datetime) and value.time() == time():
            value = value.date()
        if isinstance(value, date) and not shape.types & _NUMERIC:
            if shape.is_date or shown.startswith("yyyy-mm-dd"):
                return str(value)
            if self._date_format and type(value) is date:
                return value.strftime(self._date_format)
        raise Unreadable(
            f"the spreadsheet stores it as the date or time {value}, not as what was typed. "
            f"{_AS_TEXT}; or, if it is a date, say how to spell it in suite.toml: "
            '[cases] date_format = "%Y-%m-%d"'
        )


def as_labelled(value: Any, shape: Shape) -> Any:
    """Text that differs from just one of the schema's labels only in case or blanks is that one."""
    if isinstance(value, dict):
        return {key: as_labelled(item, shape.field(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [as_labelled(item, shape.item(index)) for index, item in enumerate(value)]
    if not isinstance(value, str) or value in shape.labels:
        return value
    alike = {label for label in shape.labels if type(label) is str and fold(label) == fold(value)}
    return alike.pop() if len(alike) == 1 else value


def split_items(
    text: str, separator: str | None, *, at_commas: bool, advice: str = ""
) -> list[CellText]:
    """Without a `separator`, at the one kind that the text has."""
    word, kind = text.strip(), type(text) if isinstance(text, CellText) else CellText
    marks = [separator] if separator else [mark for mark in "\n;|," if mark in word] or ["\n"]
    if len(marks) > 1 or (marks == [","] and not (at_commas or separator)):
        problem = f"it is unclear where the items of {brief(word, 60)} end"
        raise Unreadable(f'{problem}. Write JSON: ["a", "b"]{advice}')
    return [kind(item.strip()) for item in word.split(marks[0]) if item.strip()]


def number_readings(word: str, marks: str = ".,") -> dict[str, Decimal]:
    """By decimal mark: the grader's reading, with what only spreadsheets write taken off first."""
    if len(word) > NUMBER_DIGITS + 10 or re.search("[²³¹⁰-₉]", word):
        return {}
    word = _CURRENCY.sub(r"\1", unicodedata.normalize("NFKC", word).replace("\u2212", "-"), 1)
    if owed := _LEDGER_MINUS.fullmatch(word):
        word = f"-{owed[1] or owed[2]}"
    if word.endswith("."):
        return {}
    exponent = found[0] if (found := _EXPONENT.search(word)) else ""
    digits = _SWISS_GROUP.sub(" ", word.removesuffix(exponent))
    readings = {}
    for mark in marks:
        if plain := plain_digits(digits, mark):
            readings[mark] = Decimal(plain + exponent)
            if digits[-4:-3] not in (".", ","):
                break  # only a mark before the last three digits can be read both ways
    return readings


def is_iso_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False


def iso_date(text: str, date_format: str | None) -> str:
    """The one date that `text` can mean, however a spreadsheet has rewritten it."""
    if date_format:
        with suppress(ValueError, re.error):
            return datetime.strptime(text, date_format).date().isoformat()
    if is_iso_date(text):
        return text
    # It uses its own locale's digits and months, of which many begin as in English.
    word = re.sub(r"\d", lambda digit: str(int(digit[0])), fold(text))
    word = re.sub("(?<=[a-z]{3})[a-z]+", "", word)
    days = sorted(map(str, to_dates(word))) if not date_format or word[:4].isdigit() else []
    if len(days) == 1:
        return days[0]
    problem = f"could be {' or '.join(days)}" if days else "is not a date"
    if date_format:
        raise Unreadable(f'{brief(text, 60)} {problem} with date_format = "{date_format}"')
    raise Unreadable(
        f"{brief(text, 60)} {problem}. Write it as YYYY-MM-DD, or give its form in suite.toml: "
        '[cases] date_format = "%d/%m/%Y"'
    )


def json_in_cell(text: str) -> Any:
    try:
        return loads(text)
    except JsonError as error:
        raise Unreadable(f"{brief(text, 60)} is not valid JSON: {error}") from None


def _json_scalar(word: str) -> Any:
    """A number, true, false or null if JSON would spell it just so; else the text."""
    if re.fullmatch(r"true|false|null|-?[\d.]+(e[-+]\d+)?", word):
        with suppress(JsonError):
            if dumps(value := loads(word)) == word:
                return value
    return word


def _as_shown(number: Decimal, number_format: str) -> str:
    """The digits that the spreadsheet shows, where they are the whole value in any locale."""
    if number_format in ("General", "@"):
        return format(number, "f")
    if plain := _PLAIN_FORMAT.fullmatch(number_format):
        digits, places, percent = plain.groups("")
        scaled = number * 100 if percent else number
        width = len(digits) + len(places) + bool(places) + (number < 0)
        text = f"{scaled:0{width}.{len(places)}f}"
        if Decimal(text) == scaled:
            return text + percent
    raise Unreadable(
        f"it is stored as the number {number:f} and shown in the format {brief(number_format, 40)}"
        f", so what was typed is lost. {_AS_TEXT}"
    )
