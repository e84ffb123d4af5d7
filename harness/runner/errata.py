"""Whether errata explain all that has changed since a run's reused answers were given."""

from collections.abc import Sequence

from harness.core.errata import errata_explain, erratum_subject, version_order
from harness.run.folder import Run
from harness.run.info import Earlier
from harness.run.upgrades import Regrading
from harness.suite.model import Suite
from harness.suite.versions import outline


def with_errata(lineage: dict[str, Earlier], sources: Sequence[Run], suite: Suite) -> list[Earlier]:
    """`sources` are all the named runs that have some of its requests, whether they give or not."""
    explained = set[str]()
    if suite.config.errata:
        direct = [run for run in sources if _errata_cover(run, suite)]
        if _follows_on(sources, direct, suite):
            explained = {run.info.id for run in direct}
        # Row numbers shift from version to version, so errata may fit only one step at a time.
        for run in (run for run in direct if explained and _vouches(run, suite)):
            behind = {earlier.run for earlier in run.info.reuse or ()} - explained
            if behind & lineage.keys():
                own = Earlier(run=run.info.id, manifest=run.info.manifest, dropped=0)
                lineage = lineage | {own.run: lineage.get(own.run, own)}
                explained |= behind
    return [each.but(explained=each.run in explained) for each in lineage.values()]


def _follows_on(sources: Sequence[Run], direct: list[Run], suite: Suite) -> bool:
    """An answer may come from version 1, past a version 2 whose erratum is no longer new."""
    orders = {run: version_order(run.suite.config.version) for run in sources}
    own = version_order(suite.config.version)
    if not (last := max((order for order in orders.values() if order < own), default=())):
        return True
    return any(order == last and run in direct and _is_sound(run) for run, order in orders.items())


def _vouches(run: Run, suite: Suite) -> bool:
    """For the runs behind it, as long as the errata that it relied on are still there."""
    kept, had = (set(map(erratum_subject, outline(each).errata)) for each in (suite, run.suite))
    return had <= kept and _is_sound(run)


def _is_sound(run: Run) -> bool:
    return run.frozen_first or run.corrected


def _errata_cover(source: Run, suite: Suite) -> bool:
    was, now = outline(source.suite), outline(suite)
    if source.suite.grading_version != suite.grading_version:
        regrading = Regrading(source, suite.grading_version)
        if any(map(regrading.changes, source.records())):
            was = was._replace(parts=was.parts | {"grading": "of another grading version"})
    return errata_explain(was, now)
