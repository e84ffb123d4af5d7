"""Count a run's rows into its summary.

`verify` counts again on other machines and in later releases. So the figures are rounded, do not
depend on the order of the records, and need nothing from rules.py but what its snapshot declares.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, get_args

from harness.core.grader import Outcome
from harness.kinds.figures import Count, Estimate, Score
from harness.kinds.headline import RATE
from harness.run.info import RunInfo
from harness.run.rows import Graded, RecordRow, exact_sum, known_sum, passes
from harness.run.summary import (
    Baselines,
    Classes,
    Label,
    Measure,
    Reuse,
    Stability,
    Summary,
    Tally,
    Usage,
)
from harness.statistics.classification import LabelPair, count_labels, macro_f1
from harness.statistics.intervals import effective_size, rounded, wilson
from harness.suite.model import Suite

OUTCOMES: tuple[str, ...] = get_args(Outcome)


def summarize(suite: Suite, info: RunInfo, graded: Graded) -> Summary:
    planned, repeats = len(graded), suite.settings.repeats
    blocked = sum(len(rows) < repeats for rows in graded.values())
    # A score could be read off almost any figure, so a run that is not complete has only its usage.
    rows = [row for rows in graded.values() for row in rows]
    figures: dict[str, Any] = {"usage": _usage(rows)}
    reused = Reuse(records=sum(r.reused for r in rows), regraded=sum(r.regraded for r in rows))
    if info.status == "complete" and planned:
        figures = dict(tally(suite, graded)) | {"baselines": _baselines(suite)}
    return Summary.new(
        suite=info.suite,
        manifest=info.manifest,
        model=info.identity.model,
        status="incomplete" if info.status == "running" else info.status,
        cases={"planned": planned, "answered": planned - blocked},
        blocked=blocked,
        repeats=repeats,
        clusters=suite.relations.cluster_count,
        reused=reused if reused.records else None,
        **figures,
    )


def tally(suite: Suite, graded: Graded) -> Tally:
    """The figures of the cases in `graded`. Each repeat of a case counts once."""
    rows, repeats = [row for rows in graded.values() for row in rows], suite.settings.repeats
    outcomes = Counter(row.outcome for row in rows)
    labels = Counter(label for row in rows for label in row.labels)
    found = Tally(
        outcomes={outcome: outcomes[outcome] for outcome in OUTCOMES if outcomes[outcome]},
        labels={label: labels[label] for label in (*suite.config.grading.labels, *sorted(labels))},
        measures=_measures(rows),
        usage=_usage(rows),
        **suite.kind.figures(graded, suite.relations.clusters),
    )
    if suite.kind.metric.unit != RATE:  # all the rest counts cases that pass
        return found
    controls = [graded[case] for case in graded if case in suite.relations.controls]
    passed, total = passes(rows), len(graded) * repeats
    interval = wilson(passed / total, worth(suite, graded))
    return found.but(
        score=Score(passed=passed, total=total, interval=[rounded(end) for end in interval]),
        checks=_checks(rows) | _ratios(rows, suite.kind.grader.RATIOS),
        pairs=_pairs(suite, graded),
        controls=Count(passed=sum(map(passes, controls)), total=len(controls) * repeats),
        stability=_stability(graded, repeats) if repeats > 1 else None,
        classes=_classes_by_field(suite, graded),
    )


def tally_by(suite: Suite, graded: Graded, key: str) -> dict[str | None, Tally]:
    """A tally for each value of `id`, `pair`, `family` or a key of `meta`, in the suite's order."""
    groups: dict[str | None, Graded] = defaultdict(dict)
    for case in suite.cases:
        groups[case.group(key)][case.id] = graded[case.id]
    return {value: tally(suite, group) for value, group in groups.items()}


def worth(suite: Suite, graded: Graded) -> float:
    """As how many independent cases these count."""
    clusters: dict[int, tuple[int, int]] = {}
    for case, rows in graded.items():
        cluster = suite.relations.clusters[case]
        passed, total = clusters.get(cluster, (0, 0))
        clusters[cluster] = passed + passes(rows), total + suite.settings.repeats
    return effective_size(list(clusters.values()), len(graded))


def _checks(rows: list[RecordRow]) -> dict[str, Count]:
    """Each over the answers that it applies to."""
    passed, totals = Counter[str](), Counter[str]()
    for results, count in Counter(row.checks for row in rows).items():
        for name, right in results:
            passed[name] += count if right else 0
            totals[name] += count
    return {name: Count(passed=passed[name], total=total) for name, total in totals.items()}


def _ratios(rows: list[RecordRow], ratios: Sequence[tuple[str, str, str]]) -> dict[str, Count]:
    def total(measure: str) -> int:
        return sum(int(row.measures.get(measure, 0)) for row in rows)

    counts = {name: Count(passed=total(a), total=total(b)) for name, a, b in ratios}
    return {name: count for name, count in counts.items() if count.total}


def _pairs(suite: Suite, graded: Graded) -> Count:
    """A pair passes in a repeat in which all its halves are correct."""
    pairs = [
        halves
        for case in graded
        if (halves := suite.relations.halves.get(case))
        and case == halves[0]
        and all(half in graded for half in halves)
    ]
    passed = 0
    for halves in pairs:
        right = Counter(row.repeat for case in halves for row in graded[case] if row.correct)
        passed += sum(count == len(halves) for count in right.values())
    return Count(passed=passed, total=len(pairs) * suite.settings.repeats)


def _classes_by_field(suite: Suite, graded: Graded) -> dict[str, Classes] | None:
    """Of the fields that have a closed set of labels. Each repeat of a case counts once."""
    groups: dict[str, dict[int, list[LabelPair]]] = defaultdict(lambda: defaultdict(list))
    for case, rows in graded.items():
        for field, expected, answered in (found for row in rows for found in row.classes):
            groups[field][suite.relations.clusters[case]].append((expected, answered))
    repeats = suite.settings.repeats
    return {field: _classes(list(g.values()), repeats) for field, g in groups.items()} or None


def _classes(groups: list[list[LabelPair]], repeats: int) -> Classes:
    answers = [answer for group in groups for answer in group]
    labels = dict(sorted(count_labels(answers).items()))
    confusion: dict[str, dict[str, int]] = defaultdict(dict)
    given = Counter((expected, label) for expected, label in answers if label is not None)
    for (expected, label), count in sorted(given.items()):
        confusion[expected][label] = count
    value, interval = macro_f1(groups, max(len(groups), len(answers) // repeats))
    return Classes(
        labels={
            label: Label(
                expected=counts.expected,
                answered=counts.answered,
                precision=_kept(counts.precision),
                recall=_kept(counts.recall),
                f1=_kept(counts.f1),
            )
            for label, counts in labels.items()
        },
        confusion=dict(confusion),
        unanswered=dict(Counter(sorted(expected for expected, label in answers if label is None))),
        macro_f1=Estimate(value=rounded(value, 6), interval=[rounded(end) for end in interval]),
    )


def _kept(rate: float | None) -> float | None:
    return None if rate is None else rounded(rate, 6)


def _measures(rows: list[RecordRow]) -> dict[str, Measure]:
    measured = defaultdict(list)
    for row in rows:
        for name, value in zip(row.measure_names, row.measure_values, strict=True):
            measured[name].append(value)
    return {
        name: Measure(count=len(v), mean=rounded(exact_sum(v) / len(v), 6), min=min(v), max=max(v))
        for name, v in measured.items()
    }


def _stability(graded: Graded, repeats: int) -> Stability:
    counts = Counter(map(passes, graded.values()))
    return Stability(
        always=counts[repeats],
        sometimes=len(graded) - counts[repeats] - counts[0],
        never=counts[0],
        same_answer=sum(len({row.answer for row in rows}) == 1 for rows in graded.values()),
    )


def _usage(rows: list[RecordRow]) -> Usage:
    seconds = known_sum([row.seconds for row in rows])
    return Usage(
        prompt_tokens=known_sum([row.prompt_tokens for row in rows]),
        output_tokens=known_sum([row.output_tokens for row in rows]),
        seconds=None if seconds is None else rounded(seconds, 3),
    )


def _baselines(suite: Suite) -> Baselines:
    stated = suite.config.grading.baseline
    rules = stated and stated.plain() | {"total": len(suite.cases)}
    return Baselines.parse(suite.kind.baselines(suite) | {"rules": rules}, "The baselines")
