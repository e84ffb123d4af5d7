"""The [grading] table of suite.toml."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from harness.base.capture import Capture
from harness.base.documents import Model

CompareAs = Literal[
    "exact",
    "set",
    "multiset",
    "number",
    "text",
    "contains",
    "regex",
    "date",
    "formula",
    "short_answer",
    "ignore",
]


class FieldRule(Model):
    """How one field is compared."""

    compare: CompareAs = "exact"
    tolerance: Annotated[float, Field(ge=0)] = 0.0
    relative_tolerance: Annotated[float, Field(ge=0)] = 0.0
    decimal_mark: Literal[".", ","] = "."
    day_first: bool | None = None  # for `date`. None: 3/4/2024 could be either, so it is neither
    absent: Literal["null"] | None = None  # a field left out equals null, here and within


class Baseline(Model):
    """How many cases the suite's own interpreter answers correctly."""

    name: str
    passed: int


class Grading(FieldRule):
    """The rule for the whole answer, and rules for its fields by dotted path."""

    # Only a whole reply can be held to instructions.
    compare: Literal[CompareAs, "instructions"] = "exact"  # type: ignore[assignment]
    fields: dict[str, FieldRule] = {}
    extract: Capture | None = None
    score_unfinished: bool = False  # free text is graded even if it is cut off or seems to refuse
    partial_credit: bool = False  # a measure: the share of each answer that is right
    calls: Literal["any_order", "in_order", "bfcl"] | None = None  # the answer is tool calls
    languages: Literal["langdetect 1.0.9"] | None = None  # whose tables tell a reply's language
    # Answers that look spoilt, stand in their inputs or outgrow a small cap are meant so.
    as_written: bool = False
    # Filled in from a table: optional fields with a blank cell, which an answer may leave out.
    blank: list[str] = []
    # These four are filled in from rules.py, so that a snapshot can be read without running it.
    checks: list[str] = []
    labels: list[str] = []
    score: list[str] = []
    baseline: Baseline | None = None

    @field_validator("fields", mode="before")
    @classmethod
    def _spell_out(cls, fields: Any) -> Any:
        return _flatten_rules(fields, "") if isinstance(fields, dict) else fields

    @model_validator(mode="after")
    def _languages_have_a_use(self) -> Self:
        if self.languages and self.compare != "instructions":
            raise ValueError('languages has a use only beside compare = "instructions"')
        return self


def _flatten_rules(table: dict[str, Any], prefix: str) -> dict[str, Any]:
    # TOML reads `totals.amount = "number"` as nested tables, and `"totals.amount"` as one key.
    rules: dict[str, Any] = {}
    for key, rule in table.items():
        if isinstance(rule, str):
            rules[prefix + key] = {"compare": rule}
        elif isinstance(rule, dict) and rule and not any(map(_is_option, rule.items())):
            rules |= _flatten_rules(rule, f"{prefix}{key}.")
        else:
            rules[prefix + key] = rule
    return rules


def _is_option(entry: tuple[str, Any]) -> bool:
    """An answer may have a field called `absent`, whose rule is `pupils.absent = "number"`."""
    key, value = entry
    names_a_rule = isinstance(value, dict) or value in get_args(CompareAs)
    return key in FieldRule.model_fields and not (key in ("absent", "day_first") and names_a_rule)
