"""Run one model at several levels, one at a time, and compare each with the most precise.

Each suite gets a sweep of its own. A level is loaded once, and answers them all.
"""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.base.documents import write_json
from harness.base.errors import BadInput, Mismatch
from harness.base.files import remove_drafts, write_atomically
from harness.base.generation import Backend, Identity
from harness.base.progress import OnProgress
from harness.legacy.quirks import Quirks
from harness.run import checksums
from harness.run.folder import Run, find_runs
from harness.run.upgrades import as_begun
from harness.run.writer import require_unused, run_folder
from harness.runner.attempt import Attempt, run_attempt
from harness.runner.preflight import context_needs, fit_problem
from harness.suite.manifest import Manifest
from harness.suite.model import Suite
from harness.sweep.assess import assess
from harness.sweep.check import plan_findings
from harness.sweep.divergence import Inspectable, Reference, reference_of
from harness.sweep.document import CHART, FILE, Sweep, read_sweep, suite_title
from harness.sweep.plan import begun_commits, earlier_sweep, plan_changes, plan_sweep
from harness.sweep.stopping import Order
from harness.weights import ModelSpec, cache_folder

log = logging.getLogger(__name__)

LevelOpener = Callable[[ModelSpec, Identity | None], AbstractContextManager[Backend]]


@dataclass
class _SuiteSweep:
    """The sweep of one suite, under way. Each run and divergence is on disk before the next."""

    suite: Suite
    manifest: Manifest
    sweep: Sweep
    folder: Path
    runs: list[Run] = field(default_factory=list)
    reference: Reference | None = None

    def begin(self) -> None:
        """Write the plan into a new folder, or take up the sweep of the same plan that is there."""
        remove_drafts(self.folder)
        if not (self.folder / FILE).exists():
            write_json(self.folder / FILE, self.sweep.plain())
        plan, self.sweep = self.sweep, read_sweep(self.folder)
        # Dropping a level or widening the margin after seeing scores would be picking a result.
        if changes := [*plan_changes(self.sweep, plan), *plan_findings(self.sweep, self.folder)]:
            advice = "Undo the change, or start a new sweep in another folder."
            raise Mismatch.over(changes, f"The sweep in {self.folder} cannot be continued", advice)

    def drop_if_unused(self) -> None:
        """What was refused before its first case is no attempt, so nothing stays."""
        if not find_runs(self.folder):
            (self.folder / FILE).unlink(missing_ok=True)
            _remove_if_empty(self.folder)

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
        if not place and not all(other.divergence for other in others):
            self._record_reference(backend, stack)
        elif self.reference and not level.divergence:
            self._measure(self.reference, place, backend)

    def seal(self, draw: Callable[[Sweep], str]) -> None:
        sweep = assess(self.sweep, self.runs)
        write_atomically(self.folder / CHART, draw(sweep))
        checksums.keep_line_ends(self.folder)
        checksums.seal(self.folder, FILE, sweep.plain())

    def _record_reference(self, backend: Backend, stack: ExitStack) -> None:
        if not isinstance(backend, Inspectable):
            log.info("There is no KL divergence: that needs the engine in this process.")
            return
        recording = reference_of(self.runs[0], cache_folder(), self.sweep.quirks)
        reference = stack.enter_context(recording)
        log.info(f"Recording the distributions of {self.sweep.reference.model}.")
        reference.record(backend)
        self.reference = reference if reference.stretches else None

    def _measure(self, reference: Reference, place: int, backend: Backend) -> None:
        levels = list(self.sweep.levels)
        name, first = levels[place].name, levels[0].name
        log.info(f"Measuring how far {name} is from {first}.")
        if not (divergence := reference.divergence(backend)):
            log.info(
                f"{name} has no KL divergence: that needs the in-process engine, "
                f"and the vocabulary and chat template of {first}."
            )
        backend.confirm()
        levels[place] = levels[place].but(divergence=divergence)
        self.sweep = self.sweep.but(levels=levels)
        write_json(self.folder / FILE, self.sweep.plain())


def run_sweeps(
    targets: Sequence[tuple[Suite, Manifest]],
    specs: Sequence[ModelSpec],
    margin: float,
    opener: LevelOpener,
    out: Path | None,
    resume: bool,
    progress: OnProgress | None,
    draw: Callable[[Sweep], str],
) -> list[Path]:
    """The folder of each suite's complete sweep, with the chart that `draw` makes of it.

    Raises with all that was finished on disk.
    """
    titles = [suite_title(manifest.suite, manifest.variant) for _, manifest in targets]
    places = _places(titles, out, resume)
    # Every level is opened first, so that a mistyped one fails before hours of running. That
    # reads no more than a file's header.
    identities, spec_of = [], {}
    # A repository's levels all come from one commit, whatever is pushed meanwhile.
    commits = begun_commits(targets[0][1], specs, places[0]) if resume else {}
    for spec in specs:
        with opener(replace(spec, commit=commits.get(spec.name)), None) as backend:
            identities.append(identity := backend.identity)
            commits[spec.name] = identity.commit
            spec_of[identity.model] = replace(spec, commit=identity.commit)
            if spec is specs[0]:
                _require_fit([suite for suite, _ in targets[1:]], backend)
    name = "sweep-" + re.sub(r":\w+$", "", specs[0].shown).rpartition("/")[2]

    with ExitStack() as stack:
        if out and not out.exists():
            stack.callback(_remove_if_empty, out)
        parts, begun = [], None  # the levels of one sweep share an arithmetic
        for (suite, manifest), place in zip(targets, places, strict=True):
            own = manifest.stopping.margin if manifest.stopping else margin
            plan = plan_sweep(manifest, identities, own, sorted(titles), Quirks())
            place = place or (earlier_sweep(plan, manifest) if resume else None)
            if place and (runs := find_runs(place)):
                suite, manifest = as_begun(suite, manifest, Run(runs[0]))
                plan, begun = plan.but(manifest=manifest.digest), Run(runs[0]).info.identity
            elif resume:
                log.info(f"There is no sweep of {plan.title} to resume, so this starts one.")
            folder = stack.enter_context(run_folder(place, suite.name, name))
            parts.append(_SuiteSweep(suite, manifest, plan, folder))
            stack.callback(parts[-1].drop_if_unused)
            parts[-1].begin()

        unfinished = [part for part in parts if part.sweep.status != "complete"]
        for level in unfinished[0].sweep.levels if unfinished else ():
            with opener(spec_of[level.model], begun) as backend:
                for part in unfinished:
                    if len(parts) > 1:
                        log.info(f"{level.name} on {part.sweep.title}")
                    part.run_level(backend, stack, progress)
        for part in unfinished:
            part.seal(draw)
        return [part.folder for part in parts]


def _places(titles: list[str], out: Path | None, resume: bool) -> list[Path | None]:
    """Each suite's folder, where `out` names one."""
    if twice := [title for title, n in Counter(map(str.casefold, titles)).items() if n > 1]:
        raise BadInput(f"Two of the suites are called {twice[0]}. Give each once, or rename one.")
    if out is None:
        return [None] * len(titles)
    places = [out] if len(titles) == 1 else [out / title for title in titles]
    earlier = [
        path.parent for path in (out / FILE, *sorted(out.glob(f"[!.]*/{FILE}"))) if path.exists()
    ]
    if earlier and not resume:
        raise BadInput(
            f"{earlier[0]} already holds a sweep, and sweeps are never overwritten. "
            "Choose another `out=`, or continue an unfinished one with `resume=True`."
        )
    if others := [folder for folder in earlier if folder not in places]:
        raise BadInput(
            f"The sweep in {others[0]} began with other suites. Name the same ones to continue "
            "it, or choose another `out=`."
        )
    for folder in (out, *places) if not earlier else places:
        if folder not in earlier:
            require_unused(folder)
    return [*places]


def _require_fit(suites: Sequence[Suite], backend: Backend) -> None:
    """So that the last suite's prompts are refused before the first suite's are answered."""
    for suite in suites:
        if problem := fit_problem(suite, context_needs(suite, backend), backend):
            raise BadInput(f"{suite.name}: {problem}")


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
