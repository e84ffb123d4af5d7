"""The sweep of one suite while it runs. Each run and divergence is on disk before the next."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.base.documents import write_json
from harness.base.errors import Mismatch
from harness.base.files import read_text, remove_drafts, write_atomically
from harness.base.generation import IN_PROCESS, Backend
from harness.base.progress import OnProgress
from harness.run import checksums
from harness.run.folder import Run, find_runs, runs_in
from harness.run.info import WHOLE
from harness.runner.attempt import Attempt, run_attempt
from harness.suite.manifest import Manifest
from harness.suite.model import Suite
from harness.sweep.assess import assess
from harness.sweep.check import plan_findings
from harness.sweep.divergence import Inspectable, Reference, reference_of
from harness.sweep.document import CHART, FILE, Sweep, key_of, read_sweep
from harness.sweep.growing import Earlier, grows_in_place, take_runs
from harness.sweep.plan import plan_changes
from harness.sweep.stopping import Order
from harness.sweep.survey import file_facts
from harness.weights import cache_folder

log = logging.getLogger(__name__)


@dataclass
class SuiteSweep:
    suite: Suite
    manifest: Manifest
    sweep: Sweep
    folder: Path
    runs: list[Run] = field(default_factory=list)
    reference: Reference | None = None
    sealed: str | None = None  # the text of the complete sweep that it grows from in this folder

    def begin(self, earlier: Earlier | None, whole: Path) -> None:
        """Write the plan into a new folder, or take up the sweep of the same plan that is there.

        `whole` has this suite's folder and those of the others.
        """
        remove_drafts(self.folder)
        if earlier and earlier.folder == self.folder and grows_in_place(self.sweep, self.folder):
            self.sealed = read_text(self.folder / FILE)
        if self.sealed or not (self.folder / FILE).exists():
            write_json(self.folder / FILE, self.sweep.plain())
        plan, self.sweep = self.sweep, read_sweep(self.folder)
        # Dropping a level or widening the margin after seeing scores would be picking a result.
        if changes := [*plan_changes(self.sweep, plan), *plan_findings(self.sweep, self.folder)]:
            advice = f"Undo the change, or start a new sweep in another folder. {to_grow(whole)}"
            raise Mismatch.over(changes, f"The sweep in {self.folder} cannot be continued", advice)
        if self.sweep.status == "complete":
            return
        if plan.max_size and not self.sweep.quirks.no_choosing:
            self.sweep = self.sweep.but(max_size=plan.max_size)
        self._name_folders()
        if earlier:
            take_runs(self.sweep, self.folder, earlier)

    def drop_if_unused(self) -> None:
        """What was refused before its first case is no attempt, so nothing of it stays."""
        if not (runs := find_runs(self.folder)):
            (self.folder / FILE).unlink(missing_ok=True)
            remove_if_empty(self.folder)
        elif self.sealed:
            before = Sweep.model_validate_json(self.sealed)
            if len(runs) == len(before.levels):
                self.sweep = before
                self._name_folders()
                write_atomically(self.folder / FILE, self.sealed)

    def _name_folders(self) -> None:
        """An added level can give the others longer names. No file of a run changes by that."""
        names = {level.key: level.folder for level in self.sweep.levels}
        for run in list(runs_in(self.folder)):
            due = self.folder / names.get(key_of(run.info.identity), run.folder.name)
            if not due.exists():
                run.folder.rename(due)

    def finished_run(self, place: int) -> Run | None:
        """A level's run, if nothing more needs its model."""
        level = self.sweep.levels[place]
        if not (self.folder / level.folder / "run.json").exists():
            return None
        run = Run(self.folder / level.folder)
        if run.info.identity.runtime == IN_PROCESS:
            compared = [level] if place else self.sweep.levels[1:]
            unread = level.parameters is None and not self.sweep.quirks.no_choosing
            if unread or not all(each.divergence for each in compared):
                return None
        return run if run.info.status in WHOLE else None

    def run_level(self, backend: Backend, stack: ExitStack, progress: OnProgress | None) -> None:
        place, rule = len(self.runs), self.sweep.stopping
        level, others = self.sweep.levels[place], self.sweep.levels[1:]
        if backend.identity.weights != level.weights:
            raise Mismatch(f"The weights of {level.model} changed during the sweep.")
        batches = Order(self.runs[0], rule).batches if rule and place else None
        task = self.suite, self.manifest, self.folder / level.folder
        attempt = Attempt(*task, resume=True, plan=self.sweep.plan, batches=batches)
        self.runs.append(run_attempt(attempt, backend, progress))
        if self.runs[-1].info.status == "stopped":
            log.info(f"{level.name} has stopped early: its verdict is certain.")
        if not self.sweep.quirks.no_choosing:
            self._note(place, **file_facts(backend))
        if not place and not all(other.divergence for other in others):
            self._record_reference(backend, stack)
        elif self.reference and not level.divergence:
            self._measure(self.reference, place, backend)

    def seal(self, draw: Callable[[Sweep], str]) -> None:
        sweep = assess(self.sweep, self.runs)
        self.sealed = None
        write_atomically(self.folder / CHART, draw(sweep))
        checksums.keep_line_ends(self.folder)
        checksums.seal(self.folder, FILE, sweep.plain())

    def _record_reference(self, backend: Backend, stack: ExitStack) -> None:
        if not isinstance(backend, Inspectable):
            log.info("There is no KL divergence: that needs the engine in this process.")
            return
        recording = reference_of(
            self.runs[0], cache_folder(), self.sweep.quirks, self.sweep.kl_tokens
        )
        reference = stack.enter_context(recording)
        reference.record(backend)
        self.reference = reference if reference.stretches else None

    def _measure(self, reference: Reference, place: int, backend: Backend) -> None:
        name, first = self.sweep.levels[place].name, self.sweep.reference.name
        log.info(f"Measuring how far {name} is from {first}.")
        if not (divergence := reference.divergence(backend)):
            log.info(
                f"{name} has no KL divergence: that needs the in-process engine, "
                f"and the vocabulary and chat template of {first}."
            )
        backend.confirm()
        self._note(place, divergence=divergence)

    def _note(self, place: int, **measured: object) -> None:
        self.sweep = self.sweep.with_level(place, **measured)
        write_json(self.folder / FILE, self.sweep.plain())


def to_grow(folder: Path) -> str:
    return (
        f"To add a level or a suite and run only that, give `reuse={str(folder)!r}` in place of "
        "`resume=True`, and a new folder."
    )


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
