"""Read stored runs, and compare them."""

from collections.abc import Sequence
from pathlib import Path

from harness.errors import InfrastructureError
from harness.report.words import no_score
from harness.run.compare import DEFAULT_MARGIN, Comparison, compare_runs
from harness.run.folder import Run
from harness.verify.contents import find_contents


def open_run(folder: Run | str | Path) -> Run:
    return folder if isinstance(folder, Run) else Run(folder)


def open_runs(paths: Sequence[str | Path]) -> list[Run]:
    """The runs at or under `paths`, each once."""
    return list(map(Run, find_contents(paths)[1]))


def compare(
    first: Run | str | Path,
    second: Run | str | Path,
    *,
    margin: float = DEFAULT_MARGIN,
    unpaired: bool = False,
) -> Comparison:
    """How `second` does against `first`. They are equivalent if surely within `margin`, a rate.

    Runs are paired on the cases that they share, unless `unpaired` says not to.
    """
    runs = open_run(first), open_run(second)
    for run in runs:
        if not run.has_figures:
            state = f"{run.folder} is {run.totals.status}"
            raise InfrastructureError(f"{state}, so it has no score to compare: {no_score(run)}")
    return compare_runs(*runs, margin, unpaired=unpaired)
