"""A grade as it is stored."""

from harness.base.documents import Model
from harness.core.grader import Outcome


class Grade(Model):
    """What the grader says of one answer. Raw text is never repaired."""

    outcome: Outcome
    """One of these. Only `correct` scores.

    | outcome | the reply |
    |---|---|
    | `correct` | passes every check that counts for the score |
    | `wrong` | has a readable answer, which fails one |
    | `malformed` | is not bare JSON, breaks the schema, or has no match for `extract` |
    | `refused` | has no answer, and opens with a phrase such as "I cannot" |
    | `truncated` | was cut off before the answer was whole |
    | `measured` | is a text's perplexity, which neither passes nor fails |
    """
    checks: dict[str, bool]
    """Whether each check that applies to the case passed. An unreadable answer fails them all."""
    labels: list[str]
    """Names for the ways in which it failed. A suite's `rules.py` may add its own.

    A wrong answer may have an `extra_field`. A malformed one has `code_fence`, `extra_text`,
    `not_json`, `unclosed_json`, `duplicate_key`, `invalid_number`, `schema_violation`, `no_answer`,
    `empty`, `over_limit` or `no_logprobs`. A refused one has `refusal`, and a truncated one
    `cut_off`, `thinking_used_cap` or `repetition`. Tool calls have labels such as `no_call`,
    `wrong_tool`, `missing_argument` and `malformed_call`, and each instruction that a reply breaks
    is a label. `right_if_lenient` marks an answer that would be right without its code fence, its
    prose or a decoration such as `**18**`. It earns nothing.
    """
    measures: dict[str, int | float] = {}
    """Numbers about the answer, which reports average."""
    reason: str | None = None
    """Why there is no answer to compare, if there is none."""
