"""Why a run fails a gate, in words."""

from collections.abc import Iterator, Sequence

from harness.analysis.compare import Comparison
from harness.analysis.gates import Reached, failed_gates
from harness.analysis.views import record_views
from harness.core.strict_json import brief
from harness.present import words
from harness.run.folder import Run

_MOST_BROKEN = 20
_WIDTH = 200  # characters of one value


def shortfalls(runs: Sequence[Run], gates: dict[str | None, float], option: str) -> Iterator[str]:
    """`option` is how the reader gave the gates."""
    several = len({run.info.suite for run in runs if run.has_figures}) > 1
    for failed in failed_gates(runs, gates):
        run, name = failed.run, failed.name
        who = f"{run.totals.model} on {run.info.suite}" if several else run.totals.model
        if variant := run.suite.config.variant:
            who += f" at {variant}"
        gate = f"{option}{'' if name is None else f'{name}='}{failed.least:g}"
        if failed.reached:
            where = "" if name is None else f" in {name}"
            yield f"{who} scored {_text(failed.reached)}{where}, which is below {gate}."
        else:
            yield f"{who} has no {name or 'score'}, so it does not reach {gate}."


def breaks(first: Run, second: Run, found: Comparison, pairs: dict[str, str]) -> str | None:
    """The cases that went from right to wrong, by their ids in the second run. None if none did."""
    if not (broken := found.flips.right_to_wrong):
        return None
    shown = {pairs[case]: case for case in broken[:_MOST_BROKEN]}
    lines = [f"{words.count(len(broken), 'case')} went from right to wrong against {first.folder}:"]
    for name, views in record_views(second, shown).items():
        case, kind = second.suite.cases[name], second.suite.kind
        wrong = next(view for view in views if view["outcome"] != "correct")
        got = (
            kind.spelled(case, wrong["answer"]) if "answer" in wrong else wrong["turns"][-1]["text"]
        )
        changed = " (changed since)" if shown[name] in found.relabelled else ""
        lines += [
            f"  case {name} ({wrong['outcome']})",
            f"    input:    {brief(case.input, _WIDTH)}",
            f"    expected: {brief(kind.spelled(case, case.expected), _WIDTH)}{changed}",
            f"    got:      {brief(got, _WIDTH)}",
        ]
    if len(broken) > len(shown):
        lines.append(f"  and {len(broken) - len(shown):,} more")
    return "\n".join(lines)


def _text(reached: Reached) -> str:
    if reached.count:
        return words.fraction_and_percent(reached.count)
    return words.percent(reached.value) if reached.is_rate else f"a mean of {reached.value:g}"
