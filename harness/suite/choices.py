"""A case with choices expects an index where they are scored, and a letter where it is written."""

from string import ascii_uppercase as LETTERS
from typing import Any

from harness.base.cases import Case
from harness.base.errors import BadInput
from harness.base.generation import Method
from harness.core.strict_json import brief


def with_mark(case: Case, method: Method, schema: dict[str, Any] | None) -> Case:
    """`case`, with each right choice named as an answer would name it."""
    if (choices := case.choices) is None:
        if method == "likelihood":
            raise BadInput("method = likelihood scores its `choices`, and it has none")
        return case
    if len(choices) < 2:
        raise BadInput(f"it needs at least two choices, and has {brief(choices, 60)}")
    for index, choice in enumerate(choices):
        if not choice.strip():
            raise BadInput(f"its choice {index} (counting from 0) is empty. Fill it or remove it")
    if method == "generate" and len(choices) > len(LETTERS):
        raise BadInput(f"it has more choices than the {len(LETTERS)} letters that mark them")
    fields = list((schema or {}).get("properties", ()))
    if len(fields) > 1:
        raise BadInput("a choice is answered by its letter, so schema.json can have only one field")

    def marked(answer: Any) -> Any:
        index = _index(answer, choices)
        if method == "likelihood":
            return index
        return {fields[0]: LETTERS[index]} if fields else LETTERS[index]

    return case.but(
        expected=marked(case.expected), accept=case.accept and [*map(marked, case.accept)]
    )


def lettered(choices: list[str]) -> str:
    """The lines that follow the question; none if the choices are just the letters."""
    if choices == list(LETTERS[: len(choices)]):
        return ""
    return "\n" + "".join(f"\n{mark}. {text}" for mark, text in zip(LETTERS, choices, strict=False))


def _index(answer: Any, choices: list[str]) -> int:
    if type(answer) is int and 0 <= answer < len(choices):
        return answer
    if answer in choices:
        return choices.index(answer)
    raise BadInput(
        f"the expected answer {brief(answer, 60)} is outside its choices. Give an index from 0 to "
        f"{len(choices) - 1}, or a choice's text"
    )
