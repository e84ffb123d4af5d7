"""The difference between two runs, with its interval and p-value, by the test that fits them."""

from dataclasses import dataclass
from math import hypot
from typing import Literal

from harness.base.errors import BadInput
from harness.run.counting import worth
from harness.run.folder import Run
from harness.run.perplexity import bounded_exp, gains
from harness.statistics.intervals import Interval, paired_interval, wilson
from harness.statistics.ratios import ratio, ratio_p_value
from harness.statistics.significance import (
    fisher,
    sign_flip,
)
from harness.suite.relations import connect

Test = Literal["mcnemar", "sign-flip", "fisher", "t"]


@dataclass(frozen=True)
class Difference:
    test: Test
    difference: float
    interval: Interval
    p_value: float
    cases: int
    clusters: int
    size: float  # as how many independent cases they count
    variance: float  # of the difference in one of those
    differing: int | None = None


def case_gain(first: Run, second: Run, one: str, other: str) -> int:
    """In units of 1 / (repeats of the first x repeats of the second), to stay an integer."""
    return second.passed(other) * first.totals.repeats - first.passed(one) * second.totals.repeats


def _joined(first: Run, second: Run, cases: dict[str, str]) -> dict[str, int]:
    """Cases that are related in either run are related in the comparison."""
    one, other = first.suite.relations.clusters, second.suite.relations.clusters
    return connect({case: [(1, one[case]), (2, other[cases[case]])] for case in cases})


def on_texts(first: Run, second: Run, cases: dict[str, str], among: int = 1) -> Difference:
    """Student's paired test on the nats that each text takes, per token of the first run."""
    if not (first.totals.perplexity and second.totals.perplexity):
        raise BadInput("One run has a perplexity and the other a score. Compare two of one kind.")
    if not cases:
        raise BadInput("Perplexities can be compared only on the same texts, paired one by one.")
    parts = gains(first.graded, second.graded, cases, _joined(first, second, cases))
    nats, ends = ratio(parts, among)
    difference, *interval = (1 - bounded_exp(-value) for value in (nats, *(ends or ())))
    low, high = interval or (min(difference, -1.0), 1.0)  # one text says nothing of the spread
    return Difference(
        test="t",
        difference=difference,
        interval=(low, high),
        p_value=ratio_p_value(parts),
        cases=len(cases),
        clusters=len(parts),
        size=len(parts),
        variance=0.0,
    )


def on_pairs(first: Run, second: Run, cases: dict[str, str], among: int = 1) -> Difference:
    clusters: dict[int, tuple[int, int]] = {}
    for case, cluster in _joined(first, second, cases).items():
        gain, most = clusters.get(cluster, (0, 0))
        clusters[cluster] = (
            gain + case_gain(first, second, case, cases[case]),
            most + first.totals.repeats * second.totals.repeats,
        )
    difference, interval, size, variance = paired_interval(list(clusters.values()), among)
    independent = len(clusters) == len(cases) and first.totals.repeats == second.totals.repeats == 1
    return Difference(
        test="mcnemar" if independent else "sign-flip",
        difference=difference,
        interval=interval,
        p_value=sign_flip(gain for gain, _ in clusters.values()),
        cases=len(cases),
        clusters=len(clusters),
        size=size,
        variance=variance,
        differing=sum(gain != 0 for gain, _ in clusters.values()),
    )


def on_totals(first: Run, second: Run) -> Difference:
    """Fisher's test and Newcombe's interval, on what each run's related cases are worth."""
    runs = first, second
    rates = [score.rate for run in runs if (score := run.totals.score)]
    sizes = [worth(run.suite, run.graded) for run in runs]
    counts = [
        (round(rate * whole), whole)
        for rate, whole in zip(rates, (max(1, round(size)) for size in sizes), strict=True)
    ]
    (low_1, high_1), (low_2, high_2) = map(wilson, rates, sizes)
    difference = rates[1] - rates[0]
    smaller = int(len(second.graded) < len(first.graded))
    return Difference(
        test="fisher",
        difference=difference,
        interval=(
            difference - hypot(rates[1] - low_2, high_1 - rates[0]),
            difference + hypot(high_2 - rates[1], rates[0] - low_1),
        ),
        p_value=fisher(*counts),
        cases=len(runs[smaller].graded),
        clusters=runs[smaller].totals.clusters,
        size=sizes[smaller],
        variance=sum(rate * (1 - rate) for rate in rates),
    )
