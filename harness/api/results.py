"""Read stored runs."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.analysis.summary import summarize
from harness.errors import Mismatch, list_findings
from harness.store.audit import value_findings
from harness.store.checksums import check_checksums
from harness.store.reader import StoredRun


class Run:
    """A run folder."""

    def __init__(self, folder: Path) -> None:
        self._stored = StoredRun(folder)
        self.folder = folder

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self._stored.info.status}>"

    @cached_property
    def summary(self) -> dict[str, Any]:
        """summary.json, recounted from the records. Raises Mismatch if they disagree."""
        stored = self._stored
        summary = summarize(stored.suite, stored.info, stored.records())
        if stored.info.status == "complete":
            written = stored.document("summary.json")
            findings = [
                *check_checksums(self.folder),
                *value_findings("summary.json", "the records give another value", summary, written),
            ]
            if findings:
                raise Mismatch(
                    f"{self.folder} was changed after it was sealed, so it has no score:\n"
                    f"{list_findings(findings, 5)}\n`harness verify` lists every finding."
                )
        return summary

    def rows(self) -> Iterator[dict[str, Any]]:
        """One flat dictionary for each record, ready for a data frame."""
        for record in self._stored.records():
            case = self._stored.suite.cases[record.case]
            yield {"case": case.id, "text": record.generation.text}


def open_run(folder: Run | str | Path) -> Run:
    return folder if isinstance(folder, Run) else Run(Path(folder))
