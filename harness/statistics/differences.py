"""The difference between two runs, with its interval and p-value. Positive: the second is better.

A figure is a ratio of sums, to which each case adds a `Part`. Related cases count as one group.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from math import hypot
from typing import Literal

from harness.statistics.intervals import Interval, paired_interval, wilson
from harness.statistics.ratios import Part, bounded_exp, ratio, ratio_p_value, summed
from harness.statistics.significance import fisher, sign_flip

TestName = Literal["mcnemar", "sign-flip", "fisher", "t"]
Paired = Sequence[tuple[Hashable, Part, Part]]  # each case's group, and its part in either run


@dataclass(frozen=True)
class Difference:
    test: TestName
    difference: float
    interval: Interval
    p_value: float
    cases: int
    clusters: int
    size: float  # as how many independent cases they count
    variance: float | None = None  # of the difference in one of those, where cases pass or fail
    differing: int | None = None


# With a number `among`, that many such intervals are all right at once 95% of the time.
PairedTest = Callable[[Paired, int], Difference]


def paired_rates(cases: Paired, among: int) -> Difference:
    """The exact sign-flip test on (passes, repeats)."""
    clusters: dict[Hashable, tuple[int, int]] = {}
    for group, (before, tries), (after, tries_then) in cases:
        gain, most = clusters.get(group, (0, 0))
        # In units of 1 / (tries x tries_then), to stay integers.
        gain += int(after * tries - before * tries_then)
        clusters[group] = gain, most + int(tries * tries_then)
    difference, interval, size, variance = paired_interval(list(clusters.values()), among)
    independent = all(most == 1 for _, most in clusters.values())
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


def paired_nats(cases: Paired, among: int) -> Difference:
    """Student's test on (nats, tokens). It gives the share of the perplexity that is saved."""
    parts = summed((group, first[0] - second[0], first[1]) for group, first, second in cases)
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
    )


@dataclass(frozen=True)
class Sample:
    rate: float
    cases: int
    clusters: int
    size: float


def unpaired_rates(first: Sample, second: Sample) -> Difference:
    """Fisher's test and Newcombe's interval, on what each run's related cases are worth."""
    sides = first, second
    wholes = [max(1, round(side.size)) for side in sides]
    counts = [(round(side.rate * n), n) for side, n in zip(sides, wholes, strict=True)]
    (low_1, high_1), (low_2, high_2) = (wilson(side.rate, side.size) for side in sides)
    difference, smaller = second.rate - first.rate, min(sides, key=lambda side: side.cases)
    return Difference(
        test="fisher",
        difference=difference,
        interval=(
            difference - hypot(second.rate - low_2, high_1 - first.rate),
            difference + hypot(high_2 - second.rate, first.rate - low_1),
        ),
        p_value=fisher(*counts),
        cases=smaller.cases,
        clusters=smaller.clusters,
        size=smaller.size,
        variance=sum(side.rate * (1 - side.rate) for side in sides),
    )
