"""Why a run fails a gate, in a sentence."""

from collections.abc import Iterator, Sequence

from harness.analysis.gates import Reached, failed_gates
from harness.present import words
from harness.run.folder import Run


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


def _text(reached: Reached) -> str:
    if reached.count:
        return words.fraction_and_percent(reached.count)
    return words.percent(reached.value) if reached.is_rate else f"a mean of {reached.value:g}"
