"""Whether a column gives the expected answers away. `init` leaves it out, and `check` warns.

A passage that holds the answer to a question about it does not count: finding it is the task.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeVar

from harness.core.strict_json import as_text
from harness.core.values import fold

T = TypeVar("T")

_SAMPLE = 400
_USUALLY = 0.8
_FEWEST_FOR_A_CODE = 20  # rows; in fewer, two columns of labels may agree by chance
_LONGEST_CODE = 60
_AFTER_THE_END = re.compile(r"(?:[\W_]|<[^<>]{1,20}>|\[/?[a-z]{1,10}\]){0,30}")  # such as </s>
# "Delivery expected:" and "shipping label:" announce no answer.
_CUE = re.compile(
    r"(?:\banswer|(?:^|[.!?\"{(#*] ?|\n|\b(?:the|correct|right|true|final|gold|expected) )"
    r"(?:label|expected|solution|gold|output))\b\W{0,3}(?:is\b:?|[:=])[^\w\[]{0,4}$"
)
_CUE_WIDTH = 40


@dataclass(frozen=True)
class Exposed:
    """One row: the column's text, each way to spell its answer, and what else the model sees."""

    text: str
    answers: Sequence[str]
    beside: Sequence[str] = ()


def spread(rows: Sequence[T]) -> Sequence[T]:
    """Enough rows to judge a column by, from all over a file that may be sorted."""
    count = min(len(rows), _SAMPLE)
    return [rows[n * len(rows) // count] for n in range(count)]


def texts_in(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    """Each with the dotted name of its field."""
    if isinstance(value, str):
        yield field, value
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, field)
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from texts_in(item, f"{field}.{key}" if field else key)


def searchable(value: Any) -> str:
    """The texts within a value, folded, with their line breaks."""
    if isinstance(value, dict | list):
        return "\n".join(map(searchable, value.values() if isinstance(value, dict) else value))
    lines = map(fold, ("" if value is None else as_text(value)).split("\n"))
    return "\n".join(filter(None, lines))


def giveaway(rows: Sequence[Exposed]) -> str | None:
    """How the column gives the answer away in most rows, if it does."""
    rows = [row for row in rows if row.text and row.answers]
    counts = Counter(row.answers[0] for row in rows)
    if len(counts) < 2:
        return None
    [(usual, _), (second, _)] = counts.most_common(2)
    for how, test in _WAYS.items():
        # Text that lists every label, or always ends in the commonest, tells nothing.
        exact = how in ("equals the answer", "ends in the answer")
        hits, unusual = [], []
        for row in rows:
            wrong = second if row.answers[0] == usual else usual
            hit = any(test(row, answer) for answer in row.answers)
            hits.append(hit and (exact or not test(row, wrong)))
            if row.answers[0] != usual:
                unusual.append(hits[-1])
        if (found := min(fmean(hits), fmean(unusual))) >= _USUALLY:
            return f"{how} in {'every case' if found == 1 else 'most cases'}"
    pairs = {(row.text, row.answers[0]) for row in rows}
    coded = len(pairs) == len(counts) == len({text for text, _ in pairs}) <= len(rows) / 2
    if coded and len(rows) >= _FEWEST_FOR_A_CODE and all(len(t) <= _LONGEST_CODE for t, _ in pairs):
        return "has one value for each answer"
    return None


def announcement(answer: str, text: str) -> str | None:
    """The words with which `text` gives `answer` as the answer. A list of such gives none."""
    for start, end in occurrences(answer, text):
        window = max(start - _CUE_WIDTH, 0)
        if (cue := _CUE.search(text, window, start)) and text[end : end + 3] != " or":
            is_word = len(answer) == 1 and answer.isalpha() and re.match(r" \w", text[end:])
            if not is_word and text.count(cue[0].lstrip('\n.!?"{(#* ').rstrip()) == 1:
                return text[window:end].replace("\n", " ")
    return None


def occurrences(text: str, haystack: str) -> Iterator[tuple[int, int]]:
    """Where `text` starts and ends, wherever it stands as whole words."""
    start = haystack.find(text) if text else -1
    while start >= 0:
        end = start + len(text)
        if not (haystack[start - 1 : start].isalnum() or haystack[end : end + 1].isalnum()):
            yield start, end
        start = haystack.find(text, end)


def _ends_in(row: Exposed, answer: str) -> bool:
    return any(_AFTER_THE_END.fullmatch(row.text, end) for _, end in occurrences(answer, row.text))


def _follows_the_question(row: Exposed, answer: str) -> bool:
    """As in a column that joins the others into a text for training."""
    ends = [at + len(t) for t in row.beside if len(t) > 1 and (at := row.text.find(t)) >= 0]
    joined = any(len(t) >= 8 and t in row.text for t in row.beside)
    return joined and any(occurrences(answer, row.text[max(ends) :]))


_WAYS: dict[str, Callable[[Exposed, str], bool]] = {
    "equals the answer": lambda row, answer: row.text == answer,
    "ends in the answer": _ends_in,
    "opens with the answer": lambda row, answer: row.text.partition("\n")[0] == answer,
    "announces the answer": lambda row, answer: bool(announcement(answer, row.text)),
    "repeats another column and adds the answer": _follows_the_question,
}
