"""One attempt of one model at one manifest, from its first record to its seal."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Literal

from harness import __version__
from harness.base.errors import HarnessError, InfrastructureError, Mismatch
from harness.base.generation import Backend, Batching, Identity, Preflight
from harness.grading.grader import Grader
from harness.run.counting import summarize
from harness.run.folder import Run
from harness.run.info import WHOLE, Earlier, Interruption, Plan, RunInfo, Status, now
from harness.run.record import Reused, Turn, new_record
from harness.run.rows import Graded, add_row, graded_rows
from harness.run.writer import RunWriter, create_run, require_unused
from harness.runner.preflight import preflight
from harness.runner.resume import recover, require_same_manifest, require_same_model
from harness.runner.reuse import Reuse, find_reuse
from harness.runner.turns import Job, converse
from harness.suite.manifest import Manifest
from harness.suite.model import Suite
from harness.suite.rules import RulesError

_ADDRESS = re.compile(r"\b[a-z]+://[^\s'\"]*[^\s'\".,:)]|\b[\w.-]*[.a-z][\w-]*:\d{2,5}\b(?!\w)")
_FOLDERS = re.compile(r"(?<![\w:])(?:[A-Za-z]:|~|\.\.?)?(?:[/\\][^\s/\\'\"]+)+[/\\]")
_SHOWN_REFUSALS = 3


class Observer:
    """Hears how a run is going. This one is silent; the command line draws a progress bar."""

    def notify(self, message: str) -> None:
        """A download, a conversion or a warning."""

    def advance(self, model: str, done: int, total: int, under_way: float = 0) -> None:
        """`done` records are on disk, and unfinished work is worth about `under_way` more."""


def run_manifest(
    suite: Suite,
    manifest: Manifest,
    backend: Backend,
    folder: Path,
    resume: bool = False,
    observer: Observer | None = None,
    plan: Plan | None = None,
    sources: Sequence[Run] = (),
    batches: Callable[[Graded], Iterable[list[str]]] | None = None,
) -> Run:
    """Run to the end, or raise with the finished records on disk and no score.

    With `resume`, continue the run in `folder` if there is one. `plan` is that of its sweep.
    `sources` are verified runs, whose generations are taken wherever they fit.
    `batches` gives the cases in another order, sees the grades so far, and may stop the run early.
    """
    observer = observer or Observer()
    require_admitted(manifest, backend.identity)
    earlier = existing_run(folder, manifest, resume=resume)
    if earlier:
        require_same_model(earlier, backend.identity)
        if earlier.info.status in WHOLE:
            return earlier
        if earlier.info.status != "unavailable":
            suite = replace(suite, frozen_diagnostics=earlier.info.diagnostics)
    confirmed = preflight(suite, backend)
    for warning in confirmed.warnings:
        observer.notify(warning)
    if confirmed.unenforced:
        observer.notify(f"Checked only after generation: {', '.join(confirmed.unenforced)}.")
    reuse = _reuse(suite, manifest, backend.identity, sources, earlier, observer)
    confirmed, lineage = reuse.with_caveats(confirmed), reuse.lineage(suite)
    info = new_info(suite, manifest, backend.identity, confirmed, plan=plan, reuse=lineage)
    if not earlier:
        create_run(folder, suite, manifest, info)
    with RunWriter(folder) as writer:
        recorder = Recorder(suite, writer, recover(suite, writer, info) if earlier else info)
        done = {(case, row.repeat) for case, rows in recorder.graded.items() for row in rows}
        recorder.record_all(reuse.conversations(done))
        done |= reuse.jobs
        total = len(suite.cases) * suite.settings.repeats

        def conversations() -> Iterator[tuple[Job, list[Turn]]]:
            for cases in batches(recorder.graded) if batches else [suite.cases.ids]:
                jobs = product(cases, range(suite.settings.repeats))
                yield from converse(suite, backend, (job for job in jobs if job not in done))

        def advance(under_way: float = 0) -> None:
            observer.advance(info.identity.model, recorder.answered, total, under_way)

        advance()
        if isinstance(backend, Batching):
            backend.on_progress = advance
            recorder.engine = backend if len(done) < total else None
        recorder.record_all(conversations(), advance, backend.confirm)
        if batches and recorder.answered < total:
            observer.advance(info.identity.model, recorder.answered, recorder.answered)
            return recorder.seal("stopped")
        return recorder.seal("complete")


def _reuse(
    suite: Suite,
    manifest: Manifest,
    identity: Identity,
    sources: Sequence[Run],
    earlier: Run | None,
    observer: Observer,
) -> Reuse:
    notes = []
    if earlier and earlier.info.status != "unavailable":  # its id covers the runs that it reuses
        named = {each.run for each in earlier.info.reuse or ()}
        others = [run for run in sources if run.info.id not in {*named, earlier.info.id}]
        notes = [
            f"Nothing is reused from {run.folder}: this run began without it." for run in others
        ]
        sources = [run for run in sources if run.info.id in named]
    reuse = find_reuse(suite, manifest, identity, sources)
    notes += reuse.refused
    for note in notes[:_SHOWN_REFUSALS]:
        observer.notify(note)
    if (more := len(notes) - _SHOWN_REFUSALS) > 0:
        observer.notify(f"Nor is anything reused from {more} more.")
    if reuse.jobs:
        total, taken = len(suite.cases) * suite.settings.repeats, len(reuse.jobs)
        folders = ", ".join(str(run.folder) for run, _ in reuse.given)
        observer.notify(f"Reusing {taken:,} of {total:,} answers from {folders}.")
    return reuse


def require_admitted(manifest: Manifest, identity: Identity) -> None:
    if not manifest.admits(identity):
        chosen = ", ".join(f"{m.model} ({m.weights or 'any weights'})" for m in manifest.models)
        raise Mismatch(
            f"The manifest chose its models in advance: {chosen}. {identity.model} "
            f"({identity.weights or 'unknown weights'}) is not one of them. Freeze a new manifest."
        )


def existing_run(folder: Path, manifest: Manifest, *, resume: bool) -> Run | None:
    """The run in `folder` that may be continued; None if the folder is free for a new one."""
    if (folder / "run.json").exists():
        earlier = Run(folder)
        # A model that never started left nothing to overwrite.
        if resume or earlier.info.status == "unavailable":
            require_same_manifest(earlier, manifest)
            return earlier
    require_unused(folder)
    return None


def record_unavailable(suite: Suite, manifest: Manifest, model: str, folder: Path, why: str) -> Run:
    """A run without records, so that reports show the model as unavailable and not as zero."""
    info = new_info(suite, manifest, Identity(model=model, runtime="none"), Preflight())
    create_run(folder, suite, manifest, info)
    with RunWriter(folder) as writer:
        return Recorder(suite, writer, info).seal("unavailable", why)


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
    """Grades conversations, appends their records, and seals the run however it ends."""

    def __init__(self, suite: Suite, writer: RunWriter, info: RunInfo) -> None:
        self._suite, self._writer, self._info, self._grader = suite, writer, info, Grader(suite)
        self.engine: Batching | None = None  # whose peak memory the run records
        self._count_again()

    def _count_again(self) -> None:
        self.graded = graded_rows(self._suite, Run(self._writer.folder).records())
        self.answered = sum(map(len, self.graded.values()))

    def record_all(
        self,
        conversations: Iterable[tuple[Job, list[Turn]] | tuple[Job, list[Turn], Reused]],
        after_each: Callable[[], None] = lambda: None,
        after_all: Callable[[], None] = lambda: None,
    ) -> None:
        try:
            for conversation in conversations:
                self._record(*conversation)
                after_each()
            after_all()
        except (HarnessError, OSError, KeyboardInterrupt) as error:
            reason = str(error) or "Interrupted from the keyboard."
            with suppress(OSError):  # on a full disk the status stays `running`: still no score
                self.seal("incomplete", reason)
            if isinstance(error, KeyboardInterrupt):
                raise
            advice = "Continue it with --resume." if self._info.origin == "harness" else ""
            if isinstance(error, RulesError):
                again = (
                    f"run again with --reuse {self._writer.folder}" if advice else "grade again."
                )
                advice = (
                    "Its last record keeps the generation that could not be graded. "
                    f"Mend rules.py, and {again}"
                )
            raise InfrastructureError(
                f"{reason}\nThe run in {self._writer.folder} stopped after {self.answered} "
                f"records and has no score. {advice}"
            ) from error

    def seal(self, status: Status, reason: str | None = None) -> Run:
        if reason is not None:  # Ctrl-C or a full disk may have come between a record and its row
            self._count_again()
            stop = Interruption(at=now(), answered=self.answered, reason=_anonymous(reason))
            info = self._info.but(status=status, interruptions=[*self._info.interruptions, stop])
        else:
            info = self._info.but(status=status, finished=now())
        if self.engine and self.engine.peak_bytes > (info.peak_bytes or 0):
            info = info.with_peak(self.engine.peak_bytes)
        totals = summarize(self._suite, info, self.graded)
        self._writer.seal(info, totals)
        return Run.just_sealed(self._writer.folder, self._suite, self.graded, totals)

    def _record(self, job: Job, turns: list[Turn], reused: Reused | None = None) -> None:
        grade = None
        try:
            grade = self._grader.grade(self._suite.cases[job[0]], [t.generation for t in turns])
        finally:
            # Text from a file can be read again, so only a model's is flushed record by record.
            durable = self._info.origin == "harness" and not reused
            record = new_record(self._info.id, *job, turns, grade, reused)
            self._writer.append(record, durable=durable)
        self.answered += add_row(self.graded, self._suite, record)


def _anonymous(reason: str) -> str:
    """Runs get published, so a stored message names no host and no folder."""
    reason = reason.replace(str(Path.home()) + "/", "~/") if Path.home().name else reason
    return _FOLDERS.sub("", _ADDRESS.sub("the server", reason))[:1000]
