"""A run's records, boiled down to one light row each. All analysis starts from these."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from math import fsum
from typing import Any, TypeVar

from harness.analysis.answers import canonical
from harness.analysis.relations import Relations, fingerprint, relate
from harness.documents import JsonError, loads
from harness.grading.fields import Spelled
from harness.grading.parse import Unparsed, parse_text_answer
from harness.store.models import Record, RunInfo
from harness.suite.model import Suite

_Shared = TypeVar("_Shared", bound=Hashable)


@dataclass(frozen=True, slots=True)
class Row:
    repeat: int
    outcome: str
    checks: tuple[tuple[str, bool], ...]
    labels: tuple[str, ...]
    measure_names: tuple[str, ...]
    measure_values: tuple[float, ...]
    answer: bytes  # equal for answers that the grader cannot tell apart
    # Over all turns. None: the runtime did not say.
    prompt_tokens: float | None
    output_tokens: float | None
    seconds: float | None

    @property
    def correct(self) -> bool:
        return self.outcome == "correct"

    @property
    def measures(self) -> dict[str, float]:
        return dict(zip(self.measure_names, self.measure_values, strict=True))


@dataclass(frozen=True, eq=False)
class Grades:
    suite: Suite
    info: RunInfo
    relations: Relations
    rows: dict[str, list[Row]]  # every case of the suite in its order, and its repeats in theirs
    strays: int  # records that are foreign, doubled or without a grade

    @property
    def repeats(self) -> int:
        return self.suite.settings.repeats

    @property
    def unanswered(self) -> list[str]:
        return [case for case, rows in self.rows.items() if len(rows) < self.repeats]

    def passed(self, case: str) -> int:
        """In how many repeats."""
        return sum(row.correct for row in self.rows[case])


def read_grades(suite: Suite, info: RunInfo, records: Iterable[Record]) -> Grades:
    """Reads every record, whatever the status: `verify` audits them as they pass."""
    relations = relate(suite.cases)
    rows: dict[str, list[Row]] = {case: [] for case in relations.clusters}
    seen = dict.fromkeys(rows, 0)  # a bit for each repeat
    strays = 0
    pool: dict[Any, Any] = {}

    def shared(value: _Shared) -> _Shared:
        kept: _Shared = pool.setdefault(value, value)
        return kept

    for record in records:
        case, grade = record.case, record.grade
        planned = case in rows and record.repeat < suite.settings.repeats
        if grade is None or not planned or seen[case] >> record.repeat & 1:
            strays += 1
            continue
        seen[case] |= 1 << record.repeat
        generations = record.generations
        rows[case].append(
            Row(
                repeat=record.repeat,
                outcome=shared(grade.outcome),
                checks=shared(tuple(grade.checks.items())),
                labels=shared(tuple(sorted(set(grade.labels)))),
                measure_names=shared(tuple(grade.measures)),
                measure_values=tuple(map(_bounded, grade.measures.values())),
                answer=fingerprint(_answer(suite, record)),
                prompt_tokens=known_sum([g.prompt_tokens for g in generations]),
                output_tokens=known_sum([g.output_tokens for g in generations]),
                seconds=known_sum([g.seconds for g in generations]),
            )
        )
    for repeats in rows.values():
        repeats.sort(key=lambda row: row.repeat)
    return Grades(suite, info, relations, rows, strays)


def known_sum(values: list[float | None]) -> float | None:
    """None unless every value is known: a part of a sum would pass for the whole."""
    known = [_bounded(value) for value in values if value is not None]
    if not known or len(known) < len(values):
        return None
    return exact_sum(known)


def exact_sum(values: list[float]) -> float:
    """The same in any order and any Python: 3.12 changed how sum() adds floats."""
    return sum(values) if all(isinstance(value, int) for value in values) else fsum(values)


def _bounded(value: float) -> float:
    """No sum of these can overflow, whatever a record holds."""
    return max(-1e100, min(1e100, value))


def _answer(suite: Suite, record: Record) -> str:
    grading = suite.config.grading
    if suite.schema is None:
        answer = parse_text_answer(record.generation, grading.extract)
        if not isinstance(answer, Unparsed):
            return canonical(answer, grading)
    else:
        try:
            return "".join(canonical(loads(g.text, Spelled), grading) for g in record.generations)
        except JsonError:
            pass
    return "\0".join(["", *(generation.text.strip() for generation in record.generations)])
