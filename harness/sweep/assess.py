"""What the runs of a sweep add up to."""

from collections.abc import Sequence

from harness.run.compare import compare_runs
from harness.run.folder import Run
from harness.sweep.document import Comparison, Sweep


def assess(sweep: Sweep, runs: Sequence[Run]) -> Sweep:
    """`sweep` with every figure that follows from `runs`, which are in the order of its levels."""
    levels = []
    for level, run in zip(sweep.levels, runs, strict=True):
        compared = None if run is runs[0] else _compare(runs[0], run, sweep.margin)
        usage = run.totals.usage.model_dump(include={"seconds", "output_tokens"})
        level = level.but(run=run.info.id, score=run.totals.score, comparison=compared, **usage)
        levels.append(level)
    holding = [level.name for level in levels if level.comparison and level.comparison.holds]
    smallest = holding[-1] if holding else None
    return sweep.but(status="complete", levels=levels, smallest=smallest)


def _compare(reference: Run, level: Run, margin: float) -> Comparison:
    found = compare_runs(reference, level, margin)
    flips = {direction: len(cases) for direction, cases in found.flips}
    return Comparison.model_validate(found.model_dump(include=set(Comparison.model_fields)) | flips)
