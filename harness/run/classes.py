"""Count the fields that have a closed set of labels."""

from collections import Counter, defaultdict

from harness.kinds.figures import Estimate
from harness.run.rows import Graded
from harness.run.summary import Classes, Label
from harness.statistics.classification import Answer, count_labels, macro_f1
from harness.statistics.intervals import rounded
from harness.suite.model import Suite


def count_classes(suite: Suite, graded: Graded) -> dict[str, Classes] | None:
    """By field. Each repeat of a case counts once."""
    groups: dict[str, dict[int, list[Answer]]] = defaultdict(lambda: defaultdict(list))
    for case, rows in graded.items():
        for field, expected, answered in (found for row in rows for found in row.classes):
            groups[field][suite.relations.clusters[case]].append((expected, answered))
    repeats = suite.settings.repeats
    return {field: _classes(list(g.values()), repeats) for field, g in groups.items()} or None


def _classes(groups: list[list[Answer]], repeats: int) -> Classes:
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
