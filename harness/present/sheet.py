"""The table of a report for a spreadsheet: its runs and their groups, in numbers, with caveats."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.present import data, words
from harness.present.footnotes import caveats_of
from harness.present.overview import Overview
from harness.present.tables import run_caveats
from harness.run.folder import Run
from harness.suite.versions import FIRST

_TABLE = ["rank", "name", "by", "group", "passed", "total", "rate", "low", "high", "baseline"]
_NEXT = ["suite", "variant", "version", "cases", "notes", "in_table", "model", "cache_type"]


def scores_csv(shown: Overview, folders: Mapping[Run, str], *, everything: bool) -> str:
    """With `everything`, the runs that the table leaves out follow its own, and have no rank."""
    board = shown.board
    tabled = caveats_of(board, shown.attempts)
    cells = (cell for row in board.rows for cell in board.across(row))
    ranks = {cell.opened: cell.rank for cell in cells if cell and cell.opened}
    if everything:
        ranks |= {run: None for run in shown.runs if run not in ranks}

    def about(run: Run) -> dict[str, Any]:
        identity = run.info.identity
        return {
            "rank": ranks[run],
            "name": shown.names[run],
            "folder": folders[run],
            "version": run.suite.config.version or FIRST,
            "corrected": run.corrected,
            "in_table": run in tabled,
            "notes": " ".join(_notes(run, tabled.get(run))),
            "cache_type": identity.cache_type,
            "weights": identity.weights,
        }

    rows = list(data.summary_rows({run: about(run) for run in ranks}, shown.by))
    known = {name for row in rows for name in row}
    return data.csv_text(rows, [name for name in (*_TABLE, *_NEXT) if name in known])


def shared_folders(runs: Sequence[Run], named: Sequence[Path]) -> dict[Run, str]:
    """An absolute folder is given from the one that was `named`, whose own place is private."""

    def shared(folder: Path) -> Path:
        if not folder.is_absolute():
            return folder
        root = next((path for path in named if folder.is_relative_to(path)), folder)
        # Its name stays where that is all there is, or tells it from the others.
        return folder.relative_to(root if len(named) == 1 and root != folder else root.parent)

    return {run: str(shared(run.folder)) for run in runs}


def _notes(run: Run, caveats: list[str] | None) -> Iterator[str]:
    if subset := run.suite.config.subset:
        yield f"{words.subset_text(subset, run.totals.cases.planned)}."
    if caveats is None:
        yield "The table has another attempt, or a later version of the suite."
        caveats = run_caveats([run], shared=True)[run]
    yield from caveats
