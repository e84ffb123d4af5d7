"""The failures of runs, or one case in full."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.analysis.views import case_view, failed_cases, record_views
from harness.api.forms import Report
from harness.api.options import paths_of
from harness.api.results import open_runs
from harness.base.errors import BadInput
from harness.present import cases, data
from harness.present.blocks import Block
from harness.run.folder import Run

_MOST_FAILURES = 50
_MOST_FAILURES_OF_EACH = 5  # of several runs
_HEAD = ("format", "suite", "manifest", "model", "status")


def show(run: Run | str | Path, case: str | None = None, *, everything: bool = False) -> Report:
    """A run's failures, or with `everything` all its cases; or one `case` in full.

    Of a folder of runs it gives the first failures of each, or the case in each that has it.
    """
    case = None if case is None else str(case)  # a data frame has its ids as numbers
    if case and not paths_of(run)[0].exists() and Path(case).is_dir():
        raise BadInput(f"The run comes first, and then the case: harness show {case} {run}")
    runs = open_runs(run)
    is_folder = paths_of(run) != [runs[0].folder]
    if case is None:
        most = None if everything else _MOST_FAILURES_OF_EACH if len(runs) > 1 else _MOST_FAILURES
        parts = [_failures(each, most) for each in runs]
    else:
        runs = [each for each in runs if case in each.suite.cases] or runs[:1]
        parts = [_one_case(each, case) for each in runs]

    def csv() -> str:
        rows = (r for part in parts for r in part.run.rows() if r["case"] in part.cases)
        return data.csv_text(rows, ["model", "case"])

    def document() -> dict[str, Any]:
        each = [{key: p.run.summary[key] for key in _HEAD} | p.document() for p in parts]
        return {"format": 1, "runs": each} if is_folder else each[0]

    return Report(
        runs, lambda _: (b for part in parts for b in part.blocks()), csv, document, allow=None
    )


@dataclass(frozen=True)
class _Shown:
    """What `show` has of one run."""

    run: Run
    cases: set[str]
    blocks: Callable[[], Iterable[Block]]
    document: Callable[[], dict[str, Any]]


def _one_case(run: Run, case: str) -> _Shown:
    view = case_view(run, case)
    return _Shown(run, {case}, lambda: cases.case_blocks(run, view), lambda: view)


def _failures(run: Run, most: int | None) -> _Shown:
    """With no `most`, the cases that passed too."""
    chosen = list(run.graded) if most is None else failed_cases(run)
    shown = chosen if run.has_figures else []

    def blocks() -> Iterable[Block]:
        first = shown[:most]
        return cases.failure_blocks(run, record_views(run, first), len(chosen) - len(first))

    def document() -> dict[str, Any]:
        records = [
            record | {"input": run.suite.cases[case].input}
            for case, repeats in record_views(run, shown).items()
            for record in repeats
        ]
        return {"records": records, "unanswered": run.unanswered}

    return _Shown(run, set(chosen), blocks, document)
