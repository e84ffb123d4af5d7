"""The [cases] table of suite.toml, and a file that is read under it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, Field, field_validator

from harness.base.capture import Capture
from harness.base.documents import Model
from harness.base.files import Encodings, encoding_of

T = TypeVar("T")
Located = Iterable[tuple[str, Any]]  # each with its place in a file; a faulty one is a Finding
Known = Callable[[str], bool]  # is this the name of a column that the caller looks for?
Spelling = Literal["text", "index", "number", "letter", "mark", "flags"]  # of a right choice


def _an_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError("it is not a text encoding, such as cp1251 or shift_jis") from None
    return name


Encoding = Annotated[str, AfterValidator(_an_encoding)]


class CaseSource(Model):
    """Where the cases are, how to read that file, and which column is which part of a case."""

    file: str | None = None
    sheet: str | None = None
    encoding: Encoding | None = None
    # Of `file` whenever that is not Unicode. Unlike `encoding`, it lets the file be saved anew.
    fallback_encoding: Encoding | None = None
    delimiter: Annotated[str, Field(pattern='^[^"\r\n\\x00]$')] | None = None
    spaced: bool | None = None  # the space after a delimiter is no part of a cell
    quotes: bool = True
    decimal_mark: Literal[".", ","] | None = None
    date_format: Annotated[str, Field(pattern=r"^(?:[^%\x00]|%[dmyYbB])+$")] | None = None
    # For a table without one: false calls its columns 1, 2 and so on, and a list names them.
    header: bool | Annotated[list[str], Field(min_length=1)] = True
    header_row: Annotated[int, Field(ge=1)] | None = None  # what is above it is a title
    totals: bool | None = None  # false: a last row that looks like one of totals is a case
    id: str | None = None
    pair: str | None = None
    family: str | None = None
    rationale: str | None = None
    # One column for the whole part, or a column for each key.
    input: str | dict[str, str] | None = None
    expected: str | dict[str, str] | None = None
    meta: dict[str, str] | None = None
    # One column that holds a list, or a column for each.
    choices: str | Annotated[list[str], Field(min_length=2)] | None = None
    choice_marks: str | None = None  # a list of what the answers call each choice
    expected_as: Spelling | Literal["assertion"] | None = None
    accept: str | list[str] | None = None  # in the column of `expected`, its first item is that
    separator: Annotated[str, Field(min_length=1)] | None = None  # of choices or accept in a cell
    expected_pattern: Capture | None = None
    # What becomes of a conversation's system messages: left out, or said by the user.
    system: Literal["omit", "user"] | None = None
    copied: bool | list[str] = False  # the answer, or these fields, may rightly be in the input
    json_columns: list[str] = []
    ignore: list[str] = []

    @field_validator("input", "expected", "meta", mode="before")
    @classmethod
    def _keyed_by_name(cls, columns: Any) -> Any:
        listed = isinstance(columns, list) and all(isinstance(name, str) for name in columns)
        return {name: name for name in columns} if listed else columns


@dataclass
class TableFile:
    """Reading it fills `guessed` with the keys that it needed and `source` lacks."""

    path: Path
    source: CaseSource = field(default_factory=CaseSource)
    known: Known | None = None  # helps to tell the header from a title
    encodings: Encodings = field(default_factory=Encodings)
    guessed: dict[str, Any] = field(default_factory=dict)
    totals_at: str | None = None  # the place of a row of totals that reading it left out
    sum_at: str | None = None  # that of a last row which may be one, and was kept

    def option(self, key: str, guess: Callable[[], T]) -> T:
        value: T | None = getattr(self.source, key)
        if value is None:
            value = self.guessed[key] = guess()
        return value

    def is_known(self, name: str) -> bool:
        return self.source.header is True and self.known is not None and self.known(name)

    @cached_property
    def encoding(self) -> str:
        source = self.source
        is_own = source.file and Path(source.file).name == self.path.name
        if source.fallback_encoding and is_own and not source.encoding:
            found = encoding_of(self.path)
            if found.startswith("utf"):
                return found
            # It is the guess of `init`, which showed it then. A manifest records it all the same.
            self.encodings.guessed[self.path.name] = source.fallback_encoding
        return self.encodings.of(self.path, source.encoding)
