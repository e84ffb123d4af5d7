"""Lay out the runs that one command makes: each model on each suite, with a folder for each."""

import logging
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from harness.api.models import DEFAULT_MODEL, locate
from harness.base.files import is_free
from harness.run.folder import Run, runs_in
from harness.run.info import WHOLE
from harness.run.upgrades import as_begun
from harness.run.writer import folder_for_run, slug, takes_runs
from harness.runner.attempt import existing_run
from harness.suite.config import BASE
from harness.suite.manifest import Manifest
from harness.suite.model import Suite
from harness.weights import ModelSpec

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Planned:
    """An attempt that has no folder yet."""

    model: str
    suite: Suite
    manifest: Manifest
    place: Path | None  # its own folder, or a folder of runs; None: a new one under results/
    begun: Run | None  # the run that it continues

    def folder(self) -> AbstractContextManager[Path]:
        variant = self.manifest.variant
        name = f"{variant}-{slug(self.model)}" if variant else self.model
        return folder_for_run(self.place, self.suite.name, name)


def plan_attempts(
    suites: Sequence[tuple[Suite, Manifest]],
    models: Sequence[ModelSpec],
    out: str | Path | None,
    resume: bool,
) -> list[tuple[ModelSpec, list[Planned]]]:
    """Each model with its attempts. A folder that cannot be used is refused here, before any work.

    With no `models`, each manifest gets those that it chose.
    """
    manifests = [manifest for _, manifest in suites]
    chosen = [models or [locate(m.model, m.weights) for m in each.models] for each in manifests]
    if not all(chosen):
        chosen = [specs or [DEFAULT_MODEL] for specs in chosen]
        log.warning(
            f"No model was named, so this uses {DEFAULT_MODEL}: a small demonstration model. "
            "Expect a low score, and name your own with `model=`."
        )
    specs = list(models) or list(dict.fromkeys(spec for each in chosen for spec in each))
    shelves = list(_shelves(manifests))
    # An earlier run belongs to the manifest that it has, if that is among today's.
    taken, digests = set[Path](), {manifest.digest for manifest in manifests}
    plan = []
    for spec, own in zip(specs, numbered([slug(spec.shown) for spec in specs]), strict=True):
        attempts = []
        for (suite, manifest), shelf, wanted in zip(suites, shelves, chosen, strict=True):
            if spec not in wanted:
                continue
            home = Path("results", manifest.suite) if out is None else Path(out, shelf)
            place = None if out is None else home / (own if len(specs) > 1 else "")
            if out is None or takes_runs(home):
                found = None
                if resume:
                    found = _earlier_attempt(home, suite, manifest, spec.shown, digests, taken)
                    taken |= {found} if found else set()
                place = found or (None if out is None else _among_runs(home, own, manifest))
            attempts.append(_attempt(spec.shown, suite, manifest, place, resume))
        plan.append((spec, attempts))
    return plan


def _among_runs(home: Path, name: str, manifest: Manifest) -> Path:
    """The model's own folder; or `home`, to get a new one there, if a run has that for good."""
    if not (home / name / "run.json").exists():
        return home / name if is_free(home / name) else home
    earlier = Run(home / name).info
    unfinished = earlier.status not in WHOLE and manifest.same_content(earlier.manifest)
    return home / name if unfinished else home


def _attempt(
    model: str, suite: Suite, manifest: Manifest, place: Path | None, resume: bool
) -> Planned:
    begun = Run(place) if resume and place and (place / "run.json").exists() else None
    if begun:
        suite, manifest = as_begun(suite, manifest, begun)
    if place and not takes_runs(place):
        existing_run(place, manifest, resume=resume)
    return Planned(model, suite, manifest, place, begun)


def _shelves(manifests: list[Manifest]) -> Iterator[str]:
    """Where each goes under `out`: by suite if there are several, and then by variant."""
    variants = {m.suite: {o.variant for o in manifests if o.suite == m.suite} for m in manifests}
    names = []
    for manifest in manifests:
        parts = [slug(manifest.suite)] if len(variants) > 1 else []
        if len(variants[manifest.suite]) > 1:
            parts.append(manifest.variant or BASE)
        names.append("/".join(parts) or (slug(manifest.suite) if len(manifests) > 1 else ""))
    return numbered(names)


def numbered(names: list[str]) -> Iterator[str]:
    """Also apart on a file system that ignores case."""
    seen: Counter[str] = Counter()
    for name in names:
        seen[key := name.casefold()] += 1
        yield name + (f"-{seen[key]}" if seen[key] > 1 else "")


def _earlier_attempt(
    home: Path,
    suite: Suite,
    manifest: Manifest,
    name: str,
    digests: Container[str],
    taken: Container[Path],
) -> Path | None:
    """What `resume` means in a folder of runs: the model's latest attempt, unfinished ones first.

    An unfinished attempt at another manifest is returned too, so that resuming after a change
    is refused and does not quietly start again.
    """
    found = []
    for run in runs_in(home):
        if run.info.identity.model.casefold() != name.casefold() or run.folder in taken:
            continue
        upgraded = not suite.frozen_version and manifest.same_content(run.info.manifest)
        same = upgraded or run.info.manifest == manifest.digest
        unfinished = run.info.status in ("running", "incomplete")
        changed = unfinished and run.info.manifest not in digests
        if same or (changed and run.manifest.variant == manifest.variant):
            found.append((same and unfinished, run.info.started, run.folder))
    return max(found)[2] if found else None
