"""Whether two wordings of a README or a page give the same figures.

Which figures and verdicts a bundle shows, and in what order, is part of its edition. The words
around them are not, and nor is the number of decimals.
"""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from harness.base.errors import Finding
from harness.core.strict_json import as_text

PROBLEM = "its figures do not follow from the runs"

_VERDICTS = "better|worse|equivalent|inconclusive|within margin|beyond margin|not yet known"
_FIGURE = re.compile(rf"[-+]?\w*\d(?:[\w.,]*\w)?|\b(?:{_VERDICTS})\b")
_NAME_CELL = re.compile(r"\| ([^\W\d][^|\n]*) (?=\|)")
_NUMBER = re.compile(r"[-+]?\d[\d,]{0,30}(?:\.(\d{1,30}))?")


def figure_findings(where: str, due: Any, stated: Any) -> Iterator[Finding]:
    """Of two texts or JSON values. Another release may have other keys, which are passed over."""
    if isinstance(due, list) and isinstance(stated, list) and len(due) == len(stated):
        due, stated = dict(enumerate(due)), dict(enumerate(stated))
    if isinstance(due, dict) and isinstance(stated, dict):
        for key in (key for key in due if key in stated):
            yield from figure_findings(where, due[key], stated[key])
    elif due != stated:
        figures = (_FIGURE.findall(as_text(value)) for value in (due, stated))
        pairs = zip_longest(*figures, fillvalue="nothing")
        # One that is missing shifts all the others, so only the first is named.
        if wrong := next((pair for pair in pairs if not _agree(*pair)), None):
            yield Finding(where, PROBLEM, *wrong)


def name_findings(where: str, due: str, stated: str) -> Iterator[Finding]:
    """A cell of a table may be reworded. One whose name is in both texts may not have moved."""
    cells = [_NAME_CELL.findall(text) for text in (due, stated)]
    shared = set(cells[0]) & set(cells[1])
    names = ([name for name in found if name in shared] for found in cells)
    pairs = zip_longest(*names, fillvalue="nothing")
    if moved := next((pair for pair in pairs if pair[0] != pair[1]), None):
        yield Finding(where, PROBLEM, *moved)


def _agree(one: str, other: str) -> bool:
    """Whether they are the same, or two roundings of one number."""
    first, second = _NUMBER.fullmatch(one), _NUMBER.fullmatch(other)
    if not (first and second):
        return one == other
    step, other_step = (0.1 ** len(number[1] or "") for number in (first, second))
    gap = abs(float(one.replace(",", "")) - float(other.replace(",", "")))
    return one == other if step == other_step else gap < (step + other_step) / 2
