"""The [cases] table of suite.toml."""

from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from harness.documents import Model
from harness.suite.criteria import with_a_group


class CaseSource(Model):
    """Where the cases are, how to read that file, and which column is which part of a case."""

    file: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: Annotated[str, Field(pattern='^[^"\r\n\\x00]$')] | None = None
    quotes: bool = True
    decimal_mark: Literal[".", ","] | None = None
    date_format: Annotated[str, Field(pattern=r"^(?:[^%\x00]|%[dmyYbB])+$")] | None = None
    id: str | None = None
    pair: str | None = None
    family: str | None = None
    rationale: str | None = None
    # One column for the whole part, or a column for each key.
    input: str | dict[str, str] | None = None
    expected: str | dict[str, str] | None = None
    meta: dict[str, str] | None = None
    expected_pattern: str | None = None
    json_columns: list[str] = []
    ignore: list[str] = []

    @field_validator("input", "expected", "meta", mode="before")
    @classmethod
    def _keyed_by_name(cls, columns: Any) -> Any:
        listed = isinstance(columns, list) and all(isinstance(name, str) for name in columns)
        return {name: name for name in columns} if listed else columns

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, encoding: str) -> str:
        try:
            "a".encode(encoding)
        except (LookupError, ValueError):
            raise ValueError("it is not a text encoding, such as cp1251 or shift_jis") from None
        return encoding

    @field_validator("expected_pattern")
    @classmethod
    def _has_a_group(cls, pattern: str | None) -> str | None:
        return with_a_group(pattern)
