"""Read stored runs, and compare them."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.analysis.changes import manifest_changes
from harness.analysis.compare import DEFAULT_MARGIN, Comparison, compare_grades
from harness.errors import InfrastructureError
from harness.publish.contents import find_contents
from harness.report.data import record_rows
from harness.report.results import Result, read_result
from harness.report.words import no_score
from harness.runner.attempt import CountedRun
from harness.store.reader import StoredRun


class Run:
    """A run folder. Reading from one that was edited after it was sealed raises Mismatch."""

    def __init__(self, folder: Path | StoredRun) -> None:
        self._stored = folder if isinstance(folder, StoredRun) else StoredRun(folder)
        self.folder = self._stored.folder

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self._stored.info.status}>"

    @cached_property
    def result(self) -> Result:
        """What the reports are made from. Not part of the public interface."""
        stored = self._stored
        if isinstance(stored, CountedRun):
            return Result(stored, stored.grades, stored.summary)
        return read_result(stored)

    @property
    def summary(self) -> dict[str, Any]:
        """summary.json, recounted from the records. Its score is None unless it is complete."""
        return self.result.summary

    def rows(self) -> Iterator[dict[str, Any]]:
        """One flat dictionary for each record, ready for a data frame."""
        return record_rows(self.result)


def open_run(folder: Run | str | Path) -> Run:
    return folder if isinstance(folder, Run) else Run(Path(folder))


def open_runs(paths: Sequence[Path]) -> list[Run]:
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

    Runs are paired on the case ids that they share, unless `unpaired` says that those mean nothing.
    """
    one, other = results = open_run(first).result, open_run(second).result
    for result in results:
        if result.rate is None:
            raise InfrastructureError(
                f"{result.stored.folder} is {result.summary['status']}, so it has no score to "
                f"compare: {no_score(result)}"
            )
    changes = []
    if one.info.manifest != other.info.manifest:
        changes = list(manifest_changes(one.stored.manifest, other.stored.manifest))
    return compare_grades(
        one.grades, other.grades, margin, unpaired=unpaired, manifest_differences=changes
    )
