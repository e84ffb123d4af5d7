"""What a sweep settles before any model runs: its levels, their order and names, and the margin."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, get_args

from harness.analysis.against import computed
from harness.base.documents import value_findings
from harness.base.errors import BadInput, Finding
from harness.base.generation import CacheType, Identity
from harness.kinds import kind_of
from harness.legacy.quirks import Quirks
from harness.run.folder import Run, find_runs
from harness.runner.attempt import require_admitted
from harness.suite.manifest import Manifest
from harness.sweep.document import FILE, Level, LevelKey, Sweep, cache_type_of, key_of, read_sweep
from harness.sweep.naming import folder_names, level_names
from harness.sweep.stopping import NO_PERPLEXITY, can_stop
from harness.weights import ModelSpec


def plan_sweep(
    manifest: Manifest,
    identities: Sequence[Identity],
    labels: Mapping[LevelKey, str | None],
    margin: float,
    suites: list[str],
    quirks: Quirks,
) -> Sweep:
    """Levels from largest to smallest; in the order given if a server does not tell a size.

    `suites` has the title of each suite that is swept.
    """
    if manifest.stopping and not can_stop(kind_of(manifest.settings.method)):
        raise BadInput(f"{NO_PERPLEXITY}. Take [stopping] out of {manifest.suite}.")
    if len(identities) < 2:
        raise BadInput("A sweep needs at least two levels, as in `levels=['F16', 'Q4_K_M']`.")
    if all(identity.weights_bytes for identity in identities):
        identities = sorted(identities, key=_largest_first)
    seen: dict[LevelKey, str] = {}
    for identity in identities:
        require_admitted(manifest, identity)
        if (key := key_of(identity)) in seen:
            raise BadInput(
                f"{seen[key]} and {identity.model} have the same name or weights. "
                "Each level of a sweep needs its own."
            )
        seen[key] = identity.model
    own = [labels.get(key) for key in seen]
    names, levels = level_names(identities, own, quirks), []
    for name, folder, label, i in zip(names, folder_names(names), own, identities, strict=True):
        file = {"model": i.model, "weights": i.weights, "bytes": i.weights_bytes}
        more = {} if quirks.no_choosing else {"label": label, "cache_type": cache_type_of(i)}
        levels.append(Level.parse({"name": name, "folder": folder, **file, **more}, "The sweep"))
    head = {"format": 1, "suite": manifest.suite, "manifest": manifest.digest, "margin": margin}
    if not quirks.no_extent:
        head |= {"format": 2, "cases": len(manifest.cases), "method": manifest.settings.method}
        head |= {key: getattr(manifest, key) for key in ("variant", "subset", "stopping")}
        head |= {"suites": suites}
    if not quirks.no_choosing:
        head |= {"format": 3, "arithmetic": computed(identities[0])}
    return Sweep.parse(head | {"status": "incomplete", "levels": levels}, "The sweep")


def _largest_first(identity: Identity) -> tuple[int, int]:
    return -(identity.weights_bytes or 0), get_args(CacheType).index(identity.cache_type or "f16")


def plan_changes(earlier: Sweep, plan: Sweep) -> list[Finding]:
    """In few words, so that what differs is not lost among what does not."""
    planned: Any = {"manifest", "margin", *([] if earlier.quirks.no_extent else ["suites"])}
    before, after = (sweep.model_dump(include=planned) for sweep in (earlier, plan))
    changes = list(value_findings(FILE, "it has changed", before, after))
    was, now = ([(level.key, level.title) for level in each.levels] for each in (earlier, plan))
    changes += (
        Finding(FILE, f"it has the level {x[1]}, and this has not") for x in was if x not in now
    )
    changes += (Finding(FILE, f"it lacks the level {x[1]}") for x in now if x not in was)
    if was != now and not changes:
        changes.append(Finding(FILE, "it has the levels in another order"))
    return changes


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


def smaller_sweep(plan: Sweep, manifest: Manifest) -> Path | None:
    """The latest complete sweep that differs from `plan` only in lacking some of its levels."""
    for path in sorted(Path("results", plan.suite).glob(f"*/{FILE}"), reverse=True):
        with suppress(BadInput):
            earlier = read_sweep(path.parent)
            same = earlier.status == "complete" and manifest.same_content(earlier.manifest)
            if same and outgrows(plan, earlier) and set(plan.suites or ()) == _suites(earlier):
                return path.parent
    return None


def outgrows(plan: Sweep, earlier: Sweep) -> bool:
    """Whether it has the margin and all the levels and suites of `earlier`, and more."""
    before, now = ({*_suites(s), *(level.key for level in s.levels)} for s in (earlier, plan))
    return before < now and plan.margin == earlier.margin


def _suites(sweep: Sweep) -> set[str]:
    return set(sweep.suites or [sweep.title])
