"""As much of a user's or a model's text as fits on a line of a terminal."""

from collections.abc import Iterable
from itertools import accumulate, takewhile

from harness.base.cases import Case
from harness.core.strict_json import as_text
from harness.ingest.messages import content_of, is_chat, role_of
from harness.present.escape import one_line

LINE = 78  # of a list in 80 columns

_GAP = " ... "
_LONGEST_WORD = 12  # a longer one is broken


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


def input_lines(name: str, case: Case) -> list[str]:
    """`name: input` in two lines at most, the second set in further than what may follow it."""
    asked = f"{name}: {input_text(case)}"
    end = _taken(asked, LINE)
    if end == len(asked):
        return [asked]
    first = _to_a_word(asked[: end + 1]) or asked[:end]
    return [first, f"    {shortened(asked[len(first) :].lstrip(), LINE - 4)}"]


def shortened(text: str, width: int) -> str:
    """Without its middle: a long question often starts as the others do, and ends in its point."""
    if fits(text := one_line(text), width):
        return text
    half, backwards = (width - len(_GAP)) // 2, text[: -width - 1 : -1]
    start, end = (side[: _taken(side, half) + 1] for side in (text, backwards))
    return (_to_a_word(start) or start[:-1]) + _GAP + (_to_a_word(end) or end[:-1])[::-1]


def _to_a_word(text: str) -> str:
    """Up to its last space, or nothing if that would lose much, as in a script that has none."""
    kept, _, lost = text.rpartition(" ")
    return kept if len(lost) <= min(_LONGEST_WORD, len(kept)) else ""


def _taken(characters: Iterable[str], width: int) -> int:
    """How many fit. A combining mark counts too, as it does when a paragraph is wrapped."""
    from rich.cells import cell_len  # not before it is needed: `api` imports this module

    columns = accumulate(max(1, cell_len(character)) for character in characters)
    return sum(1 for _ in takewhile(lambda used: used <= width, columns))
