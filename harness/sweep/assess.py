"""What the runs of a sweep add up to."""

from collections.abc import Sequence

from harness.run.compare import compare_runs
from harness.run.folder import Run
from harness.sweep.document import Comparison, Sweep


def assess(sweep: Sweep, runs: Sequence[Run]) -> Sweep:
    """`sweep` with every figure that follows from `runs`, which are in the order of its levels."""
    levels = []
    for level, run in zip(sweep.levels, runs, strict=True):
        found = {
            "run": run.info.id,
            "seconds": run.totals.usage.seconds,
            "output_tokens": run.totals.usage.output_tokens,
            "score": run.totals.score,
            "comparison": None if run is runs[0] else _compare(runs[0], run, sweep.margin),
        }
        levels.append(level.model_copy(update=found))
    holding = [level.name for level in levels if level.comparison and level.comparison.holds]
    smallest = holding[-1] if holding else None
    return sweep.model_copy(update={"status": "complete", "levels": levels, "smallest": smallest})


def _compare(reference: Run, level: Run, margin: float) -> Comparison:
    found = compare_runs(reference, level, margin)
    flips = {direction: len(cases) for direction, cases in found.flips}
    return Comparison.model_validate(found.model_dump(include=set(Comparison.model_fields)) | flips)
