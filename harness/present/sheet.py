"""The table of a report for a spreadsheet: every run and group, in numbers, with its caveats."""

from collections.abc import Iterator
from typing import Any

from harness.present import data, words
from harness.present.footnotes import caveats_of
from harness.present.overview import Overview
from harness.present.tables import run_caveats
from harness.run.folder import Run

_FIRST = [
    "name",
    "suite",
    "variant",
    "version",
    "by",
    "group",
    "cases",
    "passed",
    "total",
    "rate",
    "low",
]
_FIRST += ["high", "baseline", "tier", "in_table", "notes", "model", "cache_type", "weights"]


def scores_csv(shown: Overview) -> str:
    tabled = caveats_of(shown.board, shown.attempts)

    def about(run: Run) -> dict[str, Any]:
        identity = run.info.identity
        return {
            "name": shown.names[run],
            "version": run.suite.config.version,
            "corrected": run.corrected,
            "in_table": run in tabled,
            "notes": " ".join(_notes(run, tabled.get(run))),
            "cache_type": identity.cache_type,
            "weights": identity.weights,
        }

    rows = list(data.summary_rows({run: about(run) for run in shown.runs}, shown.by))
    known = {name for row in rows for name in row}
    return data.csv_text(rows, [name for name in _FIRST if name in known])


def _notes(run: Run, caveats: list[str] | None) -> Iterator[str]:
    if subset := run.suite.config.subset:
        yield f"{words.subset_text(subset, run.totals.cases.planned)}."
    if caveats is None:
        yield "The table has another attempt, or a later version of the suite."
        caveats = run_caveats([run], shared=True)[run]
    yield from caveats
