"""Stopping early: the order in which a level meets the cases, and where its rule stops it.

Running and verifying both follow `Order.batches`, so they cannot disagree.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from math import ceil

from harness.base.errors import BadInput, Finding
from harness.core.digest import digest_of
from harness.kinds.headline import RATE
from harness.kinds.kind import Kind
from harness.run.folder import Run
from harness.run.rows import Graded, passes
from harness.statistics.sequential import Evidence, Group, Inference, final_estimate, looks
from harness.suite.config import Stopping
from harness.suite.model import Suite

NO_PERPLEXITY = "`stop_early=True` needs cases that pass or fail, and a perplexity has none"


def can_stop(kind: Kind) -> bool:
    return kind.metric.unit == RATE


def with_stopping(suite: Suite, margin: float) -> Suite:
    """`suite` with the rule, which its manifest then has too."""
    if not can_stop(suite.kind):
        raise BadInput(f"{NO_PERPLEXITY}. Leave it out for {suite.name}.")
    rule = Stopping.parse({"margin": margin, "seed": suite.settings.seed}, "`stop_early=True`")
    return replace(suite, config=suite.config.but(stopping=rule))


class Order:
    """The groups of related cases of a complete `reference` run, shuffled by the rule's seed."""

    def __init__(self, reference: Run, rule: Stopping) -> None:
        members = defaultdict(list)
        for case, group in reference.suite.relations.clusters.items():
            members[group].append(case)
        self._groups = sorted(members.values(), key=lambda ids: digest_of([rule.seed, min(ids)]))
        self._reference, self._rule = reference, rule
        self._repeats = reference.totals.repeats
        self._largest = max(map(len, self._groups)) * self._repeats

    def batches(self, graded: Graded) -> Iterator[list[str]]:
        """The cases from one look to the next. Each batch must be in `graded` before the next."""
        seen: Counter[Group] = Counter()
        ends = [*looks(len(self._groups), self._rule.step), len(self._groups)]
        for start, end in pairwise([0, *ends]):
            yield list(chain.from_iterable(self._groups[start:end]))
            seen.update(self._gain(group, graded) for group in self._groups[start:end])
            if Evidence(seen, self._largest).is_certain(self._rule.margin):
                return

    def estimate(self, level: Run) -> Inference:
        groups = [self._gain(ids, level.graded) for ids in self._groups if level.graded[ids[0]]]
        if len(groups) == len(self._groups):
            return final_estimate(groups, self._rule.margin)
        return Evidence(Counter(groups), self._largest).estimate(self._rule.margin)

    def joint_interval(self, level: Run, levels: int) -> tuple[float, float]:
        """Of a stopped level, as one of so many that may be chosen.

        Its looks overlook a loss 0.5% of the time, so five levels fit into one test's 2.5%.
        """
        groups = (self._gain(ids, level.graded) for ids in self._groups if level.graded[ids[0]])
        evidence = Evidence(Counter(groups), self._largest, among=ceil(levels / 5))
        return evidence.estimate(self._rule.margin).interval

    def findings(self, level: Run, where: str) -> Iterator[Finding]:
        """A level must hold the cases up to the look at which the rule stops it, and no others."""
        answered, due = sum(map(len, level.graded.values())), 0
        for batch in self.batches(level.graded):
            due += len(batch) * self._repeats
            if lacking := [case for case in batch if len(level.graded[case]) < self._repeats]:
                yield Finding(where, f"it stopped before its rule says: it lacks case {lacking[0]}")
                return
        if answered > due:
            counts = f"{due} records", f"{answered} records"
            yield Finding(where, "it went on after its rule had stopped it", *counts)
        elif level.info.status == "stopped" and not level.unanswered:
            yield Finding(where, "it is called stopped, yet it answered every case")

    def _gain(self, cases: list[str], graded: Graded) -> Group:
        gain = sum(passes(graded[case]) - self._reference.passed(case) for case in cases)
        return gain, len(cases) * self._repeats
