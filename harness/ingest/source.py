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
    """Where the cases are, how to read that file, and which column is which part of a case.

    `harness init --from` writes these keys. They are in no digest, so the same cases give the same
    manifest in every format. They also apply to `--cases` and to the shots, except `header_row` and
    `spaced`. Once any column is mapped, those that have no standard name are left out. A dotted
    name reaches into JSON, as in `expected = "answers.text.0"`.
    """

    file: str | None = None
    """A file inside the suite's folder."""
    sheet: str | None = None
    """The sheet of a workbook. Without it, the visible one whose header has the columns."""
    encoding: Encoding | None = None
    """Such as `cp1251` or `shift_jis`. Without it, that of a file that is not Unicode is detected.
    """
    fallback_encoding: Encoding | None = None
    """That of `file` whenever it is not Unicode. Unlike `encoding`, it lets you save the file anew.
    """
    delimiter: Annotated[str, Field(pattern='^[^"\r\n\\x00]$')] | None = None
    """One character. Without it, the comma, semicolon, tab or bar that fits."""
    spaced: bool | None = None
    """Whether a space after a delimiter is no part of the cell."""
    quotes: bool = True
    """With `false`, a double quote is an ordinary character."""
    decimal_mark: Literal[".", ","] | None = None
    """`.` or `,`. Without it, the one that the numbers show."""
    date_format: Annotated[str, Field(pattern=r"^(?:[^%\x00]|%[dmyYbB])+$")] | None = None
    """How dates were typed, such as `%d/%m/%Y`. It may have `%d`, `%m`, `%y`, `%Y`, `%b` and `%B`.
    """
    header: bool | Annotated[list[str], Field(min_length=1)] = True
    """For a table without one, `false` calls the columns 1, 2 and so on, and a list names them."""
    header_row: Annotated[int, Field(ge=1)] | None = None
    """The number of the header's row. What is above it is skipped."""
    totals: bool | None = None
    """With `false`, a last row that looks like a row of totals is a case."""
    id: str | None = None
    """The column of the id."""
    pair: str | None = None
    """The column of the pair."""
    family: str | None = None
    """The column of the family."""
    rationale: str | None = None
    """The column of the rationale."""
    input: str | dict[str, str] | None = None
    """A column; a list of columns, which makes an object; or keys, as in `input.city = "Town"`."""
    expected: str | dict[str, str] | None = None
    """The same for the answer. If it is the input's column of messages, the last is the answer."""
    meta: dict[str, str] | None = None
    """A list of columns, or keys."""
    choices: str | Annotated[list[str], Field(min_length=2)] | None = None
    """A column of lists, or a list of columns."""
    choice_marks: str | None = None
    """A column that lists what the answers call each choice."""
    expected_as: Spelling | Literal["assertion"] | None = None
    """How the file names the right choice, or that it holds promptfoo's assertions.

    | value | the second of saw, hammer and file is |
    |---|---|
    | `text` | `hammer` |
    | `letter` | `B`, `b` or `(B)` |
    | `index` | `1` |
    | `number` | `2` |
    | `mark` | its item in `choice_marks`, or its key if the choices are an object |
    | `flags` | `[0, 1, 0]`. Every choice with a 1 is accepted |

    With `assertion` and `compare = "regex"`, a reply must meet each assertion of its row, as in the
    columns `__expected`, `__expected1` or `assert`. A bare value, `equals`, `starts-with`, `regex`,
    `contains` and `icontains` are taken, also with `not-`, `-any` and `-all`.
    """
    accept: str | list[str] | None = None
    """A column of lists, or a list of columns. In that of `expected`, the first item is expected.
    """
    separator: Annotated[str, Field(min_length=1)] | None = None
    """What stands between the choices or the accepted answers in one cell."""
    expected_pattern: Capture | None = None
    """A regular expression. The answer is the first group of its last match in the cell."""
    system: Literal["omit", "user"] | None = None
    """A conversation's system message is left out with `omit`, and said by the user with `user`."""
    copied: bool | list[str] = False
    """`true`, or a list of fields: the answer may rightly stand in the input, so that is no leak.
    """
    json_columns: list[str] = []
    """Columns whose cells hold JSON."""
    ignore: list[str] = []
    """Columns to leave out."""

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
