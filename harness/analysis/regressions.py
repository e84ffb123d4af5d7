"""Gates on a comparison. One that no result at all could fail is refused."""

from harness.analysis.compare import Comparison
from harness.analysis.pairing import pair_cases
from harness.base.errors import BadInput
from harness.kinds.headline import RATE
from harness.run.counting import worth
from harness.run.folder import Run
from harness.statistics.differences import Sample, unpaired_rates
from harness.statistics.significance import FEWEST_FLIPS, LEVEL


def is_worse(found: Comparison) -> bool:
    """A loss is one even where it says nothing about thinking. One of grading alone is none."""
    return found.p_value <= LEVEL and found.difference < 0 and found.no_verdict != "same answers"


def require_a_case_to_break(baseline: Run, pairs: dict[str, str]) -> None:
    """`pairs` has those of its cases that the other run has too."""
    metric = baseline.suite.kind.metric
    if metric.unit != RATE:
        why = f"no case of a {metric.name} is right or wrong. Use `fail_if_worse=True`"
    elif not pairs:
        why = (
            "the runs share no case. If an id names the same case in other words, add "
            "`pair_by_id=True`"
        )
    elif not any(map(baseline.passed, pairs)):
        why = "the baseline passes none of the cases. Take one that does, or gate with `min_score=`"
    else:
        return
    raise BadInput(f"This gate could never fail: {why}.")


def require_room_to_be_worse(first: Run, second: Run, found: Comparison, *, by_id: bool) -> None:
    """Whether the verdict would be `worse` if the second run got nothing right."""
    if first.suite.kind.metric.unit != RATE:
        if found.clusters < 2:
            raise BadInput("This gate could never fail: one text gives no verdict. Split it up.")
        return
    if found.paired:
        pairs, groups = pair_cases(first, second, by_id=by_id), first.suite.relations.clusters
        at_stake = min(len({groups[case] for case in pairs if first.passed(case)}), found.clusters)
        if at_stake < FEWEST_FLIPS:
            raise BadInput(
                f"This gate could never fail: a significant loss takes {FEWEST_FLIPS} independent "
                f"cases, and {first.folder} passes {at_stake} of those that the runs share. "
                "`fail_on_flip=True` fails when any case breaks."
            )
        return
    cases = len(second.graded), second.totals.clusters
    before = Sample(
        found.first.headline.value,
        len(first.graded),
        first.totals.clusters,
        worth(first.suite, first.graded),
    )
    if unpaired_rates(before, Sample(0.0, *cases, second.totals.clusters)).p_value > LEVEL:
        raise BadInput(
            f"This gate could never fail: unpaired, even a score of 0 is not surely worse than "
            f"{first.folder}. Compare runs of the same cases, or gate with `min_score=`."
        )
