"""Grade answers as they come, append their records, and seal the run however it ends."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from harness import __version__
from harness.base.arguments import as_flags
from harness.base.errors import HarnessError, InfrastructureError, sentence_of
from harness.base.generation import FUNCTION, Batching, Identity, Preflight
from harness.run.counting import summarize
from harness.run.folder import Run
from harness.run.info import Earlier, Interruption, Plan, RunInfo, Status, now
from harness.run.record import Reused, Turn, new_record
from harness.run.rows import add_row, graded_rows
from harness.run.writer import RunWriter
from harness.runner.turns import CaseRepeat, NoRoom
from harness.suite.manifest import Manifest
from harness.suite.model import Suite
from harness.suite.rules import RulesError

_ADDRESS = re.compile(r"\b[a-z]+://[^\s'\"]*[^\s'\".,:)]|\b[\w.-]*[.a-z][\w-]*:\d{2,5}\b(?!\w)")
_FOLDERS = re.compile(r"(?<![\w:])(?:[A-Za-z]:|~|\.\.?)?(?:[/\\][^\s/\\'\"]+)+[/\\]")


def new_info(
    suite: Suite,
    manifest: Manifest,
    identity: Identity,
    confirmed: Preflight,
    origin: Literal["harness", "elsewhere"] = "harness",
    plan: Plan | None = None,
    reuse: list[Earlier] | None = None,
) -> RunInfo:
    info = RunInfo.new(
        id="",
        status="running",
        suite=manifest.suite,
        manifest=manifest.digest,
        harness=__version__,
        origin=origin,
        identity=identity,
        preflight=confirmed,
        started=now(),
        sweep=plan,
        reuse=reuse,
        diagnostics=suite.diagnostics,
    )
    return info.but(id=info.content_id())


class Recorder:
    def __init__(self, suite: Suite, writer: RunWriter, info: RunInfo) -> None:
        self._suite, self._writer, self._info = suite, writer, info
        self.engine: Batching | None = None  # whose peak memory the run records
        self._count_again()

    @property
    def jobs(self) -> set[CaseRepeat]:
        """Those that have their record."""
        return {(case, row.repeat) for case, rows in self.graded.items() for row in rows}

    def _count_again(self) -> None:
        self.graded = graded_rows(self._suite, Run(self._writer.folder).records())
        self.answered = sum(map(len, self.graded.values()))

    def record_all(
        self,
        conversations: Iterable[
            tuple[CaseRepeat, list[Turn]] | tuple[CaseRepeat, list[Turn], Reused]
        ],
        after_each: Callable[[], None] = lambda: None,
        after_all: Callable[[], None] = lambda: None,
    ) -> None:
        try:
            for conversation in conversations:
                self._record(*conversation)
                after_each()
            after_all()
        except (HarnessError, OSError, KeyboardInterrupt) as error:
            reason = sentence_of(error) or "Interrupted from the keyboard."
            with suppress(OSError):  # on a full disk the status stays `running`: still no score
                self.seal("incomplete", reason)
            if isinstance(error, KeyboardInterrupt):
                raise
            raise InfrastructureError(
                f"{reason}\nThe run in {self._writer.folder} stopped after {self.answered} "
                f"records and has no score. {self._advice(error)}"
            ) from error

    def _advice(self, error: Exception) -> str:
        generated = self._info.origin == "harness"
        if isinstance(error, NoRoom):
            return ""
        if self._info.identity.runtime == FUNCTION and not isinstance(error, RulesError):
            return "Start a new run. A function that can fail by chance should try again itself."
        if not isinstance(error, RulesError):
            return "Continue it with `resume=True`." if generated else ""
        reuse = f"run again with `reuse={str(self._writer.folder)!r}`"
        if self._info.identity.runtime == FUNCTION:
            reuse = "run again."
        return (
            "Its last record keeps the generation that could not be graded. "
            f"Mend rules.py, and {reuse if generated else 'grade again.'}"
        )

    def seal(self, status: Status, reason: str | None = None) -> Run:
        if reason is not None:  # Ctrl-C or a full disk may have come between a record and its row
            self._count_again()
            stop = Interruption(
                at=now(), answered=self.answered, reason=_anonymous(as_flags(reason))
            )
            info = self._info.but(status=status, interruptions=[*self._info.interruptions, stop])
        else:
            info = self._info.but(status=status, finished=now())
        if self.engine and self.engine.peak_bytes > (info.peak_bytes or 0):
            info = info.with_peak(self.engine.peak_bytes)
        totals = summarize(self._suite, info, self.graded)
        self._writer.seal(info, totals)
        return Run.just_sealed(self._writer.folder, self._suite, self.graded, totals)

    def _record(self, job: CaseRepeat, turns: list[Turn], reused: Reused | None = None) -> None:
        suite, grade = self._suite, None
        try:
            grade = suite.grader.grade(suite.cases[job[0]], [turn.generation for turn in turns])
        finally:
            # Text from a file can be read again, so only a model's is flushed record by record.
            durable = self._info.origin == "harness" and not reused
            record = new_record(self._info.id, *job, turns, grade, reused)
            self._writer.append(record, durable=durable)
        self.answered += add_row(self.graded, suite, record)


def _anonymous(reason: str) -> str:
    """Runs get published, so a stored message names no host and no folder."""
    reason = reason.replace(str(Path.home()) + "/", "~/") if Path.home().name else reason
    return _FOLDERS.sub("", _ADDRESS.sub("the server", reason))[:1000]
