"""A case's choices as they were meant, whatever slipped in when they were typed."""

from typing import Any

from harness.core.texts import composed


def with_tidy_choices(row: Any) -> Any:
    """No blank marks a choice, and a right one that is listed twice is right in both places."""
    choices = row.get("choices") if isinstance(row, dict) else None
    if not (isinstance(choices, list) and all(isinstance(choice, str) for choice in choices)):
        return row
    tidy = list(map(_trimmed, choices))
    if len(set(tidy)) < len(set(choices)):  # the blanks are what tells them apart
        tidy = choices
    accepted = row.get("accept") or []
    if "expected" not in row or not isinstance(accepted, list):
        return row
    texts = composed(tidy)
    right = [_position(answer, choices, texts) for answer in (row["expected"], *accepted)]
    named = [texts[at] for at in right if type(at) is int and 0 <= at < len(texts)]
    right += [at for at, text in enumerate(texts) if text in named and at not in right]
    others = {"accept": right[1:]} if len(right) > 1 else {}
    return row | {"choices": tidy, "expected": right[0]} | others


def _trimmed(choice: str) -> str:
    """The first of several lines keeps its indentation, as the others do."""
    return choice.rstrip() if "\n " in choice or "\n\t" in choice else choice.strip()


def _position(answer: Any, typed: list[str], texts: list[str]) -> Any:
    """Of the choice whose text it is. Any other answer stays as it is."""
    if not isinstance(answer, str):
        return answer
    if answer in typed:
        return typed.index(answer)
    text = composed(_trimmed(answer))
    return texts.index(text) if text in texts else answer
