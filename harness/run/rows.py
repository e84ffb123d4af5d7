"""A run's records, boiled down to one light row each. All analysis starts from these."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import fsum
from operator import attrgetter
from typing import Any

from harness.base.cases import Case
from harness.base.documents import flat
from harness.base.generation import Generation
from harness.core.digest import fingerprint
from harness.kinds.labels import UNREAD, Labelled, labelled
from harness.run.record import Record
from harness.statistics.ratios import Part
from harness.suite.model import Suite


@dataclass(frozen=True, slots=True)
class RecordRow:
    repeat: int
    outcome: str
    checks: tuple[tuple[str, bool], ...]
    labels: tuple[str, ...]
    measure_names: tuple[str, ...]
    measure_values: tuple[float, ...]
    answer: bytes  # equal for answers that the grader cannot tell apart
    classes: tuple[Labelled, ...]  # for each field with a closed set of labels
    # Over all turns. None: the runtime did not say.
    thought: bool | None
    prompt_tokens: float | None
    output_tokens: float | None
    seconds: float | None
    reused: bool
    regraded: bool  # it is reused, and its expected answer or rules have changed since
    blocks: tuple[Part, ...] = ()  # the nats and tokens of a long text's

    @property
    def measures(self) -> dict[str, float]:
        return dict(zip(self.measure_names, self.measure_values, strict=True))

    @property
    def correct(self) -> bool:
        return self.outcome == "correct"


# Every case of a suite in its order, and its repeats in theirs.
Graded = dict[str, list[RecordRow]]


def graded_rows(suite: Suite, records: Iterable[Record] = ()) -> Graded:
    graded: Graded = {case: [] for case in suite.cases.ids}
    for record in records:
        add_row(graded, suite, record)
    return graded


def add_row(graded: Graded, suite: Suite, record: Record) -> bool:
    """False, and nothing is added, for a record that is foreign, doubled or without a grade."""
    rows, grade, generations = graded.get(record.case), record.grade, record.generations
    if rows is None or grade is None or record.repeat >= suite.settings.repeats:
        return False
    place = bisect_left(rows, record.repeat, key=attrgetter("repeat"))
    if place < len(rows) and rows[place].repeat == record.repeat:
        return False
    thoughts = [g.thinking for g in generations if g.thinking is not None]
    row = RecordRow(
        repeat=record.repeat,
        outcome=_shared(grade.outcome),
        checks=_shared(tuple(grade.checks.items())),
        labels=_shared(tuple(sorted(set(grade.labels)))),
        measure_names=_shared(tuple(grade.measures)),
        measure_values=tuple(map(_bounded, grade.measures.values())),
        answer=fingerprint(_answer(suite, record)),
        classes=_shared(_classes(suite, record, grade.outcome)),
        thought=any(map(str.strip, thoughts)) if thoughts else None,
        prompt_tokens=known_sum([g.prompt_tokens for g in generations]),
        output_tokens=known_sum([g.output_tokens for g in generations]),
        seconds=known_sum([g.seconds for g in generations]),
        reused=record.reused is not None,
        regraded=record.reused is not None
        and record.reused.graded_by != suite.grading_digest(suite.cases[record.case]),
        blocks=_blocks(record.generation),
    )
    rows.insert(place, row)
    return True


def _blocks(generation: Generation) -> tuple[Part, ...]:
    """Only if they add up to the text's own score."""
    if not (generation.blocks and generation.choices):
        return ()
    blocks, whole = generation.blocks, generation.choices[0]
    gap = fsum(block.logprob for block in blocks) - whole.logprob
    if abs(gap) > 1e-3 or sum(block.tokens for block in blocks) != whole.tokens:
        return ()
    return tuple((-block.logprob, block.tokens) for block in blocks)


def passes(rows: list[RecordRow]) -> int:
    return sum(row.correct for row in rows)


@lru_cache(maxsize=4096)
def _shared(value: Hashable) -> Any:
    """One copy of what most rows have in common."""
    return value


def known_sum(values: list[float | None]) -> float | None:
    """None unless every value is known: a part of a sum would pass for the whole."""
    known = [_bounded(value) for value in values if value is not None]
    return exact_sum(known) if 0 < len(known) == len(values) else None


def exact_sum(values: list[float]) -> float:
    """The same in any order and any Python: 3.12 changed how sum() adds floats."""
    return sum(values) if all(isinstance(value, int) for value in values) else fsum(values)


def _bounded(value: float) -> float:
    """No sum of these can overflow, whatever a record holds."""
    return max(-1e100, min(1e100, value))


def _classes(suite: Suite, record: Record, outcome: str) -> tuple[Labelled, ...]:
    if not suite.closed_fields:  # reading the case again is the cost
        return ()
    case, answer = suite.cases[record.case], UNREAD
    if outcome in ("correct", "wrong"):
        answer = suite.kind.graded_answer(suite, case, record.generations)
    return labelled(suite.closed_fields, case, answer)


def _answer(suite: Suite, record: Record) -> str:
    generations = record.generations
    if (key := suite.kind.answer_key(suite, record.case, generations)) is not None:
        return key
    return "\0".join(["", *(generation.text.strip() for generation in generations)])


def flat_row(suite: Suite, case: Case, record: Record, *, with_grade: bool) -> dict[str, Any]:
    """A record as a data frame or a spreadsheet takes it."""
    row: dict[str, Any] = {"case": case.id, "repeat": record.repeat, "pair": case.pair}
    row |= {"family": case.family} | dict.fromkeys(["outcome", "correct", "labels"])
    last = record.generation
    answer = suite.kind.view(suite, case, record.generations).get("answer")
    row |= {"input": case.input, "text": last.text, "answer": answer}
    row |= {"expected": case.expected, "finish": last.finish}
    for key in ("prompt_tokens", "output_tokens", "seconds"):
        row[key] = known_sum([getattr(generation, key) for generation in record.generations])
    row |= suite.kind.columns(suite, case, last)
    if record.reused:
        row["reused"] = record.reused.run
    if (grade := record.grade) and with_grade:
        correct = None if grade.outcome == "measured" else grade.outcome == "correct"
        row |= {"outcome": grade.outcome, "correct": correct, "labels": grade.labels}
        row |= flat(grade.checks, "checks") | flat(grade.measures, "measures")
    return row | {f"meta.{key}": value for key, value in case.meta.items()}
