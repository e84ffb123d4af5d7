"""The tables of suite.toml, and the options that shape a manifest."""

import re
from typing import Annotated, Any, Literal

from pydantic import Field, field_validator

from harness.documents import Model, parse_json, suggest
from harness.errors import BadInput
from harness.generation import Settings
from harness.stored import Recomputed, Stored, Trusted

Comparison = Literal["exact", "set", "number", "text", "ignore"]
# An example of each setting that can be off.
_WHEN_ON: dict[str, Any] = {"top_k": 20, "top_p": 0.95, "min_p": 0.05, "stop": ["END"]}
_WHEN_ON |= {"thinking_budget": 128, "reasoning_effort": "low"}


class FieldRule(Model):
    """How one field is compared. The options apply to `number`."""

    compare: Comparison = "exact"
    tolerance: Annotated[float, Field(ge=0)] = 0.0
    relative_tolerance: Annotated[float, Field(ge=0)] = 0.0
    decimal_mark: Literal[".", ","] = "."


class Baseline(Model):
    """How many cases the suite's own interpreter answers correctly."""

    name: str
    passed: int


class Grading(FieldRule):
    """The rule for the whole answer, and rules for its fields by dotted path."""

    fields: dict[str, FieldRule] = {}
    extract: str | None = None
    # These four are filled in from rules.py, so that a snapshot can be read without running it.
    checks: list[str] = []
    labels: list[str] = []
    score: list[str] = []
    baseline: Baseline | None = None

    @field_validator("fields", mode="before")
    @classmethod
    def _spell_out(cls, fields: Any) -> Any:
        return _flatten_rules(fields, "") if isinstance(fields, dict) else fields

    @field_validator("extract")
    @classmethod
    def _has_a_group(cls, pattern: str | None) -> str | None:
        return _with_a_group(pattern)


class Step(Model):
    """One turn of a multi-turn answer: what is asked, and which top-level fields it returns."""

    prompt: str
    fields: list[str]


class Prompt(Model):
    instructions: str | Literal[False] = "instructions.md"  # false: no system message
    template: str | None = None  # prompt.j2, if the suite has that file
    conversation: bool = False  # each input is a list of messages
    steps: list[Step] = []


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
        return _with_a_group(pattern)


class Subset(Model):
    of: int  # the number of cases before the selection
    where: dict[str, list[str]] = {}
    limit: int | None = None


class SuiteConfig(Stored):
    # It names files and folders, so it can hold no separator.
    name: Recomputed[Annotated[str, Field(pattern=r"^\w[\w .+-]*$", max_length=100)]]
    description: Trusted[str | None] = None
    # Only a snapshot has these two: its params and options are already applied.
    resolved: Recomputed[bool] = False
    subset: Recomputed[Subset | None] = None
    settings: Settings = Settings()
    grading: Recomputed[Grading] = Grading()
    prompt: Recomputed[Prompt] = Prompt()
    cases: Recomputed[CaseSource] = CaseSource()
    params: Recomputed[dict[str, Any]] = {}


class Selection(Model):
    """--set, --param, --cases, --where and --limit. A value may be text as it was typed."""

    settings: dict[str, Any] = {}
    params: dict[str, Any] = {}
    cases: str | None = None
    where: dict[str, list[str]] = {}
    limit: Annotated[int, Field(ge=1)] | None = None


def override(defaults: dict[str, Any], changes: dict[str, Any], kind: str) -> dict[str, Any]:
    """`changes` with typed text converted to the type of each default. Unknown keys are refused."""
    typed = {}
    for key, value in changes.items():
        if key not in defaults:
            raise BadInput(f"There is no {kind} '{key}' ({suggest(key, list(defaults))}).")
        try:
            typed[key] = _typed_like(defaults[key], value) if isinstance(value, str) else value
        except (ValueError, KeyError):
            raise BadInput(
                f"The {kind} {key} cannot be '{value}': give a value like {defaults[key]!r}."
            ) from None
    return typed


def override_settings(settings: Settings, changes: dict[str, Any]) -> dict[str, Any]:
    """Every setting, those that are off too. As typed, `off` turns one off."""
    typed: dict[str, Any] = {}
    for key, value in changes.items():
        if key in _WHEN_ON and value == "off":
            typed[key] = None
        elif key == "stop" and isinstance(value, str):  # a comma may be the very text
            typed[key] = parse_json(value, "--set stop") if value.startswith('["') else [value]
    others = {key: value for key, value in changes.items() if key not in typed}
    return dict(settings) | override(dict(settings) | _WHEN_ON, others, "setting") | typed


def _with_a_group(pattern: str | None) -> str | None:
    try:
        if pattern is not None and not re.compile(pattern).groups:
            raise ValueError("it needs a group in parentheses around the answer")
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"it is not a regular expression ({error})") from None
    return pattern


def _typed_like(default: Any, text: str) -> Any:
    if isinstance(default, bool):
        return {"true": True, "false": False}[text.strip().lower()]
    if isinstance(default, int | float):
        return type(default)(text)
    if isinstance(default, list):
        return [_typed_like(next(iter(default), ""), item.strip()) for item in text.split(",")]
    return text


def _flatten_rules(table: dict[str, Any], prefix: str) -> dict[str, Any]:
    # TOML reads `totals.amount = "number"` as nested tables, and `"totals.amount"` as one key.
    rules: dict[str, Any] = {}
    for key, rule in table.items():
        if isinstance(rule, str):
            rules[prefix + key] = {"compare": rule}
        elif isinstance(rule, dict) and rule and not rule.keys() & FieldRule.model_fields.keys():
            rules |= _flatten_rules(rule, f"{prefix}{key}.")
        else:
            rules[prefix + key] = rule
    return rules
