"""Other attempts at the same manifest by the same model, so that a best-of cannot hide."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.base.generation import Identity
from harness.run.folder import Run, runs_in
from harness.run.upgrades import same_task
from harness.suite.manifest import FrozenModel

_SWEEP = "sweep.json"


def other_attempts(runs: Sequence[Run]) -> dict[Run, list[Run]]:
    """For each run, those left out of `runs`: beside it or in results/<suite>, sweeps too."""
    shown = {run.info.id for run in runs}
    neighbours = cache(lambda folder: [run for place in _places(folder) for run in runs_in(place)])
    found = {}
    for run in runs:
        folder, identity = run.folder, run.info.identity
        beside = folder.resolve().parent if folder.name in ("", "..") else folder.parent
        around = [beside.resolve().parent] if (beside / _SWEEP).exists() else []
        others = {
            other.info.id: other
            for place in (beside, *around, Path("results", run.suite.name))
            for other in neighbours(place)
            if other.info.id not in shown
            and (
                other.info.identity.model == identity.model
                or (identity.weights and other.info.identity.weights == identity.weights)
            )
            and same_task(run, other)
        }
        found[run] = sorted(others.values(), key=lambda other: other.info.started)
    return found


@dataclass(frozen=True)
class Missing:
    """A model that a manifest chose in advance."""

    suite: str
    manifest: str
    model: str

    def __str__(self) -> str:
        return f"The manifest of {self.suite} also chose {self.model}, which has no run here."


def missing_models(runs: Sequence[Run]) -> list[Missing]:
    """Those that have no run among `runs`, so that showing only the winner cannot go unseen."""
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.info.manifest, []).append(run)
    return [
        Missing(group[0].info.suite, digest, chosen.model)
        for digest, group in groups.items()
        for chosen in group[0].manifest.models
        if not any(_is_of(run.info.identity, chosen) for run in group)
    ]


def _is_of(identity: Identity, chosen: FrozenModel) -> bool:
    """A model that never started has no weights to show."""
    if identity.weights and chosen.weights:
        return identity.weights == chosen.weights
    return identity.model == chosen.model


def _places(folder: Path) -> list[Path]:
    """`folder` and the sweeps in it. A sweep of several suites has a folder for each."""
    sweeps = (path for depth in ("*", "*/*") for path in sorted(folder.glob(f"{depth}/{_SWEEP}")))
    return [folder, *(path.parent for path in sweeps)]
