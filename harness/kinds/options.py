"""A case with choices expects an index where they are scored, and a letter where it is written."""

from collections.abc import Callable
from typing import Any

from harness.base.cases import Case
from harness.base.errors import BadInput
from harness.core.strict_json import brief


def marked(case: Case, choices: list[str], mark: Callable[[int], Any]) -> Case:
    """`case`, with each right choice named as an answer would name it."""
    if len(choices) < 2:
        raise BadInput(f"it needs at least two choices, and has {brief(choices, 60)}")
    for index, choice in enumerate(choices):
        if not choice.strip():
            raise BadInput(f"its choice {index} (counting from 0) is empty. Fill it or remove it")
    expected, *others = (mark(_index(answer, choices)) for answer in case.right_answers)
    return case.but(expected=expected, accept=case.accept and others)


def _index(answer: Any, choices: list[str]) -> int:
    if type(answer) is int and 0 <= answer < len(choices):
        return answer
    if answer in choices:
        return choices.index(answer)
    raise BadInput(
        f"the expected answer {brief(answer, 60)} is outside its choices. Give an index from 0 to "
        f"{len(choices) - 1}, or a choice's text"
    )
