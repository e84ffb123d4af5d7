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
    """How one field is compared. A field without a rule has that of the object around it.

    These keys also stand directly under `[grading]`, for the whole answer.
    """

    compare: CompareAs = "exact"
    r"""The rule. Text and keys are in Unicode's canonical form (NFC) under every one.

    | rule | an answer is right when |
    |---|---|
    | `exact` | its type and value are equal. `1.0` is `1`, but `"1"` and `true` are not |
    | `text` | the texts are equal after NFKC, case folding and collapsing white space |
    | `number` | the values are equal as exact decimals. Text such as `1,250.50` counts |
    | `date` | both name the same day, with a year of four digits and any month in English |
    | `formula` | both spell one formula, as `\dfrac{1}{2}`, `1/2` and `0.5` do |
    | `short_answer` | it gives the expected words and no other answer |
    | `contains` | the expected text, or each item of a list, is in it as whole words |
    | `regex` | the expected text, a Python regular expression, matches somewhere in it |
    | `set` | the lists have the same members, whatever their order and repeats |
    | `multiset` | the lists have the same members, each as often, in any order |
    | `ignore` | always |

    `formula` reads LaTeX, Unicode and plain text. Terms may come in any order, but nothing is
    expanded or cancelled, since that is often the task. An answer may leave out the expected unit.

    `short_answer` passes over case, accents, punctuation and English articles, and reads `1,000`
    and `one thousand` as one number. The expected words must be in the reply's first 2,000
    characters. Up to the end of their sentence there must be no denial or doubt, no rival number or
    name, no list, and no single word added to them, as in `carbon dioxide` for `carbon`. It knows
    few words of denial outside English. `contains` makes none of these checks, so a reply that
    lists every candidate passes it.
    """
    tolerance: Annotated[float, Field(ge=0)] = 0.0
    """For `number`: by how much the answer may be off."""
    relative_tolerance: Annotated[float, Field(ge=0)] = 0.0
    """The same, as a share of the expected number."""
    decimal_mark: Literal[".", ","] = "."
    """`.` or `,`, for `number` and `short_answer`."""
    day_first: bool | None = None
    """For `date`: whether 5/3/2027 is in March. Without it, such a date is never right."""
    absent: Literal["null"] | None = None
    """With `null`, a field that is left out equals one that is null, here and within."""


class Baseline(Model):
    """How many cases the suite's own interpreter answers correctly."""

    name: str
    passed: int


class Grading(FieldRule):
    """How an answer is compared with the expected one."""

    # Only a whole reply can be held to instructions.
    compare: Literal[CompareAs, "instructions"] = "exact"  # type: ignore[assignment]
    """The rule for the whole answer: any of a field's, or `instructions`."""
    fields: dict[str, FieldRule] = {}
    """Rules by the field's name. A dotted path names a nested field, and passes through lists."""
    extract: Capture | None = None
    """For free text, a regular expression. The answer is what its last match captures."""
    score_unfinished: bool = False
    """Grade free text even if the cap cut it off, or it seems to refuse, as is usual for GSM8K."""
    partial_credit: bool = False
    """Add a measure from 0 to 1 of how much of each answer is right. It never changes the score.

    A single value gets 1 or 0, and an object the mean of its fields. A list in order gets its
    items' credit over the longer length, and a set the members that both have over those that
    either has. An unreadable answer gets 0.
    """
    calls: Literal["any_order", "in_order", "bfcl"] | None = None
    """The answer is tool calls, in `any_order` or `in_order`, or as `bfcl` judges them."""
    languages: Literal["langdetect 1.0.9"] | None = None
    """With `langdetect 1.0.9`, a reply's language is told as in IFEval, flaws included."""
    as_written: bool = False
    """Answers that look spoilt, stand in their inputs or outgrow a small cap are meant so."""
    blank: list[str] = []
    """Set by the harness: optional fields with a blank cell, which an answer may leave out."""
    # These four are filled in from rules.py, so that a snapshot can be read without running it.
    checks: list[str] = []
    """Set by the harness from `CHECKS` in `rules.py`."""
    labels: list[str] = []
    """Set by the harness from `LABELS` in `rules.py`."""
    score: list[str] = []
    """The checks that must pass for an answer to be correct. Without it, every field must be right.

    Each field is a check, and an answer that is no object has the one check `answer`. Likelihood
    has `acc`, which picks the choice with the highest log-probability, and `acc_norm`, which first
    divides that by the choice's length in characters. A tie goes to the first choice. Tool calls
    have `shape`, `tool` and `arguments`. Instructions have `prompt_strict` and
    `instruction_strict`, which count whole replies and single instructions. Their `prompt_loose`
    and `instruction_loose` also try each reply without its first line, its last, or its `*`.
    """
    baseline: Baseline | None = None
    """Set by the harness from `BASELINE` in `rules.py`."""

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
