"""What data sets call their columns."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from harness.authoring.tables.translations import in_english
from harness.core.values import fold
from harness.ingest.columns import key_of, prefix_of

# In ranks: a column of an earlier rank is preferred, and two of one rank leave a doubt.
_EXPECTED = (
    r"expected(?: (?:answer|output|result|label|response))?|ideal|ground ?truth|answer key|gold|"
    r"(?:best|correct|final|gold|golden|reference|right|true) (?:answer|label|option|choice)",
    r"label (?:text|name)",
    r"answer|label|target|a",
    r"(?:(?:correct|gold|golden|possible|accepted) )?answers|labels|targets|references?|correct|"
    r"cop|(?:answer|correct|label|class) (?:index|idx|id|letter|text)|class|intent|sentiment",
    r"output|completion|response|(?:canonical )?solution|summary|translation",
    r".+ (?:answer|label)",
)
SURE = range(4)  # the ranks of names that are hardly ever another column's
_INPUT = (
    r"(?:(?:user|input|source|full|raw) )?(?:instruction|context|ctx|passage|article|story|"
    r"paragraph|document|premise|hypothesis|claim|input|question|prompt|problem|query|goal|text|"
    r"sentence|utterance|review|tweet|body|content|message|stem|q)s?(?: (?:text|stem|body))?"
    r"(?: (?:[0-9]|a|b))?"
)
_PARTS = {
    "id": r"id|(?:case|task|question|example|sample|unique) id|case|[uq]id|uuid|idx|ind|index|#",
    "pair": r"pair(?: id)?",
    "input": _INPUT,
    "choices": r"(?:answer )?(?:choices|options)|endings|candidates|alternatives|target scores|"
    r"mc [0-9] targets",
    "accept": r"accept|(?:accepted|acceptable|correct|possible|alternative|other) answers|"
    r"(?:answer )?aliases",
    "rationale": r"rationale|explanation|reasoning|solution|cot(?: content)?",
    # It may explain the answer, or be the author's own business. A rationale gets published.
    "notes": r"notes?|comment|reason|exp|support",
    "family": r"family|category|subject(?: name)?|topic|group",
    "wrong": r"(?:.+ )?(?:incorrect|wrong|distractors?|rejected|predicted|model|false)(?: .+)?",
    "label": r"(?:.+ )?(?:labels?|class|category|intent|sentiment|topic|emotion|tags?)"
    r"(?: (?:text|name|index|id))?",
    # What data sets carry beside a question. It is the answer only if the user says so.
    "aside": r"title|url|link|source|authors?|lang(?:uage)?|difficulty|level|split|type|version|"
    r"date|timestamp|created(?: at)?|functions?|tools?|system(?: prompt)?|hints?|.+ id",
    "turns": r"(?:user )?turns",
    "meta": r"meta(?:data)?|extra info",
}
_OPTION = r"(?:(?:mc|answer) )?(?:option|choice|answer|ans|op|opt|sol|solution|ending|alternative)?"
_NUMBERED = re.compile(r"(?:(.+) |(op|opt|option|choice|ans))?([a-z]|[0-9]{1,2})")


@lru_cache(4096)
def plain(column: str) -> str:
    """`answerKey`, `answer_key` and `Answer Key` are one name, and so are `Cevap` and `answer`."""
    apart = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[0-9])(?=[a-z])|[_()-]", " ", column)
    return in_english(fold(apart))


def is_called(part: str, name: str) -> bool:
    if part == "assertion":
        return bool(re.fullmatch(r"__expected[0-9]*|assert", fold(name)))
    return bool(re.fullmatch(_PARTS[part], plain(name)))


def answer_rank(name: str) -> int | None:
    """How surely a name is that of the expected answer: 0 is surest."""
    if is_called("wrong", name):
        return None
    return next((n for n, names in enumerate(_EXPECTED) if re.fullmatch(names, plain(name))), None)


def is_known(column: str) -> bool:
    """It would be a name in a header, and seldom a value below one."""
    if len(column) > 60 or len(column.strip()) < 2:
        return False
    parts = ("id", "pair", "input", "choices", "rationale", "notes", "family")
    named = answer_rank(column) in range(len(_EXPECTED) - 1) or is_called("assertion", column)
    return named or bool(prefix_of(column)) or any(is_called(part, column) for part in parts)


def field_for(column: str, part: str) -> str:
    """The key in a case's input or answer for what `column` holds."""
    if prefix_of(column):
        return key_of(column).strip()
    if part == "expected" and (fold(column).startswith("expected") or column.isdigit()):
        return "answer"
    return re.sub(r"\W+", "_", fold(column)).strip("_") or part


def runs(columns: Iterable[str]) -> Iterator[tuple[bool, list[str]]]:
    """Columns such as A, B, C or `sol1`, `sol2`, in order; and whether their name says "option"."""
    groups: dict[tuple[str, bool], dict[int, str]] = defaultdict(dict)
    for column in columns:
        if found := _NUMBERED.fullmatch(plain(column)):
            stem, mark = found[1] or found[2] or "", found[3]
            position = int(mark) if mark.isdigit() else ord(mark) - ord("a")
            groups[stem, mark.isdigit()][position] = column
    for (stem, digits), members in groups.items():
        position = int(digits and 0 not in members)
        run: list[str] = []
        while position + len(run) in members:
            run.append(members[position + len(run)])
        if len(run) > 1 and (stem or not digits):
            yield bool(stem and re.fullmatch(_OPTION, stem)), run
