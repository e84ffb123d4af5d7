"""One attempt of one model at one manifest, from its first record to its seal."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from harness.base.errors import Mismatch
from harness.base.generation import FUNCTION, Backend, Batching, Identity
from harness.base.progress import OnProgress, Progress
from harness.run.folder import Run
from harness.run.info import WHOLE, Plan
from harness.run.record import Turn
from harness.run.rows import Graded
from harness.run.writer import RunWriter, create_run, require_unused
from harness.runner.preflight import preflight
from harness.runner.recorder import Recorder, new_info
from harness.runner.resume import recover, require_same_manifest, require_same_model
from harness.runner.reuse import Reusable, find_reuse
from harness.runner.turns import CaseRepeat, converse
from harness.suite.manifest import Manifest
from harness.suite.model import Suite

log = logging.getLogger(__name__)

_SHOWN_REFUSALS = 3


@dataclass(frozen=True)
class Attempt:
    suite: Suite
    manifest: Manifest
    folder: Path
    resume: bool = False  # continue the run in the folder, if there is one
    sources: Sequence[Run] = ()  # verified runs, whose generations are taken wherever they fit
    plan: Plan | None = None  # that of its sweep
    # Gives the cases in another order, sees the grades so far, and may stop the run early.
    batches: Callable[[Graded], Iterable[list[str]]] | None = None


def run_attempt(attempt: Attempt, backend: Backend, progress: OnProgress | None = None) -> Run:
    """Run to the end, or raise with the finished records on disk and no score."""
    require_admitted(attempt.manifest, backend.identity)
    earlier = existing_run(attempt.folder, attempt.manifest, resume=attempt.resume)
    begun = earlier if earlier and earlier.info.status != "unavailable" else None
    if begun:
        require_same_model(begun, backend.identity)
        if begun.info.status in WHOLE:
            return begun
        diagnosed = replace(attempt.suite, frozen_diagnostics=begun.info.diagnostics)
        attempt = replace(attempt, suite=diagnosed)
    suite, manifest, identity = attempt.suite, attempt.manifest, backend.identity
    confirmed = preflight(suite, backend, aloud=True)
    reuse = _reuse(attempt, identity, begun)
    confirmed, lineage = reuse.with_caveats(confirmed), reuse.lineage(suite)
    info = new_info(suite, manifest, identity, confirmed, plan=attempt.plan, reuse=lineage)
    if not earlier:  # up to here, nothing is written
        create_run(attempt.folder, suite, manifest, info)
    with RunWriter(attempt.folder) as writer:
        info = recover(suite, writer, info) if earlier else info
        recorder = Recorder(suite, writer, info)
        recorder.record_all(reuse.conversations(suite, recorder.jobs))
        return _generate(attempt, backend, recorder, progress or (lambda _: None))


def _generate(attempt: Attempt, backend: Backend, recorder: Recorder, progress: OnProgress) -> Run:
    """Ask for every answer that is still missing, and seal the run."""
    suite, model, done = attempt.suite, backend.identity.model, recorder.jobs
    total = len(suite.cases) * suite.settings.repeats

    def conversations() -> Iterator[tuple[CaseRepeat, list[Turn]]]:
        for cases in attempt.batches(recorder.graded) if attempt.batches else [suite.cases.ids]:
            jobs = product(cases, range(suite.settings.repeats))
            yield from converse(suite, backend, (job for job in jobs if job not in done))

    def advance(under_way: float = 0) -> None:
        progress(Progress(model, recorder.answered, total, under_way))

    advance()
    if isinstance(backend, Batching):
        backend.on_progress = advance
        recorder.engine = backend if len(done) < total else None
    recorder.record_all(conversations(), advance, backend.confirm)
    if attempt.batches and recorder.answered < total:
        progress(Progress(model, recorder.answered, recorder.answered))
        return recorder.seal("stopped")
    return recorder.seal("complete")


def _reuse(attempt: Attempt, identity: Identity, begun: Run | None) -> Reusable:
    suite, sources, notes = attempt.suite, attempt.sources, []
    if begun:  # its id covers the runs that it reuses
        named = {each.run for each in begun.info.reuse or ()}
        others = [run for run in sources if run.info.id not in {*named, begun.info.id}]
        notes = [
            f"Nothing is reused from {run.folder}: this run began without it." for run in others
        ]
        sources = [run for run in sources if run.info.id in named]
    if sources and identity.runtime == FUNCTION:
        sources = []
        notes.append(
            "Nothing is reused for a function, since what it imports, reads or calls may have "
            "changed. To grade a run's answers again, give the run to `harness grade --responses`."
        )
    reuse = find_reuse(suite, attempt.manifest, identity, sources)
    notes += reuse.refused
    for note in notes[:_SHOWN_REFUSALS]:
        log.warning(note)
    if (more := len(notes) - _SHOWN_REFUSALS) > 0:
        log.warning(f"Nor is anything reused from {more} more.")
    if reuse.jobs:
        total, taken = len(suite.cases) * suite.settings.repeats, len(reuse.jobs)
        folders = ", ".join(str(run.folder) for run, _ in reuse.given)
        log.info(f"Reusing {taken:,} of {total:,} answers from {folders}.")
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
