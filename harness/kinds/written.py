"""What JSON and free text share: the model writes an answer, which rules compare."""

from string import ascii_uppercase as LETTERS
from typing import Any

from harness.base.cases import Case
from harness.base.errors import BadInput
from harness.kinds.kind import Kind, Schema
from harness.kinds.options import marked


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
        return marked(
            case, case.choices, lambda n: {fields[0]: LETTERS[n]} if fields else LETTERS[n]
        )

    def question(self, case: Case, text: str) -> str:
        choices = case.choices or []
        if choices == list(LETTERS[: len(choices)]):  # the text lists them itself
            return text
        lines = (f"{letter}. {choice}" for letter, choice in zip(LETTERS, choices, strict=False))
        return "\n".join([text, "", *lines])
