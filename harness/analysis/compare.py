"""Is one run better than another, worse, as good, or is it too early to say?"""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from math import ceil
from typing import Any, Literal

from pydantic import SerializationInfo, model_serializer

from harness.analysis.against import Computed, computed
from harness.analysis.changes import manifest_changes, relabelled, same_answers
from harness.analysis.pairing import pair_cases
from harness.base.documents import Model
from harness.base.errors import BadInput
from harness.base.stored import Recomputed
from harness.kinds.headline import RATE, Headline
from harness.legacy.power import rough_size_to_settle
from harness.legacy.quirks import Quirks
from harness.run import notebook
from harness.run.counting import tally, worth
from harness.run.folder import Run
from harness.run.summary import Tally
from harness.statistics.differences import (
    Difference,
    Sample,
    TestName,
    unpaired_rates,
)
from harness.statistics.intervals import rounded
from harness.statistics.power import size_to_settle
from harness.statistics.ratios import FEWEST_GROUPS, Part
from harness.statistics.significance import Verdict, decide, holm
from harness.suite.relations import connect

DEFAULT_MARGIN = 0.05
SMALLEST_MARGIN = 0.0001
_NOT_COMPARED = {"stability", "usage"}


class Flips(Model):
    """Case ids. With repeats, a case has flipped if it is correct less often, or more often."""

    right_to_wrong: list[str] = []
    wrong_to_right: list[str] = []
    wrong_to_other_wrong: list[str] = []


class Side(Tally):
    """One run's answers to the cases that were compared."""

    model: Recomputed[str]
    manifest: Recomputed[str]

    @property
    def headline(self) -> Headline:
        return known(super().headline)

    @model_serializer
    def _as_json(self, asked: SerializationInfo) -> dict[str, Any]:
        """What a perplexity lacks is empty, and a rate with no denominator is there, as null."""
        figures = Tally(**{name: getattr(self, name) for name in Tally.model_fields})
        kept = figures.plain({*_NOT_COMPARED, *(asked.exclude or ())})
        side = {"model": self.model, "manifest": self.manifest} | {k: kept[k] or {} for k in kept}
        for name in () if asked.exclude_none else ("classes", "perplexity"):
            if name not in (asked.exclude or ()):
                side[name] = side.pop(name, None)
        return side


class Comparison(Model):
    """How the second run does against the first. Differences are rates, from -1 to 1.

    For perplexity, a difference is the part of the first run's that the second saves: 0.02 is 2%
    lower. It is below -1 where the perplexity more than doubles.
    """

    format: Literal[1] = 1
    verdict: Verdict | Literal["none"]
    no_verdict: Literal["same answers", "never thought"] | None  # why there is none
    difference: float
    interval: list[float]
    p_value: float
    test: TestName
    margin: float
    within_margin: bool  # can be true beside `better` or `worse`: real, but small
    cases_needed: int | None  # in all, for each run; only when inconclusive
    paired: bool
    cases: int  # unpaired: of the smaller run, and so are the clusters
    clusters: int
    differing: int | None  # the clusters whose score changed; only when paired
    first: Side
    second: Side
    arithmetic: list[Computed]  # of the first run and the second
    flips: Flips
    manifest_differences: list[str]
    relabelled: dict[str, str]  # cases that expect another answer: the second id by the first

    def __repr__(self) -> str:
        return f"<Comparison {self._sentence()}>"

    def _repr_html_(self) -> str:
        sides = self.first, self.second
        rows = [[side.model, *notebook.cells(side.headline)] for side in sides]
        return notebook.html_table(
            self._sentence(), [sides[0].headline.title, *notebook.COLUMNS], rows
        )

    def _sentence(self) -> str:
        metric = self.first.headline
        change, (low, high) = metric.change(self.difference, self.interval)
        return (
            f"{self.second.model} against {self.first.model}: {self.verdict}, {100 * change:+.1f} "
            f"{metric.change_unit} ({100 * low:+.1f} to {100 * high:+.1f}, p = {self.p_value:.2g})"
        )


class Corrected(Model):
    """One of several comparisons. Its p-value and interval allow for their number."""

    verdict: Verdict
    difference: float
    interval: list[float]
    p_value: float
    cases: int


def compare_runs(
    first: Run,
    second: Run,
    margin: float = DEFAULT_MARGIN,
    *,
    unpaired: bool = False,
    by_id: bool = False,
    quirks: Quirks = Quirks(),  # noqa: B008
) -> Comparison:
    """Of two complete runs: paired on the cases that both have, if they have any.

    `by_id` is that of `pair_cases`. `quirks` are those of a stored sweep.
    """
    check_margin(margin)
    if unpaired and by_id:
        raise BadInput("`unpaired=True` and `pair_by_id=True` contradict each other. Give one.")
    pairs = pair_cases(first, second, by_id=by_id)
    shared = {} if unpaired else pairs
    found = paired_difference(first, second, shared) if shared else _unpaired(first, second)
    verdict, (low, high) = decide(found.difference, found.interval, found.p_value, margin)
    same, flipped = first.info.manifest == second.info.manifest, flips(first, second, shared)
    corrected = {} if same else relabelled(first, second, pairs)
    regraded = not same and (corrected or flipped.right_to_wrong or flipped.wrong_to_right)
    no_verdict: Literal["same answers", "never thought"] | None = None
    if regraded and same_answers(first, second, pairs):
        no_verdict = "same answers"
    elif thinking_untried(first, second):
        no_verdict = "never thought"
    needed = None
    if verdict == "inconclusive" and found.variance is not None and not no_verdict:
        settling = rough_size_to_settle if quirks.rough_cases_needed else size_to_settle
        size = settling(found.difference, found.variance, margin)
        needed = max(found.cases + 1, ceil(round(size * found.cases / found.size, 6)))
    return Comparison(
        verdict="none" if no_verdict else verdict,
        no_verdict=no_verdict,
        difference=rounded(found.difference, 6),
        interval=[rounded(low), rounded(high)],
        p_value=float(f"{found.p_value:.6g}"),
        test=found.test,
        margin=margin,
        within_margin=-margin <= low and high <= margin and not no_verdict,
        cases_needed=needed,
        paired=bool(shared),
        cases=found.cases,
        clusters=found.clusters,
        differing=found.differing,
        first=_side(first, shared or first.graded),
        second=_side(second, shared.values() or second.graded),
        arithmetic=[computed(run.info.identity) for run in (first, second)],
        flips=flipped,
        manifest_differences=[] if same else list(manifest_changes(first, second, pairs)),
        relabelled=corrected,
    )


def thinking_untried(first: Run, second: Run) -> bool:
    """Whether they differ in how the model was to think, and none of that thinking took place."""
    runs, keys = (first, second), {"thinking", "thinking_budget", "reasoning_effort"}
    one, other = (run.suite.settings.model_dump(include=keys) for run in runs)
    return one != other and all(run.never_thought for run in runs if run.suite.settings.thinking)


def check_margin(margin: float) -> None:
    if not SMALLEST_MARGIN <= margin < 1:
        raise BadInput(
            f"The margin cannot be {margin}: give a rate from {SMALLEST_MARGIN} to below 1, "
            "such as 0.05 for 5 points."
        )


def compare_together(
    matches: Sequence[tuple[Run, Run]], margin: float = DEFAULT_MARGIN
) -> list[Corrected | None]:
    """Paired comparisons that allow for their number. None where two runs share no case."""
    check_margin(margin)
    paired = {match: cases for match in matches if (cases := pair_cases(*match))}
    estimates = [paired_difference(*match, cases, len(paired)) for match, cases in paired.items()]
    p_values = holm([found.p_value for found in estimates])
    corrected = {}
    for match, found, p_value in zip(paired, estimates, p_values, strict=True):
        verdict, interval = decide(found.difference, found.interval, p_value, margin)
        corrected[match] = Corrected(
            verdict=verdict,
            difference=rounded(found.difference, 6),
            interval=[rounded(end) for end in interval],
            p_value=float(f"{p_value:.6g}"),
            cases=found.cases,
        )
    return [corrected.get(match) for match in matches]


def joint_interval(first: Run, second: Run, among: int) -> tuple[float, float]:
    """Of a paired difference. So many of these are all right at once 95% of the time."""
    return paired_difference(first, second, pair_cases(first, second), among).interval


def known(headline: Headline | None) -> Headline:
    if headline is None:
        raise BadInput("A run that has no figures cannot be compared.")
    return headline


def _shared_metric(first: Run, second: Run) -> Headline:
    one, other = known(first.headline), known(second.headline)
    if one.name != other.name:
        names = " and the other a ".join(sorted([one.name, other.name]))
        raise BadInput(f"One run has a {names}. Compare two of one kind.")
    return one


def paired_difference(first: Run, second: Run, cases: dict[str, str], among: int = 1) -> Difference:
    """Cases that are related in either run are related in the comparison."""
    metric = _shared_metric(first, second)
    one, other = first.suite.relations.clusters, second.suite.relations.clusters
    groups = connect({case: [(1, one[case]), (2, other[cases[case]])] for case in cases})
    parts, extent = [], first.suite.kind.extent
    for case, group in groups.items():
        ours, theirs = first.graded[case], second.graded[cases[case]]
        amount, count = metric.part(theirs)
        parts.append((group, metric.part(ours), (amount * (extent(ours) / extent(theirs)), count)))
    if len(set(groups.values())) >= FEWEST_GROUPS:
        return metric.test(parts, among)
    blocks: list[tuple[Hashable, Part, Part]] = []
    for case, (group, before, after) in zip(groups, parts, strict=True):
        sides = first.graded[case][0].blocks, second.graded[cases[case]][0].blocks
        if not sides[0] or [n for _, n in sides[0]] != [n for _, n in sides[1]]:
            sides = (before,), (after,)
        blocks += (((group, n), a, b) for n, (a, b) in enumerate(zip(*sides, strict=True)))
    return replace(metric.test(blocks, among), cases=len(parts))


def _unpaired(first: Run, second: Run) -> Difference:
    def sample(run: Run) -> Sample:
        rate, size = known(run.headline).value, worth(run.suite, run.graded)
        return Sample(rate, len(run.graded), run.totals.clusters, size)

    if (metric := _shared_metric(first, second)).unit != RATE:
        cases = f"{first.suite.kind.words.case}s"
        raise BadInput(
            f"A {metric.name} can be compared only on the same {cases}, paired one by one."
        )
    return unpaired_rates(sample(first), sample(second))


def _side(run: Run, cases: Collection[str]) -> Side:
    found = tally(run.suite, {case: run.graded[case] for case in cases})
    figures = {name: value for name, value in found if name not in _NOT_COMPARED}
    return Side(model=run.info.identity.model, manifest=run.info.manifest, **figures)


def flips(first: Run, second: Run, cases: dict[str, str]) -> Flips:
    """`cases` has the second run's id for each case of the first that is compared."""
    lost, won, changed = [], [], []
    for case, other in cases.items():
        gain = (
            second.passed(other) * first.totals.repeats - first.passed(case) * second.totals.repeats
        )
        rows = first.graded[case], second.graded[other]
        before, after = ({row.answer for row in side if not row.correct} for side in rows)
        if gain < 0:
            lost.append(case)
        elif gain > 0:
            won.append(case)
        elif before != after:
            changed.append(case)
    return Flips(right_to_wrong=lost, wrong_to_right=won, wrong_to_other_wrong=changed)
