"""As much of a user's or a model's text as fits on a line of a terminal."""

from collections.abc import Iterable
from itertools import accumulate, takewhile

from harness.base.cases import Case
from harness.core.strict_json import as_text
from harness.ingest.messages import content_of, is_chat, role_of
from harness.present.escape import one_line

_GAP = " ... "
_LONGEST_WORD = 20  # a longer one is broken, as is a script that has no spaces


def input_text(case: Case) -> str:
    """On one line. Of a conversation, the last thing that the user said."""
    given = case.input
    if is_chat(given):
        own = [message for message in given if role_of(message) == "user"]
        given = content_of((own or given)[-1])
    if isinstance(given, dict):
        given = "; ".join(f"{key}: {as_text(value)}" for key, value in given.items())
    return one_line(" ".join(as_text(given).split()))


def fits(text: str, width: int) -> bool:
    return _taken(text, width) == len(text)


def shortened(text: str, width: int) -> str:
    """Without its middle: a long question often starts as the others do, and ends in its point."""
    if fits(text := one_line(text), width):
        return text
    half = (width - len(_GAP)) // 2
    start, end = text[: _taken(text, half)], text[len(text) - _taken(reversed(text), half) :]
    return start.rstrip() + _GAP + end.lstrip()


def broken(text: str, width: int) -> tuple[str, str]:
    """What fits on a line, and the rest."""
    end = _taken(text, width)
    if end < len(text) and (space := text.rfind(" ", max(0, end - _LONGEST_WORD), end + 1)) > 0:
        end = space
    return text[:end], text[end:].lstrip()


def _taken(characters: Iterable[str], width: int) -> int:
    """How many fit. A combining mark counts too, as it does when a paragraph is wrapped."""
    from rich.cells import cell_len  # not before it is needed: `api` imports this module

    columns = accumulate(max(1, cell_len(character)) for character in characters)
    return sum(1 for _ in takewhile(lambda used: used <= width, columns))
