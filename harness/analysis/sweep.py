"""What the runs of a sweep add up to."""

from collections.abc import Sequence

from harness.analysis.compare import compare_grades
from harness.analysis.grades import Grades, read_grades
from harness.analysis.summary import tally
from harness.errors import BadInput
from harness.store.reader import StoredRun
from harness.store.sweep import Comparison, Score, Sweep


def assess(sweep: Sweep, runs: Sequence[StoredRun]) -> Sweep:
    """`sweep` with every figure that follows from `runs`, which are in the order of its levels."""
    reference, levels = _grades(runs[0]), []
    for level, run in zip(sweep.levels, runs, strict=True):
        grades = reference if run is runs[0] else _grades(run)
        figures = tally(grades, grades.rows)
        found = {
            "run": run.info.id,
            "seconds": figures["usage"]["seconds"],
            "output_tokens": figures["usage"]["output_tokens"],
            "score": Score(**figures["score"]),
            "comparison": None if run is runs[0] else _compare(reference, grades, sweep.margin),
        }
        levels.append(level.model_copy(update=found))
    holding = [level.name for level in levels if level.comparison and level.comparison.holds]
    smallest = holding[-1] if holding else None
    return sweep.model_copy(update={"status": "complete", "levels": levels, "smallest": smallest})


def _grades(run: StoredRun) -> Grades:
    grades = read_grades(run.suite, run.info, run.records())
    if grades.unanswered or not grades.rows:
        raise BadInput(f"{run.folder} lacks records, so it has no score.")
    return grades


def _compare(reference: Grades, level: Grades, margin: float) -> Comparison:
    found = compare_grades(reference, level, margin)
    flips = {direction: len(cases) for direction, cases in found.flips}
    return Comparison.model_validate(found.model_dump(include=set(Comparison.model_fields)) | flips)
