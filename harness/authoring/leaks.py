"""Signs that a prompt gives its answer away.

An answer may rightly stand in a prompt: a label that the instructions name, a choice, or a value to
be copied from the input. Those are the rule in their suites, so only the exception is reported.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import fmean
from string import ascii_lowercase as LETTERS
from typing import Any

from harness.authoring.advice import capped, index_of, warning
from harness.authoring.exposure import (
    Exposed,
    announcement,
    giveaway,
    occurrences,
    searchable,
    spread,
)
from harness.base.cases import Case
from harness.base.documents import suggest
from harness.base.errors import BadInput, Finding
from harness.core.fields import graded_values
from harness.core.strict_json import as_text, brief
from harness.core.texts import composed
from harness.core.values import fold
from harness.schema.shape import Shape
from harness.suite.model import Suite

_SHORTEST_VALUE = 4  # characters; shorter text turns up anywhere by chance
_SHORTEST_PASSAGE = 12
_EXCEPTION = 1 / 3  # the largest share of a family, and of all cases, that is still an exception
_PIECE = re.compile(r"[^\W\d_]{4,}|\d{2,}")
_TOLD, _ASKED = "the instructions", "its input"


@dataclass
class _Sightings:
    """Of one field's values in one place."""

    eligible: Counter[str | None] = field(default_factory=Counter)  # by family
    whole: list[tuple[str, str | None, str]] = field(default_factory=list)  # case, family, text
    in_part: int = 0  # cases that have only a piece of theirs there, as a date in another form does

    def exceptions(self, *, labels: bool) -> Iterator[tuple[str, str]]:
        """With `labels`, a text that several cases expect is one."""
        total = self.eligible.total()
        if len(self.whole) > _EXCEPTION * total or len(self.whole) + self.in_part > total / 2:
            return
        families = Counter(family for _, family, _ in self.whole)
        texts = Counter(text for _, _, text in self.whole)
        for case_id, family, text in self.whole:
            rare = families[family] <= _EXCEPTION * self.eligible[family]
            if rare and not (labels and texts[text] > 1):
                yield case_id, text


def leaks(suite: Suite) -> Iterator[Finding]:
    copied, shape = suite.config.cases.copied, Shape(suite.schema)
    for name in copied if isinstance(copied, list) else ():
        if shape.at(name) is None:
            hint = suggest(name, list(shape.fields))
            yield warning("suite.toml [cases]", f"copied names no field '{name}' ({hint})")
    if not any(answer_columns(suite)):  # `suite_errors` names those
        yield from capped(_in_cases(suite), "cases that leak", warning)


def _in_cases(suite: Suite) -> Iterator[Finding]:
    instructions, shape = fold(suite.instructions), Shape(suite.schema)
    seen: dict[tuple[str, str], _Sightings] = defaultdict(_Sightings)
    for case in suite.cases:
        if (prompt := _prompt(suite, case)) is None:
            continue
        values = _values(suite, case)
        if problem := _outright(case, values, prompt, instructions):
            yield warning(f"case {case.id}", problem)
            continue
        copied = set(map(_spelled, case.input.values())) if isinstance(case.input, dict) else ()
        # A question often names some of its choices.
        for name, text in () if case.choices else values:
            if len(text) < _SHORTEST_VALUE or text in ("true", "false", "null"):
                continue
            if _labels(shape, name) or text in copied:
                continue
            for place, haystack in ((_TOLD, instructions), (_ASKED, prompt.replace("\n", " "))):
                sightings = seen[place, name]
                sightings.eligible[case.family] += 1
                if any(occurrences(text, haystack)):
                    sightings.whole.append((case.id, case.family, text))
                    break  # what the instructions name is a label, which an input may mention
                sightings.in_part += place == _ASKED and any(
                    piece in haystack for piece in _PIECE.findall(text)
                )
    for (place, name), sightings in seen.items():
        for case_id, text in sightings.exceptions(labels=place == _TOLD):
            problem = f"{name or 'its answer'}, {brief(text, 60)}, leaks: it is in {place}"
            yield warning(f"case {case_id}", f"{problem}, unlike in most cases")


def _outright(case: Case, values: list[tuple[str, str]], prompt: str, told: str) -> str | None:
    rationale, line = fold(case.rationale or ""), prompt.replace("\n", " ")
    if len(rationale) >= _SHORTEST_PASSAGE and (rationale in line or rationale in told):
        return "its rationale leaks: it is in the prompt"
    if len(line) >= _SHORTEST_PASSAGE and line in told:
        return "its input leaks: it is also in the instructions, as an example would be"
    is_object = isinstance(case.expected, dict) and values and "{" in line
    if is_object and _squeezed(_spelled(case.expected)) in _squeezed(line):
        return "its expected answer leaks: the whole of it is in its input"
    for _, text in values:
        if words := announcement(text, prompt):
            return f"its input leaks the answer: {brief(words, 90)}"
    return None


def answer_columns(suite: Suite) -> Iterator[Finding]:
    """An input, or a key of it, that gives most answers away is a column mapped by mistake."""
    columns: dict[str, list[Exposed]] = defaultdict(list)
    for case in map(suite.cases.__getitem__, spread(suite.cases.ids)):
        values, prompt = _values(suite, case), _prompt(suite, case)
        if prompt is None or (len(values) != 1 and not case.choices):
            return
        parts = {"input": prompt}
        if isinstance(case.input, dict):
            parts = {f"input.{key}": searchable(value) for key, value in case.input.items()}
        for name, text in parts.items():
            shown = suite.template is None or text in prompt
            beside = [other for key, other in parts.items() if key != name]
            beside += map(searchable, case.choices or ())
            columns[name].append(Exposed(text if shown else "-", [v for _, v in values], beside))
    for name, rows in columns.items():
        if how := giveaway(rows):
            problem = f"it leaks the answer: it {how.replace('the answer', 'it')}"
            yield (
                Finding(name, problem)
                if _is_certain(suite, name, how, rows)
                else warning(name, problem)
            )


def _is_certain(suite: Suite, name: str, how: str, rows: list[Exposed]) -> bool:
    """An answer at the edge of its input may be there to be extracted, and one that differs from
    it in its capitals is work to do. So may most, but not all, inputs be right as they stand."""
    if not how.startswith("equals"):
        announced = all(any(announcement(a, row.text) for a in row.answers) for row in rows)
        return announced or (how.startswith("repeats") and how.endswith("every case"))
    copies = []
    for case in map(suite.cases.__getitem__, spread(suite.cases.ids)):
        given = case.input
        if isinstance(given, dict):
            given = given.get(name.removeprefix("input."))
        right = [value for _, _, value in graded_values(case.expected, suite.grader.criteria)]
        right += [case.choices[index_of(case.expected)]] if case.choices else []
        copies.append(composed(as_text(given)).strip() in composed(list(map(as_text, right))))
    return all(copies) or (name != "input" and fmean(copies) > 1 / 2)


def _prompt(suite: Suite, case: Case) -> str | None:
    """What the case itself says, without its choices. None if that is already an error."""
    try:
        asked = suite.own_messages(case.but(choices=None) if case.choices else case)
    except BadInput:
        return None
    return searchable([message.content for message in asked])


def _values(suite: Suite, case: Case) -> list[tuple[str, str]]:
    """(field, text) for each value of the answer that has no business in the input."""
    copied = suite.config.cases.copied
    if copied is True or case.tools:  # a call's arguments come from the input
        return []
    if case.choices:
        index = index_of(case.expected)
        return [("", _spelled(t)) for t in (*LETTERS[index : index + 1], case.choices[index])]
    return [
        (name, text)
        for name, rule, value in graded_values(case.expected, suite.grader.criteria)
        if not isinstance(value, dict | list) and rule.compare != "regex"
        if (text := _spelled(value)) and name not in (copied or ())
    ]


def _spelled(value: Any) -> str:
    return fold(as_text(value))


def _squeezed(text: str) -> str:
    return text.replace(" ", "").replace("\\", "")


def _labels(shape: Shape, name: str) -> list[Any]:
    inner = shape.at(name) if name else shape
    return inner.choices or inner.item(0).choices if inner else []
