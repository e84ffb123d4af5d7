"""What JSON and free text share: the model writes an answer, which rules compare."""

from collections.abc import Iterator
from string import ascii_uppercase as LETTERS
from typing import Any

from harness.base.cases import Case
from harness.base.errors import BadInput
from harness.kinds import labels
from harness.kinds.baselines import constant_baselines
from harness.kinds.kind import Kind
from harness.kinds.suite_view import Schema, SuiteView


class Written(Kind):
    def case(self, row: Any, place: str, schema: Schema, stored: bool = False) -> Case:
        case = Case.parse(row, place)
        if stored or case.choices is None:
            return case
        if len(case.choices) > len(LETTERS):
            raise BadInput(f"it has more choices than the {len(LETTERS)} letters that mark them")
        fields = list((schema or {}).get("properties", ()))
        if len(fields) > 1:
            raise BadInput(
                "a choice is answered by its letter, so schema.json can have only one field"
            )
        return labels.marked(
            case, case.choices, lambda n: {fields[0]: LETTERS[n]} if fields else LETTERS[n]
        )

    def question(self, case: Case, text: str) -> str:
        choices = case.choices or []
        if choices == list(LETTERS[: len(choices)]):  # the text lists them itself
            return text
        lines = (f"{letter}. {choice}" for letter, choice in zip(LETTERS, choices, strict=False))
        return "\n".join([text, "", *lines])

    def closed_fields(self, suite: SuiteView) -> dict[str, labels.Closed]:
        return labels.of_letters(suite) or labels.of_schema(suite)

    def baselines(self, suite: SuiteView) -> dict[str, Any]:
        return constant_baselines(suite)

    def method_sentences(self, suite: SuiteView) -> Iterator[str]:
        settings, score = suite.settings, suite.grader.criteria.score
        thinking = "on" if settings.thinking else "off"
        yield (
            f"Each case is a fresh conversation at temperature {settings.temperature:g}, with seed "
            f"{settings.seed}, a context of {settings.context} tokens, at most "
            f"{settings.max_tokens} output tokens and thinking {thinking}."
        )
        if settings.repeats > 1:
            yield f"It is repeated {settings.repeats} times, under seeds derived from that one."
        if suite.schema is not None:
            yield f"Decoding is {'' if settings.constrain else 'not '}constrained to the schema."
        rule = f"passes {' and '.join(score)}" if score else "matches the expected one"
        yield f"Raw output is graded unrepaired, and an answer is correct if it {rule}."
