"""Other attempts at the same manifest by the same model, so that a best-of cannot hide."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from harness.base.documents import Model
from harness.base.errors import HarnessError
from harness.base.generation import Identity
from harness.kinds.figures import Count
from harness.run.folder import Run, runs_in
from harness.run.upgrades import same_task
from harness.suite.manifest import FrozenModel

_SWEEP = "sweep.json"


class LeftOut(Model):
    """Another attempt of a published model, or a run of another version: the publisher's word."""

    id: str
    manifest: str
    model: str
    started: str
    status: str
    score: Count | None = None
    # Only for a run of another version.
    suite: str | None = None
    version: str | None = None
    later: bool | None = None  # than all that are shown
    no_erratum: int | None = None  # changes since, which bear on its answers


def left_out_as(run: Run) -> LeftOut:
    try:
        status, score = run.totals.status, run.totals.score
    except (HarnessError, OSError):
        status, score = "unreadable", None
    count = Count(passed=score.passed, total=score.total) if score else None
    named = run.info.model_dump(include={"id", "manifest", "started"})
    return LeftOut(**named, model=run.info.identity.model, status=status, score=count)


def other_attempts(runs: Sequence[Run]) -> dict[Run, list[Run]]:
    """For each run, those left out of `runs`: beside it or in results/<suite>, sweeps too."""
    shown = {run.info.id for run in runs}
    neighbours = cache(lambda folder: [run for place in _places(folder) for run in runs_in(place)])
    found = {}
    for run in runs:
        identity = run.info.identity
        others = {
            other.info.id: other
            for place in _around(run.folder, run.suite.name)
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


def runs_near(folders: Iterable[tuple[Path, str]]) -> list[Run]:
    """Those of a suite near each (run's folder, suite), by their start.

    Each version may have had an `out` of its own. So within the working folder, this also looks
    into its folders, and into those beside the one that holds the run.
    """
    suites, places = set(), dict[Path, None]()
    for folder, suite in sorted(folders):
        suites.add(suite)
        places |= dict.fromkeys(_around(folder, suite))
    here = Path.cwd().resolve()
    for above in sorted({here, *(place.resolve().parent for place in places)}):
        if above.is_relative_to(here):
            found = above.relative_to(here).glob("[!.]*/*/run.json")
            places |= dict.fromkeys(sorted(path.parent.parent for path in found))
    near = (run for folder in places for place in _places(folder) for run in runs_in(place))
    runs = {run.info.id: run for run in near if run.info.suite in suites}
    return sorted(runs.values(), key=lambda run: run.info.started)


def _around(folder: Path, suite: str) -> list[Path]:
    beside = folder.resolve().parent if folder.name in ("", "..") else folder.parent
    sweep = [beside.resolve().parent] if (beside / _SWEEP).exists() else []
    return [beside, *sweep, Path("results", suite)]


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
