"""Read a run folder. It may be a stranger's, so no link is followed out and no code is run."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from harness.base import limits
from harness.base.documents import parse_json, read_json, value_findings
from harness.base.errors import BadInput, Finding, Mismatch
from harness.base.files import inside, visible_folders
from harness.kinds.headline import Headline
from harness.run import notebook
from harness.run.checksums import check_checksums
from harness.run.counting import summarize
from harness.run.info import WHOLE, RunInfo
from harness.run.record import Record
from harness.run.rows import Graded, add_row, flat_row, graded_rows, passes
from harness.run.summary import Summary
from harness.suite.manifest import Manifest, grading_version_in, read_manifest
from harness.suite.model import Suite
from harness.suite.snapshot import read_snapshot

Origin = tuple[str, str, int]  # a run's id, a case and a repeat


class Run:
    """A run's folder. Reading figures from one that was edited after its seal raises Mismatch.

    `folder`, `summary`, `headline` and `rows()` are public; the rest may change. The headline is
    the score or the perplexity, with its `title`, `value`, `interval` and `direction`.
    """

    def __init__(self, folder: str | Path, *, trust_code: bool = False) -> None:
        self.folder, self._trust_code = Path(folder), trust_code
        if not (self.folder / "run.json").exists():
            raise BadInput(f"{folder} is not a run folder: it has no run.json.")
        self.info = RunInfo.load(inside(self.folder, "run.json"))
        self._stored_format: int | None = None  # of summary.json, once that was checked

    def __repr__(self) -> str:
        return f"<Run {self.folder}: {self.info.status}>"

    def _repr_html_(self) -> str:
        caption = f"{self.suite.config.title}: {model_name(self)}"
        if (headline := self.headline) is None:
            return notebook.html_table(f"{caption}. No score: {self.totals.status}.", [], [])
        if subset := self.suite.config.subset:
            caption += f", on a subset of {len(self.graded):,} of {subset.of:,}"
        rows = [[figure.title, *notebook.cells(figure)] for figure in headline.figures]
        rows += [[name, notebook.share(count), ""] for name, count in self.totals.checks.items()]
        return notebook.html_table(caption, ["", *notebook.COLUMNS], rows)

    @classmethod
    def just_sealed(cls, folder: Path, suite: Suite, graded: Graded, totals: Summary) -> Self:
        """For the process that wrote the run, which need not read and count it again."""
        run = cls(folder)
        run.suite, run._counted = suite, (graded, totals)
        return run

    @cached_property
    def summary(self) -> dict[str, Any]:
        """summary.json, recounted from the records. Its score is None unless it is complete."""
        totals = self.totals
        return totals.as_of(self._stored_format or totals.format)  # an old run keeps its keys

    def rows(self) -> Iterator[dict[str, Any]]:
        """One flat dictionary for each record, ready for a data frame."""
        head, suite, scored = {"model": self.info.identity.model}, self.suite, self.complete
        known = (record for record in self.records() if record.case in suite.cases)
        return (head | flat_row(suite, suite.cases[r.case], r, with_grade=scored) for r in known)

    @cached_property
    def manifest(self) -> Manifest:
        return read_manifest(inside(self.folder, "manifest.json"))

    @cached_property
    def suite(self) -> Suite:
        """The snapshot. Its rules.py runs only if it is trusted or bundled."""
        suite = read_snapshot(inside(self.folder, "suite"), trust_code=self._trust_code)
        version = grading_version_in(inside(self.folder, "manifest.json"))
        return replace(suite, frozen_version=version, frozen_diagnostics=self.info.diagnostics)

    @property
    def graded(self) -> Graded:
        return self._counted[0]

    @property
    def totals(self) -> Summary:
        return self._counted[1]

    @property
    def complete(self) -> bool:
        """Whether it has figures to show. It is recounted first, so an edited run raises."""
        return self.totals.status == "complete"

    @property
    def rate(self) -> float | None:
        """None unless the run is complete; and for perplexity, where nothing passes or fails."""
        return self.totals.score.rate if self.totals.score else None

    @property
    def headline(self) -> Headline | None:
        """Its score or its perplexity. A complete run lacks one only if a text went unmeasured."""
        return self.totals.headline

    @property
    def has_figures(self) -> bool:
        return self.headline is not None

    @property
    def dropped(self) -> int:
        """Cases that the runs which it reuses had answered, and that it no longer has."""
        return sum(earlier.dropped for earlier in self.info.reuse or ())

    @property
    def frozen_first(self) -> bool:
        """False if answers, rules or the choice of cases changed after the model had answered."""
        return not (self.dropped or (self.totals.reused and self.totals.reused.regraded))

    @property
    def corrected(self) -> bool:
        """It is not frozen first, and each change that makes it so has an erratum."""
        explained = all(earlier.explained for earlier in self.info.reuse or ())
        return explained and bool(self.suite.config.errata) and not self.frozen_first

    @property
    def edit_mark(self) -> str | None:
        if self.frozen_first:
            return None
        return "after errata" if self.corrected else "not frozen first"

    @property
    def empty_thoughts(self) -> int:
        """Answers that were to follow a thought, and had none."""
        if not self.suite.settings.thinking:
            return 0
        # A file from elsewhere may simply have left the thoughts out.
        empty = (False, None) if self.info.origin == "harness" else (False,)
        return sum(row.thought in empty for rows in self.graded.values() for row in rows)

    @property
    def never_thought(self) -> bool:
        return 0 < self.empty_thoughts == sum(map(len, self.graded.values()))

    @property
    def unanswered(self) -> list[str]:
        return [case for case, rows in self.graded.items() if len(rows) < self.totals.repeats]

    def passed(self, case: str) -> int:
        """In how many repeats."""
        return passes(self.graded[case])

    @cached_property
    def origins(self) -> dict[tuple[str, int], Origin]:
        """For each case and repeat, the record that first held its answer."""
        if not self.info.reuse:
            jobs = ((case, row.repeat) for case, rows in self.graded.items() for row in rows)
            return {job: (self.info.id, *job) for job in jobs}
        firsts = ((record, record.reused or record) for record in self.records())
        return {(r.case, r.repeat): (first.run, first.case, first.repeat) for r, first in firsts}

    def document(self, name: str) -> Any:
        return read_json(inside(self.folder, name))

    def records(self) -> Iterator[Record]:
        for place, line in self.lines():
            yield parse_record(line, f"{self.folder / place}")

    def lines(self) -> Iterator[tuple[str, bytes]]:
        """(place, line) of records.jsonl, without a last line that a crash left unfinished."""
        path = inside(self.folder, "records.jsonl")
        if not path.is_file():
            raise BadInput(f"{path} is missing or is not a file.")
        with path.open("rb") as file:
            for number, line in enumerate(iter(lambda: file.readline(limits.LINE_BYTES), b""), 1):
                if len(line) == limits.LINE_BYTES:
                    raise BadInput(f"{path}, line {number} is longer than the limit.")
                if line.endswith(b"\n") or self.info.status in WHOLE:
                    yield f"records.jsonl, line {number}", line

    def summary_findings(self, totals: Summary) -> Iterator[Finding]:
        """Compare summary.json with `totals`, on all the figures that its format had."""
        stored, problem = self.document("summary.json"), "it does not follow from the records"
        self._stored_format = Summary.format_of(stored, str(self.folder / "summary.json"))
        return value_findings("summary.json", problem, totals.as_of(self._stored_format), stored)

    def id_findings(self) -> Iterator[Finding]:
        if self.info.id != (due := self.info.content_id()):
            problem = "its model, weights, runtime, manifest, start time or sweep was edited"
            yield Finding("run.json", problem, self.info.id, due)

    def refuse_edited(self, findings: Iterable[Finding]) -> None:
        # Without the findings' values, which are the very numbers that must not be shown.
        if places := [Finding(finding.where, finding.problem) for finding in findings]:
            what = f"{self.folder} was changed after it was sealed, so it has no score"
            raise Mismatch.over(places, what, "`harness verify` lists every finding.", 5)

    @cached_property
    def _counted(self) -> tuple[Graded, Summary]:
        """Unlike `verify`, this grades nothing again."""
        scored = self.info.status in WHOLE  # any other run shows no number to protect
        if scored:
            self.refuse_edited(check_checksums(self.folder))
        graded = graded_rows(self.suite)
        strays = sum(not add_row(graded, self.suite, record) for record in self.records())
        totals = summarize(self.suite, self.info, graded)
        if scored:
            problem = "a record is dropped, doubled, foreign or without a grade"
            lacking = totals.blocked and self.info.status == "complete"
            faults = [Finding("records.jsonl", problem)] if strays or lacking else []
            self.refuse_edited([*self.id_findings(), *faults, *self.summary_findings(totals)])
        return graded, totals


def model_name(run: Run) -> str:
    """Marked wherever it is shown if its text or its grades need a reader's care."""
    elsewhere, cache = run.info.origin == "elsewhere", run.info.identity.cache_type
    marks = "elsewhere" if elsewhere else None, run.edit_mark, cache and f"{cache} cache"
    shown = ", ".join(mark for mark in marks if mark)
    return f"{run.info.identity.model} ({shown})" if shown else run.info.identity.model


def parse_record(line: bytes, where: str) -> Record:
    try:
        return Record.parse(parse_json(line.decode(), where), where)
    except UnicodeDecodeError:
        raise BadInput(f"{where} is not UTF-8 text.") from None


def find_runs(folder: Path) -> list[Path]:
    """The run folders at or under `folder`, in the order of their names."""
    found = []
    for parent, folders, files in visible_folders(folder):
        if "run.json" in files:
            found.append(parent)
            folders.clear()
    return found


def runs_in(folder: Path) -> Iterator[Run]:
    """The readable runs directly in `folder`: where other attempts at a manifest are kept."""
    for path in sorted(folder.glob("*/run.json")):
        if not path.parent.name.startswith("."):
            try:
                yield Run(path.parent)
            except (BadInput, OSError):
                continue
