"""What a sweep settles before any model runs: its levels, their order and names, and the margin."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.base.documents import value_findings
from harness.base.errors import BadInput, Finding
from harness.base.generation import Identity
from harness.kinds import kind_of
from harness.legacy.quirks import Quirks
from harness.run.folder import Run, find_runs
from harness.runner.attempt import require_admitted
from harness.suite.manifest import Manifest
from harness.sweep.document import FILE, Level, Sweep, read_sweep
from harness.sweep.stopping import NO_PERPLEXITY, can_stop
from harness.weights import ModelSpec

DEFAULT_LEVELS = ("F16", "Q8_0", "Q4_K_M")


def level_specs(models: Sequence[ModelSpec], levels: Sequence[str] | None) -> list[ModelSpec]:
    """One model at several `levels`, or several ready `models`."""
    specs = list(models)
    if len(models) != 1:
        if levels is not None:
            raise BadInput(
                "`levels=` makes levels of one model. Give one model, or leave `levels=` out."
            )
    elif models[0].is_source:
        levels = DEFAULT_LEVELS if levels is None else levels
        specs = [replace(models[0], level=level) for level in levels]
    else:
        raise BadInput(
            f"{models[0]} is one ready level and cannot be quantized here. Name each level as "
            "a model, as in `models=['ollama:qwen3:4b-fp16', 'ollama:qwen3:4b-q4_K_M']`."
        )
    if len(specs) < 2:
        raise BadInput("A sweep needs at least two levels, as in `levels=['F16', 'Q4_K_M']`.")
    return specs


def plan_sweep(
    manifest: Manifest,
    identities: Sequence[Identity],
    margin: float,
    suites: list[str],
    quirks: Quirks,
) -> Sweep:
    """Levels from largest to smallest; in the order given if a server does not tell a size.

    `suites` has the title of each suite that is swept.
    """
    if manifest.stopping and not can_stop(kind_of(manifest.settings.method)):
        raise BadInput(f"{NO_PERPLEXITY}. Take [stopping] out of {manifest.suite}.")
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
    if not quirks.no_extent:
        head |= {"format": 2, "cases": len(manifest.cases), "method": manifest.settings.method}
        head |= {key: getattr(manifest, key) for key in ("variant", "subset", "stopping")}
        head |= {"suites": suites}
    return Sweep.parse(head | {"status": "incomplete", "levels": levels}, "The sweep")


def plan_changes(earlier: Sweep, plan: Sweep) -> list[Finding]:
    level = {"__all__": {"model", "folder", "weights"}}
    planned: Any = {"manifest": True, "margin": True, "levels": level}
    if not earlier.quirks.no_extent:
        planned["suites"] = True
    before, after = (sweep.model_dump(include=planned) for sweep in (earlier, plan))
    return list(value_findings(FILE, "it has changed", before, after))


def begun_commits(
    manifest: Manifest, specs: Sequence[ModelSpec], place: Path | None
) -> dict[str, str | None]:
    """By repository, the commits of the sweep in `place`, or else of the latest unfinished one."""
    folders = [place] if place else []
    for path in () if place else sorted(Path("results", manifest.suite).glob(f"*/{FILE}")):
        with suppress(BadInput):
            earlier = read_sweep(path.parent)
            reference = ModelSpec.parse(earlier.reference.model).name
            if earlier.status != "complete" and reference in (spec.name for spec in specs):
                folders = [path.parent]
    identities = (Run(run).info.identity for folder in folders for run in find_runs(folder))
    return {ModelSpec.parse(each.model).name: each.commit for each in identities if each.commit}


def earlier_sweep(plan: Sweep, manifest: Manifest) -> Path | None:
    """What resuming means where no folder is named: the latest sweep of this reference.

    An unfinished one comes first even if its plan differs, so that resuming after a change is
    refused and does not quietly start again.
    """
    found = []
    for path in Path("results", plan.suite).glob(f"*/{FILE}"):
        try:
            earlier = read_sweep(path.parent)
        except BadInput:
            continue
        # An upgrade gives the same suite another digest.
        due = (
            plan.but(manifest=earlier.manifest) if manifest.same_content(earlier.manifest) else plan
        )
        same, unfinished = not plan_changes(earlier, due), earlier.status != "complete"
        if same or (unfinished and earlier.reference.model == plan.reference.model):
            found.append((unfinished, same, path.parent))
    return max(found)[2] if found else None
