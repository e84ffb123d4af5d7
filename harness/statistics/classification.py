"""Precision, recall and F1 of answers that are labels, and the interval of macro-F1."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import fsum

from harness.statistics.intervals import Interval, student, wilson

LabelPair = tuple[str, str | None]  # the expected label, and the one answered, if any


@dataclass(frozen=True)
class LabelCounts:
    right: int
    expected: int
    answered: int

    @property
    def precision(self) -> float | None:
        return self.right / self.answered if self.answered else None

    @property
    def recall(self) -> float | None:
        return self.right / self.expected if self.expected else None

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.expected + self.answered)


def count_labels(answers: Sequence[LabelPair]) -> dict[str, LabelCounts]:
    """Of each label that was expected or answered. Answering none lowers only a recall."""
    expected = Counter(label for label, _ in answers)
    answered = Counter(label for _, label in answers if label is not None)
    right = Counter(label for label, given in answers if label == given)
    return {k: LabelCounts(right[k], expected[k], answered[k]) for k in expected | answered}


def macro_f1(groups: Sequence[Sequence[LabelPair]], cases: int) -> tuple[float, Interval]:
    """The mean F1 of the labels, from the answers of each group of related cases.

    The interval is Wilson's, on as many independent cases as would vary as much as it does
    between the groups (the delta method). Labels with few cases often show no spread by luck, so
    that number is never more than the labels' sizes allow.
    """
    answers = [answer for group in groups for answer in group]
    labels = count_labels(answers)
    value = fsum(counts.f1 for counts in labels.values()) / len(labels)
    seen = {label: counts.expected + counts.answered for label, counts in labels.items()}
    # A mean of rates varies as one rate does over the harmonic mean of their sizes.
    rarity = fsum(1 / count for count in seen.values())
    size = len(labels) ** 2 / (2 * rarity) * cases / len(answers)
    if len(groups) == 1 or value in (0, 1):
        return value, wilson(value, size * len(groups) / cases)

    def pull(expected: str, answered: str | None) -> float:
        gains = (
            ((expected == answered) - labels[label].f1) / seen[label]
            for label in (expected, answered)
            if label is not None
        )
        return fsum(gains) / len(labels)

    pulls = {answer: pull(*answer) for answer in set(answers)}
    spread = fsum(fsum(pulls[answer] for answer in group) ** 2 for group in groups)
    if variance := spread * len(groups) / (len(groups) - 1):
        size = min(size, value * (1 - value) / variance)
    size *= (student(cases - 1) / student(len(groups) - 1)) ** 2
    # F1 is a ratio, and on few cases it comes out low. More labels do not average that away.
    bias = value * (1 - value) * rarity / len(labels) * len(answers) / len(groups)
    return value, (wilson(value, size)[0], wilson(min(1.0, value + bias), size)[1])
