"""Run one model at several levels, one at a time, and compare each with the most precise."""

import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

from harness.analysis.sweep import assess
from harness.documents import write_json
from harness.errors import BadInput, Finding, Mismatch, list_findings
from harness.generation import Backend, Identity
from harness.manifest import Manifest
from harness.runner.attempt import Observer, require_admitted, run_manifest
from harness.runner.divergence import Inspectable, Reference, reference_of
from harness.store.audit import value_findings
from harness.store.reader import StoredRun
from harness.store.sweep import FILE, Level, Sweep, read_sweep
from harness.suite.model import Suite
from harness.weights import cache_folder


def plan_sweep(manifest: Manifest, identities: Sequence[Identity], margin: float) -> Sweep:
    """Levels from largest to smallest; in the order given if a server does not tell a size."""
    if all(identity.weights_bytes for identity in identities):
        identities = sorted(identities, key=lambda identity: -(identity.weights_bytes or 0))
    seen: dict[str, str] = {}
    for identity in identities:
        require_admitted(manifest, identity)
        for key in filter(None, (identity.weights, identity.model)):
            if key in seen:
                raise BadInput(
                    f"{seen[key]} and {identity.model} have the same name or weights. "
                    "Each level of a sweep needs its own."
                )
            seen[key] = identity.model
    names = [identity.quantization or "" for identity in identities]
    if len(set(names) - {""}) < len(names):
        names = [identity.model for identity in identities]
    folders = [re.sub(r"\W+", "-", name).strip("-")[-80:] or "level" for name in names]
    if len({folder.casefold() for folder in folders}) < len(folders):
        folders = [f"{number}-{folder}" for number, folder in enumerate(folders, 1)]
    levels = [
        Level(name=name, folder=folder, model=i.model, weights=i.weights, bytes=i.weights_bytes)
        for name, folder, i in zip(names, folders, identities, strict=True)
    ]
    head = {"format": 1, "suite": manifest.suite, "manifest": manifest.digest, "margin": margin}
    return Sweep.parse(head | {"status": "incomplete", "levels": levels}, "The sweep")


def plan_changes(earlier: Sweep, plan: Sweep) -> list[Finding]:
    return list(value_findings(FILE, "it has changed", _planned(earlier), _planned(plan)))


def begin_sweep(plan: Sweep, folder: Path) -> Sweep:
    """Write `plan` into a new folder, or return the sweep of the same plan that is there."""
    if not (folder / FILE).exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / FILE, plan.plain())
    sweep = read_sweep(folder)
    # Dropping a level or widening the margin after seeing scores would be picking a result.
    if changes := plan_changes(sweep, plan):
        raise Mismatch(
            f"The sweep in {folder} cannot be continued.\n{list_findings(changes)}\n"
            "Undo the change, or start a new sweep in another folder."
        )
    return sweep


def run_sweep(
    suite: Suite,
    manifest: Manifest,
    opener: Callable[[Level], AbstractContextManager[Backend]],
    folder: Path,
    observer: Observer,
) -> Sweep:
    """Do what is left of the sweep in `folder`, and return it complete for the caller to seal.

    Each finished run and divergence is on disk before the next begins.
    """
    sweep = read_sweep(folder)
    levels, runs = list(sweep.levels), []
    with ExitStack() as stack:
        reference: Reference | None = None
        for index, level in enumerate(levels):
            with opener(level) as backend:
                if backend.identity.weights != level.weights:
                    raise Mismatch(f"The weights of {level.model} changed during the sweep.")
                place = folder / level.folder
                run = run_manifest(suite, manifest, backend, place, resume=True, observer=observer)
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
                    levels[index] = level.model_copy(update={"divergence": divergence})
                    sweep = sweep.model_copy(update={"levels": list(levels)})
                    write_json(folder / FILE, sweep.plain())
    return assess(sweep, runs)


def _planned(sweep: Sweep) -> dict[str, object]:
    return {
        "manifest": sweep.manifest,
        "margin": sweep.margin,
        "reference": sweep.reference.model,
        "levels": {level.model: [level.folder, level.weights] for level in sweep.levels},
    }


def _record_reference(
    run: StoredRun, backend: Backend, stack: ExitStack, observer: Observer
) -> Reference | None:
    if not isinstance(backend, Inspectable):
        observer.notify("There is no KL divergence: that needs the engine in this process.")
        return None
    reference = stack.enter_context(reference_of(run, cache_folder()))
    if not reference.answers:
        return None
    observer.notify(f"Recording the distributions of {run.info.identity.model}.")
    reference.record(backend)
    return reference
