"""Run one model at several levels, one at a time, and compare each with the most precise."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

from harness.documents import write_json
from harness.errors import BadInput, Mismatch
from harness.files import write_atomically
from harness.generation import Backend, Identity
from harness.manifest import Manifest
from harness.run import checksums
from harness.run.folder import Run, find_runs
from harness.run.writer import require_unused, run_folder
from harness.runner.attempt import Observer, run_manifest
from harness.runner.resume import as_begun
from harness.suite.model import Suite
from harness.sweep.assess import assess
from harness.sweep.chart import sweep_chart
from harness.sweep.check import plan_findings
from harness.sweep.divergence import Inspectable, Reference, reference_of
from harness.sweep.document import CHART, FILE, Sweep, read_sweep
from harness.sweep.plan import earlier_sweep, plan_changes, plan_sweep
from harness.weights import ModelSpec, cache_folder

Opener = Callable[[ModelSpec, Identity | None], AbstractContextManager[Backend]]


def run_sweep(
    suite: Suite,
    manifest: Manifest,
    specs: Sequence[ModelSpec],
    margin: float,
    opener: Opener,
    out: Path | None,
    resume: bool,
    observer: Observer,
) -> Path:
    """The folder of the complete sweep. Raises with all that was finished on disk."""
    if out and not (out / FILE).exists():
        require_unused(out)
    elif out and not resume:
        raise BadInput(
            f"{out} already holds a sweep, and sweeps are never overwritten. "
            "Choose another --out, or continue an unfinished one with --resume."
        )

    # Every level is opened first, so that a mistyped one fails before hours of running.
    identities = []
    for spec in specs:
        with opener(spec, None) as backend:
            identities.append(backend.identity)
    plan = plan_sweep(manifest, identities, margin)
    spec_of = {identity.model: spec for identity, spec in zip(identities, specs, strict=True)}

    out = out or (earlier_sweep(plan) if resume else None)
    earlier = None  # the levels of one sweep share an arithmetic
    if out and (begun := find_runs(out)):
        suite, manifest = as_begun(suite, manifest, Run(begun[0]))
        earlier = Run(begun[0]).info.identity
        plan = plan.but(manifest=manifest.digest)
    elif resume:
        observer.notify("There is no such sweep to resume, so this starts one.")

    def open_named(model: str) -> AbstractContextManager[Backend]:
        return opener(spec_of[model], earlier)

    source = re.sub(r":\w+$", "", specs[0].shown).rpartition("/")[2]
    with run_folder(out, suite.name, f"sweep-{source}") as folder:
        if (sweep := _begin(plan, folder)).status == "complete":
            return folder
        try:
            sweep = _finish(suite, manifest, sweep, open_named, folder, observer)
        finally:
            if not find_runs(folder):  # refused by the preflight: no attempt, so nothing stays
                (folder / FILE).unlink()
                with suppress(OSError):
                    folder.rmdir()
        write_atomically(folder / CHART, sweep_chart(sweep))
        checksums.keep_line_ends(folder)
        checksums.seal(folder, FILE, sweep.plain())
        return folder


def _begin(plan: Sweep, folder: Path) -> Sweep:
    """Write `plan` into a new folder, or return the sweep of the same plan that is there."""
    if not (folder / FILE).exists():
        write_json(folder / FILE, plan.plain())
    sweep = read_sweep(folder)
    # Dropping a level or widening the margin after seeing scores would be picking a result.
    if changes := [*plan_changes(sweep, plan), *plan_findings(sweep, folder)]:
        advice = "Undo the change, or start a new sweep in another folder."
        raise Mismatch.over(changes, f"The sweep in {folder} cannot be continued", advice)
    return sweep


def _finish(
    suite: Suite,
    manifest: Manifest,
    sweep: Sweep,
    open_named: Callable[[str], AbstractContextManager[Backend]],
    folder: Path,
    observer: Observer,
) -> Sweep:
    """Each finished run and divergence is on disk before the next begins."""
    levels, runs = list(sweep.levels), []
    with ExitStack() as stack:
        reference: Reference | None = None
        for index, level in enumerate(levels):
            with open_named(level.model) as backend:
                if backend.identity.weights != level.weights:
                    raise Mismatch(f"The weights of {level.model} changed during the sweep.")
                place = folder / level.folder
                run = run_manifest(suite, manifest, backend, place, True, observer, sweep.plan)
                runs.append(run)
                if index == 0 and not all(other.divergence for other in levels[1:]):
                    reference = _record_reference(run, backend, stack, observer)
                elif reference and not level.divergence:
                    observer.notify(f"Measuring how far {level.name} is from {levels[0].name}.")
                    if not (divergence := reference.divergence(backend)):
                        observer.notify(
                            f"{level.name} has no KL divergence: that needs the in-process engine, "
                            f"and the vocabulary and chat template of {levels[0].name}."
                        )
                    backend.confirm()
                    levels[index] = level.but(divergence=divergence)
                    sweep = sweep.but(levels=list(levels))
                    write_json(folder / FILE, sweep.plain())
    return assess(sweep, runs)


def _record_reference(
    run: Run, backend: Backend, stack: ExitStack, observer: Observer
) -> Reference | None:
    if not isinstance(backend, Inspectable):
        observer.notify("There is no KL divergence: that needs the engine in this process.")
        return None
    reference = stack.enter_context(reference_of(run, cache_folder()))
    observer.notify(f"Recording the distributions of {run.info.identity.model}.")
    reference.record(backend)
    return reference if reference.answers else None
