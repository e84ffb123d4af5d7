"""summary.json: everything that a run's records add up to.

`verify` recomputes it on other machines and in later releases. So it is rounded, does not depend
on the order of the records, and needs nothing from rules.py but what the snapshot declares.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Any, get_args

from harness.analysis.baselines import constant_baselines
from harness.analysis.grades import Grades, Row, exact_sum, known_sum, read_grades
from harness.analysis.intervals import effective_size, rounded, wilson
from harness.grading.grader import Outcome
from harness.store.models import Record, RunInfo
from harness.suite.model import Suite

OUTCOMES: tuple[str, ...] = get_args(Outcome)


def summarize(suite: Suite, info: RunInfo, records: Iterable[Record]) -> dict[str, Any]:
    return summary_of(read_grades(suite, info, records))


def summary_of(grades: Grades) -> dict[str, Any]:
    info, planned, blocked = grades.info, len(grades.rows), len(grades.unanswered)
    summary = {
        "format": 1,
        "suite": info.suite,
        "manifest": info.manifest,
        "model": info.identity.model,
        "status": "incomplete" if info.status == "running" else info.status,
        "cases": {"planned": planned, "answered": planned - blocked},
        "blocked": blocked,
        "repeats": grades.repeats,
        "clusters": grades.relations.cluster_count,
        # A score could be read off any of these, so they stay empty until the run is complete.
        "score": None,
        "checks": {},
        "pairs": None,
        "controls": None,
        "outcomes": {},
        "labels": {},
        "measures": {},
        "stability": None,
        "usage": _usage([row for rows in grades.rows.values() for row in rows]),
        "baselines": None,
    }
    if info.status == "complete" and planned:
        summary |= tally(grades, grades.rows) | {"baselines": _baselines(grades.suite)}
    return summary


def tally(grades: Grades, cases: Collection[str]) -> dict[str, Any]:
    """The figures of a summary, over some of the cases. Each repeat of a case counts once."""
    rows = [row for case in cases for row in grades.rows[case]]
    outcomes = Counter(row.outcome for row in rows)
    labels = Counter(label for row in rows for label in row.labels)
    declared = grades.suite.config.grading.labels
    return {
        "score": score(grades, cases),
        "checks": _checks(rows),
        **_pairs_and_controls(grades, cases),
        "outcomes": {outcome: outcomes[outcome] for outcome in OUTCOMES if outcomes[outcome]},
        "labels": {label: labels[label] for label in (*declared, *sorted(labels))},
        "measures": _measures(rows),
        "stability": _stability(grades, cases) if grades.repeats > 1 else None,
        "usage": _usage(rows),
    }


def tally_by(grades: Grades, key: str) -> dict[str | None, dict[str, Any]]:
    """A tally for each value of `id`, `pair`, `family` or a key of `meta`, in the suite's order."""
    groups = defaultdict(list)
    for case in grades.suite.cases:
        groups[case.group(key)].append(case.id)
    return {value: tally(grades, cases) for value, cases in groups.items()}


def score(grades: Grades, cases: Collection[str]) -> dict[str, Any]:
    passed, total = sum(map(grades.passed, cases)), len(cases) * grades.repeats
    interval = wilson(passed / total, worth(grades, cases))
    return {"passed": passed, "total": total, "interval": [rounded(end) for end in interval]}


def worth(grades: Grades, cases: Collection[str]) -> float:
    """As how many independent cases these count."""
    clusters: dict[int, tuple[int, int]] = {}
    for case in cases:
        cluster = grades.relations.clusters[case]
        passed, total = clusters.get(cluster, (0, 0))
        clusters[cluster] = passed + grades.passed(case), total + grades.repeats
    return effective_size(list(clusters.values()), len(cases))


def _checks(rows: list[Row]) -> dict[str, dict[str, int]]:
    checks: dict[str, dict[str, int]] = {}
    for results, count in Counter(row.checks for row in rows).items():
        for name, passed in results:
            counts = checks.setdefault(name, {"passed": 0, "total": 0})
            counts["passed"] += count * passed
            counts["total"] += count
    return checks


def _pairs_and_controls(grades: Grades, cases: Collection[str]) -> dict[str, dict[str, int]]:
    """A pair passes in a repeat in which all its halves are correct."""
    relations, chosen = grades.relations, set(cases)
    pairs = [
        halves
        for case in cases
        if (halves := relations.halves.get(case))
        and case == halves[0]
        and chosen.issuperset(halves)
    ]
    passed = 0
    for halves in pairs:
        right = Counter(row.repeat for case in halves for row in grades.rows[case] if row.correct)
        passed += sum(count == len(halves) for count in right.values())
    controls = chosen & relations.controls
    return {
        "pairs": {"passed": passed, "total": len(pairs) * grades.repeats},
        "controls": {
            "passed": sum(map(grades.passed, controls)),
            "total": len(controls) * grades.repeats,
        },
    }


def _measures(rows: list[Row]) -> dict[str, dict[str, float]]:
    """`count` is each measure's denominator: an answer that was not parsed has none."""
    measured = defaultdict(list)
    for row in rows:
        for name, value in zip(row.measure_names, row.measure_values, strict=True):
            measured[name].append(value)
    return {
        name: {
            "count": len(values),
            "mean": rounded(exact_sum(values) / len(values), 6),
            "min": min(values),
            "max": max(values),
        }
        for name, values in measured.items()
    }


def _stability(grades: Grades, cases: Collection[str]) -> dict[str, int]:
    """Cases by how often they were correct, and how many got one answer in every repeat."""
    passes = Counter(map(grades.passed, cases))
    always, never = passes[grades.repeats], passes[0]
    return {
        "always": always,
        "sometimes": len(cases) - always - never,
        "never": never,
        "same_answer": sum(len({row.answer for row in grades.rows[case]}) == 1 for case in cases),
    }


def _usage(rows: list[Row]) -> dict[str, float | None]:
    seconds = known_sum([row.seconds for row in rows])
    return {
        "prompt_tokens": known_sum([row.prompt_tokens for row in rows]),
        "output_tokens": known_sum([row.output_tokens for row in rows]),
        "seconds": None if seconds is None else rounded(seconds, 3),
    }


def _baselines(suite: Suite) -> dict[str, Any]:
    rules = suite.config.grading.baseline
    return constant_baselines(suite) | {
        "rules": rules and rules.plain() | {"total": len(suite.cases)}
    }
