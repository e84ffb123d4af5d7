"""Where the input of one half of a contrast pair differs from the other's."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import accumulate

import regex

from harness.base.cases import Case
from harness.core.strict_json import as_text

Span = tuple[int, int]  # in UTF-16 units, as JavaScript counts; empty where only the other has text

# These scripts put no blank between words, so each of their characters stands by itself.
_LETTER = r"[\w--[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{Line_Break=Complex_Context}]]"
_WORD = regex.compile(rf"{_LETTER}+(?:[-.,:/]{_LETTER}+)*|\s+|\X", regex.V1)
_MOST_WORK = 250_000  # difflib is quadratic; beyond this, all between the common ends is marked


def pair_marks(cases: Iterable[Case]) -> list[list[Span]]:
    """For each case, the changed spans of its input, against the first other case of its pair."""
    inputs = [(case.pair, as_text(case.input, indent=2) if case.pair else "") for case in cases]
    pairs = defaultdict(list)
    for place, (pair, _) in enumerate(inputs):
        pairs[pair].append(place)
    marks = []
    for place, (pair, text) in enumerate(inputs):
        others = [other for other in pairs[pair][:2] if other != place]
        marks.append(changed_spans(text, inputs[others[0]][1]) if pair and others else [])
    return marks


def changed_spans(text: str, other: str) -> list[Span]:
    """Lines are matched first, so that a word is not paired with its twin far away."""
    spans: list[Span] = []
    lines, other_lines = text.splitlines(keepends=True), other.splitlines(keepends=True)
    for (start, _), mine, theirs in _changes(lines, other_lines):
        for (low, high), _, _ in _changes(_WORD.findall(mine), _WORD.findall(theirs)):
            joined = spans and start + low - spans[-1][1] <= 1  # neighbouring words are one change
            spans.append((spans.pop()[0] if joined else start + low, start + high))
    return spans


def _changes(mine: list[str], theirs: list[str]) -> Iterator[tuple[Span, str, str]]:
    """(span in `mine`, its text, the text that `theirs` has there) for each difference."""
    offsets = [0, *accumulate(len(piece.encode("utf-16-le")) // 2 for piece in mine)]
    head = _common_length(mine, theirs)
    tail = _common_length(mine[head:][::-1], theirs[head:][::-1])
    one, other = mine[head : len(mine) - tail], theirs[head : len(theirs) - tail]
    blocks = [(0, len(one), 0, len(other))]
    if len(one) * len(other) <= _MOST_WORK:
        steps = SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
        blocks = [step[1:] for step in steps if step[0] != "equal"]
    for low, high, other_low, other_high in blocks:
        span = offsets[head + low], offsets[head + high]
        yield span, "".join(one[low:high]), "".join(other[other_low:other_high])


def _common_length(one: list[str], other: list[str]) -> int:
    unequal = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(unequal, min(len(one), len(other)))
