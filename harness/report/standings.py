"""Runs in the order in which reports show them."""

from collections.abc import Sequence

from harness.run.compare import tiers
from harness.run.folder import Run


def standings(runs: Sequence[Run]) -> list[dict[Run, int | None]]:
    """For each manifest, its runs and their tiers, best first. A run with no score has no tier."""
    manifests: dict[str, list[Run]] = {}
    for run in runs:
        manifests.setdefault(run.info.manifest, []).append(run)
    groups = []
    for group in manifests.values():
        scored = [run for run in group if run.rate is not None]
        levels = dict(zip(scored, tiers(scored), strict=True))
        scored.sort(key=lambda run: (levels[run], -(run.rate or 0)))
        groups.append({run: levels.get(run) for run in (*scored, *group)})
    return groups
